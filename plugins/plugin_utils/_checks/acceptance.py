"""The stages of `accept`: on how many nodes each ran, what it found, and which nodes it skipped and why."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from ...module_utils._checks.burn_in.model import BURN, COPIES, DCGM, MEMORY, NodeLoad
from ...module_utils._checks.gpu_state.steps import GPU_STATE
from ...module_utils._checks.health.steps import HEALTH
from ...module_utils._checks.rdma.model import Kind
from ...module_utils._launch.workloads import WORKLOADS
from .._diagnosis.findings import Finding, by_value, errors, hosts_of, verdict_of, warning
from .._plan.mode import Mode
from .._plan.model import Plan
from . import health
from .burn_in.findings import findings_by_test
from .burn_in.results import loads, taken_by_jobs
from .busy import running_jobs
from .collectives.findings import findings_by_stage
from .collectives.results import searched
from .collectives.search import ALL, INSIDE, PAIRS
from .gpu_state import hindrance
from .launches.findings import launch_findings
from .launches.requests import frameworks_to_train
from .launches.results import sweeps, trainings
from .launches.scaling import training_findings
from .observations import Observations, derived
from .rdma import check as rdma
from .rdma.results import fabric_of, measured_rails
from .slurm.results import choice, only_submits

_NO_GPUS = "no node has a GPU"
_NONE_HERE = "it has no GPU, though its like peers have"
_NO_PART = "it took no part"
_IN_USE = "its GPUs are in use"
_EARLIER = "it failed an earlier stage"
_TOO_FEW = "too few other nodes were sound"
_NO_LAUNCH = "an earlier fault left no way to launch there"
_NOT_GRANTED = "Slurm could start no job there"
_NO_FRAMEWORK = "the job user has no PyTorch or TensorFlow on all nodes"
_TELL_A_SKIP = ("busy", "reboot-pending", "drained")
_LOGS = {"closed": "the kernel's log, with its Xids, is closed", "partial": "a part of the kernel's log is lost"}
_SAY_SO = "If that is right, say so with `ringup_expect: {gpus: 0}`. If not, see what `lspci -d 10de:` lists."
_FIXES = {
    _NO_GPUS: _SAY_SO,
    _NONE_HERE: _SAY_SO,
    _LOGS["closed"]: "Give -e ansible_become=true.",
    _LOGS["partial"]: "Reboot them, and run accept again.",
    _NO_FRAMEWORK: "Run site, or put a Python with PyTorch on the job user's PATH.",
}


@dataclass(frozen=True)
class Skip:
    reason: str
    hosts: list[str]


@dataclass(frozen=True)
class Stage:
    name: str
    # pass, warn or fail; skipped if it ran nowhere, partial if not everywhere; absent if there is nothing for it.
    status: str
    nodes: int
    skipped: list[Skip]
    # For an absent one, why.
    note: str = ""


def _stage(
    name: str, found: Sequence[Finding], due: Collection[str], why_not: Callable[[str], str], absent: str = ""
) -> Stage:
    """`why_not` is empty for a host on which the stage ran."""
    reasons = by_value((host, why_not(host)) for host in due)
    ran, status = len(reasons.pop("", [])), verdict_of(found)
    if status == "pass" and (reasons or not ran):
        status = "partial" if ran else "skipped" if reasons else "absent"
    skipped = [Skip(reason, hosts) for reason, hosts in reasons.items()]
    return Stage(name, status, ran, skipped, absent if status == "absent" else "")


@derived
def _gpu_hosts(seen: Observations) -> list[str]:
    """Also those that look like GPU nodes and have not been said to have none, as with a board that has no power."""
    nodes = seen.plan.nodes if seen.plan else {}
    cores = {seen.nodes[name].survey.cores for name, node in nodes.items() if node.gpus}

    def should_have(name: str) -> bool:
        if name not in nodes:
            return bool(cores)
        given, is_alike = seen.nodes[name].settings, not cores or seen.nodes[name].survey.cores in cores
        return bool(nodes[name].gpus) or (is_alike and given.use_gpus and given.expect.get("gpus") != 0)

    return list(filter(should_have, seen.members))


def _why_no_gpus(seen: Observations, plan: Plan, host: str) -> str:
    """Why a host's GPUs have taken no part, if that was known before the load."""
    state = seen.of(GPU_STATE).get(host)
    if host not in plan.nodes or host in seen.failures:
        return _NO_PART
    if not plan.has_gpus:
        return _NO_GPUS
    if not plan.nodes[host].gpus:
        return _NONE_HERE
    if host in health.sick(seen) and host not in loads(seen):
        return _EARLIER
    if host in taken_by_jobs(seen) or (state and any(gpu.busy for gpu in state.gpus)):
        return _IN_USE
    if state and any(gpu.mig for gpu in state.gpus):
        return "MIG is enabled"
    return "" if state and not hindrance(seen.nodes[host], state) else "its driver is not ready"


