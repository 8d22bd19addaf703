"""A node's own checks, on findings that the test gives them, against a stand-in for scontrol."""

import errno
import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.node_root import move_to
from support.standin_scontrol import StandinScontrol

from plugins.module_utils._base import files, paths
from plugins.module_utils._components.health import lock, stored
from plugins.module_utils._schedulers.slurm import control
from plugins.plugin_utils._command import own_health
from plugins.plugin_utils._command.rank.readiness import last_errors
from plugins.plugin_utils._command.upkeep import check, log, main
from plugins.plugin_utils._command.upkeep.occasions import BY_NAME, SEND_JOB_ELSEWHERE, Occasion
from plugins.plugin_utils._diagnosis.findings import error, warning

ECC = error("gpu-ecc", ["node2"], "GPU 1: it has had 2 uncorrected ECC errors.", "Reset it.")
REASON = "ringup: gpu-ecc: GPU 1: it has had 2 uncorrected ECC errors."
WARM = warning("gpu-throttled", ["node2"], "GPU 0 is hot.", "Cool it.")
UNSEEN = warning("not-proven", ["node2"], "nvidia-smi gave no report.", "Run it.")


class Node:
    """node2 of five, with an interval of 10 s."""

    def __init__(self, root):
        self.root, self.slurm, self.found, self.log, self.looks, self.ahead = root, StandinScontrol(5), [], [], 0, 0
        self.set_up(most_drained=1)

    def set_up(self, most_drained):
        files.write(paths.UPKEEP_SETTINGS, stored.text_of(stored.Upkeep(10, most_drained, f"{self.root}/metrics")))

    def examine(self, *_):
        self.looks += 1
        if isinstance(self.found, Exception):
            raise self.found
        return self.found() if callable(self.found) else self.found, []

    def check(self, found, occasion="interval", times=1, after=10):
        self.found = found
        for _ in range(times):
            self.ahead += after
            status = main.upkeep([occasion])
        return status

    def metric(self, name):
        lines = (self.root / "metrics/ringup.prom").read_text().splitlines()
        return int(dict(line.rsplit(" ", 1) for line in lines)[f"ringup_health_{name}"])

    def reboot(self, state, added=""):
        shutil.rmtree(paths.RUN)
        self.slurm.states["node2"] = state
        self.slurm.reasons["node2"] += added


@pytest.fixture
def node(tmp_path, monkeypatch):
    move_to(tmp_path, monkeypatch)
    one = Node(tmp_path)
    monkeypatch.setattr(control, "call", one.slurm.call)
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(nodename="node2.example"))
    monkeypatch.setattr(own_health, "examine", one.examine)
    monkeypatch.setattr(log, "say", one.log.append)
    for name in ("monotonic", "time"):
        clock = getattr(time, name)
        monkeypatch.setattr(time, name, lambda clock=clock: clock() + one.ahead)
    return one


@pytest.mark.parametrize("occasion", BY_NAME)
@pytest.mark.parametrize(("found", "verdict"), [([], "pass"), ([WARM], "warn")])
def test_without_an_error_the_controller_hears_nothing(node, occasion, found, verdict):
    assert node.check(found, occasion, times=4) == 0
    assert node.slurm.calls == []
    assert node.metric(f'verdict{{verdict="{verdict}"}}') == 1


@pytest.mark.parametrize(("occasion", "status"), [("interval", 0), ("epilog", 0), ("prolog", SEND_JOB_ELSEWHERE)])
def test_an_error_drains_and_fails_only_the_prolog(node, occasion, status):
    assert node.check([WARM, ECC], occasion) == status
    assert node.slurm.reasons == {"node2": REASON}
    assert (node.metric("drained"), node.metric('findings{id="gpu-ecc",severity="error"}')) == (1, 1)


def test_without_consent_nothing_is_drained_and_the_prolog_passes(node):
    node.set_up(most_drained=0)
    assert node.check([ECC], "prolog") == 0
    assert node.slurm.calls == []
    assert [one["id"] for one in last_errors()] == ["gpu-ecc"]


def test_a_result_goes_stale_after_three_intervals(node):
    node.check([ECC])
    node.ahead += 29
    assert last_errors()
    node.ahead += 3
    assert last_errors() == []


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format": 2}', '{"format": 1, "ended": "x"}'])
def test_a_result_that_cannot_be_read_refuses_no_job_and_stops_no_check(node, text):
    files.write(paths.UPKEEP_RESULT, text)
    assert last_errors() == []
    assert node.check([ECC], "prolog") == SEND_JOB_ELSEWHERE


def test_it_returns_at_the_third_healthy_interval_in_a_row(node):
    node.check([ECC])
    node.check([], times=2)
    node.check([ECC], "epilog")
    node.check([WARM], times=2)
    assert node.slurm.drained == ["node2"]
    node.check([WARM])
    assert (node.slurm.drained, node.metric("drained")) == ([], 0)


@pytest.mark.parametrize(("occasion", "after"), [("prolog", 10), ("epilog", 10), ("interval", 1)])
def test_a_burst_of_checks_does_not_return_it(node, occasion, after):
    node.check([ECC])
    node.check([], occasion, times=8, after=after)
    assert node.slurm.drained == ["node2"]


@pytest.mark.parametrize("found", [ValueError("a bug"), [UNSEEN]])
def test_a_failed_check_neither_drains_nor_returns(node, found):
    assert node.check(found, "prolog") == 0
    assert (node.slurm.calls, node.metric("check_failed"), node.metric('verdict{verdict="unknown"}')) == ([], 1, 1)
    node.check([ECC])
    node.check(found, times=5)
    assert node.slurm.drained == ["node2"]


