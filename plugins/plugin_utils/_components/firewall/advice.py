"""How to let the members through a node's firewall by hand."""

from __future__ import annotations

from collections.abc import Iterable

from ....module_utils._components.firewall.rules import Rule
from ..._diagnosis.findings import listing
from ..._plan.model import Node


def firewall_fix(node: Node, address: str, interface: str, sources: Iterable[str]) -> str:
    """The exact rules that let `sources` in."""
    found = node.survey.firewall
    rules = [Rule(found.kind, found.zones.get(interface, ""), source, address) for source in sources]
    if not found.kind:
        where = "in its packet filter and in any cloud or switch rule"
        return f"Allow all TCP between {address} and {listing([rule.source for rule in rules])}, {where}."
    more = f" (and likewise for the other {len(rules) - 8} members)" if len(rules) > 8 else ""
    commands = " && ".join(rule.command_line for rule in rules[:8])
    return f"Run site with ringup_open_firewall=true, or run there as root: {commands}{more}"
