"""The jobs on this node, from its table of processes. Nothing registers a job, so none can be missed or stale."""

from __future__ import annotations

import os
import pwd
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..._base import process_tree
from . import slurm_steps
from .slurm_steps import SlurmStep

_LAUNCHERS = ("mpirun", "mpiexec", "orterun", "prterun")
_DAEMONS = ("orted", "prted")
# Each daemon's command line names its mpirun in these words, and so does that of the ssh which started it.
_MPIRUN_URI = re.compile(r"""(?:orte|prte)_hnp_uri\W+([^\s;"']+);""")
_STARTS_DAEMON = re.compile(r"\b(?:orte|prte)d\b")
# What starts PyTorch's ranks on one node, without MPI.
_AGENT = re.compile(r"\b(torchrun|torch\.distributed\.(?:run|launch)|deepspeed|accelerate)\b")
_FRAMEWORK = re.compile(rb"/(?:libtorch|libtensorflow|jaxlib/|libmpi\.|libnccl\.)")
# The launcher of a part that is a batch script, or the shell of an interactive job, with no ranks of srun.
JOB_SCRIPT = "job script"
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")


class Process(NamedTuple):
    pid: int
    parent: int
    uid: int
    name: str
    words: list[str]
    started: float
    # The id of the job of `ringup run` that it belongs to, if its variables can be read.
    tag: str | None = None
    # Of a process that has PyTorch's variables and has loaded a framework: where it meets its peers, and as which rank.
    master: tuple[str, str] | None = None
    rank: str | None = None
    gid: int = 0
    # As its variables say.
    slurm_step: SlurmStep | None = None


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def has_framework(pid: int) -> bool:
    return bool(_FRAMEWORK.search(process_tree.read(pid, "maps")))


def processes() -> dict[int, Process]:
    boot = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    found = {}
    for pid, parent in process_tree.parents().items():
        fields = process_tree.stat(pid)
        status = re.search(rb"\nUid:\s+(\d+).*\nGid:\s+(\d+)", process_tree.read(pid, "status"))
        if not (fields and status):
            continue
        uid = int(status[1])
        variables = process_tree.variables(pid) if os.getuid() in (0, uid) else {}
        is_rank = variables.keys() >= {"MASTER_ADDR", "MASTER_PORT", "RANK"} and has_framework(pid)
        found[pid] = Process(
            pid=pid,
            parent=parent,
            uid=uid,
            name=os.fsdecode(process_tree.read(pid, "comm")).strip(),
            words=os.fsdecode(process_tree.read(pid, "cmdline")).removesuffix("\0").split("\0"),
            started=boot + int(fields[19]) / os.sysconf("SC_CLK_TCK"),
            tag=variables.get(process_tree.JOB),
            master=(variables["MASTER_ADDR"], variables["MASTER_PORT"]) if is_rank else None,
            rank=variables.get("RANK"),
            gid=int(status[2]),
            slurm_step=slurm_steps.from_variables(variables),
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


def _without_mpi(table: Mapping[int, Process], ranks: Sequence[Process], host: str) -> Iterator[dict[str, Any]]:
    """Ranks that torchrun or DeepSpeed started, or a user by hand. Those of one job have one master."""
    parent_of = {one.pid: one.parent for one in table.values()}
    below_a_rank = set(process_tree.descendants([one.pid for one in ranks], parent_of))
    jobs: dict[tuple[int, str, str], list[Process]] = {}
    for one in ranks:
        if one.master and one.pid not in below_a_rank:
            jobs.setdefault((one.uid, *one.master), []).append(one)
    for (_, address, port), own in jobs.items():
        parent = table.get(own[0].parent, own[0])
        # Only a Python's first words: a shell's command line may name torchrun too.
        agent = "python" in parent.words[0] and _AGENT.search(" ".join(parent.words[1:4]))
        root, pids = parent if agent else own[0], [one.pid for one in own]
        yield {
            **_part(root, own, any(one.rank == "0" for one in own), host),
            "uri": f"{host if _LOOPBACK.fullmatch(address) else address}:{port}",
            "launcher": agent[1].replace("torch.distributed.run", "torchrun") if agent else "by hand",
            "command": _shown(own[0].words),
            "pids": list(dict.fromkeys([root.pid, *pids, *process_tree.descendants(pids, parent_of)])),
        }


def _launched(table: Mapping[int, Process], host: str) -> Iterator[dict[str, Any]]:
    """A launcher or a daemon with its ranks, or what is left of a job without either."""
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
            seen.add(process.pid)
    for job, left in strays.items():
        part = {**_part(left[0], [], False, host), "id": job, "launcher": "ringup", "uri": None}
        yield {**part, "command": _shown(left[0].words), "pids": [one.pid for one in left]}
    yield from _without_mpi(table, [one for one in table.values() if one.master and one.pid not in seen], host)


def _tasks(table: Mapping[int, Process]) -> dict[tuple[int, SlurmStep], list[Process]]:
    """By the pid of their slurmstepd, and their step."""
    titles = {one.pid: step for one in table.values() if (step := slurm_steps.from_title(one.words))}
    found: dict[tuple[int, SlurmStep], list[Process]] = {}
    for one in table.values():
        # hidepid hides a slurmstepd, which is root's. It also hides init, whose children are orphans.
        step = titles.get(one.parent) if one.parent in table or one.parent <= 1 else one.slurm_step
        if step and one.pid not in titles:
            found.setdefault((one.parent, step), []).append(one)
    return found


def _step_part(daemon: int, step: SlurmStep, tasks: Sequence[Process], pids: list[int]) -> dict[str, Any]:
    return {
        **_part(tasks[0], tasks, False, ""),
        "id": f"{step.job}.{step.step or 'batch'}",
        "uri": None,
        "launcher": "srun" if step.is_of_srun else JOB_SCRIPT,
        "root": daemon,
        "command": _shown(tasks[0].words),
        "pids": pids,
        "slurm_job": step.job,
    }


def parts(table: Mapping[int, Process], host: str) -> Iterator[dict[str, Any]]:
    """This node's part of each job. A step of Slurm's is one too, unless it only holds a launcher or its daemon."""
    launched, parent_of = list(_launched(table, host)), {one.pid: one.parent for one in table.values()}
    taken, job_of, steps = {pid for part in launched for pid in part["pids"]}, {}, []
    for (daemon, step), tasks in _tasks(table).items():
        pids = process_tree.descendants([daemon], parent_of)
        job_of.update(dict.fromkeys(pids, step.job))
        only_launches = taken.intersection(pids) or any(table[pid].name == "srun" for pid in pids)
        only_asks = slurm_steps.OWN_STEP in tasks[0].words or os.getpid() in pids
        if not (only_launches or only_asks or step.step == "extern"):
            steps.append(_step_part(daemon, step, tasks, pids))
    for part in launched:
        # Under salloc, the launcher has no slurmstepd above it.
        named = table[part["root"]].slurm_step
        yield {**part, "slurm_job": job_of.get(part["root"], named.job if named else None)}
    yield from steps
