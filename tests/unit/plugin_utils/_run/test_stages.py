"""Which plays of site get hosts. In each case node1 is as site left it, and node2 may have drifted."""

import base64
from dataclasses import replace

import pytest
from support.clusters import planned_run, with_hostfile
from support.surveys import node, plan, provisioned, target_of

from plugins.module_utils._base import paths
from plugins.module_utils._platform.debian import package_names
from plugins.module_utils._survey.facts import Environment, Firewall, PciDevice, Settled
from plugins.module_utils._survey.fingerprints import digest
from plugins.plugin_utils._checks.observations import Failure
from plugins.plugin_utils._components.component import Stage
from plugins.plugin_utils._components.registry import COMPONENTS
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run import file_sync
from plugins.plugin_utils._run.observing import BROKEN_LINKS
from plugins.plugin_utils._run.run import Run
from plugins.plugin_utils._run.stages import is_due

H100 = [PciDevice("0000:01:00.0", "10de", "2330", "030200")]
PYTORCH = {"frameworks": ["pytorch"]}
SETTLED = Settled(names=True, firewall=True, default_framework="pytorch")


def fingerprints_after(entries, made):
    found = {}
    for entry in entries:
        if entry.absent:
            found[entry.path] = "absent"
        elif entry.link is not None:
            found[entry.path] = f"link {entry.link}"
        elif entry.block is not None:
            for one in (entry, entry.kept_copy()) if entry.keep_copy else (entry,):
                found[one.path] = f"block top {digest(one.block.rstrip().encode())}"
        elif entry.only is None:
            text = made.shared_files.get(entry.path, entry.content)
            content = base64.b64decode(text) if entry.binary else text.encode()
            found[entry.path] = f"{entry.file_mode:04o} {digest(content)}"
    return found


def after_site(one, made):
    """The node as the next run surveys it, and its fingerprints."""
    target = target_of(one, made)
    frameworks = target.changes.horovod.frameworks if target.changes.horovod else []
    survey = replace(
        one.survey,
        packages={name: "1" for component in COMPONENTS for name in component.packages(target.changes)},
        ssh=replace(one.survey.ssh, current=True),
        settled=SETTLED,
        environments={own.recipe.framework: Environment(own.recipe.key, "/env", ["torch==2"]) for own in frameworks},
    )
    surveyed = with_hostfile(provisioned(replace(one, survey=survey), made), made.shared_files[paths.HOSTFILE])
    return surveyed, fingerprints_after([entry for own in COMPONENTS for entry in own.files(target)], made)


def first_run(folder, nodes):
    """On nodes that have none of our files."""
    run, made = planned_run(folder, nodes, Mode.SITE), plan(*nodes)
    for one in nodes:
        entries = (entry for own in COMPONENTS for entry in own.files(target_of(one, made)))
        file_sync.record(run, one.name, {entry.path: "absent" for entry in entries})
    return run


def second_run(folder, variables=None, now=None, drift=lambda survey: survey, files=None, **facts):
    """`now` are the variables that were added since the first run. `files` are node2's changed fingerprints."""
    nodes = [node(number, variables, **facts) for number in (1, 2)]
    made = plan(*nodes)
    (first, on_first), (second, on_second) = (after_site(one, made) for one in nodes)
    settings = node(1, {**(variables or {}), **(now or {})}).settings
    nodes = [replace(first, settings=settings), replace(second, settings=settings, survey=drift(second.survey))]
    run = planned_run(folder, nodes, Mode.SITE)
    file_sync.record(run, "node1", on_first)
    file_sync.record(run, "node2", {**on_second, **(files or {})})
    return run


def due(run):
    return [stage.value for stage in Stage if is_due(run, stage)]


def changed(**facts):
    return {"drift": lambda survey: replace(survey, **facts)}


def changed_ssh(**facts):
    return {"drift": lambda survey: replace(survey, ssh=replace(survey.ssh, **facts))}


def without_package(name):
    return {"drift": lambda survey: replace(survey, packages={k: v for k, v in survey.packages.items() if k != name})}


