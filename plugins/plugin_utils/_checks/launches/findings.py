"""What a launch of the smoke test shows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ....module_utils._launch.result import SmokeResult
from ..._diagnosis.blame import Edge, common_hosts
from ..._diagnosis.findings import Finding, by_value, error, listing, warning
from ..._diagnosis.masking import masked
from ..._diagnosis.messages import recognise, telling_line
from ..._plan.mode import Mode
from ..._plan.model import Plan
from ..launch_trial.findings import own_settings_break_launch
from ..observations import Observations
from .capacity import bandwidth_findings
from .results import launched, sweeps, trainings
from .scaling import training_findings
from .srun import srun_findings
from .transport import mpi_findings, nccl_findings

_KINDS = {
    "wrong": ("wrong-result", "Train nothing on this cluster. Test memory, cables and adapters, and the libraries."),
    "alone": ("mpi-flavour-mix", "Make mpirun and libmpi come from the same Open MPI."),
    "placement": ("slots", "Look for another hostfile or mapping in the job user's own Open MPI settings."),
    "weights": ("wrong-result", "Train nothing with this environment. Check its packages, and those hosts' hardware."),
    "apart": ("no-mpi-build", "Build nccl-tests anew, with `make clean` and then MPI=1."),
    "error": ("smoke-failed", "Run a job there with NCCL_DEBUG=INFO to see more."),
    "hang": ("smoke-failed", "Check btl_tcp_if_include and the MTU, or raise ringup_timeout on a large cluster."),
    "died": ("smoke-failed", "Look there for what ended it: `journalctl -k` shows a kill for lack of memory."),
    "froze": ("smoke-failed", "See whether that node was paused, or is swapping or stuck on a mount. Then test again."),
    "exit": ("smoke-failed", "Run `mpirun hostname` on the head as the job user to see more."),
}
# Other messages beside a death come from the survivors.
_CAUSES_OF_DEATH = ("mpi-version-mismatch", "remote-path", "lib-path")


def launch_findings(result: SmokeResult, plan: Plan, head: str) -> Iterator[Finding]:
    problem = result.problem
    if problem:
        kind, fix = _KINDS[problem.kind]
        evidence, hosts = f"{result.allreduce.backend}: {problem.detail}.", problem.hosts
        if problem.kind == "error":
            kind, fix = recognise(problem.detail) or (kind, fix)
        if problem.kind == "died" and (cause := telling_line(result.output)) and cause[0] in _CAUSES_OF_DEATH:
            kind, fix, line = cause
            evidence += f" It said: {masked(line)[:400]}"
        if problem.kind in ("hang", "exit"):
            said = [line.strip() for line in result.output.splitlines() if line.strip("- ")]
            told = telling_line(result.output)
            kind, fix, line = told or (kind, fix, " ".join(said[:4]))
            if line:
                evidence += f" It said: {masked(line)[:400]}"
            # Past the line that shows the cause, mpirun also names the innocent hosts that it gave up on.
            if told and not hosts:
                hosts = named_hosts(line, plan, head)
        if problem.kind in ("error", "hang") and not hosts:
            hosts = common_hosts(_complaints(result, plan))
        yield error(kind, hosts, evidence + _nccl_warnings(result, evidence), fix)


def _complaints(result: SmokeResult, plan: Plan) -> Iterator[Edge]:
    """Each host with the peers that NCCL's warnings on it name."""
    for host, texts in result.nccl_warnings.items():
        for peer in named_hosts(" ".join(texts), plan, host):
            yield host, peer


def _nccl_warnings(result: SmokeResult, told: str) -> str:
    """The first of each, up to three. The report holds them all."""
    firsts = by_value((host, texts[0]) for host, texts in result.nccl_warnings.items() if texts[0] not in told)
    quoted = [f" NCCL warned on {listing(hosts, 3)}: {masked(text)[:300]}" for text, hosts in firsts.items()]
    return "".join(quoted[:3])


