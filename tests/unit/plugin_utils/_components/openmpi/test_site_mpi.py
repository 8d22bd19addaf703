"""Which Open MPI the planner takes, and how it names the network to it."""

import json
from dataclasses import replace

import pytest
from support.observations import observed
from support.surveys import node, plan, provisioned, refusal, who

from plugins.module_utils._base import paths
from plugins.module_utils._checks.job_view.model import JobView, Library
from plugins.module_utils._survey.facts import Interface, Mpi, MpiInLogin, Platform, Route, SiteMpi
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode
from roles.openmpi.files.launcher import job_environment

ALL = ["node1", "node2", "node3"]
HPCX, AMAZON, RHEL = "/opt/hpcx-v2.23/ompi", "/opt/amazon/openmpi", "/usr/lib64/openmpi"
MARKER, UCX = "hpcx-provides-openmpi", "/opt/hpcx-v2.23/ucx/lib"


def site(number, *prefixes, blocker="", login=None, variables=None, version="4.1.7", **facts):
    def one(prefix):
        moved = {"variables": {"OPAL_PREFIX": prefix}, "companions": [UCX]} if prefix == HPCX else {}
        return Mpi(version, f"{prefix}/etc", f"{prefix}/lib", **moved)

    found = SiteMpi(
        {prefix: one(prefix) for prefix in prefixes}, list(prefixes), blocker, {"root": login or MpiInLogin()}
    )
    return node(number, variables, site_mpi=found, **facts)


def azure(number, **more):
    return site(number, HPCX, blocker=MARKER, **more)


def amazon(number, **more):
    return site(number, AMAZON, login=MpiInLogin(True, [AMAZON], [AMAZON]), **more)


def mpi_of(made, name="node1"):
    return made.nodes[name].changes.mpi


def test_a_blocked_distribution_gives_way_to_hpcx():
    made = plan(azure(1), azure(2))
    assert [(one.id, one.severity, MARKER in one.evidence) for one in made.findings] == [("site-mpi", "info", True)]
    assert (mpi_of(made).from_distribution, made.proof.library_folders[0]) == (False, f"{HPCX}/lib")
    assert list(mpi_of(made).parameters) == [f"{HPCX}/etc/openmpi-mca-params.conf"]
    env = job_environment(mpi_of(made).launcher, {"LD_LIBRARY_PATH": "/mine"}, 1000)
    assert (env["OPAL_PREFIX"], env["LD_LIBRARY_PATH"]) == (HPCX, f"{HPCX}/lib:{UCX}:/mine")
    assert env["OMPI_MCA_plm_rsh_pass_libpath"] == UCX
    assert f"OPAL_PREFIX={HPCX} " in env["PRTE_MCA_prte_launch_agent"]
    assert job_environment(mpi_of(made).launcher, {"PE_HOSTFILE": "/f"}, 1000)["OPAL_PREFIX"] == HPCX


def test_horovod_is_built_as_if_the_variable_had_named_it():
    wanted = {"frameworks": ["pytorch"]}
    adopted = plan(azure(1, variables=wanted)).nodes["node1"].changes.horovod
    named = plan(node(1, {**wanted, "mpi_prefix": HPCX}, mpi=Mpi("4.1.7"))).nodes["node1"].changes.horovod
    assert adopted == named
    assert "libopenmpi-dev" not in adopted.build_packages


def test_an_open_mpi_that_is_in_nobodys_way_is_left_alone():
    made = plan(site(1, HPCX), site(2, HPCX))
    assert (mpi_of(made).from_distribution, made.findings) == (True, [])
    assert made.shared_files[paths.ROSTER] == plan(node(1), node(2)).shared_files[paths.ROSTER]


def test_the_one_in_a_login_wins_over_a_better_one():
    login = MpiInLogin(True, [], [AMAZON])
    made = plan(site(1, HPCX, AMAZON, blocker=MARKER), site(2, HPCX, AMAZON, login=login))
    assert made.stack["mpi_prefix"] == AMAZON


@pytest.mark.parametrize(
    ("nodes", "hosts"),
    [
        ([node(1), site(2, blocker="ucx"), node(3)], ["node2"]),
        ([azure(1), azure(2), node(3)], ["node3"]),
        ([azure(1), azure(2, version=""), azure(3)], ["node2"]),
        ([amazon(1), node(2), amazon(3)], ["node2"]),
        ([amazon(1), amazon(2), site(3, HPCX, login=MpiInLogin(True, [HPCX]))], ["node3"]),
    ],
)
def test_without_one_for_all_nodes_the_plan_is_refused(nodes, hosts):
    refused = refusal(plan, *nodes)
    assert who(refused.findings) == [("site-mpi", hosts)]
    assert "ringup_mpi_prefix" in refused.findings[0].fix


def test_the_variable_and_a_container_decide_for_themselves():
    assert plan(azure(1, variables={"mpi_prefix": "/sw"}, mpi=Mpi("4.1.4"))).stack["mpi_prefix"] == "/sw"
    assert plan(azure(1, variables={"container": "podman"})).stack["mpi_prefix"] is None


