"""The diagnosis of Open MPI's parameters, on views that are written down."""

from dataclasses import replace

import pytest
from support.observations import observed
from support.surveys import node, plan, who

from plugins.module_utils._checks.job_view.model import ENVIRONMENT, JobView, Machine
from plugins.module_utils._launch.allreduce import Allreduce, row
from plugins.module_utils._launch.result import Problem, SmokeResult
from plugins.module_utils._survey.facts import Interface
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode

NAMES = ["node1", "node2", "node3"]
SYSTEM, OWN = "/etc/openmpi/openmpi-mca-params.conf", "/root/.openmpi/mca-params.conf"
# Debian's two lines, and ours.
USUAL = {"btl": "^uct,openib,ofi", "pml": "^ucx"} | {
    f"{stem}_if_include": "10.0.0.0/16" for stem in ("btl_tcp", "oob_tcp", "prte")
}
PASSED = SmokeResult(Allreduce("mpi", 3, NAMES, True, 1.0, [row(1024, 1.0, 3, 0)]), None, {}, "")
FAILED = SmokeResult(Allreduce("mpi", 3, [], False, 1.0, []), Problem("exit", [], "mpirun ended"), {}, "")


def view(place=OWN, **own):
    places = dict.fromkeys(USUAL, SYSTEM) | dict.fromkeys(own, place)
    return JobView("root", mpirun="mpirun", mpi_version="Open MPI 4.1.4", mpi_parameters=USUAL | own, mpi_places=places)


def found(views, sweeps=(), names=NAMES, docker=False, variables=None, doctor=False, **parts):
    nodes = [node(int(name[-1]), variables) for name in names]
    for one in nodes if docker else ():
        one.survey.interfaces.append(Interface("docker0", "172.17.0.1/16"))
    views = {name: views.get(name, view()) for name in names}
    made = plan(*nodes, mode=Mode.DOCTOR if doctor else Mode.SMOKE)
    return diagnose(observed(nodes, made, views=views, sweeps=sweeps, **parts), False)


@pytest.mark.parametrize("doctor", [False, True])
@pytest.mark.parametrize("name", ["btl_tcp_if_exclude", "oob_tcp_if_exclude", "prte_if_exclude"])
def test_a_list_to_exclude_is_named_with_its_host_and_file(name, doctor):
    (finding,) = found({"node2": view(**{name: "lo"})}, [] if doctor else [FAILED], doctor=doctor)
    assert (finding.id, finding.severity, finding.hosts) == ("mpi-virtual-nic", "error", ["node2"])
    assert finding.fix == f"Remove {name} from {OWN} there."


def test_a_variable_is_named_as_one():
    (finding,) = found({"node3": view(ENVIRONMENT, btl_tcp_if_exclude="lo")}, [FAILED])
    assert "OMPI_MCA_btl_tcp_if_exclude" in finding.fix


def test_a_conflict_that_a_launch_survived_is_a_warning():
    assert [one.severity for one in found({"node2": view(btl_tcp_if_exclude="lo")}, [PASSED])] == ["warning"]


def test_a_list_to_exclude_is_sound_until_the_launch_names_a_network():
    alone = replace(view(), mpi_parameters={"btl_tcp_if_exclude": "lo"}, mpi_places={"btl_tcp_if_exclude": OWN})
    assert found({"node2": alone}, [PASSED]) == []
    (finding,) = found({"node2": alone}, [FAILED], variables={"network": "10.0.0.0/16"})
    assert (finding.hosts, "unset ringup_network" in finding.fix) == (["node2"], True)


@pytest.mark.parametrize("doctor", [False, True])
@pytest.mark.parametrize("names", [NAMES, NAMES[:2]])
@pytest.mark.parametrize(
    "own",
    [
        {"btl": "self"},
        {"btl": "tcp"},
        {"pml": "cm"},
        {"coll_tuned_use_dynamic_rules": "true", "coll_tuned_allreduce_algorithm": "ring"},
    ],
)
def test_an_odd_setting_explains_a_failed_launch_and_is_silent_otherwise(own, names, doctor):
    (finding,) = found({"node2": view(**own)}, [FAILED], names, doctor=doctor)
    assert (finding.id, finding.hosts, OWN in finding.fix) == ("mpi-settings", ["node2"], True)
    assert found({"node2": view(**own)}, [PASSED], names, doctor=doctor) == []


def test_an_odd_system_file_is_told_by_the_majority():
    assert who(found({"node3": view(SYSTEM, btl="self")}, [FAILED])) == [("mpi-settings", ["node3"])]


@pytest.mark.parametrize(
    "views",
    [
        {"node2": view(btl="self,vader,tcp", pml="ob1")},
        {"node1": view(SYSTEM, btl="self"), "node2": view(btl="self,tcp"), "node3": view(SYSTEM, btl="self")},
    ],
)
def test_a_harmless_difference_is_not_blamed_for_a_failure(views):
    assert [one.id for one in found(views, [FAILED])] == ["smoke-failed"]


def test_an_odd_setting_yields_to_another_explanation():
    starved = replace(view(), nofile=[16, 16])
    assert who(found({"node2": view(pml="cm"), "node3": starved}, [FAILED])) == [("nofile", ["node3"])]
    refused = replace(FAILED, output="Host key verification failed.\n")
    assert [one.id for one in found({"node2": view(pml="cm")}, [refused])] == ["ssh-host-key"]


def test_a_range_of_one_address_selects_every_interface():
    (finding,) = found({"node2": view(btl_tcp_if_include="10.0.0.3/32")}, docker=True)
    assert (finding.hosts, "lo, docker0" in finding.evidence) == (["node2"], True)


@pytest.mark.parametrize(
    ("pml", "built_in", "severity"),
    [("^ucx", True, "error"), ("ob1", True, "error"), ("", False, "error"), ("", True, "warning")],
)
def test_rdma_spares_a_false_interface_only_where_ucx_may_run(pml, built_in, severity):
    odd = replace(view(btl_tcp_if_include="eth0,docker0", pml=pml), mpi_has_ucx=built_in)
    findings = found({"node2": odd}, docker=True, machines={"node2": Machine(rdma_ports=["mlx5_0:1"])})
    assert [(one.id, one.severity) for one in findings] == [("mpi-virtual-nic", severity)]
