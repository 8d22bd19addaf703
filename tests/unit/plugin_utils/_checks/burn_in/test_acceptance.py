"""From the load tests' results to the findings, the stages and the rows of the report."""

import re
from dataclasses import asdict, replace
from xml.etree import ElementTree

import pytest
from support.acceptance import accepted, burn, report_of
from support.surveys import node, plan

from plugins.module_utils._checks.burn_in.model import Copies, Dcgm, DcgmProblem, MemoryTest
from plugins.module_utils._checks.collectives.steps import ROUND
from plugins.module_utils._checks.health.model import Event, Reading
from plugins.module_utils._checks.health.steps import HEALTH, HEALTH_AFTER
from plugins.module_utils._checks.launches.steps import ALLREDUCE
from plugins.plugin_utils._checks.history import history_of
from plugins.plugin_utils._report import junit
from plugins.plugin_utils._report.html import page
from plugins.plugin_utils._report.terminal import summary


def told(report):
    return [(one.id, one.severity, one.hosts) for one in report.findings]


def stages(report):
    return {one["name"]: one["status"] for one in report.stages}


def one_gpu(**fields):
    def change(loads):
        gpu = loads["node2"].gpus[3]
        for name, value in fields.items():
            setattr(gpu.under_load if hasattr(gpu.under_load, name) else gpu, name, value)

    return change


def every_gpu(change):
    return lambda loads: [change(gpu) for load in loads.values() for gpu in load.gpus]


def test_sound_machines_pass():
    report = report_of(accepted(3))
    assert (report.verdict, report.findings, len(report.gpus)) == ("pass", [], 24)
    assert set(stages(report).values()) == {"pass", "absent"}


@pytest.mark.parametrize(
    ("fields", "kind", "severity", "outliers"),
    [
        ({"burns": [burn(560), burn(570)]}, "slow-gpu", "warning", ["tflops"]),
        ({"burns": [burn(400), burn(410)]}, "slow-gpu", "error", ["tflops"]),
        ({"burns": [burn(400), burn(655)]}, "slow-gpu", "info", []),
        ({"burns": [burn(660), burn(660, wrong=1)]}, "wrong-result", "error", ["wrong"]),
        ({"memory": MemoryTest(2**36, 1024, 1, "1 bit")}, "wrong-result", "error", ["memory_gib"]),
        ({"copies": [Copies(26, False, 389)] * 2}, "slow-gpu", "warning", ["host_gbs"]),
        ({"copies": [Copies(52, False, 40)] * 2}, "slow-gpu", "warning", ["peer_gbs"]),
        ({"copies": [Copies(52, False, 389, ["0000:01:00.0"])] * 2}, "wrong-result", "error", ["peer_gbs"]),
        ({"pcie_width": 8}, "gpu-pcie", "warning", ["pcie_width"]),
        ({"pcie_replays": 5000}, "gpu-pcie", "warning", ["pcie_replays"]),
        ({"uncorrected": 1}, "gpu-ecc", "error", ["ecc_errors"]),
        ({"corrected": 5000}, "gpu-ecc", "warning", ["ecc_errors"]),
        ({"slowdowns": {"hw_slowdown": 9, "hw_thermal_slowdown": 9}}, "gpu-throttled", "error", ["celsius"]),
        ({"slowdowns": {"sw_thermal_slowdown": 40}}, "gpu-throttled", "warning", ["celsius"]),
        ({"failure": "the burn-in failed: x", "failed_in": "burn"}, "burn-in-failed", "error", []),
    ],
)
def test_one_gpus_fault_marks_its_row_and_no_other(fields, kind, severity, outliers):
    report = report_of(accepted(3, change=one_gpu(**fields)))
    assert told(report) == [(kind, severity, ["node2"])]
    assert report.findings[0].evidence.startswith("GPU 3 (0000:03:00.0): ")
    marked = [(row["host"], row["index"], row["outliers"]) for row in report.gpus if row["status"] != "pass"]
    assert marked == ([] if severity == "info" else [("node2", 3, outliers)])


@pytest.mark.parametrize(
    "change",
    [
        one_gpu(copies=[Copies(26, False, 389), Copies(52, False, 389)]),
        one_gpu(slowdowns={"hw_slowdown": 1}, corrected=3, pcie_replays=2),
        one_gpu(burns=[replace(burn(400), product="another cuBLAS")] * 2),
        every_gpu(lambda gpu: setattr(gpu.under_load, "pcie_width", 8 if gpu.card.index > 5 else 16)),
    ],
)
def test_what_is_no_evidence_against_a_gpu(change):
    assert told(report_of(accepted(3, change=change))) == []


