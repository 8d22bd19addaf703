"""One CUDA and one source of packages for the cluster, and a driver for each host."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..._diagnosis.findings import Finding, RefusedError, error, merged, refuse_if
from .catalogue import DEFAULT_CUDA, SHIPPED_BRANCH, SOURCES, Source, numbers, within
from .conflicts import bad_pins, cuda_conflicts, host_conflicts, not_carried, sources
from .needs import Groups, Needs, fit, needs_of, objection, reason_to_replace, toolkit_lead
from .stack_model import GpuHost, NodeStack, Pins, Stack

__all__ = ["GpuHost", "NodeStack", "Pins", "Stack", "plan_stack"]

_NO_PINS = Pins()


@dataclass(frozen=True)
class _Choice:
    source: Source
    cuda: str
    nodes: dict[Needs, NodeStack]

    @property
    def replaced(self) -> list[Needs]:
        return [needs for needs, node in self.nodes.items() if node.action == "replace"]

    @property
    def without_consent(self) -> list[Needs]:
        return [needs for needs in self.replaced if not needs.replace_driver]


def plan_stack(hosts: Mapping[str, GpuHost], pins: Pins = _NO_PINS) -> Stack:
    """Choose the stack that suits every GPU, or refuse with the hosts that stand in the way."""
    refuse_if(list(bad_pins(pins)))
    groups, without_gpu = _grouped(hosts)
    findings = merged(_remarks(groups, without_gpu))
    if not groups:
        return Stack(None, sources(pins)[0], pins.nccl, {}, without_gpu, findings)

    refuse_if([one for needs, names in groups.items() for one in host_conflicts(needs, names, pins)])
    refuse_if(list(cuda_conflicts(groups)))
    choice = _choose(groups, pins)
    findings += merged(_newer_toolkit(groups, choice))
    planned = {name: choice.nodes[needs] for needs, names in groups.items() for name in names}
    nodes = {name: planned[name] for name in hosts if name in planned}
    return Stack(choice.cuda, choice.source, pins.nccl, nodes, without_gpu, findings)


def _grouped(hosts: Mapping[str, GpuHost]) -> tuple[Groups, list[str]]:
    groups: Groups = {}
    without_gpu: list[str] = []
    unreadable = []
    for name, host in hosts.items():
        try:
            needs = needs_of(host)
        except ValueError as problem:
            fix = "Write GPUs as 2330 or 10de:2330, and a driver as 580.178.04."
            unreadable.append(error("gpu-input", [name], str(problem), fix))
        else:
            if needs:
                groups.setdefault(needs, []).append(name)
            else:
                without_gpu.append(name)
    refuse_if(unreadable)
    return groups, without_gpu


def _remarks(groups: Groups, without_gpu: list[str]) -> Iterator[Finding]:
    for needs, names in groups.items():
        for device in needs.unknown:
            evidence = f"GPU {device} is newer than this collection's table, so it gets the newest stack that fits."
            fix = "Check that NVIDIA supports it with that driver and CUDA, or update the collection."
            yield Finding("unknown-gpu", "warning", names, evidence, fix)
    if without_gpu:
        yield Finding("no-gpu", "info", without_gpu, "No NVIDIA GPU was found: driver, CUDA and NCCL are skipped.", "")


def _choose(groups: Groups, pins: Pins) -> _Choice:
    wanted = pins.cuda or pins.earlier_cuda
    choices = _ranked(groups, pins)
    allowed = [choice for choice in choices if wanted is None or within(choice.cuda, wanted)]
    if not allowed:
        stale = choices and pins.cuda is None
        raise RefusedError([_outgrown(groups, pins, choices[0])] if stale else not_carried(groups, pins))
    refuse_if(list(_drivers_in_the_way(groups, allowed[0], choices[0], pins)))
    return allowed[0]


def _ranked(groups: Groups, pins: Pins) -> list[_Choice]:
    """Every source and CUDA that all hosts can have, the best first."""
    newest = any(needs.unknown for needs in groups)

    def rank(choice: _Choice) -> tuple[int, ...]:
        major, minor = numbers(choice.cuda)
        fresh = (node for needs, node in choice.nodes.items() if node.driver_branch != needs.installed_branch)
        # The default, then the least step up from it, then the least step down.
        upwards = not newest and (major, minor) >= numbers(DEFAULT_CUDA)
        return (
            sum(len(groups[needs]) for needs in choice.without_consent),
            sum(len(groups[needs]) for needs in choice.replaced),
            choice.cuda != pins.earlier_cuda,
            pins.for_containers and choice.source != "nvidia",
            max(toolkit_lead(needs, node, choice.cuda) for needs, node in choice.nodes.items()),
            sum(len(names) for needs, names in groups.items() if newest or choice.cuda not in needs.toolkits),
            SOURCES.index(choice.source),
            any(node.driver_branch < SHIPPED_BRANCH[choice.cuda] for node in fresh),
            *((0, major, minor) if upwards else (1, -major, -minor)),
        )

    choices = []
    for source in sources(pins):
        for cuda in SHIPPED_BRANCH:
            nodes = {needs: node for needs in groups if (node := fit(needs, source, cuda, pins))}
            if len(nodes) == len(groups):
                choices.append(_Choice(source, cuda, nodes))
    return sorted(choices, key=rank)


def _outgrown(groups: Groups, pins: Pins, best: _Choice) -> Finding:
    earlier = str(pins.earlier_cuda)
    at_fault = min(
        (
            [name for needs, names in groups.items() if not fit(needs, source, earlier, pins) for name in names]
            for source in sources(pins)
        ),
        key=len,
    )
    evidence = f"An earlier run chose CUDA {earlier}, which does not suit the GPUs, repositories and pins here."
    fix = f"Set ringup_cuda_version to {best.cuda} to move the whole cluster to it."
    return error("gpu-conflict", at_fault, evidence, fix)


def _newer_toolkit(groups: Groups, choice: _Choice) -> Iterator[Finding]:
    for needs, node in choice.nodes.items():
        if toolkit_lead(needs, node, choice.cuda):
            branch = SHIPPED_BRANCH[choice.cuda]
            evidence = f"The driver {node.driver_branch} runs CUDA {choice.cuda}, but cannot compile its PTX."
            fix = f"Compile for these very GPUs (nvcc -arch=native), or move to driver {branch} or later."
            yield Finding("driver-too-old", "info", groups[needs], evidence, fix)


def _drivers_in_the_way(groups: Groups, choice: _Choice, best: _Choice, pins: Pins) -> Iterator[Finding]:
    for needs in choice.without_consent:
        node, branch = choice.nodes[needs], needs.installed_branch or 0
        reason = (
            objection(needs, branch, needs.installed_modules, choice.cuda, pins)
            or reason_to_replace(needs, choice.source, choice.cuda, pins)
            or "does not suit the GPUs"
        )
        other_way = "" if best.without_consent else f", or ringup_cuda_version to {best.cuda} to keep it"
        fix = f"Set ringup_replace_driver to true to replace it with {node.driver_branch} ({node.modules}){other_way}."
        yield error("driver-too-old", groups[needs], f"The installed driver {branch} {reason}.", fix)
