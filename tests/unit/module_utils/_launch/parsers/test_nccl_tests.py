import csv
import json
import random
from itertools import chain
from pathlib import Path

import pytest
from ansible.errors import AnsibleFilterError

from plugins.filter.nccl_tests import nccl_tests
from plugins.module_utils._launch.allreduce import Row
from plugins.module_utils._launch.parsers.nccl_tests import parse

SAMPLES = Path(__file__).parents[6] / "shared/samples/nccl-tests"
SIZES = (1000000, 2000000, 4000000)
LOG = "a:7:9 [0] NCCL INFO Connected 2 rings"


def header(hosts="aabb", first=SIZES[0], groups=None):
    return [
        f"# nThread 1 nGpus 1 minBytes {first} maxBytes 4000000 step: 2(factor)",
        *(
            f"#  Rank {rank:2} Group {groups[rank] if groups else 0:2} Pid {rank + 7} on {host} device 0 [0x01] GPU"
            for rank, host in enumerate(hosts)
        ),
        "#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong",
    ]


def row(size, factor=1.5, checks=("0", "0"), names="float sum -1", share=1, extra=""):
    halves = (
        f"  {time:7.1f}  {size / time / 1e3:6.2f}  {size / time / 1e3 * factor:6.2f}  {check:>6}{extra}"
        for time, check in zip((100, 125), checks, strict=True)
    )
    return f"{size:12}  {size // 4 // share:12}  {names}{''.join(halves)}"


def footer(bad=0, average="31.5"):
    return [f"# Out of bounds values : {bad} {'FAILED' if bad else 'OK'}", f"# Avg bus bandwidth : {average} "]


def run(hosts="aabb", bad=0, **options):
    options.setdefault("factor", 2 * (len(hosts) - 1) / len(hosts))
    return [*header(hosts), *(row(size, **options) for size in SIZES), *footer(bad)]


def read(lines):
    return parse("\n".join(lines) + "\n")


def outline(lines):
    return [(one.ranks, "".join(one.hosts), len(one.rows), one.complete) for one in read(lines)]


def test_a_good_run():
    (result,) = read(run())
    assert (result.backend, result.ranks, result.hosts) == ("nccl-tests", 4, ["a", "b"])
    assert (result.complete, result.avg_busbw, result.rows[0]) == (True, 31.5, Row(1000000, 100, 10, 15, 0))


@pytest.mark.parametrize(
    "options",
    [
        {"names": "float sum", "checks": ("2e-07", "0e+00")},
        {"extra": "    98.10   104.20   104.20     1.52"},
        {"extra": "         0"},
    ],
)
def test_other_layouts(options):
    assert read(run(**options)) == read(run())


def test_rows_with_timestamps():
    assert read([line + "  2031-05-06 07:08:09" * ("float" in line) for line in run()]) == read(run())


def test_the_first_release_prints_milliseconds_and_each_rank_prints_itself():
    lines = [
        "[1,0]<stdout>:#   Rank  0 on a device  0 [0x01] GPU",
        "[1,0]<stdout>:#  bytes  N  type  op  time  algbw  busbw  res  time  algbw  busbw  res",
        "[1,1]<stdout>:#   Rank  1 on b device  0 [0x01] GPU",
        "[1,0]<stdout>: 1000000  250000  float  sum  0.100  10.00  10.00  \tN/A  0.125  8.00  8.00  \tN/A",
    ]
    (result,) = read(lines)
    assert (result.hosts, result.rows) == (["a", "b"], [Row(1000000, 100, 10, 10, None)])


PREFIXES = [
    "[1,0]<stdout>:",
    "[prterun-a-77@1,0]<stdout>: ",
    "[1,0][a:77]<stdout>: ",
    "Tue May  6 07:08:09 2031[1,0]<stdout>:",
    " 0: ",
    "a: ",
    "2031-05-06T07:08:09.123Z ",
    "[07:08:09] 0: ",
    "\x1b[32m\0",
    "",
]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("log", [LOG, LOG.replace("a:", "ip-10-0:"), f"[2031-05-06 07:08:09] {LOG}", f"\n{LOG}"])
@pytest.mark.parametrize("after", ["sum -1", "15.00       0"])
def test_prefixes_and_log_lines_within_a_row(prefix, log, after):
    text = "\n".join(run()).replace(after, f"{after}{log}\n", 1)
    assert parse("".join(f"{prefix}{line}\r\n" for line in text.split("\n"))) == read(run())


def test_a_host_name_that_starts_with_a_digit_adds_none_to_a_count():
    lines = run(["3fa", "3fa"], checks=("2", "2"))
    assert parse("\n".join(lines).replace("10.00       2", "10.00       23fa:7:9 [0] NCCL INFO x\n")) == read(lines)


def test_another_rank_writes_within_a_row():
    text = "\n".join(f"[1,0]<stdout>:{line}" for line in run())
    assert parse(text.replace("sum -1", f"sum -1[1,3]<stdout>:{LOG}\n[1,0]<stdout>:")) == read(run())


@pytest.mark.parametrize(
    ("checks", "bad", "wrong"),
    [
        (("3", "1.5e+06"), 6, 1500003),
        (("1e+06", "1e+06"), 6, 2000000),
        (("N/A", "N/A"), 0, None),
    ],
)
def test_wrong_sums_both_halves(checks, bad, wrong):
    (result,) = read(run(checks=checks, bad=bad))
    assert (result.rows[0].wrong, result.complete) == (wrong, not bad)


