"""The doctor's look at all users' jobs. In a container, root must become a user to read that user's processes."""

from __future__ import annotations

import dataclasses
import os
import re
from dataclasses import dataclass

from ..._base import files
from ..._base.codec import decode
from ..._base.errors import NodeError
from .. import side_by_side
from ..step import Step
from . import processes
from .look import look
from .model import SECONDS, LookRequest, NodeLook

_CAP_SYS_PTRACE = 1 << 19


@dataclass(frozen=True)
class _UserRequest:
    uid: int
    gid: int
    silent: list[str]


def _may_trace() -> bool:
    found = re.search(r"CapEff:\s+(\w+)", files.peek("/proc/self/status"))
    return bool(found and int(found[1], 16) & _CAP_SYS_PTRACE)


def _look_as(request: _UserRequest) -> NodeLook:
    os.setgroups([])
    os.setgid(request.gid)
    os.setuid(request.uid)
    parts = processes.parts(processes.processes(), "")
    return look(
        LookRequest([one["root"] for one in parts if one["user"] == processes.user_name(request.uid)], request.silent)
    )


def _owners() -> dict[int, int]:
    """The uid and gid of each who may have a job. Whether a Python is a rank shows only to its own user."""
    table = processes.processes()
    # The root of a step of Slurm's is its slurmstepd.
    roots = {pid for one in processes.parts(table, "") for pid in (one["root"], *one["ranks"])}
    return {0: 0, **{one.uid: one.gid for one in table.values() if one.pid in roots or "python" in one.words[0]}}


def look_at_all(request: LookRequest) -> NodeLook:
    if os.getuid() or _may_trace():
        return look(request)
    step = Step("", "", _UserRequest, NodeLook, _look_as)
    asked = [{"uid": uid, "gid": gid, "silent": request.silent} for uid, gid in _owners().items()]
    looks = []
    for outcome in side_by_side.run([side_by_side.Call(step, one, 4 * SECONDS) for one in asked]):
        if "error" in outcome:
            raise NodeError(outcome["error"]["msg"])
        looks.append(decode(NodeLook, outcome["result"]))
    fullest = max(looks, key=lambda one: len(one.parts))
    return dataclasses.replace(fullest, parts=[part for one in looks for part in one.parts])
