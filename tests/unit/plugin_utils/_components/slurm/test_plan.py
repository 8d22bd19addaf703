"""What site changes of our Slurm, what it puts off, and what it refuses."""

from dataclasses import replace

import pytest
from support.slurm_clusters import MACHINE, bare, known, ours, theirs, with_slurm, with_variables
from support.surveys import DEBIAN_12, node, plan, provisioned, refusal, target_of, who

from plugins.module_utils._base import paths
from plugins.module_utils._survey.facts import Interface
from plugins.module_utils._survey.slurm_facts import Demand
from plugins.plugin_utils._components.registry import named

NAMES = ["node1", "node2", "node3"]
LONG = {"slurm_partitions": {"long": {}}}


def three(demand=Demand(), **variables):  # noqa: B008
    return ours(*(bare(number, **variables) for number in (1, 2, 3)), demand=demand)


def text(*nodes, **how):
    return plan(*nodes, **how).shared_files[paths.SLURM_CONF]


def refused(*nodes, **how):
    return who(refusal(plan, *nodes, **how).findings)


def with_facts(one, **facts):
    return replace(one, survey=replace(one.survey, **facts))


def test_without_the_variable_nothing_of_slurm_is_planned():
    made = plan(node(1), node(2))
    assert (made.nodes["node1"].changes.slurm, "slurm" in made.stack, made.proof.slurm) == (None, False, None)
    assert "for_everyone" not in made.nodes["node1"].changes.mpi.launcher


def test_only_root_has_keys_even_after_the_variable_is_unset():
    nodes = three(user="alice")
    for made in (plan(*nodes), plan(*with_variables(nodes, user="alice", slurm=False))):
        assert (made.roster.users, made.proof.launch_user) == (["root"], "alice")
        assert made.nodes["node2"].changes.mpi.launcher["for_everyone"]
    assert (made.nodes["node1"].changes.slurm, paths.SLURM_CONF in made.shared_files) == (None, False)


def test_each_node_lists_its_own_devices_and_slurm_conf_is_checked_first():
    nodes = [bare(1, gpus=2), with_slurm(bare(2, gpus=2), devices=[4, 6])]
    made = plan(*nodes)
    assert [made.nodes[one.name].changes.slurm.devices for one in nodes] == [[0, 1], [4, 6]]
    head, worker = (named("slurm").files(target_of(one, made)) for one in nodes)
    first = next(one for one in worker if not one.program)
    assert (first.path, bool(first.validate)) == (paths.SLURM_CONF, True)
    assert {one.path for one in head} - {one.path for one in worker} == {paths.SLURMCTLD_OPTIONS}


@pytest.mark.parametrize("part", [slice(None), slice(0, 1), slice(1, 2)])
def test_a_run_on_any_nodes_writes_the_same_file(part):
    assert text(*three()[part], members=NAMES) == text(*(bare(number) for number in (1, 2, 3)))


def test_a_new_kernels_memory_changes_nothing():
    nodes = three()
    assert text(nodes[0], nodes[1], with_slurm(nodes[2], machine=replace(MACHINE, memory_mib=99_000))) == text(*nodes)


def test_new_hardware_waits_for_the_nodes_jobs_or_for_consent():
    nodes = three()
    changed = [*nodes[:2], with_slurm(nodes[2], machine=replace(MACHINE, sockets=1), runs_jobs=True)]
    assert (text(*changed), who(plan(*changed).findings)) == (text(*nodes), [("restart-pending", ["node3"])])
    assert text(*with_variables(changed, restart=True)) != text(*nodes)


@pytest.mark.parametrize(
    ("gpus", "more_cpus", "is_early"), [(0, 0, True), (2, -1, True), (2, 0, False), (4, 0, False), (2, 1, False)]
)
def test_slurmd_restarts_ahead_of_the_controller_only_where_the_node_grows(gpus, more_cpus, is_early):
    head, worker = ours(bare(1, gpus=2), bare(2, gpus=2))
    cpus = MACHINE.sockets * MACHINE.cores_per_socket * MACHINE.threads_per_core + more_cpus
    made = plan(head, with_slurm(worker, node=known(2, gpus=gpus, cpus=cpus)))
    assert made.nodes["node2"].changes.slurm.may_grow == is_early