def _why_no_launch(seen: Observations, plan: Plan, host: str) -> str:
    return _NOT_GRANTED if plan.proof.slurm and host not in _granted(seen) else _NO_LAUNCH


@derived
def _granted(seen: Observations) -> set[str]:
    return set(choice(seen).hosts)


def _is_done(load: NodeLoad, test: str) -> bool:
    done = {
        BURN: all(len(gpu.burns) > 1 for gpu in load.gpus),
        MEMORY: all(gpu.memory for gpu in load.gpus),
        COPIES: all(len(gpu.copies) > 1 for gpu in load.gpus),
        DCGM: load.dcgm is not None,
    }
    return bool(load.gpus) and done[test]


def _load_stage(seen: Observations, plan: Plan, name: str, test: str) -> Stage:
    def why_not(host: str) -> str:
        load = loads(seen).get(host)
        if load is None:
            idle = "it runs jobs" if host in running_jobs(seen) else "the load could not be started or conducted"
            return _why_no_gpus(seen, plan, host) or idle
        if load.given_up:
            return load.given_up
        if test == BURN and _is_done(load, test) and not all(gpu.under_load.samples for gpu in load.gpus):
            return "the burn-in ended before nvidia-smi had taken a sample"
        if test == DCGM and not load.has_dcgm:
            return "DCGM is on the host, but not in the job container"
        if test == DCGM and load.dcgm and load.dcgm.skipped:
            return f"DCGM skipped its test {', '.join(load.dcgm.skipped)}"
        return "" if _is_done(load, test) else load.unable.get(test) or _EARLIER

    due, absent = _gpu_hosts(seen), _NO_GPUS
    if test == DCGM:
        absent = "DCGM is not installed" if seen.settings.accept_dcgm_level else "ringup_accept_dcgm_level is 0"
        having = {host for host, reading in health.readings(seen).items() if reading.has_dcgm}
        having |= {host for host, load in loads(seen).items() if load.has_dcgm}
        due = [host for host in due if host in having and seen.settings.accept_dcgm_level]
        if not loads(seen):
            absent = "no GPU was under load"
    return _stage(name, findings_by_test(seen)[test], due, why_not, absent)


def _nccl_stage(seen: Observations, plan: Plan, name: str, least: int) -> Stage:
    (search, next_round), due = searched(seen), _gpu_hosts(seen)
    tried = {host for trial in search.trials.get(name, []) for host in trial.hosts}
    if name == ALL and sum(bool(node.gpus) for node in plan.nodes.values()) == 2:
        # The one pair is the whole.
        tried = {host for trial in search.trials.get(PAIRS, []) for host in trial.hosts}
    rejected = hosts_of(errors(one for own in findings_by_test(seen).values() for one in own))
    rejected |= {host for fault in search.faults for host in fault.hosts}

    def why_not(host: str) -> str:
        if host in tried:
            return ""
        alone = _TOO_FEW if host in search.builds and not next_round else _why_no_launch(seen, plan, host)
        return _why_no_gpus(seen, plan, host) or (_EARLIER if host in rejected else alone)

    if plan.has_gpus and len(due) < least:
        return Stage(name, "absent", 0, [], "only one node has GPUs")
    return _stage(name, findings_by_stage(seen)[name], due, why_not, _NO_GPUS)


