"""This node's GPUs, and who uses them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ...module_utils._base.commands import tail, which
from ...module_utils._base.errors import NodeError
from ...module_utils._base.parallel import within
from ...module_utils._checks.gpu_state import nvidia_smi
from ...module_utils._checks.gpu_state.state import desktop_only, parse_gpus
from ...module_utils._checks.running_jobs.processes import user_name

# `ringup ps` waits little longer for the whole node.
_SECONDS = 2.5
_QUERIES = ("--query-gpu=uuid,name,memory.used", "--query-compute-apps=gpu_uuid,pid")


def _owner(pid: str) -> str | None:
    """None for a process in another container, of which we see only the number."""
    try:
        return user_name(os.stat(f"/proc/{int(pid)}").st_uid)
    except (OSError, ValueError):
        return None


def describe(table: str, programs: str) -> list[dict[str, Any]]:
    """From the answers to `_QUERIES`."""
    rows = [fields for line in table.splitlines() if len(fields := line.split(", ")) == 3]
    users = [line.partition(", ") for line in programs.splitlines()]
    return [
        {
            "index": index,
            "uuid": uuid,
            "name": gpu.name,
            "used_mib": int(used) if used.isdigit() else None,
            "busy": gpu.busy,
            "processes": [
                {"pid": int(pid), "user": _owner(pid)} for on, _, pid in users if on == uuid and pid.isdigit()
            ],
        }
        for index, ((uuid, _, used), gpu) in enumerate(zip(rows, parse_gpus(table, programs)))
    ]


def gpus(seconds: float = _SECONDS) -> list[dict[str, Any]]:
    if not which("nvidia-smi"):
        return []
    form = "--format=csv,noheader,nounits"
    told = within(seconds + 0.2, lambda one: nvidia_smi.call(one, form, seconds=seconds), _QUERIES)
    if len(told) < len(_QUERIES) or any(one.timed_out for one in told.values()):
        raise NodeError(f"nvidia-smi does not answer within {seconds:g} s")
    table, programs = (told[one] for one in _QUERIES)
    if not table.ok:
        raise NodeError(f"nvidia-smi says: {tail(table.stdout + table.stderr, 1)}")
    return describe(table.stdout, programs.stdout if programs.ok else "")


def in_use(visible: str | None) -> list[dict[str, Any]]:
    """The busy ones, each with the `local_rank` that would take it. `visible` is CUDA_VISIBLE_DEVICES."""
    try:
        found = gpus(10)
    except NodeError:
        # The job's own error will say more.
        return []
    if visible is not None:
        names = [name for name in map(str.strip, visible.split(",")) if name]
        found = [one for name in names for one in found if name == str(one["index"]) or one["uuid"].startswith(name)]
    busy = [{**one, "local_rank": rank} for rank, one in enumerate(found) if one["busy"]]
    desktops = desktop_only(nvidia_smi.call("-q", "-x", seconds=10).stdout) if busy else set()
    return [one for one in busy if one["uuid"] not in desktops]


def users_of(gpu: Mapping[str, Any]) -> str:
    named = [f"{one['user'] or 'a process'} (pid {one['pid']})" for one in gpu["processes"]]
    return ", ".join(named) or "a process that cannot be seen from here"
