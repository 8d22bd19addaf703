import base64
import hashlib
import re
from xml.etree import ElementTree

import pytest
from support.reports import allreduce, empty, failing, finding, links, names, passing, point

from plugins.plugin_utils._report.html import charts
from plugins.plugin_utils._report.html.page import render

DASH, CROSS = "\N{EN DASH}", "\N{MULTIPLICATION SIGN}"


def body(report):
    """Parsed as XML, which also refuses unbalanced tags and control characters."""
    markup = re.search(r"<body>.*</body>", render(report), re.DOTALL).group()
    return ElementTree.fromstring(markup.replace("<details open>", '<details open="">').encode())


def section(report, name):
    return body(report).find(f".//section[@id='{name}']")


def text(element):
    return " ".join("".join(element.itertext()).split())


def rows(element):
    return [[text(cell) for cell in row] for row in element.iter("tr") if row.find("td") is not None]


def cells(element):
    return {text(one): one.get("class").removeprefix("cell ") for one in element.iterfind(".//rect[title]")}


def labels(element):
    return [one.text for one in element.iterfind(".//text[@class='host end']")]


@pytest.mark.parametrize(("verdict", "headline"), [("pass", "Passed"), ("warn", "Needs attention"), ("fail", "Failed")])
def test_an_empty_report_gives_the_verdict_and_says_what_is_missing(verdict, headline):
    page = body(empty(verdict))
    assert page.findtext(".//h1") == headline
    assert "ringup.cluster.doctor measures the links" in text(page)
    assert "the cluster is not proven" in text(page)
    assert page.find(".//svg") is None


def test_the_policy_allows_only_the_style_sheet_and_nothing_else_is_needed():
    page = render(failing())
    digest = hashlib.sha256(re.search(r"<style>(.*)</style>", page, re.DOTALL).group(1).encode()).digest()
    assert f"default-src 'none'; style-src 'sha256-{base64.b64encode(digest).decode()}';" in page
    assert not re.search(r'<script|<link|url\(|@import| src=| style=|href="[^#]', page)


def test_a_finding_shows_hosts_evidence_and_commands():
    report = empty(findings=[finding(fix="Run `a <b>`, then `c`; a lone ` stays.")])
    card = section(report, "findings").find("article")
    assert re.search(r"error.*firewall.*node2 TCP is blocked\. Fix: Run a <b>, then c; a lone ` stays\.", text(card))
    assert [code.text for code in card.iter("code")] == ["a <b>", "c"]


def test_no_finding_and_no_host_is_dropped_from_a_long_list():
    findings = [finding(evidence=f"Case {n}.", hosts=names(n)) for n in range(30)]
    cards = list(section(empty(findings=findings), "findings").iter("article"))
    assert len(cards) == 30
    assert text(cards[-1].find(".//summary")) == "node1, node2, node3 and 26 more"
    assert "node29" in text(cards[-1])


def test_text_from_hosts_stays_text():
    odd = "\"'><img src=x>{{ 6 * 7 }}\x1b\x00\udc80\u202e"
    report = empty(
        time=odd,
        nodes={name: {"address": odd, "versions": {odd: odd + name}} for name in (odd, "other")},
        findings=[finding(odd, hosts=[odd], evidence=odd, fix=f"{odd} `{odd}`")],
        allreduce=[allreduce(odd, hosts=[odd], transport=odd, version=odd)],
        scaling=[point(1, 400) | {"model": odd}],
        links={"median": None, "sampled": False, "speeds": [], "blocked": [{"source": odd, "target": "other"}]},
        pending=[{"action": odd, "hosts": [odd]}],
    )
    assert "<img" not in render(report)
    assert body(report).findtext(".//article/p") == "\"'><img src=x>{{ 6 * 7 }}" + "\ufffd" * 4


