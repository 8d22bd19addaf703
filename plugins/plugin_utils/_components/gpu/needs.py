"""What a host's GPUs ask of the stack, and which driver gives it to them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .catalogue import (
    FIRST_OPEN_BRANCH,
    LAST_PROPRIETARY_BRANCH,
    LOWEST_BRANCH,
    MAINTAINED_BRANCHES,
    MODULES,
    OFFERS,
    SHIPPED_BRANCH,
    UNKNOWN,
    Generation,
    Modules,
    Offer,
    Release,
    Source,
    numbers,
)
from .hardware import generation, is_hgx, nvidia_id, uses_nvlink5
from .stack_model import Action, GpuHost, NodeStack, Pins


@dataclass(frozen=True)
class Gpu:
    id: str
    kind: Generation

    def __str__(self) -> str:
        return f"GPU {self.id} ({self.kind.name})"

    def runs(self, cuda: str) -> bool:
        return numbers(self.kind.first_cuda) <= numbers(cuda) <= numbers(self.kind.last_cuda or cuda)

    def takes(self, branch: int) -> bool:
        return self.kind.first_branch <= branch <= (self.kind.last_branch or branch)


@dataclass(frozen=True)
class Needs:
    """All that the choice depends on. Hosts that are alike share one, and are planned once."""

    release: Release
    architecture: str
    gpus: tuple[Gpu, ...]
    nvswitch: bool
    installed_branch: int | None
    installed_modules: str | None
    driver_is_ours: bool
    replace_driver: bool
    driver_is_partial: bool
    driver_is_unpackaged: bool
    toolkits: frozenset[str]
    gets_toolkit: bool

    @property
    def platform(self) -> str:
        return f"{' '.join(self.release)} ({self.architecture})"

    @property
    def unknown(self) -> list[str]:
        return [gpu.id for gpu in self.gpus if gpu.kind is UNKNOWN]

    def offer(self, source: Source) -> Offer:
        return OFFERS[source, self.release, self.architecture]


Groups = dict[Needs, list[str]]


def needs_of(host: GpuHost) -> Needs | None:
    """None for a host without a GPU."""
    ids = [one for one in map(nvidia_id, host.gpus) if one]
    if not ids:
        return None
    if host.driver and not re.fullmatch(r"[0-9]{3,4}(\.[0-9]+)*", host.driver):
        raise ValueError(f"{host.driver!r} is not a driver version.")
    branch = numbers(host.driver)[0] if host.driver else None
    return Needs(
        release=(host.distribution, host.version),
        architecture=host.architecture,
        gpus=tuple(Gpu(one, generation(one)) for one in sorted(set(ids))),
        nvswitch=is_hgx(ids) if host.nvswitch is None else host.nvswitch,
        installed_branch=branch,
        installed_modules="open" if branch and branch > LAST_PROPRIETARY_BRANCH else host.modules,
        driver_is_ours=host.driver_is_ours,
        replace_driver=host.replace_driver,
        driver_is_partial=host.driver_is_partial,
        driver_is_unpackaged=host.driver_is_unpackaged,
        toolkits=frozenset(host.toolkits),
        gets_toolkit=host.gets_toolkit,
    )


def fit(needs: Needs, source: Source, cuda: str, pins: Pins) -> NodeStack | None:
    """The host's stack with that CUDA from that source, or None if it has none. Consent is not looked at."""
    offer = needs.offer(source)
    available = cuda in offer.cudas or (source == "nvidia" and cuda in needs.toolkits)
    if not available or not all(gpu.runs(cuda) for gpu in needs.gpus):
        return None
    if reason_to_replace(needs, source, cuda, pins):
        return _fresh(needs, offer, cuda, pins)
    return _kept(needs, offer, cuda, pins) or _fresh(needs, offer, cuda, pins)


def reason_to_replace(needs: Needs, source: Source, cuda: str, pins: Pins) -> str | None:
    """Why the installed driver should go even if it runs that CUDA. It completes "The installed driver …"."""
    if needs.installed_branch is None:
        return None
    if needs.driver_is_partial and needs.replace_driver and not needs.driver_is_ours:
        return "lacks nvidia-smi"
    if source == "distribution" and pins.source == "auto" and needs.driver_is_unpackaged and needs.gets_toolkit:
        return f"is not from packages, and the distribution's CUDA {cuda} would install a second one"
    return None


def toolkit_lead(needs: Needs, node: NodeStack, cuda: str) -> int:
    """By how many branches a toolkit that we would install is newer than the driver that stays."""
    if node.driver_branch != needs.installed_branch or not needs.gets_toolkit or cuda in needs.toolkits:
        return 0
    return max(0, SHIPPED_BRANCH[cuda] - node.driver_branch)


def objection(needs: Needs, branch: int, modules: str | None, cuda: str, pins: Pins) -> str | None:
    """Why that driver does not suit the host. It completes "The installed driver …"."""
    for gpu in needs.gpus:
        if not gpu.takes(branch):
            return f"cannot drive {gpu}"
        if modules and modules not in gpu.kind.modules:
            return f"has {modules} modules, which cannot drive {gpu}"
    if pins.driver_branch not in (None, branch):
        return f"is not of branch {pins.driver_branch}, which ringup_driver_branch asks for"
    if modules and pins.modules not in (None, modules):
        return f"has {modules} modules, and ringup_driver_modules asks for {pins.modules} ones"
    if branch < FIRST_OPEN_BRANCH and "open" in (modules, pins.modules):
        return "has no open modules"
    if branch > LAST_PROPRIETARY_BRANCH and "proprietary" in (modules, pins.modules):
        return "has no proprietary modules"
    lowest = LOWEST_BRANCH[numbers(cuda)[0]]
    return f"cannot run CUDA {cuda}, which needs branch {lowest} or later" if branch < lowest else None


def _kept(needs: Needs, offer: Offer, cuda: str, pins: Pins) -> NodeStack | None:
    branch = needs.installed_branch
    if branch is None:
        return None
    # Where the installed modules are not known, they are taken to be the ones that would be chosen.
    for modules in (*offer.modules, *MODULES):
        if needs.installed_modules in (None, modules) and not objection(needs, branch, modules, cuda, pins):
            # A driver that we installed is managed further only if this source carries it.
            ours = needs.driver_is_ours and offer.carries(branch, modules, needs.nvswitch)
            return _node(needs, branch, modules, "install" if ours else "keep")
    return None


def _fresh(needs: Needs, offer: Offer, cuda: str, pins: Pins) -> NodeStack | None:
    def rank(branch: int) -> tuple[int, ...]:
        if needs.unknown:
            return (-branch,)
        maintained = branch in MAINTAINED_BRANCHES
        return (max(0, SHIPPED_BRANCH[cuda] - branch), not maintained, branch if maintained else -branch)

    for branch in sorted(offer.branches, key=rank):
        for modules in offer.modules:
            if offer.carries(branch, modules, needs.nvswitch) and not objection(needs, branch, modules, cuda, pins):
                return _node(needs, branch, modules, "install" if needs.installed_branch is None else "replace")
    return None


def _node(needs: Needs, branch: int, modules: Modules, action: Action) -> NodeStack:
    capabilities = {gpu.kind.compute_capability for gpu in needs.gpus} - {""}
    nvlink5 = needs.nvswitch and uses_nvlink5([gpu.id for gpu in needs.gpus])
    return NodeStack(branch, modules, needs.nvswitch, nvlink5, action, sorted(capabilities, key=numbers))
