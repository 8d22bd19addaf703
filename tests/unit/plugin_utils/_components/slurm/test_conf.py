"""The slurm.conf that a plan holds."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.slurm_clusters import MACHINE, bare
from support.surveys import DEBIAN_12, plan

from plugins.module_utils._base import paths
from plugins.module_utils._checks.slurm import conf as reader
from plugins.plugin_utils._components.slurm import conf

RANGES = st.lists(st.tuples(st.integers(0, 120), st.integers(0, 4)), min_size=1, max_size=3)


def lines_of(*nodes, **how):
    return reader.parse(plan(*nodes, **how).shared_files[paths.SLURM_CONF])


def values(lines, keyword):
    return [rest for name, rest in lines if name == keyword.lower()]


def partitions(given, **how):
    nodes = [bare(number, name=f"gpu{number}", slurm_partitions=given) for number in (1, 2, 3)]
    return values(lines_of(*nodes, **how), "PartitionName")


def test_nodes_go_by_their_host_names_each_with_its_own_hardware():
    small = replace(MACHINE, sockets=1, memory_mib=10_000)
    lines = lines_of(bare(1, machine=small, name="head"), bare(2, gpus=8, name="192.0.2.2"), bare(3, gpus=3))
    assert values(lines, "SlurmctldHost") == ["node1(10.0.0.2)"]
    assert values(lines, "NodeName")[:2] == [
        "node1 NodeAddr=10.0.0.2 Sockets=1 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=9500",
        "node2 NodeAddr=10.0.0.3 Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=95000 Gres=gpu:8",
    ]
    # A job that takes all CPUs or all GPUs of any node must fit there by the defaults.
    assert (values(lines, "DefMemPerCPU"), values(lines, "DefCpuPerGPU")) == (["296"], ["8"])


def test_more_gpus_than_cores_give_no_default_of_zero():
    tiny = replace(MACHINE, sockets=1, cores_per_socket=2)
    assert values(lines_of(bare(1, gpus=4, machine=tiny)), "DefCpuPerGPU") == []


@pytest.mark.parametrize(
    ("system", "cgroups", "expected"),
    [
        (("Debian", "12"), 2, ["proctrack/cgroup", "pmix"]),
        (("Debian", "12"), 0, ["proctrack/linuxproc", "pmix"]),
        (("Ubuntu", "22.04"), 2, ["proctrack/linuxproc", "none"]),
        (("Ubuntu", "22.04"), 1, ["proctrack/cgroup", "none"]),
    ],
)
def test_only_plugins_that_the_release_can_load_are_named(system, cgroups, expected):
    one = bare(1, machine=replace(MACHINE, cgroups=cgroups))
    platform = replace(DEBIAN_12, distribution=system[0], version=system[1])
    lines = lines_of(replace(one, survey=replace(one.survey, platform=platform)))
    assert values(lines, "ProctrackType") + values(lines, "MpiDefault") == expected


@pytest.mark.parametrize(
    ("settings", "keyword", "expected"),
    [
        ({"returntoservice": 1}, "ReturnToService", ["1"]),
        ({"MpiDefault": None}, "MpiDefault", []),
        ({"schedulerparameters": "defer"}, "SchedulerParameters", ["nohold_on_prolog_fail,defer"]),
        ({"DefMemPerNode": 1000}, "DefMemPerCPU", []),
        ({"PrologFlags": "Serial"}, "PrologFlags", ["Alloc,NoHold,Serial"]),
        ({"PrologFlags": "Contain"}, "PrologFlags", ["Alloc,Contain"]),
        ({"clustername": "lab"}, "ClusterName", ["lab"]),
    ],
)
def test_the_users_settings_replace_drop_or_join_ours(settings, keyword, expected):
    assert values(lines_of(bare(1, slurm_settings=settings, health_interval=60)), keyword) == expected


def test_a_partition_takes_inventory_names_and_host_names_and_there_is_one_default():
    assert partitions({"big": {"nodes": "gpu[2-3]", "Default": True}, "one": {"Nodes": "node1"}}) == [
        "main Nodes=ALL",
        "big Nodes=node2,node3 Default=YES",
        "one Nodes=node1",
    ]
    assert partitions({"main": {"Nodes": "gpu2", "MaxTime": "60"}}) == ["main Nodes=node2 Default=YES MaxTime=60"]


def test_a_partition_whose_nodes_slurm_does_not_know_yet_does_not_get_all_others():
    nodes = [bare(number, slurm_partitions={"big": {"Nodes": "node2"}}) for number in (1, 2)]
    made = plan(*nodes)
    record = conf.Record("node1", {"node1": conf.Shape(1, 1, 1, 100, 0)}, "root", "22.05", True, ["main", "big"], "")
    assert conf.slurm_conf(record, made.roster.members, nodes[0].settings).endswith('PartitionName=big Nodes=""\n')


@given(st.lists(st.tuples(st.sampled_from(["gpu", "a-1-"]), RANGES, st.integers(1, 4), st.sampled_from(["", ".lan"]))))
def test_a_list_of_nodes_is_expanded_in_order_with_its_zeros(entries):
    texts, names = ["head"], ["head"]
    for prefix, ranges, width, suffix in entries:
        parts = [f"{first:0{width}}" + (f"-{first + more:0{width}}" if more else "") for first, more in ranges]
        texts.append(f"{prefix}[{','.join(parts)}]{suffix}")
        names += [f"{prefix}{first + at:0{width}}{suffix}" for first, more in ranges for at in range(more + 1)]
    assert conf.listed_nodes({"NODES": ",".join(texts)}) == names


def test_a_thousand_nodes_fit_in_one_file():
    given = {"half": {"Nodes": "node[501-1000]"}}
    settings = bare(1, slurm_partitions=given).settings
    lines = lines_of(*(replace(bare(number), settings=settings) for number in range(1, 1001)))
    assert (len(values(lines, "NodeName")), values(lines, "PartitionName")[1].count(",")) == (1000, 499)
