"""Which launch follows which."""

import pytest
from support.clusters import planned_run
from support.phases import answer, asked, record, sweep_of
from support.surveys import node

from plugins.module_utils._checks.gpu_state.model import Gpu, GpuState
from plugins.module_utils._checks.gpu_state.steps import GPU_STATE
from plugins.module_utils._checks.job_view.model import JobView, Machine, Python
from plugins.module_utils._checks.job_view.steps import EXAMINE, Examination
from plugins.module_utils._checks.launches.steps import ALLREDUCE, CLEAN_UP, TRAINING
from plugins.module_utils._checks.mesh.probe import Login
from plugins.module_utils._checks.mesh.steps import PROBE, Probe
from plugins.module_utils._launch.result import Problem
from plugins.module_utils._launch.training import RankTiming, TrainingResult
from plugins.module_utils._survey.facts import PciDevice
from plugins.plugin_utils._checks.check import Phase
from plugins.plugin_utils._checks.observations import Failure
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._report.folder import save, set_aside
from plugins.plugin_utils._report.model import make_report
from plugins.plugin_utils._run.observing import observations

H100 = [PciDevice("0000:01:00.0", "10de", "2330", "030200")]
ENDED = Problem("exit", [], "mpirun ended")
NODES = ["node1", "node2"]


def ready(folder, mode=Mode.SMOKE, gpus=0, image_path="", **variables):
    """A run on two nodes in which nothing has gone wrong before the launches."""
    nodes = [node(number, variables, pci=H100 * gpus, image_path=image_path) for number in (1, 2)]
    run = planned_run(folder, nodes, mode, report_dir=folder / "report")
    answer(run, Phase.EXERCISE, GPU_STATE, lambda *_: GpuState("580.95.05", [Gpu("H100")] * gpus))
    return run


def trained(request, problem=None):
    return TrainingResult(request.horovod, "ResNet-50", [RankTiming(0, "node1", 32, 0.01, 0.1, 0.01)], problem, "")


def launches(run, reduce=sweep_of, train=trained, phase=Phase.LAUNCH):
    """The requests in their order. Each turn may have only one, to the head."""
    made = []
    for turn in range(20):
        sweeps = answer(run, phase, ALLREDUCE, lambda _, launch: reduce(launch), turn)
        trainings = answer(run, phase, TRAINING, lambda _, request: train(request), turn)
        if not (sweeps or trainings):
            return made
        assert [*sweeps, *trainings] == ["node1"]
        made += [*sweeps.values(), *trainings.values()]
    pytest.fail("The launches do not end.")


def backends(made):
    return [launch.backend for launch in made]


def kinds(run):
    return [one.id for one in diagnose(observations(run)) if one.severity != "info"]


@pytest.mark.parametrize(
    ("cluster", "order"),
    [
        ({}, ["mpi"]),
        ({"gpus": 1}, ["mpi", "nccl"]),
        ({"frameworks": ["tensorflow"]}, ["mpi", "horovod-tensorflow"]),
        (
            {"gpus": 1, "frameworks": ["tensorflow", "pytorch"]},
            ["mpi", "nccl", "horovod-pytorch", "horovod-tensorflow", "torch-nccl"],
        ),
        ({"frameworks": ["pytorch"]}, ["mpi", "horovod-pytorch", "torch-gloo"]),
        ({"frameworks": ["pytorch", "tensorflow"], "horovod": False}, ["mpi", "torch-gloo"]),
        ({"gpus": 1, "frameworks": ["pytorch"], "horovod": False}, ["mpi", "nccl", "torch-nccl"]),
    ],
)
def test_the_launches_go_from_the_bottom_up_and_leave_nothing_to_clean(tmp_path, cluster, order):
    run = ready(tmp_path, **cluster)
    assert (backends(launches(run)), asked(run, Phase.CLEAN_UP, CLEAN_UP)) == (order, {})


@pytest.mark.parametrize(("image_path", "python"), [("", "/opt/ringup/bin/python-pytorch"), ("/usr/bin", "python3")])
def test_plain_pytorch_gets_the_frameworks_python_and_the_cluster_addresses(tmp_path, image_path, python):
    last = launches(ready(tmp_path, image_path=image_path, frameworks=["pytorch"], horovod=False))[-1]
    assert (last.backend, last.program, last.max_bytes) == ("torch-gloo", python, 2**24)
    assert last.addresses == {"node1": "10.0.0.2", "node2": "10.0.0.3"}


