"""`accept` on four nodes with two stand-in GPUs each. They have no framework, so the training is always skipped."""

import contextlib
import json
import os
import shlex
import signal
import time

import pytest
from support import standin_gpus as gpus
from support.lab import podman

NAMES = ["node1", "node2", "node3", "node4"]
WORKERS = "pgrep -f '[\"]test[\"]: '"
DCGM_FAILS = {
    "DCGM Diagnostic": {
        "test_categories": [
            {
                "category": "Hardware",
                "tests": [
                    {
                        "name": "memory",
                        "results": [
                            {"entity_group": "GPU", "entity_id": 0, "status": "Pass"},
                            {"entity_group": "GPU", "entity_id": 1, "status": "Fail", "warnings": [{"warning": "Bad"}]},
                        ],
                    }
                ],
            }
        ]
    }
}


def playing(node, *lines, file="/etc/standin.conf"):
    """With these settings of the stand-ins."""
    add = "; ".join(f"echo STANDIN_{line} >> {file}" for line in lines)
    return node.broken(f"cp {file} /run/kept.conf; {add}", f"cp /run/kept.conf {file}")


def nccl_fault(node, name):
    return playing(node, f"FAULT={name}", file="/etc/nccl.conf")


def stages(played):
    return {one["name"]: one["status"] for one in played.report["stages"]}


def faulty_rows(played):
    rows = played.report["gpus"]
    return {(row["host"], row["index"]): (row["findings"], row["outliers"]) for row in rows if row["findings"]}


def test_healthy_machines_have_no_finding_but_what_was_skipped(cluster):
    before = [node.snapshot() for node in cluster.nodes]
    played = cluster.play("accept").ended()
    assert (played.report["verdict"], played.found("warning")) == ("warn", [("not-proven", [])]), played.output
    assert {name: status for name, status in stages(played).items() if status != "pass"} == {
        "RDMA rails": "absent",
        "Training": "skipped",
        "DCGM": "absent",
    }
    assert [(row["status"], row["wrong"]) for row in played.report["gpus"]] == [("pass", 0)] * 8
    trials = played.report["collectives"]
    assert [len(one["hosts"]) for one in trials] == [1, 1, 1, 1, 2, 2, 2, 2, 4]
    # The stand-in's links carry 4 MB/s.
    assert [rate["busbw"] for rate in trials[-1]["operations"].values()] == [pytest.approx(0.004, rel=0.15)] * 4
    assert "8 GPUs at a median of" in played.output
    print(played.output)
    assert [node.snapshot() for node in cluster.nodes] == before
    assert not cluster.node1.sh("find /tmp -name 'ringup*'")
    cluster.assert_nothing_left()


def test_each_faulty_gpu_is_named_and_no_other(cluster):
    dcgmi = f"printf '#!/bin/sh\\necho %s\\nexit 226\\n' {shlex.quote(shlex.quote(json.dumps(DCGM_FAILS)))}"
    with (
        playing(cluster.node1, "SLOW=GPU-node1-1", "NARROW=GPU-node1-0"),
        playing(cluster.node2, "WRONG=GPU-node2-0", "STUCK=GPU-node2-1"),
        playing(cluster.node3, "ECC=GPU-node3-0"),
        cluster.node3.broken(f"{dcgmi} > /usr/bin/dcgmi; chmod +x /usr/bin/dcgmi", "rm /usr/bin/dcgmi"),
    ):
        played = cluster.play("accept")
    assert faulty_rows(played) == {
        ("node1", 0): (["slow-gpu"], ["host_gbs"]),
        ("node1", 1): (["slow-gpu"], ["tflops"]),
        ("node2", 0): (["wrong-result"], ["wrong"]),
        ("node2", 1): (["wrong-result"], ["memory_gib"]),
        ("node3", 0): (["burn-in-failed"], []),
        ("node3", 1): (["dcgm-failed"], []),
    }, played.output
    assert {host for _, hosts in played.found() for host in hosts} == set(NAMES[:3])
    assert (played.status != 0, stages(played)["NCCL across all"]) == (True, "skipped")
    assert "uncorrectable ECC error" in played.finding("burn-in-failed")["evidence"]


def test_a_repeat_offender_shows(cluster):
    """It follows the test above, whose report is kept."""
    with playing(cluster.node1, "SLOW=GPU-node1-1"):
        played = cluster.play("accept", keep_reports=True).failed(("slow-gpu", ["node1"]))
    history = played.report["history"]
    assert [(history[name]["runs"], len(history[name]["incidents"])) for name in NAMES] == [
        (2, n) for n in (2, 1, 1, 0)
    ]
    assert "node1 has had faults in 2 of 2 runs: slow-gpu" in played.output
    assert (cluster.folder / "report/report.html").read_text().count("repeat offender") == 1


