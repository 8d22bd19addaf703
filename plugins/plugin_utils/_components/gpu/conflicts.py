"""Why no stack fits: the hosts, the reason and the remedy."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import permutations

from ..._diagnosis.findings import Finding, error, listing
from .catalogue import MODULES, OFFERS, SHIPPED_BRANCH, SOURCES, TOO_OLD, Source, numbers, within
from .needs import Gpu, Groups, Needs, fit
from .stack_model import Pins

_ORIGIN = {"nvidia": "NVIDIA's repository", "distribution": "the distribution's archive"}
_LEAVE_OUT = "Take the GPU out, or leave the host out of the cluster."


def sources(pins: Pins) -> list[Source]:
    return [source for source in SOURCES if pins.source in ("auto", source)]


def bad_pins(pins: Pins) -> Iterator[Finding]:
    if pins.cuda is not None and not any(within(cuda, pins.cuda) for cuda in SHIPPED_BRANCH):
        yield _bad_pin("ringup_cuda_version", pins.cuda, f"a major version, or one of {', '.join(SHIPPED_BRANCH)}")
    if pins.modules not in (None, *MODULES):
        yield _bad_pin("ringup_driver_modules", pins.modules, "open or proprietary")
    if pins.nccl is not None and not re.fullmatch(r"[0-9]+(\.[0-9]+){0,2}", pins.nccl):
        yield _bad_pin("ringup_nccl_version", pins.nccl, "a version such as 2.27 or 2.27.5")
    if not sources(pins):
        yield _bad_pin("ringup_gpu_source", pins.source, "auto, nvidia or distribution")


def _bad_pin(variable: str, value: str | None, expected: str) -> Finding:
    return error("gpu-pin", [], f"{variable} cannot be {value!r}.", f"Set it to {expected}.")


def host_conflicts(needs: Needs, hosts: list[str], pins: Pins) -> Iterator[Finding]:
    """What rules a host out, whatever the other hosts are and whatever the repositories carry."""
    if ("nvidia", needs.release, needs.architecture) not in OFFERS:
        releases = ", ".join(dict.fromkeys(" ".join(release) for _, release, _ in OFFERS))
        evidence = f"There is no GPU stack for {needs.platform}."
        yield error("unsupported-platform", hosts, evidence, f"Use one of {releases}, on x86_64 or aarch64.")
    for gpu in needs.gpus:
        if gpu.kind is TOO_OLD or not any(map(gpu.runs, SHIPPED_BRANCH)):
            evidence = f"{gpu} runs no CUDA after {gpu.kind.last_cuda}, and no repository carries one so old."
            yield error("gpu-too-old", hosts, evidence, _LEAVE_OUT)
            return
    for old, new in permutations(needs.gpus, 2):
        if reason := _clash(old, new):
            fix = "A host has one driver: move one of these GPUs to another host."
            yield error("gpu-conflict", hosts, reason, fix)
    for gpu in needs.gpus:
        for evidence, fix in _against_pins(gpu, pins):
            yield error("gpu-pin", hosts, evidence, fix)


def _clash(old: Gpu, new: Gpu) -> str | None:
    if old.kind.last_branch and old.kind.last_branch < new.kind.first_branch:
        return f"{old} needs driver {old.kind.last_branch} or older, and {new} {new.kind.first_branch} or later."
    if "open" not in old.kind.modules and "proprietary" not in new.kind.modules:
        return f"{old} needs the proprietary modules, and {new} the open ones."
    return None


def _against_pins(gpu: Gpu, pins: Pins) -> Iterator[tuple[str, str]]:
    kind = gpu.kind
    if pins.cuda and not any(gpu.runs(cuda) for cuda in SHIPPED_BRANCH if within(cuda, pins.cuda)):
        late = kind.last_cuda and numbers(pins.cuda) > numbers(kind.last_cuda)
        limit = f"{kind.last_cuda} or older" if late else f"{kind.first_cuda} or later"
        yield f"CUDA {pins.cuda} does not support {gpu}.", f"Set ringup_cuda_version to {limit}, or unset it."
    if pins.driver_branch is not None and not gpu.takes(pins.driver_branch):
        early = pins.driver_branch < kind.first_branch
        limit = f"{kind.first_branch} or later" if early else f"{kind.last_branch} or older"
        yield f"Driver {pins.driver_branch} cannot drive {gpu}.", f"Set ringup_driver_branch to {limit}, or unset it."
    if pins.modules and pins.modules not in kind.modules:
        yield f"The {pins.modules} modules cannot drive {gpu}.", "Unset ringup_driver_modules."


def cuda_conflicts(groups: Groups) -> Iterator[Finding]:
    """GPUs so far apart that no CUDA supports both."""
    holders: dict[Gpu, list[str]] = {}
    for needs, hosts in groups.items():
        for gpu in needs.gpus:
            holders.setdefault(gpu, []).extend(hosts)
    for old, new in permutations(holders, 2):
        if old.kind.last_cuda and numbers(old.kind.last_cuda) < numbers(new.kind.first_cuda):
            yield error(
                "gpu-conflict",
                holders[old] + holders[new],
                f"{old} on {listing(holders[old])} needs CUDA {old.kind.last_cuda} or older, "
                f"and {new} on {listing(holders[new])} needs {new.kind.first_cuda} or later.",
                "A cluster has one CUDA: make two clusters of these hosts.",
            )


def not_carried(groups: Groups, pins: Pins) -> list[Finding]:
    """The GPUs could share a stack, but the repositories do not hold it."""
    options = {needs: _options(needs, pins) for needs in groups}
    stranded = [_stranded(needs, groups[needs], pins) for needs, own in options.items() if not own]
    if stranded:
        return stranded
    takers: dict[str, list[str]] = {}
    for needs, own in options.items():
        takers.setdefault(own, []).extend(groups[needs])
    spread = "; ".join(f"{listing(hosts)} can have {own}" for own, hosts in takers.items())
    return [
        error(
            "gpu-conflict",
            (host for hosts in takers.values() for host in hosts),
            f"No CUDA from one source suits all hosts: {spread}.",
            _remedy(pins, "run one release of one distribution on these hosts, or make two clusters of them"),
        )
    ]


def _options(needs: Needs, pins: Pins) -> str:
    wanted = [cuda for cuda in SHIPPED_BRANCH if pins.cuda is None or within(cuda, pins.cuda)]
    fitting = {source: [cuda for cuda in wanted if fit(needs, source, cuda, pins)] for source in sources(pins)}
    return " or ".join(f"CUDA {_span(cudas)} from {_ORIGIN[source]}" for source, cudas in fitting.items() if cudas)


def _stranded(needs: Needs, hosts: list[str], pins: Pins) -> Finding:
    carried = []
    for source in sources(pins):
        offer = needs.offer(source)
        limits = ""
        if offer.modules != MODULES:
            limits += f", with {offer.modules[0]} modules only"
        if needs.nvswitch and not offer.fabric_manager:
            limits += ", without Fabric Manager"
        carried.append(f"{_ORIGIN[source]} has CUDA {_span(offer.cudas)} and driver {_all(offer.branches)}{limits}")
    evidence = f"Nothing for {needs.platform} suits {_all(needs.gpus)}: {'; '.join(carried)}."
    if pins.cuda and pins.driver_branch:
        evidence += " A CUDA also needs a driver of its own major version or later."
    return error("gpu-not-carried", hosts, evidence, _remedy(pins, "use a release whose repositories suit the GPUs"))


def _remedy(pins: Pins, otherwise: str) -> str:
    values = {
        "ringup_cuda_version": pins.cuda,
        "ringup_driver_branch": pins.driver_branch,
        "ringup_driver_modules": pins.modules,
        "ringup_gpu_source": None if pins.source == "auto" else pins.source,
    }
    pinned = [f"{name} (now {value})" for name, value in values.items() if value is not None]
    return f"Change or unset {' or '.join(pinned)}; or {otherwise}." if pinned else f"{otherwise.capitalize()}."


def _span(versions: Iterable[str]) -> str:
    first, *rest = versions
    return f"{first} to {rest[-1]}" if rest else first


def _all(things: Iterable[object]) -> str:
    return ", ".join(map(str, things))
