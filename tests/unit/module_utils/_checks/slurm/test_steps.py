"""A node's view of Slurm. munge's stand-in has the exit statuses of munge.h."""

import os

import pytest
from support.standin_slurm import StandinSlurm

from plugins.module_utils._base.commands import NOT_FOUND, Outcome
from plugins.module_utils._checks.slurm import munge, steps
from plugins.module_utils._checks.slurm.model import Keys, KeysRequest, Partition, State, StateRequest
from plugins.module_utils._schedulers.slurm import control, presence


@pytest.fixture
def slurm(monkeypatch, tmp_path):
    own = StandinSlurm(monkeypatch)
    own.nodes["node1"] = {"hostname": os.uname().nodename}
    own.conf, own.munge, own.munge_calls = tmp_path / "slurm.conf", Outcome(0, "MUNGE:x:\n", ""), []
    own.conf.write_text("SlurmUser=root\n")

    def run(argv, _, stdin=""):
        own.munge_calls.append(argv)
        return own.munge if argv[0] == "munge" else Outcome(int(stdin), "", "")

    monkeypatch.setattr(munge, "run", run)
    monkeypatch.setattr(presence, "conf_path", lambda: str(own.conf) if own.conf.exists() else "")
    monkeypatch.setattr(presence, "runs", lambda _: False)
    return own


def state(**how):
    return steps._state(StateRequest(["no-such-user"], **how))


def test_a_node_without_slurm_asks_nobody(slurm):
    slurm.conf.unlink()
    assert (state(), slurm.calls, slurm.munge_calls) == (State(), [], [])


def test_only_a_node_that_is_asked_tells_of_the_whole_cluster(slurm):
    slurm.nodes["node3"] = {"state": "DOWN+NOT_RESPONDING", "reason": "new power supply"}
    alone, whole = state(), state(with_cluster=True)
    assert (alone.node.name, alone.uids, alone.partitions, alone.out_of_service) == ("node1", {"root": 0}, [], [])
    assert (whole.partitions, whole.mpi_default) == (
        [Partition("main", True, True), Partition("old", False, False)],
        "pmix",
    )
    assert [(one.name, one.reason) for one in whole.out_of_service] == [("node3", "new power supply")]


def test_a_silent_controller_leaves_what_the_node_knows_itself(slurm):
    slurm.is_down = True
    found = state()
    assert ("Unable to contact" in found.fault, found.credential, bool(found.keywords)) == (True, "MUNGE:x:", True)


def test_missing_commands_are_no_fault_of_the_controller(slurm, monkeypatch):
    monkeypatch.setattr(control, "program", lambda _: None)
    found = state()
    assert (found.lacks_commands, found.fault, slurm.calls) == (True, "", [])


@pytest.mark.parametrize(
    ("conf", "outcome", "fault"),
    [
        ("AuthType=auth/munge", Outcome(6, "", "munge: Error: Failed to access\n"), "munge: Error: Failed to access"),
        ("AuthType=auth/slurm", Outcome(6, "", "munge: Error: Failed to access\n"), ""),
        ("AuthType=auth/munge", Outcome(NOT_FOUND, "", "munge: No such file or directory"), ""),
    ],
)
def test_munge_is_at_fault_only_where_it_is_used_and_can_be_asked(slurm, conf, outcome, fault):
    slurm.conf.write_text(conf)
    slurm.munge = outcome
    assert (state().munge_fault, state().credential) == (fault, "")


def test_the_credential_opens_nothing_and_comes_from_slurms_own_munged(slurm):
    slurm.conf.write_text("AuthInfo=cred_expire=300,socket=/run/munge/other\n")
    state()
    assert {"--restrict-uid=2147483645", "--socket=/run/munge/other"} <= set(slurm.munge_calls[0])


def test_files_are_not_compared_where_the_site_lets_them_differ(slurm):
    slurm.conf.write_text("DebugFlags=Gres,NO_CONF_HASH\n")
    assert state().keywords == {}


def test_a_key_counts_as_another_only_when_munge_says_so(slurm):
    statuses = {"unauthorized": "18", "invalid": "14", "no socket": "6", "other cipher": "10"}
    assert steps._keys(KeysRequest(statuses)) == Keys(["unauthorized"], ["invalid"])
