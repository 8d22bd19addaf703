"""Where a proof through Slurm launches, and what it tells."""

from dataclasses import replace

import pytest
from support.phases import answer, asked, sweep_of
from support.slurm_clusters import REFUSED, Proof, bare, known, ours, theirs

from plugins.module_utils._checks.burn_in.steps import AGENT, LOAD, Agent
from plugins.module_utils._checks.slurm.model import Partition
from plugins.module_utils._checks.slurm.steps import KEYS, STATE
from plugins.module_utils._launch.result import Problem
from plugins.module_utils._survey.slurm_facts import Slurm
from plugins.plugin_utils._checks.acceptance import stages
from plugins.plugin_utils._checks.check import Phase
from plugins.plugin_utils._diagnosis.health.clocks import Offset
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run.observing import observations, record_clock

ALL = ["node1", "node2", "node3"]
CUT_OFF = {"node": None, "fault": REFUSED}


@pytest.fixture
def proof(tmp_path):
    def make(gpus=(0, 0, 0), mode=Mode.SMOKE, **variables):
        return Proof(tmp_path, [theirs(number, count, **variables) for number, count in enumerate(gpus, 1)], mode)

    return make


def test_a_sound_slurm_passes_with_mpirun_and_then_srun(proof):
    done = proof((2, 2, 2)).look().launch()
    assert (done.told(), done.ranks(), done.ranks("nccl")) == ([], dict.fromkeys(ALL, 2), dict.fromkeys(ALL, 2))
    assert [host.slots for host in done.sruns["node1"].hosts] == [1, 1, 1]


def test_one_node_still_shows_whether_sruns_ranks_find_each_other(proof):
    assert [host.slots for host in proof((0,)).look().launch().sruns["node1"].hosts] == [2]


def test_the_inventory_the_host_and_slurm_may_each_have_another_name(tmp_path):
    done = Proof(tmp_path, [theirs(1, name="a"), theirs(2, name="b"), theirs(3, name="c")])
    done.look({"b": {"node": known(2, name="gpu-2")}, "c": {"node": known(3, "IDLE", "DRAIN", name="gpu-3")}}).launch()
    assert done.launches["mpi"].queue["names"] == {"node1": "node1", "node2": "gpu-2"}
    assert (done.told(), "nodename=gpu-3" in done.findings()[0].fix) == ([("warning", "drained", ["c"])], True)


LEFT_OUT = {
    "drained": ({"node": known(2, "IDLE", "DRAIN", reason="fan")}, [("warning", "drained")]),
    "stopped on purpose": ({"node": known(2, "DOWN", reason="fan"), "has_slurmd": False}, [("warning", "drained")]),
    "slurmd has just died": ({"has_slurmd": False}, [("error", "slurm")]),
    "slurmd died long ago": (
        {"node": known(2, "DOWN", "NOT_RESPONDING", reason="Not responding"), "has_slurmd": False},
        [("error", "slurm"), ("warning", "drained")],
    ),
    "allocated": ({"node": known(2, "MIXED")}, [("warning", "busy")]),
    "reserved": ({"node": known(2, "IDLE", "RESERVED")}, [("warning", "busy")]),
    "in another partition": ({"node": known(2, partitions=["other"])}, [("warning", "not-proven")]),
    "unknown to Slurm": ({"node": None}, [("warning", "not-proven")]),
    "without Slurm": ({"node": None, "conf": "", "has_slurmd": False}, [("warning", "not-proven")]),
    "without the commands": ({"node": None, "lacks_commands": True}, [("warning", "not-proven")]),
    "cut off": (CUT_OFF, [("error", "slurm")]),
    "without munged": ({**CUT_OFF, "credential": "", "munge_fault": "No socket"}, [("error", "slurm-credential")]),
    "with another SlurmUser": ({"uids": {"slurm": 990}}, [("error", "job-user")]),
    "with GPUs only in Slurm": ({"node": known(2, gpus=8)}, [("error", "slurm-gres")]),
}


@pytest.mark.parametrize(("change", "expected"), LEFT_OUT.values(), ids=LEFT_OUT)
def test_a_node_that_is_left_out_is_named_and_never_passes(proof, change, expected):
    done = proof().look({"node2": change}).launch()
    assert (list(done.ranks()), done.told()) == (["node1", "node3"], [(*one, ["node2"]) for one in expected])