def test_without_the_controllers_word_any_running_slurmd_may_grow():
    made = plan(*three(), bare(4))
    assert [one.changes.slurm.may_grow for one in made.nodes.values()] == [True, True, True, False]


def test_the_way_of_tracking_processes_does_not_change_under_a_job():
    unable = bare(4, machine=replace(MACHINE, cgroups=0))
    assert "proctrack/linuxproc" in text(*three(), unable)
    assert "proctrack/cgroup" in text(*three(Demand(["node2"], ["main"], running=1)), unable)


def test_someone_elses_slurm_is_not_overwritten():
    assert refused(bare(1), theirs(2, slurm=True)) == [("slurm", ["node2"])]


def test_the_node_with_another_release_is_named():
    newer = with_facts(bare(3), packages={"slurm-client": "1:24.11.5-4"})
    assert refused(bare(1), bare(2), newer) == [("slurm", ["node3"])]


def test_a_node_without_systemd_is_refused():
    found = refused(bare(1), with_facts(bare(2), platform=replace(DEBIAN_12, systemd=False)))
    assert ("unsupported-platform", ["node2"]) in found


@pytest.mark.parametrize(
    "variables",
    [
        {"container": "podman"},
        {"health_interval": 60, "slurm_settings": {"prolog": "/x"}},
        {"health_interval": 60, "slurm_settings": {"SchedulerParameters": None}},
        {"slurm_partitions": {"big": {"Nodes": "node[1-2]"}}},
    ],
)
def test_variables_that_cannot_hold_together_are_refused(variables):
    assert ("bad-variable", []) in refused(bare(1, **variables))


def test_the_name_of_a_running_cluster_cannot_change():
    named_lab = {"slurm_settings": {"ClusterName": "lab"}}
    assert "ClusterName=lab\n" in text(*three(**named_lab))
    assert refused(*with_variables(three(), **named_lab)) == [("bad-variable", [])]


MOVED = [Interface("eth0", "10.0.9.9/16", 10000)]
WITHOUT_THE_HEAD = {
    "a new node": lambda nodes: ([nodes[1], bare(4)], [*NAMES, "node4"]),
    "a node that leaves": lambda nodes: ([nodes[1]], NAMES[:2]),
    "a new partition": lambda nodes: (with_variables(nodes[1:], **LONG), NAMES),
    "a new address": lambda nodes: ([with_facts(nodes[1], interfaces=MOVED)], NAMES),
    "a new host name": lambda nodes: ([with_facts(nodes[1], hostname="gpu2", fqdn="gpu2")], NAMES),
}


@pytest.mark.parametrize("change", WITHOUT_THE_HEAD.values(), ids=WITHOUT_THE_HEAD)
def test_a_change_needs_the_controller_in_the_run(change):
    nodes, members = change(three())
    assert refused(*nodes, members=members) == [("slurm", ["node1"])]


def test_another_head_needs_consent_since_the_queue_stays_behind():
    nodes = three()[::-1]
    assert refused(*nodes) == [("slurm", ["node3"])]
    assert "SlurmctldHost=node3(" in text(*with_variables(nodes, restart=True))


@pytest.mark.parametrize(
    ("demand", "expected"),
    [
        (Demand(["node3"], ["main"], running=1), [("busy", [])]),
        (Demand([], ["long"], waiting=1), [("busy", [])]),
        (None, [("slurm", ["node1"])]),
    ],
)
def test_a_node_or_partition_that_jobs_may_need_goes_only_with_consent(demand, expected):
    staying = three(demand, **LONG)[:2]
    assert refused(*with_variables(staying)) == expected
    assert "node3" not in text(*with_variables(staying, restart=True))


def test_a_node_that_no_job_needs_leaves_a_busy_cluster():
    assert "node3" not in text(*three(Demand(["node1", "node2"], ["main"], running=5))[:2])


def test_the_controller_is_told_what_stays_even_when_the_roster_has_changed_already():
    staying = three(**LONG)[:2]
    again = plan(*(provisioned(one, plan(*staying)) for one in staying))
    assert again.nodes["node1"].changes.slurm.partitions == ["main", "long"]
