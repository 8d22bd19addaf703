"""From a proof's observations to the files and findings, with a simulation in place of the launches."""

import json
from dataclasses import asdict

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from released.interface import argument_spec
from support.clusters import planned_run
from support.phases import answer, asked, sweep_of
from support.simulated_nccl import BUFFER, LARGEST, SIZES, THREADS, Cluster, flat, like_two_nodes
from support.surveys import node

from plugins.module_utils._checks.gpu_state.model import Gpu, GpuState
from plugins.module_utils._checks.gpu_state.steps import GPU_STATE
from plugins.module_utils._checks.launches.steps import ALLREDUCE, CLEAN_UP
from plugins.module_utils._launch.allreduce import Allreduce, row
from plugins.module_utils._launch.result import Problem, SmokeResult
from plugins.module_utils._survey.facts import PciDevice
from plugins.plugin_utils._checks.check import Phase
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._report.model import make_report
from plugins.plugin_utils._run.observing import observations
from plugins.plugin_utils._tuning.session import tune
from plugins.plugin_utils._tuning.target import NoLaunchError

H100 = [PciDevice("0000:01:00.0", "10de", "2330", "030200")]


def sweep(hosts, times, problem=None):
    rows = [row(size, time / 1e6, len(hosts), 0) for size, time in times.items()]
    libraries = {host: {"transport": "Socket", "version": "2.28.9"} for host in hosts}
    return SmokeResult(Allreduce("nccl", len(hosts), hosts, not problem, 1, rows), problem, {}, "", libraries)


class Tuning:
    """A run of the playbook up to the end of the proof."""

    def __init__(self, folder, gpus=(1, 1), busy=(), confs=None, problem=None):
        self.folder, self.launches, self.said = folder / "report", [], []
        self.confs = {f"node{at}": (confs or {}).get(f"node{at}", {}) for at in range(1, len(gpus) + 1)}
        nodes = [node(at, {"nccl_conf": self.confs[f"node{at}"]}, pci=H100 * count) for at, count in enumerate(gpus, 1)]
        self.run = planned_run(folder, nodes, Mode.TUNE, report_dir=self.folder)

        def state(host, _):
            return GpuState("580.95.05", [Gpu("H100", busy=host in busy)])

        def prove(_, launch):
            if launch.backend == "mpi":
                return sweep_of(launch)
            return sweep([host.name for host in launch.hosts], dict.fromkeys([*SIZES[:-1], 2**28], 1e3), problem)

        answer(self.run, Phase.EXERCISE, GPU_STATE, state)
        for turn in (0, 1):
            answer(self.run, Phase.LAUNCH, ALLREDUCE, prove, turn)

    def cleans_up(self):
        return list(asked(self.run, Phase.CLEAN_UP, CLEAN_UP)) == list(self.confs)

    def search(self, cluster=None, alter=lambda _, times: times):
        cluster = cluster or Cluster(0, like_two_nodes(0))

        def launch(options):
            self.launches.append(options)
            result = cluster.measure(options["rank_environment"], options["timeout"])
            hosts = [host["name"] for host in options["hosts"]]
            if isinstance(result, Problem):
                return asdict(sweep(hosts, {}, result))
            return asdict(sweep(hosts, alter(options, result)))

        tune(self.run, launch, self.confs, self.said.append, lambda: cluster.now)
        seen = observations(self.run)
        self.report = make_report(seen, diagnose(seen))
        self.found = {one.id: one for one in self.report.findings}
        return self

    def written(self, name="tuning-1.yml"):
        return yaml.safe_load((self.folder / name).read_text())["ringup_nccl_conf"]


def test_the_winner_is_shown_and_written_with_the_users_lines(tmp_path):
    own = {"NCCL_SOCKET_IFNAME": None, "NCCL_IB_HCA": '=a:1 # "b"', BUFFER: "65536"}
    done = Tuning(tmp_path, confs={"node1": own, "node2": own})
    done.search(Cluster(0, lambda given: 3 if given[BUFFER] == str(2**25) and THREADS in given else 1))
    record = json.loads((done.folder / "tuning-1.json").read_text())
    assert done.written() == {**own, **record["winner"]["changes"]}
    assert done.written()[BUFFER] == str(2**25)
    assert (done.report.verdict, "tuning-1.yml" in done.found["tuned"].fix) == ("pass", True)
    before, after = map(float, next(one for one in done.said[-1].splitlines() if "128 MiB" in one).split()[3::2])
    assert (before, after) == (pytest.approx(1, rel=0.1), pytest.approx(3, rel=0.1))
    assert done.launches[0]["rank_environment"] == {BUFFER: "65536"}
    assert {(one["max_bytes"], one["run_id"]) for one in done.launches} == {(LARGEST, done.run.id)}


