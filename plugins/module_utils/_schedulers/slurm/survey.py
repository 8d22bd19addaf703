"""A node's Slurm as the survey finds it, and the hardware as slurm.conf would describe it."""

from __future__ import annotations

import contextlib
import glob
import os
import re
from collections.abc import Collection
from dataclasses import replace

from ..._base import paths
from ..._base.files import peek
from ..._survey.slurm_facts import Demand, Machine, Slurm
from . import control, host_lists, presence

_CPUS = "/sys/devices/system/cpu"
_OUR_FILES = (paths.SLURM_CONF, paths.SLURM_GRES, paths.SLURM_CGROUP)


def topology(places: list[tuple[str, str]]) -> tuple[int, int, int]:
    """From each CPU's socket and core. Slurm cannot describe cores that differ, so each CPU then counts as a core."""
    sockets, cores = len({socket for socket, _ in places}), len(set(places))
    if cores % sockets or len(places) % cores:
        return 1, len(places), 1
    return sockets, cores // sockets, len(places) // cores


def _machine(is_container: bool) -> Machine:
    # Not this process's own CPUs, which a login's group may limit.
    folders = glob.glob(f"{_CPUS}/cpu[0-9]*/topology")
    places = [(peek(f"{one}/physical_package_id"), peek(f"{one}/thread_siblings_list")) for one in folders]
    memory = re.search(r"MemTotal:\s+(\d+)", peek("/proc/meminfo"))
    cgroups = 0 if is_container else 2 if os.path.exists("/sys/fs/cgroup/cgroup.controllers") else 1
    shape = topology(places) if places else (1, os.cpu_count() or 1, 1)
    return Machine(*shape, int(memory[1]) // 1024 if memory else 0, cgroups)


def demand() -> Demand:
    rows = [line.split("|") for line in control.ask("squeue", "--all", "--noheader", "-o", "%t|%P|%N|%n|%x").split()]
    lists = {names for row in rows for names in row[2:]}
    waiting = sum(row[0] == "PD" for row in rows)
    return Demand(
        nodes=sorted({name for names in lists for name in host_lists.names(names)}),
        partitions=sorted({name for row in rows for name in row[1].split(",")}),
        running=len(rows) - waiting,
        waiting=waiting,
    )


def _foreign(conf: str, has_slurmd: bool, packages: Collection[str]) -> str:
    theirs = [path for path in (conf, *_OUR_FILES) if os.path.exists(path) and not presence.is_ours(path)]
    if has_slurmd and not conf:
        theirs.append("a running slurmd")
    scontrol = control.program("scontrol")
    if scontrol and (os.path.realpath(scontrol) != "/usr/bin/scontrol" or "slurm-client" not in packages):
        theirs.append(scontrol)
    return next(iter(theirs), "")


def survey(is_container: bool, packages: Collection[str]) -> Slurm:
    conf, has_slurmd = presence.conf_path(), presence.runs("slurmd")
    numbers = (path.removeprefix("/dev/nvidia") for path in glob.glob("/dev/nvidia[0-9]*"))
    found = Slurm(
        conf=conf or ("that of its slurmd" if has_slurmd else ""),
        is_ours=presence.is_ours(conf),
        foreign=_foreign(conf, has_slurmd, packages),
        runs_jobs=bool(presence.steps()),
        has_slurmd=has_slurmd,
        has_slurmctld=presence.runs("slurmctld"),
        machine=_machine(is_container),
        devices=sorted(int(one) for one in numbers if one.isdecimal()),
    )
    if not found.conf:
        return found
    try:
        node = control.own_node()
    except control.NoAnswerError as fault:
        return replace(found, fault=str(fault))
    found = replace(found, node=node, runs_jobs=found.runs_jobs or bool(node and node.is_allocated))
    if found.is_ours and found.has_slurmctld:
        with contextlib.suppress(control.NoAnswerError):
            return replace(found, demand=demand())
    return found