def test_the_heat_map_marks_faults_and_leaves_unmeasured_pairs_blank():
    heat = section(failing(), "links")
    assert labels(heat) == ["node1", "node2", "node3", "lost"]
    assert cells(heat)["node3 → node1: 1.20 GB/s, 10% of the median, slow"] == "slow"
    assert cells(heat)["node2 → node1: 10.8 GB/s, 93% of the median"] == "shade2"
    assert cells(heat)["node1 → node2: blocked"] == "blocked"
    assert len(cells(heat)) == 9
    assert {"▼1.20", "10.8", CROSS} <= {one.text for one in heat.iter("text")}
    slow, frame = heat.find(".//rect[@class='cell slow']"), heat.find(".//rect[@class='frame']")
    assert (int(slow.get("x")), int(slow.get("y"))) == (0, int(frame.get("height")) / 2)


def test_64_nodes_each_have_a_row_and_figures_move_to_tooltips():
    heat = section(passing(64), "links")
    assert labels(heat) == names(64)
    assert len(cells(heat)) == 64 * 63
    assert not [one for one in heat.iter("text") if one.text[0].isdigit()]


def test_1024_nodes_share_rows_and_no_fault_is_hidden():
    report = failing(1024) | {"links": links(1024, slow=["node3", "node500"], blocked=["node2", "lost"])}
    page = body(report)
    heat = page.find(".//section[@id='links']")
    assert len(labels(heat)) <= 72
    assert {"node2", "node3", "lost"} <= set(labels(heat))
    assert {tip.split()[0] for tip, kind in cells(heat).items() if kind == "slow"} == {"node3", "node500"}
    assert "a sample of the pairs" in text(heat)
    assert len(rows(page.find(".//section[@id='versions']"))) == 4
    listed = [row[0] for row in rows(page.find(".//section[@id='nodes']"))]
    assert (listed[:3], len(listed)) == (["node2", "lost", "node3"], 1025)
    assert len(render(report)) < 400_000


def test_odd_versions_are_marked_and_missing_ones_are_not():
    versions = section(failing(5), "versions")
    assert [mark.text for mark in versions.iter("mark")] == ["≠ 570.86.15"]
    assert [(row[0], row[7]) for row in rows(versions)] == [
        ("node1, node4, node5", "2.9.0"),
        ("node2", DASH),
        ("node3", "2.9.0"),
        ("lost", DASH),
    ]


def test_an_unreachable_host_is_in_the_node_table():
    assert rows(section(failing(), "nodes"))[-1] == ["lost", *[DASH] * 4, f"{CROSS} error node-unreachable"]


def test_bandwidth_is_drawn_against_the_logarithm_of_the_size():
    chart = charts.bandwidth([allreduce(sizes=[0, 2**10, 2**20, 2**30]), allreduce("nccl", sizes=[])])
    ((first, low, _), (second, _, _), (third, high, _)) = chart.lines[0].points
    assert [line.label for line in chart.lines] == ["mpi, 3 ranks"]
    assert second - first == pytest.approx(third - second)
    assert (chart.x_ticks[first], chart.x_ticks[third]) == ("1 KiB", "1 GiB")
    assert chart.top <= high < low <= chart.bottom


@pytest.mark.parametrize(
    ("entry", "drawn", "said"),
    [
        (allreduce(count=1), False, "With one rank"),
        (allreduce(sizes=[], complete=False), False, "incomplete"),
        (allreduce(sizes=[1024], wrong=7), True, "7 wrong values"),
        (allreduce(wrong=None, weights="a1, b2"), True, "weights differ"),
    ],
)
def test_unusual_allreduces(entry, drawn, said):
    part = section(passing(allreduce=[entry]), "allreduce")
    assert (part.find("figure") is not None) == drawn
    assert said in text(part)
    assert len(rows(part)) == len(entry["rows"])


@pytest.mark.parametrize(("alone", "share"), [([point(1, 400, horovod=False)], 0.5), ([], 2 / 3)])
def test_the_ideal_grows_from_one_process(alone, share):
    points = [*alone, point(1, 300), point(4, 800)]
    chart = charts.scaling(points)
    measured, ideal = (chart.bottom - line.points[-1][1] for line in chart.lines)
    assert measured / ideal == pytest.approx(share, abs=0.001)
    assert rows(section(passing(scaling=points), "scaling"))[-1] == ["4", "800.0", "50%"]
