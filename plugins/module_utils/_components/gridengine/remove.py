"""Removing our queue and our files from a Grid Engine cell, and stopping a cell that only we used."""

from __future__ import annotations

from ..._base import files, paths
from ..._removal.context import CellUse, Removal
from ..._schedulers.gridengine.cell import DISTRIBUTIONS_ROOT, QUEUE, Cell
from . import node, objects


def _cell(removal: Removal) -> Cell:
    return Cell(*removal.roster.get("stack", {}).get("gridengine", ()))


def cell_use(removal: Removal) -> CellUse:
    """What this node knows of its cell."""
    return CellUse(is_ours=node.is_own_cell(), has_other_queues=bool(_cell(removal).queues() - {QUEUE}))


def delete_queue(removal: Removal) -> None:
    if removal.all_members_leave and "gridengine" in removal.roster.get("stack", {}):
        editor = objects.Editor(_cell(removal), removal.check_mode)
        objects.withdraw(editor)
        removal.done.extend(editor.done)


def stop(removal: Removal) -> None:
    if removal.cell_use.is_ours and not removal.cell_use.has_other_queues:
        for daemon in ("exec", "master"):
            removal.done.extend(node.stop(daemon, removal.check_mode))


def remove(removal: Removal) -> None:
    cell = _cell(removal)
    # With the distribution's packages each node has its own cell folder. Any other may be shared with nodes that stay.
    if removal.all_members_leave or cell.root == DISTRIBUTIONS_ROOT:
        removal.remove_blocks(cell.requests)
        removal.delete(cell.check)
    # The site may have its own script of this name.
    if paths.OPT in files.peek(paths.CUDA_WRAPPER):
        removal.delete(paths.CUDA_WRAPPER)
