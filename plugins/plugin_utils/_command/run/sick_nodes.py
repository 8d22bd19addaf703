"""What `ringup run` says of the nodes whose last own check found an error."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ....module_utils._base.codec import decode
from ..._diagnosis.findings import Finding, listing, merged
from ..arguments import Order
from ..cluster import Cluster
from ..terminal import finding_lines

# By host, as `rank.readiness.last_errors` gives them.
Errors = Mapping[str, Sequence[Mapping[str, Any]]]


def _findings(sick: Errors) -> list[Finding]:
    return merged(decode(Finding, {**one, "hosts": [host]}) for host, errors in sick.items() for one in errors)


def _command_without(sick: Collection[str], order: Order, members: Cluster) -> str | None:
    others = [node for node in members.named(order.nodes) if node.hostname not in sick]
    if not others:
        return None
    words = ["ringup", "run", "--nodes", ",".join(node.hostname for node in others)]
    if order.ranks:
        words += ["-n", str(min(order.ranks, sum(node.slots for node in others)))]
    flags = {"--per-node": order.per_node, "--push": order.push, "--detach": order.detach}
    return shlex.join([*words, *(flag for flag, is_given in flags.items() if is_given), *order.command])


def refusal(sick: Errors, order: Order, members: Cluster) -> str:
    lines = list(finding_lines(_findings(sick)))
    if command := _command_without(sick, order, members):
        lines.append(f"To start without {listing(list(sick))}: {command}")
    return "\n".join([*lines, "Nothing was started. --no-check starts on a sick node too."])


def warnings(sick: Errors) -> list[str]:
    return [f"{listing(one.hosts)}: its last check found {one.id}: {one.evidence}" for one in _findings(sick)]