@pytest.mark.parametrize(
    ("mode", "framework", "made", "untested"),
    [
        (Mode.SMOKE, "pytorch", ["mpi", "torch-gloo"], []),
        (Mode.SMOKE, "tensorflow", ["mpi"], ["TensorFlow was not tested"]),
        (Mode.BENCHMARK, "pytorch", ["mpi", "torch-gloo"], ["No training was measured"]),
    ],
)
def test_what_cannot_run_without_horovod_is_named(tmp_path, mode, framework, made, untested):
    run = ready(tmp_path, mode, frameworks=[framework], horovod=False)
    assert (backends(launches(run)), kinds(run)) == (made, ["not-proven"] * len(untested))
    assert [one.evidence.split(",")[0] for one in diagnose(observations(run)) if one.id == "not-proven"] == untested


@pytest.mark.parametrize(
    ("versions", "made"), [(["2.9.1", "2.9.1"], ["torch-nccl"]), (["2.9.1", ""], []), (["2.9.1+cpu"] * 2, [])]
)
def test_accept_trains_with_the_users_own_pytorch_if_all_nodes_have_it(tmp_path, versions, made):
    run = ready(tmp_path, Mode.ACCEPT, gpus=1)
    for host, version in zip(NODES, versions, strict=True):
        view = JobView("root", pythons={"python3": Python("/usr", "3.11.2", packages={"torch": version})})
        record(run, EXAMINE, {host: Examination({host: view}, {}, Machine())})
    record(run, PROBE, {"node1": Probe(logins=[Login("node2", name="node2", error="")])})
    assert [(one.backend, one.program) for one in launches(run)[2:]] == [(backend, "python3") for backend in made]


def test_a_failed_launch_is_the_last_and_all_nodes_clean_up(tmp_path):
    run = ready(tmp_path, Mode.BENCHMARK, gpus=1, frameworks=["pytorch"])
    made = launches(run, lambda launch: sweep_of(launch, problem=ENDED if launch.backend == "nccl" else None))
    assert (backends(made), list(asked(run, Phase.CLEAN_UP, CLEAN_UP))) == (["mpi", "nccl"], NODES)


@pytest.mark.parametrize(
    ("error", "kind"),
    [({"msg": "Its process was killed"}, "task-failed"), ({"msg": "Full", "finding": "busy"}, "busy")],
)
def test_a_launch_that_could_not_be_made_is_the_last(tmp_path, error, kind):
    run = ready(tmp_path, frameworks=["pytorch"])
    assert (backends(launches(run, lambda _: error)), kinds(run)) == (["mpi"], [kind])


def test_a_proof_launches_nothing_without_all_its_nodes(tmp_path):
    run = ready(tmp_path)
    run.record_failure("node2", Failure("", "timed out", unreachable=True))
    assert launches(run) == []


@pytest.mark.parametrize(
    ("seconds", "found"), [([1.5], []), ([3, 1], []), ([3, 3, 1], []), ([3, 3, 3], ["bandwidth-fall"])]
)
def test_a_fall_in_bandwidth_counts_only_if_two_repeats_show_it_too(tmp_path, seconds, found):
    earlier = ready(tmp_path, gpus=1)
    launches(earlier)
    seen = observations(earlier)
    save(make_report(seen, diagnose(seen)), tmp_path / "report")
    set_aside(tmp_path / "report")

    run, times = ready(tmp_path, gpus=1), iter(seconds)
    made = launches(run, lambda launch: sweep_of(launch, next(times) if launch.backend == "mpi" else 1))
    assert (backends(made), kinds(run)) == ([*["mpi"] * len(seconds), "nccl"], found)


def test_the_training_follows_the_sweeps_and_fills_the_hosts_in_order(tmp_path):
    made = launches(ready(tmp_path, Mode.BENCHMARK, frameworks=["pytorch"], slots=3))
    assert backends(made[:3]) == ["mpi", "horovod-pytorch", "torch-gloo"]
    rounds = [(one.horovod, [host.slots for host in one.launch.hosts]) for one in made[3:]]
    assert rounds == [(False, [1]), (True, [1]), (True, [2]), (True, [3, 1]), (True, [3, 3])]


def test_a_failed_round_of_training_is_the_last(tmp_path):
    run = ready(tmp_path, Mode.BENCHMARK, frameworks=["pytorch"], slots=3)
    made = launches(run, train=lambda request: trained(request, ENDED if request.horovod else None))
    assert ([one.horovod for one in made[3:]], list(asked(run, Phase.CLEAN_UP, CLEAN_UP))) == ([False, True], NODES)


@pytest.mark.parametrize(("mode", "last"), [(Mode.BENCHMARK, ["nccl-tests"]), (Mode.SMOKE, [])])
def test_only_the_benchmark_runs_the_users_nccl_tests(tmp_path, mode, last):
    run = ready(tmp_path, mode, gpus=1, nccl_tests="/opt/all_reduce_perf")
    assert (backends(launches(run)), backends(launches(run, phase=Phase.NCCL_TESTS))) == (["mpi", "nccl"], last)
