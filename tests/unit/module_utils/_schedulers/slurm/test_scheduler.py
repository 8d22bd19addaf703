"""Launches through Slurm, with shell scripts as stand-ins for salloc, srun, scancel and mpirun."""

import time

import pytest
from support.standin_slurm import StandinSlurm

from plugins.module_utils._base import hangup, job_user
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._launch.launch import Launch, launched
from plugins.module_utils._schedulers.base import Host
from plugins.module_utils._schedulers.slurm import allocation, control
from plugins.module_utils._schedulers.slurm.allocation import Order

RUN_ID = "0123456789abcdef"
HOSTS = [Host("first", "first", "host-b", 4), Host("second", "second", "host-a", 2)]
NAMES = {"host-b": "node2", "host-a": "node1"}
RUN_THE_REST = 'while [ "${1#--}" != "$1" ]; do shift; done; "$@"'
GRANT = f"export SLURM_JOB_ID=5 SLURM_JOB_NODELIST='node[1-2]'; {RUN_THE_REST}"


class Commands(StandinSlurm):
    def __init__(self, monkeypatch, folder):
        super().__init__(monkeypatch)
        self.folder = folder
        monkeypatch.setattr(control, "program", lambda name: str(folder / name))
        self.script(salloc=f"{GRANT}; touch {folder}/released", srun=RUN_THE_REST, scancel="", mpirun="env")

    def script(self, **scripts):
        for name, text in scripts.items():
            (self.folder / name).write_text(f'#!/bin/sh\necho "$*" >> {self.folder}/{name}.calls\n{text}\n')
            (self.folder / name).chmod(0o755)

    def words(self, name):
        return (self.folder / f"{name}.calls").read_text().split()

    def launch(self, timeout=20, wait=20):
        queue = {"wait": wait, "names": NAMES}
        return launched(Launch(HOSTS, RUN_ID, timeout, mpirun=str(self.folder / "mpirun"), queue=queue), ["rank"])


@pytest.fixture
def slurm(monkeypatch, tmp_path):
    monkeypatch.setattr(hangup, "watch", lambda: None)
    return Commands(monkeypatch, tmp_path)


def asked(gpus, options=()):
    order = Order(60, {name: name.upper() for name in "abc"}, gpus, list(options))
    return allocation.request(order, ["a", "b"], RUN_ID, 140)


def test_whole_nodes_are_asked_for_by_slurms_names_and_the_users_options_win():
    words = asked({}, ["--time=30"])
    assert {"--nodelist=A,B", "--nodes=2", "--exclusive", "--mem=0", "--time=4"} <= set(words)
    assert words[-1] == "--time=30"


@pytest.mark.parametrize(
    ("gpus", "gres"),
    [({"a": 8, "b": 8, "c": 1}, ["--gres=gpu:8"]), ({"a": 8, "b": 4}, ["--gpus=12"]), ({"a": 8, "b": 0}, [])],
)
def test_gpus_are_asked_for_since_a_step_gets_none_that_came_with_exclusive(gpus, gres):
    assert [word for word in asked(gpus) if word.startswith(("--gres", "--gpus"))] == gres


def test_mpirun_gets_the_slots_in_slurms_order_and_the_nodes_are_given_back(slurm):
    outcome = slurm.launch()
    told = {line for line in outcome.stdout.splitlines() if line.startswith("SLURM_")}
    assert {"SLURM_TASKS_PER_NODE=2,4", "SLURM_JOB_ID=5"} <= told
    assert (slurm.words("mpirun")[:2], (slurm.folder / "released").exists()) == (["-np", "6"], True)


def test_no_rank_runs_outside_the_job_on_mpiruns_own_node(slurm):
    assert "OMPI_MCA_ras_base_launch_orted_on_hn=1" in slurm.launch().stdout.splitlines()


def test_a_grant_is_seen_behind_the_long_lists_of_a_large_cluster(slurm):
    slurm.script(salloc=f"export SLURM_NODE_ALIASES=$(printf %070000d 0); {GRANT}")
    assert slurm.launch(wait=5).ok


@pytest.mark.parametrize(("script", "timeout", "timed_out"), [("exit 137", 20, False), ("sleep 1; exit 137", 1, True)])
def test_a_rank_that_is_killed_early_is_no_hang(slurm, script, timeout, timed_out):
    slurm.script(mpirun=script)
    assert slurm.launch(timeout).timed_out == timed_out


def refused(slurm, **how):
    with pytest.raises(NodeError) as caught:
        slurm.launch(**how)
    return str(caught.value), caught.value.result["finding"], caught.value.result.get("hosts_at_fault", [])


def test_a_job_that_waits_too_long_is_withdrawn_with_slurms_reason(slurm):
    slurm.script(salloc="exec sleep 20")
    slurm.queue = ["Resources"]
    assert refused(slurm, wait=1) == ("Slurm did not grant the nodes within 1 s, for the reason Resources", "busy", [])
    assert f"--name=ringup-{RUN_ID}" in slurm.words("scancel")


def test_a_refused_job_accuses_no_host_unless_one_was_drained(slurm):
    slurm.script(salloc="echo 'salloc: error: Invalid account or account/partition combination' >&2; exit 1")
    message, *rest = refused(slurm)
    assert ("Invalid account" in message, rest) == (True, ["slurm", []])
    slurm.nodes["node2"] = {"state": "IDLE+DRAIN", "reason": "Prolog error"}
    assert refused(slurm) == ("Slurm has taken node2 out of service meanwhile: Prolog error", "drained", ["host-b"])


def test_a_job_that_slurm_ends_is_no_fault_of_the_nodes(slurm):
    slurm.script(mpirun=f"until [ -e {slurm.folder}/ended ]; do sleep 0.1; done; sleep 1; exit 143")
    # So that salloc is still there when its grant is read.
    slurm.script(salloc=f"exec </dev/null; {GRANT}; sleep 1; touch {slurm.folder}/ended")
    assert refused(slurm)[1:] == ("busy", [])


def test_the_nodes_are_given_back_when_the_work_fails(slurm):
    start = time.monotonic()
    with (
        pytest.raises(ZeroDivisionError),
        allocation.allocated(Order(20, NAMES), job_user.lookup(None), list(NAMES), RUN_ID, 60),
    ):
        raise ZeroDivisionError
    assert ((slurm.folder / "released").exists(), time.monotonic() - start < control.SECONDS) == (True, True)
