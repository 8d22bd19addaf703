"""Hosts and pins as people and Ansible's facts write them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._diagnosis.findings import RefusedError, error, refuse_if
from ..._settings import validators
from .catalogue import MODULES, SOURCES
from .stack_model import GpuHost, Pins

_ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64", "sbsa": "aarch64"}
_FIRST_KEPLER = 0x0FC0
_version = validators.matching(r"[0-9]{1,4}(\.[0-9]{1,4}){0,2}", "a version of digits and dots")


def _cuda(value: Any) -> str:
    return ".".join(_version(value).split(".")[:2])


def _device(value: Any) -> str:
    # YAML makes numbers of both 2330 and 0x2330. No usable GPU has an id as low as the first reading's value.
    if isinstance(value, int) and not isinstance(value, bool) and value >= _FIRST_KEPLER:
        return f"{value:04x}"
    return str(value)


def _devices(value: Any) -> list[str]:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    if not isinstance(value, (list, tuple)):
        raise ValueError("a list of PCI device ids")
    return [_device(one) for one in value]


def _host_readers(boolean: validators.Reader) -> dict[str, validators.Reader]:
    return {
        "gpus": _devices,
        "nvswitch": boolean,
        "driver": _version,
        "modules": validators.one_of(*MODULES),
        "driver_is_ours": boolean,
        "replace_driver": boolean,
    }


_PINS: dict[str, validators.Reader] = {
    "cuda": _cuda,
    "cuda_version": _cuda,
    "driver_branch": validators.integer(100, 9999),
    "modules": validators.one_of(*MODULES),
    "nccl": _version,
    "source": validators.one_of("auto", *SOURCES),
}


def read_hosts(given: Any, boolean: validators.Reader) -> dict[str, GpuHost]:
    """`boolean` reads true and false. The caller hands in Ansible's parser, which this package may not import."""
    fix = "Give a mapping from each host to its distribution, version, architecture and gpus."
    if not isinstance(given, Mapping):
        raise RefusedError([error("gpu-input", [], "The input is not a mapping.", fix)])
    hosts, problems = {}, []
    for name, facts in given.items():
        try:
            hosts[str(name)] = _host(facts, _host_readers(boolean))
        except ValueError as problem:
            problems.append(error("gpu-input", [str(name)], str(problem), fix))
    refuse_if(problems)
    return hosts


def read_pins(given: Mapping[str, Any]) -> Pins:
    try:
        if strangers := sorted(set(given) - set(_PINS)):
            raise ValueError(f"There is no option {', '.join(strangers)}. The options are {', '.join(_PINS)}.")
        pins = _read(given, _PINS)
        alias = pins.pop("cuda_version", None)
        if alias and pins.setdefault("cuda", alias) != alias:
            raise ValueError("cuda and cuda_version differ. Give only one.")
    except ValueError as problem:
        raise RefusedError([error("gpu-pin", [], str(problem), "")]) from None
    return Pins(**pins)


def _host(facts: Any, readers: Mapping[str, validators.Reader]) -> GpuHost:
    if not isinstance(facts, Mapping):
        raise ValueError("Its facts are not a mapping.")
    distribution, version, architecture = (
        str(facts.get(key) or "unknown").strip().lower() for key in ("distribution", "version", "architecture")
    )
    version = ".".join(version.split(".")[: 1 if distribution == "debian" else 2])
    rest = {"gpus": [], **_read(facts, readers)}
    return GpuHost(distribution.capitalize(), version, _ARCHITECTURES.get(architecture, architecture), **rest)


def _read(given: Mapping[str, Any], readers: Mapping[str, validators.Reader]) -> dict[str, Any]:
    clean = {}
    for name, reader in readers.items():
        if given.get(name) not in (None, ""):
            try:
                clean[name] = reader(given[name])
            except ValueError as expected:
                raise ValueError(f"{name} is {given[name]!r}, and must be {expected}.") from None
    return clean