FIREWALL = {"variables": {"open_firewall": True}, "firewall": Firewall("ufw", has_our_rules=True)}


@pytest.mark.parametrize("how", [{}, {"variables": PYTORCH}, {"variables": {"system_packages": ["htop"]}}, FIREWALL])
def test_an_unchanged_cluster_has_no_stage_due(tmp_path, how):
    assert due(second_run(tmp_path, **how)) == []


DRIFTS = {
    "an edited hostfile": ({"files": {paths.HOSTFILE: "0644 other"}}, ["apply"]),
    "deleted limits": ({"files": {paths.LIMITS: "absent"}}, ["apply"]),
    "a rewritten nccl.conf": ({"files": {"/etc/nccl.conf": "no block"}}, ["apply"]),
    "a stray key file": ({"files": {f"{paths.AUTHORIZED_KEYS}/ann": "0644 other"}}, ["apply"]),
    "an old roster": ({"files": {paths.ROSTER: "0644 other"}}, ["apply"]),
    "a rewritten hosts file": (changed(settled=replace(SETTLED, names=False)), ["apply"]),
    "a deleted firewall rule": ({**FIREWALL, **changed(settled=replace(SETTLED, firewall=False))}, ["apply"]),
    "a stopped sshd": (changed_ssh(current=False), ["apply"]),
    "a lost host key": (changed_ssh(host_key=""), ["prepare", "apply"]),
    "no Open MPI": (without_package(package_names.MPI[0]), ["apply"]),
    "no OpenSSH": (without_package(package_names.SSH[0]), ["prepare", "apply"]),
    "a bundle that is no longer used": (changed(bundle="digest"), ["prepare"]),
    "a lost environment": ({"variables": PYTORCH, **changed(environments={})}, ["frameworks"]),
    "a lost python": ({"variables": PYTORCH, **changed(settled=Settled(names=True))}, ["frameworks"]),
    "a new sshd option": ({"now": {"sshd_options": {"LogLevel": "VERBOSE"}}}, ["apply"]),
    "a new package": ({"now": {"system_packages": ["htop"]}}, ["apply"]),
    "a new framework": ({"now": PYTORCH}, ["apply", "frameworks"]),
    "a new proxy": ({"now": {"proxy": "http://proxy.example:3128"}}, ["prepare", "apply"]),
    "a new scheduler": ({"now": {"gridengine": True}}, ["apply", "scheduler"]),
    "a new container": ({"now": {"container": "podman"}}, ["container", "scheduler"]),
}


@pytest.mark.parametrize(("how", "stages"), DRIFTS.values(), ids=DRIFTS)
def test_a_drift_makes_its_stages_due(tmp_path, how, stages):
    assert due(second_run(tmp_path, **how)) == stages


def test_the_gpu_stack_is_looked_at_in_every_run(tmp_path):
    assert due(second_run(tmp_path, pci=H100)) == ["gpu_stack"]


def test_the_drift_of_a_host_that_has_failed_does_not_count(tmp_path):
    run = second_run(tmp_path, **changed_ssh(current=False))
    run.record_failure("node2", Failure("", "timed out", unreachable=True))
    assert due(run) == []


def test_only_a_first_large_install_is_probed_early_and_waits_for_sound_links(tmp_path):
    assert due(first_run(tmp_path, [node(1), node(2)])) == ["prepare", "apply"]
    run = first_run(tmp_path, [node(number, PYTORCH, pci=H100) for number in (1, 2)])
    assert due(run) == ["prepare", "apply", "early_probe", "gpu_stack", "frameworks"]
    run[BROKEN_LINKS].put(True)
    assert due(run) == ["prepare", "apply"]


def test_a_listing_shows_every_play_and_a_site_without_a_plan_runs_none(tmp_path):
    run = Run(tmp_path / "store")
    assert due(run) == [stage.value for stage in Stage]
    run.begin(Mode.SITE, ["node1"], None)
    assert due(run) == []
