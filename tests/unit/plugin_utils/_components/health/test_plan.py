import os
import subprocess

import pytest
from support.node_root import move_to
from support.surveys import node, plan, refusal

from plugins.module_utils._base import files, paths
from plugins.module_utils._survey.slurm_facts import Slurm
from plugins.plugin_utils._command.upkeep.occasions import EPILOG, INTERVAL, PROLOG, SEND_JOB_ELSEWHERE
from plugins.plugin_utils._components.health import plan as health

THEIRS, OURS = Slurm("/etc/slurm/slurm.conf"), Slurm("/etc/slurm/slurm.conf", is_ours=True)
DRAINING = {"health_interval": 10, "drain": True}


@pytest.mark.parametrize(
    ("variables", "slurm", "hooks_and_timer"),
    [
        ({}, Slurm(), (False, False)),
        ({"health_interval": 10}, Slurm(), (False, True)),
        (DRAINING, THEIRS, (False, True)),
        ({**DRAINING, "slurm": True}, Slurm(), (True, False)),
        ({"slurm": True}, Slurm(), (True, False)),
        ({}, OURS, (True, False)),
    ],
)
def test_what_runs_the_checks(variables, slurm, hooks_and_timer):
    made = health._plan(node(1, variables, slurm=slurm), members=1)
    assert (made.has_hooks, made.has_timer) == hooks_and_timer


@pytest.mark.parametrize(("members", "percent", "most"), [(3, 20, 1), (14, 20, 2), (1000, 20, 200), (3, 100, 3)])
def test_the_ceiling_is_rounded_down_but_not_to_nothing(members, percent, most):
    one = node(1, {**DRAINING, "drain_ceiling": percent}, slurm=THEIRS)
    assert health._plan(one, members).settings.most_drained == most


def test_a_member_outside_slurm_does_not_drain():
    assert health._plan(node(1, DRAINING), members=3).settings.most_drained == 0


@pytest.mark.parametrize(
    ("variables", "slurm", "told"),
    [
        ({"drain": True}, THEIRS, "Set ringup_health_interval"),
        ({"metrics_dir": "/var/metrics"}, Slurm(), "Set ringup_health_interval"),
        (DRAINING, Slurm(), "belong to no Slurm"),
        ({**DRAINING, "container": "podman"}, THEIRS, "job container"),
    ],
)
def test_refusals(variables, slurm, told):
    assert told in str(refusal(plan, node(1, variables, slurm=slurm)))


@pytest.mark.parametrize("occasion", [INTERVAL, PROLOG, EPILOG], ids=lambda one: one.name)
@pytest.mark.parametrize(
    "ending", [None, "exit 0", "exit 1", "exit 2", "kill -9 $$", "sleep 30", f"exit {SEND_JOB_ELSEWHERE}"]
)
def test_only_one_status_fails_a_hook_and_only_the_prolog(tmp_path, monkeypatch, occasion, ending):
    """`ringup` and `logger` are stand-ins. None stands for a `ringup` that is missing."""
    move_to(tmp_path, monkeypatch)
    files.write(paths.UPKEEP_SETTINGS, "{}")
    files.write(f"{tmp_path}/bin/logger", f"#!/bin/sh\n: > {tmp_path}/logged\n", 0o755)
    if ending:
        files.write(paths.COMMAND, f'#!/bin/sh\n[ "$*" = "_upkeep {occasion.name}" ] || exit 9\n{ending}\n', 0o755)
    hook = health.hook(occasion._replace(seconds=1), f"{tmp_path}/bin:/usr/bin:/bin")
    files.write(paths.HEALTH_CHECK, hook, 0o755)
    done = subprocess.run([paths.HEALTH_CHECK], env={}, capture_output=True, timeout=10)
    refuses = occasion is PROLOG and ending == f"exit {SEND_JOB_ELSEWHERE}"
    assert done.returncode == int(refuses)
    assert os.path.exists(f"{tmp_path}/logged") == (not refuses and ending != "exit 0")
