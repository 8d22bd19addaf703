"""The jobs on this node, from its table of processes. Nothing registers a job, so none can be missed or stale."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .. import process_tree, wire
from ..gpus import user_name

_LAUNCHERS = ("mpirun", "mpiexec", "orterun", "prterun")
_DAEMONS = ("orted", "prted")
# Each daemon's command line names its mpirun in these words, and so does that of the ssh which started it.
_MPIRUN_URI = re.compile(r"""(?:orte|prte)_hnp_uri\W+([^\s;"']+);""")
_STARTS_DAEMON = re.compile(r"\b(?:orte|prte)d\b")


class Process(NamedTuple):
    pid: int
    parent: int
    uid: int
    name: str
    words: list[str]
    started: float
    # The id of the job of `ringup run` that it belongs to, if its variables can be read.
    tag: str | None = None


def processes() -> dict[int, Process]:
    boot = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    mark, found = f"{wire.JOB}=".encode(), {}
    for pid, parent in process_tree.parents().items():
        fields, status = process_tree.stat(pid), re.search(rb"\nUid:\s+(\d+)", process_tree.read(pid, "status"))
        if not (fields and status):
            continue
        uid = int(status[1])
        variables = process_tree.read(pid, "environ").split(b"\0") if uid == os.getuid() else []
        found[pid] = Process(
            pid=pid,
            parent=parent,
            uid=uid,
            name=os.fsdecode(process_tree.read(pid, "comm")).strip(),
            words=os.fsdecode(process_tree.read(pid, "cmdline")).removesuffix("\0").split("\0"),
            started=boot + int(fields[19]) / os.sysconf("SC_CLK_TCK"),
            tag=next((os.fsdecode(one[len(mark) :]) for one in variables if one.startswith(mark)), None),
        )
    return found


def _job_in(words: Sequence[str]) -> str | None:
    """The command lines of a supervisor and of its mpirun end in `ringup _rank JOB ADDRESS PORT`."""
    return words[-3] if len(words) >= 5 and words[-4] == "_rank" and words[-5].endswith("ringup") else None


def _uri(process: Process) -> str | None:
    found = _MPIRUN_URI.search(" ".join(process.words))
    return found[1] if found else None


def _is_login(process: Process) -> bool:
    """What mpirun or a daemon starts to reach another node."""
    return bool(_uri(process) and _STARTS_DAEMON.search(" ".join(process.words)))


def _shown(words: Sequence[str]) -> list[str]:
    return [os.path.basename(words[0]), *words[1:]]


def _part(root: Process, children: Sequence[Process], is_launcher: bool, host: str) -> dict[str, Any]:
    ranks = [one for one in children if not _is_login(one)]
    job = next(filter(None, (_job_in(one.words) for one in (root, *ranks))), None)
    if job:
        kind = "ringup"
    elif any(word.startswith("HOROVOD_") for word in root.words):
        kind = "horovodrun"
    else:
        kind = "mpirun"
    return {
        "id": job or (f"{host}-{root.pid}" if is_launcher else None),
        "uri": next(filter(None, map(_uri, (root, *children))), None),
        "launcher": kind,
        "is_launched_here": is_launcher,
        "user": user_name(root.uid),
        "started": root.started,
        "root": root.pid,
        "ranks": [one.pid for one in ranks],
    }


def parts(table: Mapping[int, Process], host: str) -> Iterator[dict[str, Any]]:
    """This node's part of each job: an mpirun or a daemon with its ranks, or what is left of a job without either."""
    children: dict[int, list[Process]] = {}
    for process in table.values():
        children.setdefault(process.parent, []).append(process)
    parent_of, seen = {one.pid: one.parent for one in table.values()}, set()
    for root in table.values():
        # Debian's names have a suffix, as in mpirun.openmpi.
        name = root.name.partition(".")[0]
        if name not in (*_LAUNCHERS, *_DAEMONS):
            continue
        part = _part(root, children.get(root.pid, []), name in _LAUNCHERS, host)
        ranks = [table[pid] for pid in part["ranks"]]
        if part["launcher"] == "ringup":
            ranks = [one for rank in ranks for one in children.get(rank.pid, [])]
        pids = [root.pid, *process_tree.descendants([root.pid], parent_of)]
        seen.update(pids)
        yield {**part, "command": _shown(ranks[0].words) if ranks else [], "pids": pids}
    strays: dict[str, list[Process]] = {}
    for process in table.values():
        if process.pid not in seen and (job := process.tag or _job_in(process.words)):
            strays.setdefault(job, []).append(process)
    for job, left in strays.items():
        part = {**_part(left[0], [], False, host), "id": job, "launcher": "ringup", "uri": None}
        yield {**part, "command": _shown(left[0].words), "pids": [one.pid for one in left]}