@pytest.mark.parametrize(
    ("fault", "name", "kind", "stage"),
    [
        ("crawl", "node3", "slow-node", "NCCL in pairs"),
        ("crawl3", "node2", "slow-node", "NCCL across all"),
        ("hang3", "node4", "smoke-failed", "NCCL across all"),
        ("gather", "node2", "wrong-result", "NCCL inside each node"),
    ],
)
def test_the_node_that_spoils_the_ring_is_found(cluster, fault, name, kind, stage):
    with nccl_fault(getattr(cluster, name), fault):
        quick = {"ringup_accept_minutes": 0.05, "ringup_timeout": 10 if fault == "hang3" else 30}
        played = cluster.play("accept", **quick).failed((kind, [name]))
    assert played.finding(kind)["evidence"].startswith(stage)
    assert played.report["allreduce"][1]["hosts"] == [one for one in NAMES if one != name]
    print(f"{fault}: {played.seconds:.0f} s, {played.finding(kind)['evidence']}")
    cluster.assert_nothing_left()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_ends_the_load_on_every_node_even_with_one_fork(cluster, number):
    with cluster.running("accept", "--forks=1", ringup_accept_minutes=10) as run:
        run.wait_for("8 GPUs at a median of")
        assert all(node.sh(WORKERS) for node in cluster.nodes)
        start = time.monotonic()
        (os.killpg if number == signal.SIGINT else os.kill)(run.process.pid, number)
        for node in cluster.nodes:
            node.wait_for(f"! {WORKERS}", 10)
        print(f"The load had ended after {time.monotonic() - start:.1f} s")
    time.sleep(2)
    cluster.assert_nothing_left()
    assert not cluster.node1.sh("find /tmp -name 'ringup*'")


def test_busy_gpus_are_left_alone_even_with_consent_and_a_job_that_comes_is_given_way(cluster):
    process = "<process_info><type>C</type></process_info>"
    intruder = f"[ \"$1\" != -q ] || {{ /run/smi -q | sed 's,<processes>,&{process * 2},'; exit; }}"
    with contextlib.ExitStack() as stack:
        stack.enter_context(cluster.node2.broken("echo GPU-node2-1 > /run/standin-busy", "rm /run/standin-busy"))
        run = stack.enter_context(cluster.running("accept", ringup_accept_minutes=0.4, ringup_test_busy_gpus=True))
        run.wait_for("6 GPUs at a median of")
        assert not cluster.node2.attempt(WORKERS).stdout
        arrival = "grep -v '\\. /run' /usr/bin/nvidia-smi > /usr/bin/smi; chmod +x /usr/bin/smi"
        arrival += f"; echo {shlex.quote(intruder.replace('/run/smi', 'smi'))} > /run/standin-smi"
        with cluster.node3.broken(arrival, "rm /run/standin-smi /usr/bin/smi"):
            cluster.node3.wait_for(f"! {WORKERS}", 8)
    (burn,) = (one for one in run.played.ended().report["stages"] if one["name"] == "Burn-in")
    assert {tuple(one["hosts"]): one["reason"] for one in burn["skipped"]} == {
        ("node2",): "its GPUs are in use",
        ("node3",): "a job came onto its GPUs during the burn-in",
    }
    assert (burn["status"], run.played.report["verdict"], faulty_rows(run.played)) == ("partial", "warn", {})
    assert {host for trial in run.played.report["collectives"] for host in trial["hosts"]} == {"node1", "node4"}
    assert run.played.report["allreduce"][1]["hosts"] == ["node1", "node4"]


def test_a_wheels_libraries_serve_and_without_any_the_burn_in_is_skipped(cluster):
    folder = "/usr/local/lib/python3.11/dist-packages/nvidia"
    to_wheel = f"mkdir -p {folder}/cublas/lib; mv /usr/lib/libcublas.so.12 {folder}/cublas/lib; ldconfig"
    with (
        cluster.node1.broken(to_wheel, f"mv {folder}/cublas/lib/* /usr/lib; rm -r {folder}; ldconfig"),
        cluster.node2.broken("mv /usr/lib/libcublas.so.12 /run; ldconfig", "mv /run/libcublas* /usr/lib; ldconfig"),
    ):
        played = cluster.play("accept", ringup_accept_minutes=0.1).ended()
    assert ("not-proven", ["node2"]) in played.found("warning")
    assert "no cuBLAS was found" in played.output
    assert [row["status"] for row in played.report["gpus"]] == ["pass"] * 2 + ["skipped"] * 2 + ["pass"] * 4


def test_a_node_that_dies_under_load_is_named_and_the_others_finish(cluster):
    try:
        with cluster.running("accept", ringup_accept_minutes=0.3, ringup_timeout=10) as run:
            run.wait_for("8 GPUs at a median of")
            podman("pause", cluster.node3.container)
    finally:
        podman("unpause", cluster.node3.container)
    assert {(kind, *hosts) for kind, hosts in run.played.found()} == {
        ("burn-in-failed", "node3"),
        ("node-unreachable", "node3"),
    }, run.played.output
    assert [row["status"] for row in run.played.report["gpus"] if row["host"] != "node3"] == ["pass"] * 6
    cluster.node3.wait_for(f"! {WORKERS}", 10)


def test_without_gpus_it_runs_the_rest_and_says_so(cluster):
    for name in NAMES:
        for slot in (gpus.BASE / name / "pci").iterdir():
            (slot / "vendor").write_text("0x8086\n")
    cluster.play("site", "--skip-tags=packages,smoke").ended()
    played = cluster.play("accept").ended()
    assert (played.report["verdict"], played.report["gpus"]) == ("warn", [])
    assert (stages(played)["Burn-in"], stages(played)["The proof's all-reduces"]) == ("skipped", "pass")
    assert "Skipped, since no node has a GPU: Burn-in, GPU memory" in played.output