def limit_findings(result: SmokeResult, plan: Plan) -> Iterator[Finding]:
    for host, limits in result.limits.items():
        changes = plan.nodes[host].changes if host in plan.nodes else None
        if changes and 0 <= limits["nofile"] < changes.limits.nofile:
            evidence = f"Its ranks may open {limits['nofile']} files, not {changes.limits.nofile}."
            fix = "Look for a lower limit in /etc/security/limits.d and in the job user's profile."
            yield Finding("nofile", "warning", [host], evidence, fix)


def below_floor(results: Iterable[SmokeResult], plan: Plan, floor: float | None) -> Iterator[Finding]:
    """The floor is for the library that jobs use, at the largest size."""
    backend = "nccl" if plan.has_gpus else "mpi"
    for result in (one.allreduce for one in results):
        if (
            floor
            and result.backend == backend
            and result.complete
            and result.ranks > 1
            and result.rows[-1].busbw < floor
        ):
            last = result.rows[-1]
            evidence = f"{backend} reached {last.busbw:.3g} GB/s at {last.bytes} bytes; ringup_min_busbw is {floor:g}."
            yield error("slow-allreduce", result.hosts, evidence, "Check the transport, and each link's speed.")


def named_hosts(text: str, plan: Plan, speaker: str) -> list[str]:
    """The other nodes that a text names. Every message names the host that prints it, which says nothing."""
    words = set("".join(c if c.isalnum() or c in "-_." else " " for c in text).split())
    words |= {word.rstrip(".") for word in words}
    return [name for name, node in plan.nodes.items() if name != speaker and {node.hostname, node.address} & words]


def _untested_without_horovod(seen: Observations, plan: Plan) -> Iterator[Finding]:
    """A run that launched nothing, or whose launch failed, says so already."""
    if plan.proof.horovod or not sweeps(seen) or any(result.problem for result in sweeps(seen)):
        return
    fix = "Set ringup_horovod to true, and run site."
    if "tensorflow" in plan.proof.frameworks:
        yield warning("not-proven", [], "TensorFlow was not tested, since its test needs Horovod.", fix)
    if seen.mode is Mode.BENCHMARK and "pytorch" in plan.proof.frameworks:
        yield warning("not-proven", [], "No training was measured, since the benchmark's training needs Horovod.", fix)


def _use_of_rails(seen: Observations, plan: Plan, causes: Sequence[Finding]) -> Iterator[Finding]:
    for result in sweeps(seen):
        if result.problem or len(result.allreduce.hosts) < 2:
            continue
        if result.allreduce.backend == "mpi":
            yield from mpi_findings(seen, plan, result)
        elif result.allreduce.backend == "nccl":
            told = nccl_findings(seen, result)
            yield from told
            # The user's own floor replaces ours.
            if not (causes or seen.settings.min_busbw or any(one.severity == "warning" for one in told)):
                yield from bandwidth_findings(seen, result.allreduce)


def findings(seen: Observations, plan: Plan, causes: Sequence[Finding]) -> Iterator[Finding]:
    explained = bool(causes) or own_settings_break_launch(seen, plan)
    hosts = launched(seen)
    for result in sweeps(seen):
        kind = result.problem.kind if result.problem else ""
        # A node that was lost meanwhile is told as that.
        follows_loss = kind != "wrong" and any(name in seen.failures for name in hosts)
        if not follows_loss and not (explained and kind in ("hang", "exit", "error", "alone")):
            yield from launch_findings(result, plan, next(iter(hosts or plan.nodes)))
        yield from limit_findings(result, plan)
    yield from below_floor(sweeps(seen), plan, seen.settings.min_busbw)
    yield from _use_of_rails(seen, plan, causes)
    yield from training_findings(trainings(seen))
    yield from srun_findings(seen, plan)
    yield from _untested_without_horovod(seen, plan)