@pytest.mark.parametrize(("busy", "variables"), [((1, 2), {}), ((1,), {"queue_wait": 600})])
def test_busy_nodes_are_waited_for_if_too_few_are_idle_or_the_user_says_so(proof, busy, variables):
    done = proof(**variables).look({f"node{number}": {"node": known(number, "ALLOCATED")} for number in busy}).launch()
    assert (list(done.ranks()), done.told()) == (ALL, [])


def test_a_job_that_is_never_granted_is_no_pass_and_accuses_nobody(proof):
    done = proof().look().launch(lambda _: {"finding": "busy", "msg": "Slurm did not grant the nodes"})
    assert (done.told(), done.sruns) == ([("warning", "busy", [])], {})


def test_nodes_under_maintenance_are_tested_with_their_reservation(proof):
    changes = {f"node{number}": {"node": known(number, "IDLE", "MAINTENANCE", "RESERVED")} for number in (1, 2, 3)}
    done = proof(slurm_job_options=["--reservation=repairs"]).look(changes).launch()
    assert (list(done.ranks()), done.told()) == (ALL, [])


def test_the_working_partition_with_the_most_gpus_is_chosen(proof):
    changes = {f"node{number}": {"node": known(number, gpus=4, partitions=["old", "gpu"])} for number in (2, 3)}
    changes["node1"] = {"node": known(1, partitions=["main", "old"])}
    partitions = [Partition("main", True, True), Partition("old", False, False), Partition("gpu", False, True)]
    done = proof((0, 4, 4)).look(changes, partitions=partitions).launch()
    assert (list(done.ranks()), done.launches["nccl"].queue["options"]) == (ALL[1:], ["--partition=gpu"])


ONLY_CONTROLS = [None, known(1, partitions=[]), known(1, "DOWN", "NOT_RESPONDING", partitions=[])]


@pytest.mark.parametrize("head", ONLY_CONTROLS)
def test_a_head_that_only_controls_submits_and_does_not_spoil_the_pass(proof, head):
    done = proof((0, 8, 8)).look({"node1": {"node": head, "has_slurmd": False}}).launch()
    assert (list(done.ranks()), list(done.sruns)) == (ALL[1:], ["node1"])
    assert done.told() == [("info", "not-proven", ["node1"])]


@pytest.mark.parametrize(("gpus", "has_slurmd"), [(8, False), (0, True)])
def test_a_head_that_looks_like_a_worker_is_missed(proof, gpus, has_slurmd):
    done = proof((gpus, gpus, gpus)).look({"node1": {"node": None, "has_slurmd": has_slurmd}}).launch()
    assert done.told() == [("warning", "not-proven", ["node1"])]


def test_accept_does_not_miss_a_head_that_only_controls(proof):
    done = proof(mode=Mode.ACCEPT).look({"node1": {"node": None, "has_slurmd": False}}).launch()
    stage = next(one for one in stages(observations(done.run)) if one.name == "The proof's all-reduces")
    assert (stage.status, stage.nodes) == ("pass", 2)


def test_unequal_nodes_get_a_rank_for_each_of_their_gpus(proof):
    done = proof((8, 4, 0)).look().launch()
    assert (done.ranks("nccl"), done.told()) == ({"node1": 8, "node2": 4}, [])


def test_a_node_whose_gpus_slurm_lacks_does_not_cost_the_others_theirs(proof):
    done = proof((8, 8, 8)).look({"node2": {"node": known(2)}}).launch()
    assert (done.ranks("nccl"), done.told()) == ({"node1": 8, "node3": 8}, [("warning", "slurm-gres", ["node2"])])


def test_a_slurm_without_any_gres_runs_on_all_gpus(proof):
    done = proof((8, 4)).look({"node1": {"node": known(1)}, "node2": {"node": known(2)}}).launch()
    assert done.ranks("nccl") == {"node1": 8, "node2": 4}
    assert done.told() == [("warning", "slurm-gres", [host]) for host in ALL[:2]]


def test_another_makers_gpus_are_not_missing(proof):
    done = proof().look({"node2": {"node": known(2, gpus=8), "has_other_gpus": True}}).launch()
    assert (list(done.ranks()), done.told()) == (ALL, [])


def test_someone_elses_silent_controller_accuses_no_node(proof):
    done = proof().look(dict.fromkeys(ALL, CUT_OFF)).launch()
    assert (done.told(), done.launches) == ([("error", "slurm", [])], {})


def test_our_stopped_controller_is_the_heads_fault(tmp_path):
    done = Proof(tmp_path, ours(bare(1), bare(2), bare(3)))
    done.look({host: {**CUT_OFF, "has_slurmctld": False} for host in ALL}).launch()
    assert done.told() == [("error", "slurm", ["node1"])]


