"""Rules that let the members through ufw or firewalld, with consent."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar

from ....module_utils._components.firewall.footprint import FOOTPRINT
from ..._diagnosis.findings import Finding, warning
from ..._plan.model import Node, Place
from ..._plan.network import address_of
from ..component import Cluster, Component, Stage, Target
from .advice import firewall_fix
from .model import FirewallPlan


def _plan(node: Node, cluster: Cluster) -> FirewallPlan:
    found = node.survey.firewall
    # One of our rules may be for a member of which nothing is known.
    all_known = len(cluster.roster.members) == len(cluster.request.members)
    return FirewallPlan(
        kind=found.kind,
        zone=found.zones.get(cluster.interface(node).name, ""),
        add=bool(found.kind) and node.settings.open_firewall,
        # Taking back a rule of our own needs no new consent.
        withdraw=bool(found.kind) and all_known and found.has_our_rules,
    )


class Firewall(Component[FirewallPlan]):
    name, stage, footprint = "firewall", Stage.APPLY, FOOTPRINT
    modules: ClassVar[Mapping[str, Place]] = {"firewall_rules": "host"}

    def plan(self, cluster: Cluster) -> dict[str, FirewallPlan]:
        return {node.name: _plan(node, cluster) for node in cluster.request.nodes}

    def remarks(self, cluster: Cluster) -> Iterator[Finding]:
        members = cluster.roster.members
        for node in cluster.request.nodes:
            kind, interface = node.survey.firewall.kind, cluster.interface(node)
            if kind and not node.settings.open_firewall and len(members) > 1:
                peers = (member.address for member in members if member.name != node.name)
                fix = firewall_fix(node, address_of(interface), interface.name, peers)
                yield warning("firewall", [node.name], f"{kind} is on, and its rules are left as they are.", fix)

    def has_other_work(self, target: Target) -> bool:
        plan = target.changes.firewall
        return (plan.add or plan.withdraw) and not (target.has_roster and target.survey.settled.firewall)