def test_a_check_that_does_not_end_has_failed(node, monkeypatch):
    monkeypatch.setattr(check, "_SECONDS", 0.05)
    assert node.check(lambda: time.sleep(0.5) or [ECC], "prolog") == 0
    assert (node.slurm.calls, node.metric("check_failed")) == ([], 1)


def test_without_the_sites_settings_no_error_is_believed(node):
    files.write(paths.HEALTH_SETTINGS, "{")
    node.check([ECC])
    assert (node.slurm.calls, node.metric("check_failed")) == ([], 1)


@pytest.mark.parametrize("reason", ["new fans", "ringup: gpu-ecc: typed by someone"])
def test_another_reason_is_neither_replaced_nor_resumed(node, reason):
    node.slurm.drain("node2", reason)
    assert node.check([ECC], "prolog") == SEND_JOB_ELSEWHERE
    node.check([], times=5)
    assert node.slurm.reasons == {"node2": reason}


@pytest.mark.parametrize("reason", ["mine now", f"{REASON} : keep it out"])
def test_a_node_that_an_administrator_took_over_is_not_resumed(node, reason):
    node.check([ECC])
    node.slurm.drain("node2", reason)
    node.check([], times=5)
    assert (node.slurm.reasons, node.metric("drained")) == ({"node2": reason}, 0)


@pytest.mark.parametrize("added", ["", " : Not responding", " : reboot issued : reboot complete"])
def test_it_returns_after_the_reboot_that_mends_it(node, added):
    node.check([ECC])
    node.reboot("DOWN+DRAIN", added)
    node.check([], times=3)
    assert node.slurm.states["node2"] == "IDLE"


def test_a_resume_does_not_cancel_a_requested_reboot(node):
    node.check([ECC])
    node.slurm.states["node2"] = "MIXED+DRAIN+REBOOT_REQUESTED"
    node.check([], times=5)
    assert node.slurm.drained == ["node2"]


def _falls_ill_and_mends(node):
    node.check([ECC])
    node.check([], times=4)


def test_the_third_drain_in_a_day_lasts_until_an_administrator_resumes_it(node):
    for _ in range(3):
        assert node.slurm.drained == []
        _falls_ill_and_mends(node)
    assert node.slurm.reasons["node2"].endswith("stays out until: scontrol update nodename=node2 state=resume")
    node.check([], times=4, after=86400)
    assert (node.slurm.drained, node.metric("stays_out")) == (["node2"], 1)


def test_an_administrators_resume_is_a_fresh_start(node):
    for _ in range(3):
        _falls_ill_and_mends(node)
    node.slurm.resume("node2")
    for _ in range(2):
        _falls_ill_and_mends(node)
        assert node.slurm.drained == []


def test_drains_of_more_than_a_day_ago_do_not_count(node):
    for _ in range(4):
        _falls_ill_and_mends(node)
        node.ahead += 50000
    assert node.slurm.drained == []


def test_over_the_ceiling_it_stays_in_service_until_there_is_room(node):
    node.slurm.drain("node4", "ringup: disk-full: / is full.")
    node.slurm.drain("node5", "new fans")
    assert node.check([ECC], "prolog", times=3) == 0
    assert (node.slurm.drained, node.metric("held_by_ceiling")) == (["node4", "node5"], 1)
    assert sum("ringup_drain_ceiling" in line for line in node.log) == 1
    node.slurm.resume("node4")
    node.check([ECC])
    assert (node.slurm.drained, node.metric("held_by_ceiling")) == (["node2", "node5"], 0)


def test_a_silent_controller_fails_no_prolog(node):
    node.slurm.is_down = True
    assert node.check([ECC], "prolog") == 0
    assert (node.metric("slurm_failed"), node.metric("drained")) == (1, 0)


def test_the_next_check_finishes_a_drain_that_was_cut_off_before_the_count(node):
    node.slurm.before = lambda _: setattr(node.slurm, "is_down", bool(node.slurm.drained))
    node.check([ECC])
    assert node.slurm.drained == ["node2"]
    node.slurm.before, node.slurm.is_down = lambda _: None, False
    node.slurm.drain("node1", REASON)
    node.check([ECC])
    assert node.slurm.drained == ["node1"]


def test_a_host_that_slurm_does_not_know_drains_nobody(node):
    del node.slurm.states["node2"]
    assert node.check([ECC], "prolog") == 0
    assert node.slurm.drained == []


def test_a_full_disk_prevents_neither_the_drain_nor_the_return(node, monkeypatch):
    def full_outside_run(source, target, replace=os.replace):
        if not target.startswith(paths.RUN):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as full:
        full.setattr(os, "replace", full_outside_run)
        assert node.check([ECC], "prolog") == SEND_JOB_ELSEWHERE
    assert not os.path.exists(paths.UPKEEP_STATE)
    node.check([])
    node.reboot("DOWN+DRAIN")
    node.check([], times=3)
    assert node.slurm.drained == []


def test_no_second_check_runs_beside_one(node, monkeypatch):
    monkeypatch.setitem(BY_NAME, "prolog", Occasion("prolog", 1, 0))
    with lock.held(0):
        assert node.check([ECC], "prolog") == 0
    assert node.looks == 0


def test_a_check_that_waited_shares_the_look_that_began_meanwhile(node):
    called = time.monotonic()
    node.check([])
    main._check_and_act(BY_NAME["prolog"], called)
    assert node.looks == 1


def test_without_settings_nothing_happens(node):
    os.unlink(paths.UPKEEP_SETTINGS)
    assert node.check([ECC], "prolog") == 0
    assert (node.looks, Path(paths.RUN).exists()) == (0, False)
