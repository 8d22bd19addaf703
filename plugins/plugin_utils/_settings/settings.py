"""The `ringup_` variables of a host: their names, types and defaults."""

from __future__ import annotations

import copy
import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from .._diagnosis.findings import Finding, by_value, error, odd_ones, refuse_if, spread
from . import validators

PREFIX = "ringup_"
_SECRET = ("ringup_proxy",)


def _variable(default: Any, reader: validators.Reader, shared: bool = False) -> Any:
    """A shared variable must have one value in the whole cluster."""
    return field(default_factory=lambda: copy.copy(default), metadata={"reader": reader, "shared": shared})


@dataclass(frozen=True)
class Settings:
    """The roles' argument specs document these, and a test holds the two together."""

    hosts: str = _variable("cluster", validators.text, shared=True)
    user: str = _variable("root", validators.user, shared=True)
    users: list[str] = _variable([], validators.list_of(validators.user_or_group), shared=True)
    network: str | None = _variable(None, validators.subnet, shared=True)
    slots: int | None = _variable(None, validators.integer(1, 4096))
    reboot: bool = _variable(False, validators.boolean)
    restart: bool = _variable(False, validators.boolean)
    replace_driver: bool = _variable(False, validators.boolean)
    remove_packages: bool = _variable(False, validators.boolean)
    serial: str | None = _variable(None, validators.matching(r"[1-9][0-9]*%?", "a number of nodes, or a percentage"))

    ssh_port: int = _variable(12345, validators.integer(1, 65535), shared=True)
    rotate_keys: bool = _variable(False, validators.boolean, shared=True)
    open_firewall: bool = _variable(False, validators.boolean)
    nofile: int = _variable(1048576, validators.integer(1024, 2**31 - 64))
    mpi_prefix: str | None = _variable(None, validators.path, shared=True)
    mpi_params: dict[str, str | None] = _variable({}, validators.parameters)
    nccl_conf: dict[str, str | None] = _variable({}, validators.parameters)
    frameworks: list[str] = _variable(
        ["pytorch"], validators.list_of(validators.one_of("pytorch", "tensorflow")), shared=True
    )
    pytorch_version: str | None = _variable(None, validators.release, shared=True)
    tensorflow_version: str | None = _variable(None, validators.release, shared=True)
    pip_packages: list[str] = _variable([], validators.requirements, shared=True)
    spark: bool = _variable(False, validators.boolean, shared=True)
    example_data: bool = _variable(False, validators.boolean)
    cache_dir: str = _variable("~/.cache/ringup/horovod", validators.text, shared=True)

    proxy: str | None = _variable(None, validators.proxy)
    proxy_ca: str | None = _variable(None, validators.text)
    proxy_login_for_jobs: bool = _variable(False, validators.boolean)
    no_proxy: list[str] = _variable(
        [], validators.list_of(validators.matching(r"[\w.*:/-]+", "a host, domain or subnet"))
    )
    bundle: str | None = _variable(None, validators.text, shared=True)

    container: str | None = _variable(None, validators.one_of("podman", "docker"), shared=True)
    container_base: str | None = _variable(None, validators.image, shared=True)
    container_image: str | None = _variable(None, validators.image, shared=True)
    container_volumes: list[str] = _variable([], validators.list_of(validators.volume))

    gridengine: bool = _variable(False, validators.boolean, shared=True)
    gridengine_root: str = _variable("/var/lib/gridengine", validators.path, shared=True)
    gridengine_cell: str = _variable("default", validators.word, shared=True)
    through_queue: bool = _variable(True, validators.boolean, shared=True)
    queue_wait: int = _variable(300, validators.integer(5, 7 * 86400), shared=True)

    use_gpus: bool = _variable(True, validators.boolean)
    gpu_source: str = _variable("auto", validators.one_of("auto", "nvidia", "distribution"), shared=True)
    nvidia_repository: str | None = _variable(None, validators.url)
    nvidia_key_url: str | None = _variable(None, validators.url)
    nvidia_key_fingerprint: str | None = _variable(
        None, validators.matching("[0-9A-Fa-f]{40}", "40 hexadecimal digits")
    )
    driver_branch: int | None = _variable(None, validators.integer(300, 999), shared=True)
    driver_modules: str | None = _variable(None, validators.one_of("open", "proprietary"), shared=True)
    cuda_version: str | None = _variable(
        None, validators.matching(r"\d\d(\.\d+)?", "a version such as 12.9"), shared=True
    )
    cuda_toolkit: bool = _variable(True, validators.boolean)
    nccl_version: str | None = _variable(None, validators.nccl_version, shared=True)
    pip_index_url: str | None = _variable(None, validators.url)

    test_busy_gpus: bool = _variable(False, validators.boolean)
    min_busbw: float | None = _variable(None, validators.positive_number, shared=True)
    nccl_tests: str | None = _variable(None, validators.path, shared=True)
    benchmark_max_bytes: int = _variable(8 * 2**30, validators.integer(16, 2**37), shared=True)
    benchmark_timeout: int = _variable(600, validators.integer(5, 86400), shared=True)
    tune_seconds: int = _variable(140, validators.integer(10, 86400), shared=True)
    tune_bytes: int = _variable(128 * 2**20, validators.integer(2**20, 2**32), shared=True)
    timeout: int = _variable(60, validators.integer(5, 86400), shared=True)
    max_bytes: int = _variable(256 * 2**20, validators.integer(16, 2**32), shared=True)
    job_files: list[str] = _variable([], validators.list_of(validators.path), shared=True)
    report_dir: str = _variable("reports/latest", validators.text, shared=True)
    log: str | None = _variable(None, validators.text)

    lab_node: bool = _variable(False, validators.boolean)
    lab_name: str = _variable("ringup", validators.word, shared=True)
    lab_subnet: str = _variable("10.213.0.0/23", validators.subnet, shared=True)
    lab_release: str = _variable("12", validators.one_of("12", "13"))
    lab_image: str | None = _variable(None, validators.image)
    lab_interface: str = _variable(
        "eth1", validators.matching(r"(?!eth0$)[A-Za-z]\w{0,14}", "an interface name, not eth0")
    )
    lab_index: int | None = _variable(None, validators.integer(1, 240))
    lab_volumes: list[str] = _variable(
        [], validators.list_of(validators.matching(r"([\w/][^:\0-\x1f]*:)?/[^\0-\x1f]*", "SOURCE:/PATH or /PATH"))
    )
    lab_capabilities: list[str] = _variable(
        [], validators.list_of(validators.matching("[A-Z_]+", "a name such as SYS_ADMIN"))
    )
    lab_downloads: list[str] = _variable(
        [], validators.list_of(validators.matching(r"https?://\S+", "a URL")), shared=True
    )

    # The names above that the user set. The others hold defaults.
    given: list[str] = field(default_factory=list)