def test_the_module_takes_every_option_that_the_search_gives_it(tmp_path):
    validator = ArgumentSpecValidator(argument_spec("smoke_allreduce"))
    assert validator.validate(Tuning(tmp_path).search().launches[0]).error_messages == []


def test_from_the_winner_there_is_no_change_and_no_new_variables(tmp_path):
    winner = Tuning(tmp_path).search().written()
    again = Tuning(tmp_path, confs={"node1": winner, "node2": winner}).search()
    assert (again.report.verdict, again.found["no-change"].evidence[:9]) == ("pass", "No change")
    assert sorted(path.name for path in again.folder.iterdir()) == ["tuning-1.json", "tuning-1.yml", "tuning-2.json"]


def test_no_file_is_replaced(tmp_path):
    done = Tuning(tmp_path)
    done.folder.mkdir()
    (done.folder / "tuning-1.yml").write_text("mine")
    assert THREADS in done.search().written("tuning-2.yml")
    assert (done.folder / "tuning-1.yml").read_text() == "mine"


def test_hosts_with_lines_of_their_own_get_their_own_file(tmp_path):
    done = Tuning(tmp_path, (1, 1, 1), confs={"node2": {"NCCL_IB_HCA": "mlx5_1"}}).search()
    assert done.written("tuning-1.node2.yml") == {"NCCL_IB_HCA": "mlx5_1", **done.written("tuning-1.node1.yml")}
    assert "tuning-1.node1.yml for node1, node3" in done.found["tuned"].fix


def test_braces_do_not_become_a_template(tmp_path):
    done = Tuning(tmp_path, confs={name: {"A": "{{ b }}"} for name in ("node1", "node2")}).search()
    assert '  A: !unsafe "{{ b }}"\n' in (done.folder / "tuning-1.yml").read_text()


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        ({"gpus": (0, 0)}, "no node has a GPU"),
        ({"gpus": (1,)}, "only one node has GPUs"),
        ({"gpus": (0, 1)}, "only one node has GPUs"),
        ({"busy": ["node2"]}, "idle"),
        ({"problem": Problem("wrong", ["node2"], "wrong")}, "the proof did not pass"),
        ({"confs": {"node2": {BUFFER: "8"}}}, "NCCL_BUFFSIZE=8 on node2"),
    ],
)
def test_with_nothing_to_tune_it_says_why_and_launches_nothing(tmp_path, cluster, words):
    done = Tuning(tmp_path, **cluster).search()
    assert words in done.found["not-tuned"].evidence
    assert (done.launches, done.report.verdict != "pass") == ([], True)


def test_busy_gpus_are_left_out(tmp_path):
    done = Tuning(tmp_path, (1, 1, 1), busy=["node2"]).search()
    assert {host["name"] for options in done.launches for host in options["hosts"]} == {"node1", "node3"}
    assert (done.found["busy"].hosts, "tuned" in done.found) == (["node2"], True)


@pytest.mark.parametrize(
    ("kind", "finding", "verdict"), [("hang", "candidate-dropped", "pass"), ("wrong", "wrong-result", "fail")]
)
def test_a_dropped_candidate_is_reported_and_cleaned_up_after(tmp_path, kind, finding, verdict):
    done = Tuning(tmp_path)
    done.search(Cluster(0, like_two_nodes(0), fault=lambda given: kind if given.get(THREADS) == "8" else None))
    assert f"{THREADS}=8" in done.found[finding].evidence
    assert (done.report.verdict, done.cleans_up()) == (verdict, True)
    assert done.launches[1]["timeout"] < done.launches[0]["timeout"]


def test_a_sweep_that_stops_short_is_no_measurement(tmp_path):
    def alter(options, times):
        return {size: time for size, time in times.items() if size < LARGEST or not options["rank_environment"]}

    done = Tuning(tmp_path).search(Cluster(0, flat), alter)
    assert "every candidate failed" in done.found["not-tuned"].evidence


def test_a_baseline_that_fails_fails_the_run(tmp_path):
    done = Tuning(tmp_path).search(Cluster(0, flat, fault=lambda _: "exit"))
    assert (done.report.verdict, done.report.findings[0].id) == ("fail", "smoke-failed")


def test_a_head_that_is_lost_is_not_blamed_on_a_candidate(tmp_path):
    done = Tuning(tmp_path)
    with pytest.raises(NoLaunchError, match="gone"):
        tune(done.run, lambda _: {"unreachable": True, "msg": "gone"}, done.confs, print)
    assert done.cleans_up()
