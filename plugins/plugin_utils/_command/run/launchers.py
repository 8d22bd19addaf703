"""Commands that would start a job of their own on each slot or node, and might train alone without a word."""

from __future__ import annotations

import argparse
import itertools
import os

from ....module_utils._base.errors import NodeError
from ..arguments import Order

_TORCHRUN = ("torchrun", "torch.distributed.run", "torch.distributed.launch")
_REMEDIES = {
    **dict.fromkeys(_TORCHRUN, "Add --per-node."),
    **dict.fromkeys(("accelerate launch", "deepspeed", "horovodrun"), "Use `ringup run python SCRIPT`."),
    **dict.fromkeys(("mpirun", "mpiexec"), "Leave it out."),
}


def _launcher(order: Order) -> tuple[str | None, list[str]]:
    """Its name and its arguments."""
    words = list(itertools.dropwhile(lambda word: "=" in word or os.path.basename(word) == "env", order.command))
    program, rest = os.path.basename("".join(words[:1])), words[1:]
    if rest[:1] == ["-m"] and program.startswith("python"):
        program, rest = "".join(rest[1:2]), rest[2:]
    names = (program, " ".join([program, *rest[:1]]))
    return next((name for name in names if name in _REMEDIES and order.check), None), rest


def refuse_a_second(order: Order) -> None:
    name, _ = _launcher(order)
    if name and not (order.per_node and name in _TORCHRUN):
        raise NodeError(f"{name} starts ranks itself, so each copy would train apart. {_REMEDIES[name]}")


def refuse_own_placement(order: Order, nodes: int) -> None:
    """torchrun's flags beat the variables through which we give it the nodes."""
    name, rest = _launcher(order)
    if name not in _TORCHRUN or nodes == 1:
        return
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--standalone", action="store_true")
    parser.add_argument("--nnodes", nargs="?")
    parser.add_argument("--node-rank", "--node_rank", nargs="?")
    given, _ = parser.parse_known_args(list(itertools.takewhile(lambda word: word != "-m" and ".py" not in word, rest)))
    if given.standalone or given.node_rank or (given.nnodes and given.nnodes.rpartition(":")[2] != str(nodes)):
        raise NodeError(
            f"With these flags, torchrun would not make one job of the {nodes} nodes. Leave out --standalone, "
            "--nnodes and --node-rank."
        )
