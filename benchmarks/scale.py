"""How the controller's work grows with the cluster: plan, each node's options, diagnosis and report.

python benchmarks/scale.py [--runs N]

The nodes are copies of written-down facts for a machine with 8 H100s and 8 rails, and none is contacted. Ansible's own
cost for each task and host is not included; benchmarks/lab_size.py measures that. It fails above a ratio of 12.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from support import rdma as written_ports
from support import smi_reports
from support.simulated_rails import SimulatedAgents

from plugins.module_utils._base.codec import decode, to_json
from plugins.module_utils._base.ports import Listener
from plugins.module_utils._checks.gpu_state.model import Gpu, GpuState
from plugins.module_utils._checks.gpu_state.steps import GPU_STATE
from plugins.module_utils._checks.health.model import Gpus, Reading
from plugins.module_utils._checks.health.smi_report import cards_in
from plugins.module_utils._checks.health.steps import HEALTH
from plugins.module_utils._checks.job_view.model import JobView, Machine, Python
from plugins.module_utils._checks.job_view.steps import EXAMINE, Examination, ExamineRequest
from plugins.module_utils._checks.launch_trial.steps import FIRST_TRY, TRIAL, TrialRequest, Trials
from plugins.module_utils._checks.launch_trial.trial import Trial
from plugins.module_utils._checks.launches.steps import ALLREDUCE, CLEAN_UP, Ended
from plugins.module_utils._checks.link_speed.search import Speeds, search
from plugins.module_utils._checks.link_speed.steps import AGENT, MEASURE, Agent, MeasureRequest
from plugins.module_utils._checks.mesh.probe import Blocked, Login
from plugins.module_utils._checks.mesh.steps import LISTEN, PROBE, Listening, Probe, ProbeRequest
from plugins.module_utils._checks.ports.steps import PORT, Holders
from plugins.module_utils._checks.rdma import steps as rdma
from plugins.module_utils._checks.rdma.agents import Agent as RailAgent
from plugins.module_utils._checks.rdma.model import Rdma
from plugins.module_utils._checks.step import Step
from plugins.module_utils._components import member_lists
from plugins.module_utils._launch.allreduce import Allreduce, row
from plugins.module_utils._launch.result import SmokeResult
from plugins.module_utils._survey import facts
from plugins.plugin_utils._checks.check import Phase
from plugins.plugin_utils._components.component import SharedFile
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._report.folder import save
from plugins.plugin_utils._report.model import make_report
from plugins.plugin_utils._run import file_sync, observing
from plugins.plugin_utils._run.planning import SHARED_DIGESTS, plan_run
from plugins.plugin_utils._run.run import NODE_PLANS, SETTINGS, Run
from plugins.plugin_utils._settings.settings import Settings

SMALL, LARGE, FORKS = 100, 1024, 50
MOST_RATIO = 12
FIREWALLED, BLOCKED = "node7", "node41"
PORTS = [written_ports.infiniband(rail) for rail in range(8)]
CARDS = cards_in(smi_reports.report(*map(smi_reports.gpu, range(8))))
LISTS = (member_lists.addresses, member_lists.names, member_lists.bypass, member_lists.authorized_keys)
VIEW = JobView(
    "root",
    mpirun="/usr/bin/mpirun",
    mpi_version="Open MPI 4.1.4",
    pythons={"python": Python("/opt/env", "3.11.2", True, {f"package{n}": "1.0" for n in range(60)})},
)


def survey(number: int) -> facts.Survey:
    key = f"ssh-ed25519 {number:068d}"
    return facts.Survey(
        hostname=f"node{number}",
        identity=f"boot-{number}",
        platform=facts.Platform("Ubuntu", "24.04", "x86_64", "6.8.0-60-generic"),
        interfaces=[facts.Interface("eth0", f"10.0.{number // 250}.{number % 250 + 1}/16", 100000)],
        routes=[facts.Route("0.0.0.0/0", "eth0")],
        fqdn=f"node{number}",
        memory_available=2**40,
        accounts={"root": facts.Account("root", 0, "/root", groups=["root"], public_key=key)},
        ssh=facts.Ssh(host_key=key),
        pci=[facts.PciDevice(f"0000:{slot:02x}:00.0", "10de", "2330", "030200") for slot in range(8)],
        rdma=Rdma(PORTS),
    )


def probe(request: ProbeRequest) -> Probe:
    blocked = [Blocked(peer.name, "mpi", 1024, "no answer") for peer in request.peers if peer.name == FIREWALLED]
    return Probe(blocked, [Login(peer, peer) for peer in request.logins])


def try_launches(request: TrialRequest) -> Trials:
    return Trials({user: Trial() for user in request.users})


def examine(request: ExamineRequest) -> Examination:
    return Examination({visit["host"]: VIEW for visit in request.visits}, {}, Machine())


def measure_links(request: MeasureRequest) -> Speeds:
    return search(list(request.agents), lambda pairs: dict.fromkeys(pairs, 10.0))


def measure_rails(request: rdma.MeasureRequest) -> rdma.Measured:
    """Every rail is searched, as in the doctor."""
    agents = SimulatedAgents(request, lambda send: 0 if send.touches(BLOCKED, "mlx5_3") else 385)
    measured: rdma.Measured = agents.measure(replace(request, thorough=True))
    return measured


# What a node answers to each step.
ANSWERS: dict[Step[Any, Any], Callable[[Any], object]] = {
    PORT: lambda port: Holders([Listener(port.address, port.number, 0, 812, "sshd")]),
    LISTEN: lambda _: Listening({"mpi": 1024, "nccl": 40000}),
    PROBE: probe,
    GPU_STATE: lambda _: GpuState("580.95.05", [Gpu("H100")] * 8),
    HEALTH: lambda _: Reading(Gpus(CARDS, [card.bus for card in CARDS])),
    FIRST_TRY: try_launches,
    TRIAL: try_launches,
    EXAMINE: examine,
    AGENT: lambda request: Agent(request.address, 40001),
    MEASURE: measure_links,
    rdma.PORTS: lambda _: rdma.Ports(PORTS, []),
    rdma.AGENT: lambda request: RailAgent(request.address, 40002),
    rdma.MEASURE: measure_rails,
    CLEAN_UP: lambda _: Ended([]),
}


def sync_files(run: Run, names: list[str]) -> int:
    """The bytes for nodes that have all the files that list the members."""
    found = {path: f"0644 {digest}" for path, digest in run[SHARED_DIGESTS].all().items()}
    sent = 0
    for name in names:
        file_sync.record(run, name, found)
        files = file_sync.files_to_send(run, name, [SharedFile(path) for path in found])
        lists = [file_sync.list_to_send(run, name, make) for make in LISTS]
        sent += len(to_json([run[NODE_PLANS][name], files, lists]))
    return sent


def observe(run: Run, names: list[str], phase: Phase) -> int:
    """Run one phase on all nodes, and return the bytes of its requests."""
    steps, sent = {step.name: step for step in ANSWERS}, 0
    for name in names:
        for order in observing.orders_for(run, name, phase, FORKS):
            step = steps[order.step]
            result = ANSWERS[step](decode(step.request, order.options))
            observing.record_outcome(run, name, order, {"result": json.loads(to_json(result))})
            sent += len(to_json(order))
    return sent


def play(count: int, folder: Path) -> dict[str, float]:
    """The steps of a run of site that changes nothing, finds a firewall and a blocked port, and examines all."""
    run, names = Run(folder / "store"), [f"node{number}" for number in range(count)]
    start = time.process_time()
    run.begin(Mode.SITE, names, folder / "report")
    for number, name in enumerate(names):
        run[SETTINGS].put(name, Settings())
        run.record_survey(name, survey(number))
    plan_run(run, names, "cluster", {})
    sent = sync_files(run, names)
    for phase in (
        Phase.PREPARE,
        Phase.EXERCISE,
        Phase.RETRY,
        Phase.RAILS,
        Phase.LAUNCH,
        Phase.INSPECT,
        Phase.MEASURE,
        Phase.CLEAN_UP,
    ):
        sent += observe(run, names, phase)
    # The firewall rules out a launch. This sweep gives the report its charts all the same.
    rows = [row(16**power, 0.01, 8 * count, 0) for power in range(1, 8)]
    sweep = Allreduce("nccl", 8 * count, names, True, 1.0, rows)
    observing.record_result(run, ALLREDUCE, "nccl 1", SmokeResult(sweep, None, {}, ""))
    seen = observing.observations(run)
    report = make_report(seen, diagnose(seen))
    faults = [("firewall", [FIREWALLED]), ("rdma-blocked", [BLOCKED])]
    if [(one.id, one.hosts) for one in report.findings if one.severity == "error"] != faults:
        sys.exit(f"The diagnosis is wrong: {report.findings}")
    page = save(report, folder / "report").with_suffix(".html").stat().st_size
    return {"seconds of CPU": time.process_time() - start, "kB for the nodes": sent / 1e3, "kB of HTML": page / 1e3}


def measure(count: int, runs: int) -> dict[str, float]:
    results = []
    for traced in (*[False] * runs, True):
        # Tracing slows a run, so that one gives only the memory.
        if traced:
            tracemalloc.start()
        with tempfile.TemporaryDirectory() as folder:
            results.append(play(count, Path(folder)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        **{key: statistics.median(one[key] for one in results[:-1]) for key in results[0]},
        "MB at the peak": peak / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    small, large = measure(SMALL, runs), measure(LARGE, runs)
    print(f"{'':18}{SMALL:>9}{LARGE:>9}  ratio")
    for key in small:
        print(f"{key:18}{small[key]:9.2f}{large[key]:9.2f}{large[key] / small[key]:7.1f}")
    if any(large[key] > MOST_RATIO * small[key] for key in small):
        sys.exit(f"A ratio is above {MOST_RATIO}.")


if __name__ == "__main__":
    main()