def test_one_measurement_calls_no_gpu_slow_and_is_no_pass():
    report = report_of(accepted(3, change=one_gpu(burns=[burn(300)])))
    assert (told(report), stages(report)["Burn-in"]) == ([("not-proven", "warning", ["node2"])], "partial")


@pytest.mark.parametrize(
    "change",
    [
        every_gpu(lambda gpu: setattr(gpu, "burns", [burn(660, wrong=1700)] * 2)),
        every_gpu(lambda gpu: vars(gpu).update(failure="the burn-in failed: x", failed_in="burn", burns=[])),
        lambda loads: [setattr(load, "lost_during", "burn") for load in loads.values()],
    ],
)
def test_what_befalls_all_alike_names_no_host(change):
    report = report_of(accepted(3, change=change))
    assert [one for one in told(report) if one[1] == "error"] == [("burn-in-failed", "error", [])]


def test_dcgm():
    def change(loads):
        for load in loads.values():
            load.has_dcgm = True
        loads["node1"].dcgm = Dcgm(["memory"], [], [DcgmProblem("Persistence Mode", "Fail", True, [0, 1], "It is off")])
        loads["node2"].dcgm = Dcgm([], [], [DcgmProblem("memory", "Fail", False, [3], "Bad")])
        loads["node3"].unable["dcgm"] = "dcgmi said: Unable to connect"

    assert told(report_of(accepted(3, change=change))) == [
        ("dcgm-failed", "error", ["node2"]),
        ("dcgm-failed", "warning", ["node1"]),
        ("not-proven", "warning", ["node3"]),
    ]


@pytest.mark.parametrize(
    ("dcgm", "kind", "hosts"),
    [
        (Dcgm(["software"], ["memory"]), "not-proven", ["node1", "node2"]),
        (Dcgm([], [], [DcgmProblem("pcie", "Fail", False, list(range(8)), "Bad")]), "dcgm-failed", []),
        (
            Dcgm([], [], [DcgmProblem("pcie", "Fail", False, [7], "at PCI link width 8X")]),
            "dcgm-failed",
            ["node1", "node2"],
        ),
    ],
)
def test_what_dcgm_skips_or_says_of_all_neither_passes_nor_condemns(dcgm, kind, hosts):
    report = report_of(
        accepted(2, change=lambda loads: [vars(one).update(has_dcgm=True, dcgm=dcgm) for one in loads.values()])
    )
    assert told(report) == [(kind, "warning", hosts)]


def test_a_failure_of_all_gpus_later_on_hides_no_gpus_own():
    def change(loads):
        every_gpu(lambda gpu: vars(gpu).update(failure="it hung", failed_in="burn", burns=[burn(660)]))(loads)
        loads["node1"].gpus[3].memory = MemoryTest(2**36, 1024, 9, "1 bit")

    report = report_of(accepted(1, change=change))
    assert told(report) == [("burn-in-failed", "error", ["node1"]), ("wrong-result", "error", ["node1"])]


def test_a_node_whose_gpus_all_fail_at_the_start_is_not_told_to_replace_them():
    def change(loads):
        for gpu in loads["node2"].gpus:
            vars(gpu).update(failure="the burn-in failed: it ended with status -11", failed_in="burn", burns=[])

    (finding,) = report_of(accepted(2, change=change)).findings
    assert (finding.hosts, "cuBLAS" in finding.fix, "eplace" in finding.fix) == (["node2"], True, False)


@pytest.mark.parametrize(
    ("change", "faulty"),
    [
        (lambda gpu: gpu.card.index < 5 and setattr(gpu, "burns", [burn(300)] * 2), 10),
        (lambda gpu: gpu.card.index == 5 and setattr(gpu, "copies", [Copies(0.8, False, 389)] * 2), 2),
    ],
)
def test_a_fault_that_most_peers_share_still_shows(change, faulty):
    assert (
        sum(row["findings"] == ["slow-gpu"] for row in report_of(accepted(2, change=every_gpu(change))).gpus) == faulty
    )