VARIABLES = {PREFIX + one.name: one for one in fields(Settings) if one.metadata}


def _unknown(host: str, name: str) -> Finding:
    stem = re.sub(r"^ringup[_-]*", "", name.lower())
    stems = [known.removeprefix(PREFIX) for known in VARIABLES]
    near = difflib.get_close_matches(stem, stems, n=1, cutoff=0.7) or [one for one in stems if stem in one.split("_")]
    fix = f"Did you mean {PREFIX}{near[0]}?" if near else "Remove it; docs/variables.md lists the variables."
    return error("bad-variable", [host], f"{name} is not a variable of ringup.cluster.", fix)


def read_settings(host: str, names: Iterable[str], value_of: Callable[[str], Any]) -> Settings:
    """Read a host's variables, given all their names. `value_of` raises ValueError for one it cannot evaluate."""
    found: dict[str, Any] = {}
    problems = []
    for name in sorted(name for name in names if re.match(r"ringup[_-]", name.lower())):
        if name not in VARIABLES:
            problems.append(_unknown(host, name))
            continue
        try:
            value = value_of(name)
        except ValueError as reason:
            why, fix = (
                ("", "Mark a password that holds braces as !unsafe.")
                if name in _SECRET
                else (f": {reason}", "Correct it.")
            )
            problems.append(error("bad-variable", [host], f"{name} cannot be evaluated{why}.", fix))
            continue
        try:
            if value is not None and value != "":
                found[VARIABLES[name].name] = VARIABLES[name].metadata["reader"](value)
            elif value == "" and VARIABLES[name].type == "list[str]":
                found[VARIABLES[name].name] = []
        except ValueError as expected:
            shown = "not valid" if name in _SECRET else re.sub(r"(?<=://)[^/]*@", "…@", repr(value))
            problems.append(error("bad-variable", [host], f"{name} is {shown}.", f"Set it to {expected}."))
    refuse_if(problems)
    return Settings(**found, given=list(found))


def smallest_batch(settings: Mapping[str, Settings]) -> str:
    """The most careful of the members' values of ringup_serial."""

    def size(batch: str) -> float:
        return int(batch[:-1]) * len(settings) / 100 if batch.endswith("%") else int(batch)

    return min((one.serial for one in settings.values() if one.serial), key=size, default="100%")


def check_shared(settings: Mapping[str, Settings]) -> None:
    problems = []
    for name, one in VARIABLES.items():
        if one.metadata["shared"]:
            among = {host: s for host, s in settings.items() if s.lab_node or not one.name.startswith("lab_")}
            groups = by_value((host, getattr(s, one.name)) for host, s in among.items())
            if len(groups) > 1:
                evidence = f"{name} must be the same on all nodes, but is {spread(groups)}."
                problems.append(error("bad-variable", odd_ones(groups), evidence, "Set it once, for the group."))
    refuse_if(problems)
