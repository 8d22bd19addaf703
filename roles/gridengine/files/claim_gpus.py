#!/usr/bin/python3 -IS
"""Claim this job's GPUs on this node, and become the program that is named in the arguments.

Written by ringup.cluster. Each GPU has a file that names its job. The job's ranks share a lock on it, which the kernel
drops however they end. All ranks see all of the job's GPUs in one order, so that a local rank picks its own.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import sys
import time
from collections.abc import Mapping

LOCKS = "/run/ringup-gpus"
# The scheduler may start a job while the ranks of the one before are still ending.
_PATIENCE = 20
_RANKS = ("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "LOCAL_RANK")
_SIZES = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "LOCAL_WORLD_SIZE")


def _number(env: Mapping[str, str], names: tuple[str, ...]) -> int | None:
    return next((int(env[name]) for name in names if env.get(name, "").isdigit()), None)


def _granted(env: Mapping[str, str]) -> int | None:
    """The job's slots on this node. Only its first node is told."""
    here = os.uname().nodename.partition(".")[0]
    with contextlib.suppress(OSError, KeyError), open(env["PE_HOSTFILE"], encoding="utf-8") as lines:
        return sum(int(words[1]) for words in map(str.split, lines) if words and words[0].partition(".")[0] == here)
    return None


def _launch(env: Mapping[str, str]) -> str:
    """An id that the processes of one job share, or outside a scheduler the ranks of one mpirun."""
    if "JOB_ID" in env and "SGE_TASK_ID" in env:
        return f"{os.getuid()} job {env['JOB_ID']} {env['SGE_TASK_ID']}"
    family = env.get("PMIX_NAMESPACE") or (os.getppid() if _number(env, _SIZES) else f"alone {os.getpid()}")
    return f"{os.getuid()} {family} {env.get('OMPI_MCA_orte_hnp_uri')}"[:500]


def claim(folder: str, launch: str, count: int) -> list[str]:
    """The devices, whose locks stay open for the program to inherit; or none, if too few are free."""
    with open(f"{folder}/turn", "r+b") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        names = sorted(filter(str.isdigit, os.listdir(folder)), key=int)
        handles = {name: os.open(f"{folder}/{name}", os.O_RDWR) for name in names}
        ours: list[str] = []
        free: list[str] = []
        for name, handle in handles.items():
            is_ours = os.read(handle, 1000) == launch.encode()
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(handle, fcntl.LOCK_SH if is_ours else fcntl.LOCK_EX | fcntl.LOCK_NB)
                if is_ours:
                    ours.append(name)
                else:
                    free.append(name)
        taken = sorted([*ours, *free][:count], key=int) if len(ours) + len(free) >= count else []
        for name, handle in handles.items():
            if name not in taken:
                os.close(handle)
                continue
            os.ftruncate(handle, 0)
            os.pwrite(handle, launch.encode(), 0)
            fcntl.flock(handle, fcntl.LOCK_SH)
            os.set_inheritable(handle, True)
        return taken


def devices(env: Mapping[str, str], folder: str = LOCKS, patience: float = _PATIENCE) -> list[str]:
    """The job's GPUs: CUDA_VISIBLE_DEVICES if it is set, or else claimed ones. Empty on a node without GPUs."""
    if "CUDA_VISIBLE_DEVICES" in env:
        return env["CUDA_VISIBLE_DEVICES"].split(",")
    if not os.path.exists(f"{folder}/0"):
        return []
    count, deadline = _granted(env) or _number(env, _SIZES) or 1, time.monotonic() + patience
    while not (taken := claim(folder, _launch(env), count)):
        if time.monotonic() > deadline:
            sys.exit(
                f"cuda-wrapper.sh: {os.uname().nodename} has fewer than {count} free GPUs. Ask for one slot a rank."
            )
        time.sleep(0.2)
    return taken


def main(command: list[str]) -> None:
    if not command:
        sys.exit("Usage: cuda-wrapper.sh PROGRAM [ARGUMENTS]")
    # As it was handed to us, before Python added LC_CTYPE.
    with open("/proc/self/environ", "rb") as source:
        env = dict(os.fsdecode(entry).split("=", 1) for entry in source.read().split(b"\0") if b"=" in entry)
    if found := devices(env):
        env["RINGUP_GPU"] = found[(_number(env, _RANKS) or 0) % len(found)]
        if "CUDA_VISIBLE_DEVICES" not in env:
            env["CUDA_VISIBLE_DEVICES"] = env["RINGUP_GPU"] if env.get("RINGUP_ONLY_OWN_GPU") else ",".join(found)
            env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        print(f"cuda-wrapper.sh: {command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


if __name__ == "__main__":
    main(sys.argv[1:])