@pytest.mark.parametrize(
    ("facts", "variables", "verdict"),
    [({}, {}, "warn"), ({"cores": 4}, {}, "pass"), ({}, {"expect": {"gpus": 0}}, "pass")],
)
def test_a_node_without_any_gpu_among_its_like_is_no_pass(facts, variables, verdict):
    seen, bare = accepted(2), node(3, {"frameworks": ["pytorch"], **variables}, **facts)
    nodes = {**seen.nodes, "node3": bare}
    seen = replace(seen, members=list(nodes), nodes=nodes, plan=plan(*nodes.values(), mode=seen.mode))
    seen.results[HEALTH.name]["node3"] = Reading()
    seen.results[ALLREDUCE.name]["mpi 1"].allreduce.hosts.append("node3")
    assert report_of(seen).verdict == verdict


def test_a_search_that_was_broken_off_is_no_pass():
    seen = accepted(4)
    seen.results[ROUND.name].popitem()
    assert stages(report_of(seen))["NCCL across all"] == "warn"


def test_a_gpu_that_vanishes_under_the_load_is_an_error():
    seen = accepted(2)
    before = seen.results[HEALTH.name]["node2"]
    seen.results[HEALTH_AFTER.name] = {"node2": replace(before, gpus=replace(before.gpus, cards=before.gpus.cards[:7]))}
    assert told(report_of(seen)) == [("gpu-off-bus", "error", ["node2"])]


def test_an_xid_under_the_load_counts_whatever_the_driver_says_afterwards():
    seen = accepted(2)
    before = seen.results[HEALTH.name]["node2"]
    seen.results[HEALTH_AFTER.name] = {"node2": replace(before, events=[Event("Xid", 48, "0000:03:00.0", "")])}
    assert told(report_of(seen)) == [("gpu-ecc", "error", ["node2"])]


def test_a_closed_log_is_no_pass():
    seen = accepted(2)
    seen.results[HEALTH.name]["node2"] = replace(seen.results[HEALTH.name]["node2"], log="closed")
    report = report_of(seen)
    assert (report.verdict, stages(report)["Passive checks"]) == ("warn", "partial")


def test_a_gpu_is_held_to_its_own_past_and_its_faults_are_counted():
    slow = asdict(report_of(accepted(2, change=one_gpu(burns=[burn(400)] * 2))))
    history = history_of([slow, {"damaged": True}, [], asdict(report_of(accepted(2)))])
    all_slow = every_gpu(lambda gpu: setattr(gpu, "burns", [burn(500)] * 2))
    report = report_of(accepted(2, change=all_slow, history=history))
    assert [row["outliers"] for row in report.gpus] == [["tflops"]] * 16
    assert [(row["host"], row["index"]) for row in report.gpus if row["faulty_before"]] == [("node2", 3)]
    assert {host: (own["runs"], len(own["incidents"])) for host, own in report.history.items()} == {
        "node1": (3, 1),
        "node2": (3, 2),
    }
    assert "node2 has had faults in 2 of 3 runs: slow-gpu" in summary(report)


def test_the_page_of_512_gpus_has_a_row_for_each_and_shows_the_outlier_first():
    report = report_of(accepted(64, change=one_gpu(burns=[burn(400)] * 2), slow_node="node40"))
    assert told(report) == [("slow-gpu", "error", ["node2"]), ("slow-node", "error", ["node40"])]
    section = page.render(asdict(report)).partition('<section id="gpus">')[2].partition("</section>")[0]
    shown, folded = (re.findall(r'<th scope="row">(\w+)', part) for part in section.split("<details>"))
    assert (shown, len(folded), section.count("<mark>! 400</mark>")) == (["node2"], 511, 1)
    assert len(summary(report).splitlines()) < 50


def test_a_hosts_text_stays_text_and_junit_has_the_stages():
    def change(loads):
        loads["node1"].given_up = "<script>\x1b[2J"
        loads["node1"].gpus[0].card = replace(loads["node1"].gpus[0].card, name='"><script>')

    report = report_of(accepted(2, change=change))
    assert "<script>" not in page.render(asdict(report))
    assert "\x1b" not in summary(report)
    cases = ElementTree.fromstring(junit.render(asdict(report))).findall(".//*[@classname='ringup.cluster.accept']")
    skipped = [case.get("name") for case in cases if case.find("skipped") is not None]
    assert skipped == ["Burn-in", "GPU memory", "Copies", "RDMA rails", "DCGM"]
