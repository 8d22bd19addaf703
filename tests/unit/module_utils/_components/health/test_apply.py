"""Setting up, ending and removing the checks in a temporary root, with stand-ins for systemctl and scontrol."""

import os
from types import SimpleNamespace

import pytest
from support.node_root import move_to
from support.standin_scontrol import StandinScontrol
from support.surveys import node, plan, target_of

from plugins.module_utils._base import files, paths
from plugins.module_utils._base.commands import Outcome
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.health import stored, timer
from plugins.module_utils._components.health.apply import apply
from plugins.module_utils._components.health.remove import remove
from plugins.module_utils._removal import declared
from plugins.module_utils._removal.context import Removal
from plugins.module_utils._schedulers.slurm import control
from plugins.module_utils._survey import fingerprints
from plugins.plugin_utils._components.health.plan import Health

REASON = "ringup: gpu-ecc: Bad."


@pytest.fixture
def host(tmp_path, monkeypatch):
    move_to(tmp_path, monkeypatch)
    one = SimpleNamespace(timer_runs=False, slurm=StandinScontrol(1), metrics=str(tmp_path / "metrics"))

    def systemctl(argv):
        one.timer_runs = {"restart": True, "stop": False}.get(argv[1], one.timer_runs)
        return Outcome(0, f"ActiveState={'active' if one.timer_runs else 'inactive'}\nNeedDaemonReload=no\n", "")

    def site(check_mode=False, **variables):
        member = node(1, variables)
        target = target_of(member, plan(member))
        one.entries, own = Health().files(target), target.changes.health
        return apply(one.entries, own.settings, own.has_timer, check_mode)

    def fall_ill():
        site(health_interval=10, metrics_dir=one.metrics)
        for path in (f"{one.metrics}/ringup.prom", f"{one.metrics}/other.prom", paths.UPKEEP_RESULT):
            files.write(path, "")
        stored.keep(stored.DrainState(REASON, is_confirmed=True))
        one.slurm.drain("node1", REASON)

    monkeypatch.setattr(timer, "run", systemctl)
    monkeypatch.setattr(timer, "must", systemctl)
    monkeypatch.setattr(control, "call", one.slurm.call)
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(nodename="node1"))
    one.site, one.fall_ill = site, fall_ill
    one.files = lambda: {path.name for path in tmp_path.rglob("*") if not path.is_dir()} - {"upkeep.lock"}
    return one


@pytest.mark.parametrize("variables", [{}, {"health_interval": 10}, {"slurm": True, "health_interval": 10}])
def test_a_second_run_changes_nothing_and_the_survey_shows_that(host, variables):
    assert host.site(**variables)["changed"] == bool(variables)
    assert not host.site(**variables)["changed"]
    found = fingerprints.fingerprints()
    assert all(fingerprints.matches(entry, found) for entry in host.entries)


def test_check_mode_changes_nothing(host):
    assert host.site(check_mode=True, health_interval=10)["changed"]
    assert (host.files(), host.timer_runs) == (set(), False)


def test_a_stopped_timer_is_started(host):
    host.site(health_interval=10)
    host.timer_runs = False
    assert host.site(health_interval=10)["changed"]
    assert host.timer_runs


def test_a_file_in_the_folders_place_is_refused_before_any_change(host):
    files.write(host.metrics, "")
    with pytest.raises(NodeError, match="ringup_metrics_dir"):
        host.site(health_interval=10, metrics_dir=f"{host.metrics}/below")
    assert host.files() == {"metrics"}


def test_unsetting_the_folder_takes_only_our_metrics(host):
    host.fall_ill()
    assert host.site(health_interval=10)["notes"] == []
    assert (os.listdir(host.metrics), stored.drain_state().reason) == (["other.prom"], REASON)


def test_unsetting_the_interval_takes_all_and_tells_of_the_drain(host):
    host.fall_ill()
    (note,) = host.site()["notes"]
    assert "scontrol update nodename=node1 state=resume" in note
    assert (host.files(), host.timer_runs, host.slurm.drained) == ({"other.prom"}, False, ["node1"])


@pytest.mark.parametrize(("case", "told"), [("drained", "It stays"), ("silent", "It may s"), ("resumed", None)])
def test_remove_takes_all_and_tells_of_a_drain(host, case, told):
    host.fall_ill()
    host.slurm.is_down = case == "silent"
    if case == "resumed":
        host.slurm.resume("node1")
    removal = Removal({}, ["node1"], check_mode=False)
    for step in (remove, declared.remove_files, declared.clear_folders):
        step(removal)
    assert [note[:8] for note in removal.notes] == ([told] if told else [])
    assert (host.files(), host.timer_runs, os.path.exists(paths.RUN)) == ({"other.prom"}, False, False)
