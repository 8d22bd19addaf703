"""Surveys and runs of clusters with a Slurm, ours or someone else's. No address or name here is ever contacted."""

from dataclasses import replace

from support.clusters import planned_run, with_hostfile
from support.phases import answer, sweep_of
from support.rdma import h100s
from support.surveys import node, plan, provisioned

from plugins.module_utils._base import paths
from plugins.module_utils._checks.gpu_state.model import Gpu, GpuState
from plugins.module_utils._checks.gpu_state.steps import GPU_STATE
from plugins.module_utils._checks.launches.steps import ALLREDUCE, SRUN
from plugins.module_utils._checks.slurm.model import Keys, Partition, State
from plugins.module_utils._checks.slurm.steps import KEYS, STATE
from plugins.module_utils._survey.facts import Account
from plugins.module_utils._survey.slurm_facts import Demand, Machine, Slurm, SlurmNode
from plugins.plugin_utils._checks.check import Phase
from plugins.plugin_utils._checks.observations import Failure
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run.observing import observations

MACHINE = Machine(sockets=2, cores_per_socket=16, threads_per_core=2, memory_mib=100_000, cgroups=2)
REFUSED = "`scontrol show nodes` fails: slurm_load_node error: Unable to contact slurm controller (connect failure)"


def bare(number, gpus=0, machine=MACHINE, name=None, **variables):
    """A node that is to get our Slurm."""
    one = node(number, {"slurm": True, **variables}, name, pci=h100s(gpus), slurm=Slurm(machine=machine))
    alice = Account("alice", 1500, "/home/alice")
    return replace(one, survey=replace(one.survey, accounts={**one.survey.accounts, "alice": alice}))


def with_slurm(one, **facts):
    return replace(one, survey=replace(one.survey, slurm=replace(one.survey.slurm, **facts)))


def with_variables(nodes, **variables):
    return [replace(one, settings=bare(1, **variables).settings) for one in nodes]


def ours(*nodes, demand=Demand()):  # noqa: B008
    """The nodes as they are surveyed after site."""
    made = plan(*nodes)
    done = [with_slurm(provisioned(one, made), conf=paths.SLURM_CONF, is_ours=True, has_slurmd=True) for one in nodes]
    done = [with_hostfile(one, made.shared_files[paths.HOSTFILE]) for one in done]
    return [with_slurm(done[0], has_slurmctld=True, demand=demand), *done[1:]]


def known(number, *states, **fields):
    """A node as the controller has it."""
    fields = {"name": f"node{number}", "hostname": f"node{number}", "partitions": ["main"], **fields}
    return SlurmNode(states=list(states or ["IDLE"]), **fields)


def theirs(number, gpus=0, name=None, **variables):
    found = Slurm(conf=paths.SLURM_CONF, foreign=paths.SLURM_CONF, has_slurmd=True, node=known(number, gpus=gpus))
    return node(number, variables, name, pci=h100s(gpus), slurm=found)


class Proof:
    """A run through Slurm in which all is sound, but for what the test says."""

    def __init__(self, folder, nodes, mode=Mode.SMOKE, unreachable=()):
        self._nodes = {one.name: one for one in nodes}
        self.run = planned_run(folder, nodes, mode, [*self._nodes, *unreachable])
        for host in unreachable:
            self.run.record_failure(host, Failure("", "timed out", unreachable=True))
        self.launches, self.sruns = {}, {}

    def _state(self, host, request, changes, cluster):
        survey = self._nodes[host].survey
        sound = State(
            node=known(int(survey.hostname.removeprefix("node")), gpus=len(survey.pci)),
            conf=paths.SLURM_CONF,
            has_slurmd=True,
            has_slurmctld=host == next(iter(self._nodes)),
            keywords={"nodename": "1", "mpidefault": "2"},
            slurm_user="slurm",
            uids={"root": 0, "slurm": 64030},
            credential=f"MUNGE:{host}:",
        )
        state = replace(sound, **changes.get(host, {}))
        if not (request.with_cluster and state.conf) or state.fault or state.lacks_commands:
            return state
        return replace(state, **{"partitions": [Partition("main", True, True)], "mpi_default": "pmix", **cluster})

    def look(self, changes=None, odd_key=(), **cluster):
        """`changes` holds fields of `State` by host, and `cluster` those that are the same everywhere."""

        def keys(host, request):
            same = [maker for maker in request.credentials if (maker in odd_key) == (host in odd_key)]
            return Keys(same, [maker for maker in request.credentials if maker not in same])

        def gpus(host, _):
            return GpuState("580.95.05", [Gpu("H100")] * len(self._nodes[host].survey.pci))

        answer(self.run, Phase.PREPARE, STATE, lambda *asked: self._state(*asked, changes or {}, cluster))
        answer(self.run, Phase.EXERCISE, KEYS, keys)
        answer(self.run, Phase.EXERCISE, GPU_STATE, gpus)
        return self

    def launch(self, mpirun=sweep_of, srun=sweep_of):
        for turn in range(10):
            sweeps = answer(self.run, Phase.LAUNCH, ALLREDUCE, lambda _, launch: mpirun(launch), turn)
            sruns = answer(self.run, Phase.LAUNCH, SRUN, lambda _, launch: srun(launch), turn)
            if not (sweeps or sruns):
                return self
            self.launches.update({launch.backend: launch for launch in sweeps.values()})
            self.sruns.update(sruns)
        raise AssertionError("The launches do not end.")

    def ranks(self, backend="mpi"):
        return {host.name: host.slots for host in self.launches[backend].hosts}

    def findings(self):
        return diagnose(observations(self.run))

    def told(self):
        return [(one.severity, one.id, one.hosts) for one in self.findings() if one.id != "no-gpu"]