@pytest.mark.parametrize(
    ("checks", "ending", "wrong"),
    [
        (("4e-01", "2e+00"), footer(2), 2),
        (("4e-01", "1e-07"), [], 1),
        (("1e-07", "1e-07"), [], 0),
        (("3e-05", "1e-07"), footer(1), 1),
        (("4e-05", "1e-07"), footer(), 0),
        (("nan", "1e-07"), footer(), 1),
    ],
)
def test_the_old_error_column(checks, ending, wrong):
    (result,) = read([row(SIZES[0], checks=checks, names="float sum"), *ending])
    assert (result.rows[0].wrong, result.complete) == (wrong, bool(ending) and not wrong)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"checks": ("128", "1.04858e+06")},
        {"checks": ("0", "256")},
        {"names": "float sum", "checks": ("2e-07", "5e-07")},
        {"extra": "    98.10   104.20   104.20     0.52"},
    ],
)
def test_no_cut_gives_a_wrong_figure(options):
    text = "\n".join(run(**options))
    (whole,) = parse(text)
    for end in range(len(text.rstrip())):
        for result in parse(text[:end]):
            assert result.rows == whole.rows[: len(result.rows)], text[:end]
            assert not result.complete, text[:end]


def test_the_last_row_needs_no_newline():
    assert len(parse("\n".join(run()[:-2]))[0].rows) == 3


@pytest.mark.parametrize(
    "lines",
    [
        [*run()[:-1], "# Avg bus bandwidth : 31.5 FAILED"],
        [*run(), "mpirun noticed that process rank 2 with PID 9 on node b exited on signal 11"],
        [*run()[:-3], row(SIZES[2])[:50], *footer()],
        [*header(), "b: Test NCCL failure common.cu:1 'internal error'"],
    ],
)
def test_a_failed_run_is_not_complete(lines):
    assert [one.complete for one in read(lines)] == [False]


@pytest.mark.parametrize(
    ("size", "ranks", "expected"), [(10**7, 1, 1), (10**7, 2, 2), (10**7, 24, 24), (10**6, 512, 0), (400, 4, 0)]
)
def test_ranks_without_a_header(size, ranks, expected):
    assert outline([row(size, 2 * (ranks - 1) / ranks), *footer()]) == [(expected, "", 1, True)]


def test_runs_one_after_another():
    assert outline([*run()[:-3], *run("cd"), *run("ee")]) == [
        (4, "ab", 2, False),
        (2, "cd", 3, True),
        (2, "e", 3, True),
    ]
    assert outline([*run("aa"), *run("bbaa")]) == [(2, "a", 3, True), (4, "ba", 3, True)]
    shorter = [*header("cd", first=4000000), row(4000000, 1), *footer()]
    assert outline([*run()[:-3], *shorter]) == [(4, "ab", 2, False), (2, "cd", 1, True)]


@pytest.mark.parametrize("tags", [("", ""), ("[1,0]<stdout>:", "[1,1]<stdout>:"), ("0: ", "1: ")])
@pytest.mark.parametrize("lead", range(9))
def test_one_node_runs_printed_at_once_stay_apart(tags, lead):
    first, second = ([tag + line for line in run(hosts)] for tag, hosts in zip(tags, ("aa", "bb"), strict=True))
    lines = [*first[:lead], *chain(*zip(first[lead:], second, strict=False)), *second[len(first) - lead :]]
    assert sorted(outline(lines)) == [(2, "a", 3, True), (2, "b", 3, True)]


def test_no_interleaving_makes_a_cluster_run():
    for seed in range(300):
        runs = {hosts: iter(run(hosts)) for hosts in ("aa", "bb", "cc")}
        turns = list(runs) * len(run("aa"))
        random.Random(seed).shuffle(turns)
        found = sorted(outline([next(runs[hosts]) for hosts in turns]))
        assert found == [(2, host, 3, True) for host in "abc"], seed


@pytest.mark.parametrize("kept", range(1, 11))
def test_a_run_that_was_cut_off_takes_nothing_from_the_next(kept):
    cut, following = read([*run("aaaa")[:kept], *run("cd")])
    assert (cut.complete, [following]) == (False, read(run("cd")))


def test_groups_that_were_split_are_not_one_cluster():
    assert outline([*header(groups=(0, 0, 1, 1)), row(SIZES[0], 1), *footer()]) == [(2, "a", 1, True)]


@pytest.mark.parametrize(
    "lines",
    [
        [],
        ["bash: all_reduce_perf: command not found", LOG, *footer()],
        ["# Collective test starting: reduce_perf", *header()],
        run(names="float none -1", factor=0.75, share=4),
        run(names="float", factor=0.75, checks=("0e+00", "0e+00")),
        run(factor=0.75, share=4),
        run(names="float sum 0", factor=1),
        run(factor=1),
        run("ab", checks=("0", "N/A")),
    ],
)
def test_text_without_an_allreduce(lines):
    assert read(lines) == []


def test_the_filter_gives_plain_data():
    assert nccl_tests(run()) == json.loads(json.dumps(nccl_tests("\n".join(run()))))
    assert nccl_tests(run())[0]["rows"][0]["busbw"] == 15


@pytest.mark.parametrize("value", [None, 3, {"stdout": ""}, [1], b"text"])
def test_the_filter_refuses_other_input(value):
    with pytest.raises(AnsibleFilterError, match="a string or a list of lines"):
        nccl_tests(value)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the samples are not part of the repository")
def test_real_output():
    for sample in csv.DictReader((SAMPLES / "index.tsv").read_text().splitlines(), delimiter="\t"):
        results = parse((SAMPLES / sample["file"]).read_text().rstrip())
        assert sum(len(one.rows) for one in results) == int(sample["rows"]), sample["file"]
        assert [one.avg_busbw for one in results] == list(map(float, sample["avg_busbw"].split(","))), sample["file"]


def test_the_filter_reads_a_file_with_a_byte_order_mark():
    text = "\n".join(f"a: {line}" for line in run())
    assert nccl_tests(f"\ufeff{text}") == nccl_tests(text) != []