class TestLaterRuns:
    @pytest.fixture
    def first(self):
        return plan(azure(1), azure(2), azure(3))

    def test_the_choice_outlasts_its_reason_and_a_better_candidate(self, first):
        again = plan(provisioned(site(2, "/opt/hpcx-v3/ompi", HPCX), first), members=ALL)
        assert again.shared_files[paths.ROSTER] == first.shared_files[paths.ROSTER]

    def test_a_proof_takes_it_from_the_roster(self, first):
        made = plan(*(provisioned(azure(n), first) for n in (1, 2, 3)), mode=Mode.SMOKE)
        assert (made.found_mpi, made.proof.mpirun, made.findings) == (HPCX, "mpirun", [])

    def test_a_new_node_without_it_is_refused(self, first):
        assert who(refusal(plan, provisioned(azure(1), first), node(4)).findings) == [("site-mpi", ["node4"])]

    def test_once_it_is_gone_everywhere_the_distributions_returns(self, first):
        assert mpi_of(plan(*(provisioned(node(n), first) for n in (1, 2, 3)))).from_distribution

    def test_the_distributions_is_left_only_by_all_nodes_together(self):
        before = plan(node(1), node(2), node(3))
        nodes = [provisioned(amazon(n), before) for n in (1, 2, 3)]
        assert who(plan(*nodes, mode=Mode.SMOKE).findings) == [("mpi-flavour-mix", ALL)]
        assert who(refusal(plan, *nodes[:2], members=ALL).findings) == [("site-mpi", ["node3"])]
        assert json.loads(plan(*nodes).shared_files[paths.ROSTER])["stack"]["mpi_prefix"] == AMAZON

    def test_our_own_profile_does_not_keep_a_prefix_that_was_unset(self):
        before = plan(node(1, {"mpi_prefix": AMAZON}, mpi=Mpi("4.1.7")))
        assert mpi_of(plan(provisioned(site(1, AMAZON, login=MpiInLogin(True, [AMAZON])), before))).from_distribution


class TestSomeoneElsesCluster:
    ROCKY = Platform("Rocky", "9.4", "x86_64")

    def test_an_open_mpi_off_the_path_is_found(self):
        made = plan(site(1, RHEL, platform=self.ROCKY), site(2, RHEL, platform=self.ROCKY), mode=Mode.SMOKE)
        assert made.proof.mpirun == f"{RHEL}/bin/mpirun"

    def test_the_one_on_the_path_is_tested(self):
        assert plan(site(1, RHEL), site(2, RHEL, login=MpiInLogin(True)), mode=Mode.SMOKE).proof.mpirun == "mpirun"

    @pytest.mark.parametrize(
        "fault",
        [
            {"mpi_version": ""},
            {"mpi_version": "HYDRA build details:"},
            {"libraries": {"libmpi.so.40": Library("absent")}},
        ],
    )
    def test_the_node_at_fault_gets_advice_that_fits(self, fault):
        nodes = [site(n, *([RHEL] if n != 2 else []), platform=self.ROCKY) for n in (1, 2, 3)]
        sound = JobView("root", mpirun="mpirun", mpi_version="Open MPI 4.1.1")
        views = {"node1": sound, "node2": replace(sound, **fault), "node3": sound}
        seen = observed(nodes, plan(*nodes, mode=Mode.SMOKE), views=views)
        (finding,) = [one for one in diagnose(seen, False) if one.severity != "info"]
        assert finding.hosts == ["node2"]
        assert not any(word in finding.fix.lower() for word in ("apt", "update-alternatives", "run site"))


def linked(number, *links, variables=None, **facts):
    interfaces = [Interface(name, address.replace("#", str(number))) for name, address in links]
    return node(number, variables, interfaces=interfaces, routes=[Route("0.0.0.0/0", links[-1][0])], **facts)


ALONE, RAILS = [("eth0", "10.128.0.#/32")], [("eth0", "10.0.0.#/16"), ("eth1", "10.0.1.#/16")]


@pytest.mark.parametrize(
    ("links", "expected"),
    [(ALONE, "eth0"), (RAILS, "eth0"), ([("eth0", "10.0.0.#/16"), ("eth0:1", "10.0.1.#/16")], "10.0.0.0/16")],
)
def test_the_interface_is_named_where_a_range_would_take_others(links, expected):
    def cluster(mode=Mode.ROLE, **more):
        return plan(linked(1, *links, **more), linked(2, *links, **more), mode=mode)

    assert f"btl_tcp_if_include = {expected}\n" in mpi_of(cluster()).parameters["/etc/openmpi/openmpi-mca-params.conf"]
    shared = cluster(variables={"mpi_prefix": "/sw"}, mpi=Mpi("4.1.7", shared=True))
    assert mpi_of(shared).launcher["environment"]["OMPI_MCA_btl_tcp_if_include"] == expected
    wanted = "10.128.0.0/20" if links == ALONE else "10.0.0.0/16"
    assert cluster(Mode.SMOKE, variables={"network": wanted}).proof.network == expected


def test_a_list_that_the_head_hands_on_fits_nodes_whose_names_differ():
    thirteen = Platform("Debian", "13", "x86_64")
    made = plan(linked(1, *ALONE, platform=thirteen), linked(2, ("ens4", "10.128.0.#/32"), platform=thirteen))
    blocks = list(mpi_of(made, "node2").parameters.values())
    assert blocks == ["btl_tcp_if_include = ens4\n", "prte_if_include = 10.128.0.0/30\n"]