def _passive_stage(seen: Observations, plan: Plan) -> Stage:
    def why_not(host: str) -> str:
        reading = health.readings(seen).get(host)
        if reading is None:
            return _NO_PART
        if reading.log == "whole" or not (reading.gpus.cards or reading.gpus.on_bus):
            return ""
        return _LOGS[reading.log]

    return _stage("Passive checks", list(health.CHECK.findings(seen, plan, ())), seen.members, why_not)


def _rails_stage(seen: Observations, plan: Plan) -> Stage:
    due = {host: None for rail in fabric_of(seen).rails for host in rail.ports}
    on_efa = {host for rail in fabric_of(seen).rails for host, port in rail.ports.items() if port.kind is Kind.EFA}
    links = (link for one in measured_rails(seen) for link in one.result.transfers)
    tried = {host for link in links for host in (link.source, link.target)}
    if not tried:
        # Only NCCL can send over EFA.
        tried = {host for trial in searched(seen)[0].trials.get(PAIRS, []) for host in trial.hosts if host in on_efa}
    found = list(rdma.CHECK.findings(seen, plan, ()))
    return _stage("RDMA rails", found, due, lambda host: "" if host in tried else "nothing was sent", "there are none")


def _launch_stage(seen: Observations, plan: Plan, name: str, trains: bool) -> Stage:
    results = [one for one in sweeps(seen) if bool(WORKLOADS[one.allreduce.backend].framework) == trains]
    found = [one for result in results for one in launch_findings(result, plan, next(iter(plan.nodes)))]
    found += training_findings(trainings(seen) if trains else [])
    tried = {host for result in results for host in result.allreduce.hosts}
    lacks_framework = trains and not frameworks_to_train(seen, plan)

    def why_not(host: str) -> str:
        if host in tried:
            return ""
        if host not in plan.nodes:
            return _NO_PART
        if lacks_framework:
            return _NO_FRAMEWORK
        return (_why_no_gpus(seen, plan, host) if trains and plan.has_gpus else "") or _why_no_launch(seen, plan, host)

    due = _gpu_hosts(seen) if trains and plan.has_gpus else seen.members
    return _stage(name, found, [host for host in due if not only_submits(seen, host)], why_not)


@derived
def stages(seen: Observations) -> list[Stage]:
    plan = seen.plan
    # Check mode asks nothing.
    if plan is None or seen.mode is not Mode.ACCEPT or not (health.readings(seen) or seen.asked(HEALTH)):
        return []
    return [
        _passive_stage(seen, plan),
        _load_stage(seen, plan, "Burn-in", BURN),
        _load_stage(seen, plan, "GPU memory", MEMORY),
        _load_stage(seen, plan, "Copies", COPIES),
        _nccl_stage(seen, plan, INSIDE, 1),
        _nccl_stage(seen, plan, PAIRS, 2),
        _nccl_stage(seen, plan, ALL, 2),
        _rails_stage(seen, plan),
        _launch_stage(seen, plan, "The proof's all-reduces", trains=False),
        _launch_stage(seen, plan, "Training", trains=True),
        _load_stage(seen, plan, "DCGM", DCGM),
    ]


def skip_findings(seen: Observations, known: Sequence[Finding]) -> Iterator[Finding]:
    """So that nothing skipped can pass. What follows from a known error, busy GPUs or --limit is not told twice."""
    explained = hosts_of(one for one in known if one.severity == "error" or one.id in _TELL_A_SKIP)
    follows = {_NO_LAUNCH, _NOT_GRANTED, _EARLIER, _TOO_FEW, _NO_PART} if errors(known) else set()
    explained |= {host for host in seen.members if seen.plan and host not in seen.plan.nodes}
    names: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for stage in stages(seen):
        for skip in (skip for skip in stage.skipped if skip.reason not in follows):
            if hosts := tuple(host for host in skip.hosts if host not in explained):
                names.setdefault((skip.reason, hosts), []).append(stage.name)
    for (reason, hosts), own in names.items():
        fix = _FIXES.get(reason, "Run accept again once that has changed.")
        evidence = f"Skipped, since {reason.rstrip('.')}: {', '.join(own)}."
        yield warning("not-proven", [] if reason in (_NO_GPUS, _NO_FRAMEWORK) else hosts, evidence, fix)
