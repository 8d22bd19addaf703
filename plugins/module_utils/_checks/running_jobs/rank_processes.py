"""Which processes of a job do its ranks' work. Scripts, torchrun and our supervisor may stand above them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..._base import process_tree
from .processes import JOB_SCRIPT, Process, has_framework

# The variables that hold a rank's number and the job's size. The first pair that is set counts.
_PLACES = (("RANK", "WORLD_SIZE"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"))
# Only for srun's own tasks. Any other process has merely inherited them.
_OF_A_TASK = ("SLURM_PROCID", "SLURM_NTASKS")
# torchrun sets it for its workers alone.
_OF_A_WORKER = "TORCHELASTIC_RESTART_COUNT"


class RankProcess(NamedTuple):
    pid: int
    rank: int | None
    size: int | None
    variables: dict[str, str]
    children: list[int]
    started: float


def _place(variables: Mapping[str, str], launcher: str) -> tuple[int | None, int | None]:
    for rank, size in (*_PLACES, _OF_A_TASK) if launcher == "srun" else _PLACES:
        if variables.get(rank, "").isdecimal() and variables.get(size, "").isdecimal():
            return int(variables[rank]), int(variables[size])
    return (0, 1) if launcher == JOB_SCRIPT else (None, None)


def _is_python(process: Process) -> bool:
    return os.path.basename(process.words[0]).startswith("python")


def _workers(top: int, parent_of: dict[int, int]) -> list[int]:
    """Those that a torchrun at or below `top` has started, or else `top` itself."""
    marked = [pid for pid in process_tree.descendants([top], parent_of) if _OF_A_WORKER in process_tree.variables(pid)]
    if _OF_A_WORKER in process_tree.variables(top):
        return [top]
    return [pid for pid in marked if parent_of[pid] not in marked] or [top]


def rank_processes(part: Mapping[str, Any], table: Mapping[int, Process]) -> Iterator[RankProcess]:
    parent_of = {one.pid: one.parent for one in table.values()}
    tops = part["ranks"]
    if part["launcher"] == "ringup":
        # These were the supervisors. The oldest child of each is its rank, and the others are orphans.
        below = ([one for one in table.values() if one.parent == supervisor] for supervisor in tops)
        tops = [min(children, key=lambda one: one.started).pid for children in below if children]
    for worker in (pid for top in tops for pid in _workers(top, parent_of)):
        # Parents come before their children, and so a rank before its data loaders.
        family = [worker, *process_tree.descendants([worker], parent_of)]
        pythons = (pid for pid in family if _is_python(table[pid]))
        pid = next(filter(has_framework, family), None) or next(pythons, worker)
        # A process that renames itself overwrites its variables.
        variables = {**process_tree.variables(worker), **process_tree.variables(pid)}
        children = process_tree.descendants([pid], parent_of)
        yield RankProcess(pid, *_place(variables, part["launcher"]), variables, children, table[pid].started)