@pytest.mark.parametrize(
    ("odd", "refused"), [([2], [2]), ([9], [9]), ([1], range(2, 10)), ([1, 2, 3], [1, 2, 3]), ([2, 3], [2, 3])]
)
def test_only_the_nodes_with_the_odd_key_are_accused(proof, odd, refused):
    odd_key = [f"node{number}" for number in odd]
    done = proof([0] * 9).look({f"node{number}": CUT_OFF for number in refused}, odd_key).launch()
    assert done.told() == [("error", "slurm-credential", odd_key)]


def test_a_clock_that_slurm_refuses_is_an_error(proof):
    done = proof()
    for host, seconds in zip(ALL, (0, 400, 0), strict=True):
        record_clock(done.run, host, Offset(seconds, seconds + 1))
    told = done.look({"node2": CUT_OFF}).launch().told()
    assert [one for one in told if one[0] == "error"] == [("error", "slurm-credential", ["node2"])]


def test_another_file_and_another_users_uid_warn_and_stay_in_the_launch(proof):
    changes = {host: {"uids": {"bob": 1001}} for host in ALL}
    changes["node1"] = {"uids": {"bob": 1002}, "keywords": {"nodename": "1", "mpidefault": "9"}}
    done = proof().look(changes).launch()
    assert done.told() == [("warning", "job-user", ["node1"]), ("warning", "slurm-conf", ["node1"])]
    assert (list(done.ranks()), done.findings()[1].evidence.endswith("in mpidefault.")) == (ALL, True)


def test_a_node_that_is_off_is_told_with_slurms_reason(tmp_path):
    nodes = ours(bare(1), bare(2), bare(3, name="third"))
    down = known(3, "DOWN", "NOT_RESPONDING", reason="new power supply")
    done = Proof(tmp_path, nodes[:2], unreachable=["third"]).look(out_of_service=[down, known(4, "DOWN")]).launch()
    drained = [(one.hosts, "new power supply" in one.evidence) for one in done.findings() if one.id == "drained"]
    assert drained == [(["third"], True)]


def failing(kind, *hosts):
    return lambda launch: sweep_of(launch, problem=Problem(kind, list(hosts), "mpirun ended with status 1"))


@pytest.mark.parametrize(
    ("default", "result", "expected"),
    [
        ("pmix", failing("alone", "node2"), ("error", "srun-pmi", [])),
        ("none", failing("alone"), ("warning", "srun-pmi", [])),
        # srun has killed the rank of the slowest node before it could speak.
        ("pmix", failing("exit", "node3"), ("error", "srun-pmi", [])),
        ("none", failing("wrong", "node3"), ("error", "wrong-result", ["node3"])),
    ],
)
def test_what_a_failure_under_srun_shows(proof, default, result, expected):
    assert proof().look(mpi_default=default).launch(srun=result).told() == [expected]


def test_srun_is_not_tried_after_mpirun_has_failed(proof):
    done = proof().look().launch(failing("died", "node2"))
    assert (done.told(), done.sruns) == ([("error", "smoke-failed", ["node2"])], {})


def test_the_whole_cluster_is_asked_of_a_few_nodes_that_the_controller_knows(tmp_path):
    nodes = [theirs(number) for number in range(1, 41)]
    nodes[:3] = [replace(one, survey=replace(one.survey, slurm=Slurm())) for one in nodes[:3]]
    run = Proof(tmp_path, nodes).look().run
    few = [host for host, request in asked(run, Phase.PREPARE, STATE).items() if request.with_cluster]
    assert few == ["node4", "node5", "node6"]
    assert {len(request.credentials) for request in asked(run, Phase.EXERCISE, KEYS).values()} == {3}


def test_the_burn_in_holds_idle_nodes_takes_drained_ones_and_spares_the_rest(proof):
    changes = {
        "node3": {"node": known(3, "IDLE", "DRAIN", gpus=1, reason="repaired")},
        "node4": {"node": known(4, "MIXED", gpus=1)},
        "node5": CUT_OFF,
        "node6": {"node": None, "lacks_commands": True},
        "node7": {"node": known(7, "IDLE", "MAINTENANCE", "RESERVED", gpus=1)},
    }
    run = proof([1] * 7, Mode.ACCEPT).look(changes).run
    assert list(answer(run, Phase.STAND_BY, AGENT, lambda _, request: Agent(request.address, 4000))) == ALL
    ((conductor, load),) = asked(run, Phase.BURN_IN, LOAD).items()
    assert (list(load.slurm.names), conductor in ("node5", "node6")) == (ALL[:2], False)
