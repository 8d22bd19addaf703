"""What `accept` would have seen of a simulated cluster of H100 nodes. The figures are invented, near published ones."""

import random
from dataclasses import replace

from support import smi_reports
from support.observations import observed
from support.phases import sweep_of
from support.rdma import h100s
from support.surveys import node, plan

from plugins.module_utils._checks.burn_in.model import Burn, Copies, GpuLoad, MemoryTest, NodeLoad, UnderLoad
from plugins.module_utils._checks.burn_in.steps import LOAD, Loads
from plugins.module_utils._checks.collectives.steps import ROUND, Rate, Round, RoundRequest, Trial
from plugins.module_utils._checks.gpu_state.model import Gpu, GpuState
from plugins.module_utils._checks.health.model import Gpus, Reading
from plugins.module_utils._checks.health.smi_report import cards_in
from plugins.module_utils._checks.health.steps import HEALTH
from plugins.module_utils._launch.launch import Launch
from plugins.module_utils._launch.rank.collectives import OPERATIONS
from plugins.module_utils._launch.result import Host
from plugins.plugin_utils._checks.collectives.results import builds_of
from plugins.plugin_utils._checks.collectives.search import replay
from plugins.plugin_utils._checks.observations import StepRequest
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._report.model import make_report

PRODUCT = "8192x8192x16384 FP16, cuBLAS 13.0.0"


def burn(tflops, wrong=0):
    return Burn(tflops, products=90000, checks=1700, wrong=wrong, product=PRODUCT)


def _sound(card, chance):
    rate, host = round(chance.gauss(660, 12), 1), round(chance.uniform(50, 55), 2)
    sampled = UnderLoad(120, int(rate * 2.3), chance.randint(58, 74), chance.randint(690, 699), 5, 16)
    return GpuLoad(
        card, [burn(rate), burn(rate - 3)], MemoryTest(75 * 2**30, 1200), [Copies(host, False, 389)] * 2, sampled
    )


def _run_collectives(seen, launch, slow_node):
    done, builds = [], builds_of(seen, launch)

    def trial(group):
        busbw = 466 if len(group) == 1 else 140 if slow_node in group else 371
        return Trial(group, 8 * len(group), dict.fromkeys(OPERATIONS, Rate(2**32, busbw, True)))

    while due := replay(builds, done)[1]:
        done.append(list(map(trial, due.groups)))
    seen.requests[ROUND.name] = {"000": StepRequest("node1", RoundRequest(launch, [], 1), 1)}
    seen.results[ROUND.name] = {f"{at:03}": Round(trials) for at, trials in enumerate(done)}


def accepted(count, gpus=8, change=lambda loads: None, slow_node=None, variables=None, **fields):
    """`change` gets each node's load by name, to put faults into."""
    chance, names = random.Random(count), [f"node{number}" for number in range(1, count + 1)]
    nodes = [node(at + 1, {"frameworks": ["pytorch"], **(variables or {})}, pci=h100s(gpus)) for at in range(count)]
    cards = {
        name: cards_in(smi_reports.report(*(smi_reports.gpu(at, host=name) for at in range(gpus)))) for name in names
    }
    loads = {name: NodeLoad([_sound(card, chance) for card in own]) for name, own in cards.items()}
    change(loads)
    launch = Launch([Host(name, name, name, gpus) for name in names], "run", 60)
    seen = observed(
        nodes,
        plan(*nodes, mode=Mode.ACCEPT),
        gpus=dict.fromkeys(names, GpuState("580.95.05", [Gpu("H100")] * gpus)),
        sweeps=[sweep_of(replace(launch, backend=backend), 0.001) for backend in ("mpi", "nccl", "torch-nccl")],
        **fields,
    )
    seen.results[HEALTH.name] = {name: Reading(Gpus(own, [card.bus for card in own])) for name, own in cards.items()}
    seen.results[LOAD.name] = {"node1": Loads(loads)}
    _run_collectives(seen, launch, slow_node)
    return seen


def report_of(seen):
    return make_report(seen, diagnose(seen))
