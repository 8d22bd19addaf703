"""The parts of a node's plan that depend on that node alone: limits, nccl.conf and the firewall."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils._components.firewall.rules import Rule
from .._diagnosis.findings import Finding, Severity, listing
from .._plan.model import FirewallPlan, LimitsPlan, Node

_AMPLE_NOFILE = 16384


def limits(node: Node) -> tuple[LimitsPlan, list[Finding]]:
    """pam_limits does not clamp: asked for too much, it leaves the limit at 1024."""
    wanted, most = node.settings.nofile, node.survey.limits
    findings = []
    if most.nofile < wanted:
        severity: Severity = "warning" if "nofile" in node.settings.given or most.nofile < _AMPLE_NOFILE else "info"
        evidence = f"The open-file limit is {most.nofile}, the most that this host allows, and not {wanted}."
        fix = "Raise fs.nr_open or the container's limit, or lower ringup_nofile."
        findings.append(Finding("nofile", severity, [node.name], evidence, fix))
    if most.memlock_kib is not None:
        evidence = f"Locked memory is limited to {most.memlock_kib} KiB, the most that this host allows."
        findings.append(Finding("memlock", "info", [node.name], evidence, "Only RDMA needs more."))
    return LimitsPlan(min(wanted, most.nofile), most.memlock_kib), findings


def nccl_conf(node: Node, interface: str) -> tuple[str, list[Finding]]:
    # Without the leading `=`, eth1 would also match eth10.
    lines = {"NCCL_SOCKET_IFNAME": f"={interface}", **node.settings.nccl_conf}
    site = node.survey.site_nccl_conf.get("NCCL_SOCKET_IFNAME", interface)
    findings = []
    if site.lstrip("=") != interface and "NCCL_SOCKET_IFNAME" not in node.settings.nccl_conf:
        evidence = f"The site's NCCL_SOCKET_IFNAME={site} stays in /etc/nccl.conf, but the cluster's interface wins."
        fix = "To let it count, set NCCL_SOCKET_IFNAME to null in ringup_nccl_conf."
        findings.append(Finding("nccl-wrong-nic", "info", [node.name], evidence, fix))
    return "".join(f"{name}={value}\n" for name, value in lines.items() if value is not None), findings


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


def firewall(node: Node, interface: str, all_known: bool) -> FirewallPlan:
    """A member of which nothing is known may be the one that a rule of ours is for, so then none is withdrawn."""
    found = node.survey.firewall
    # Taking back a rule of our own needs no new consent.
    add, withdraw = node.settings.open_firewall, all_known and found.has_our_rules
    return FirewallPlan(
        found.kind, found.zones.get(interface, ""), bool(found.kind) and add, bool(found.kind) and withdraw
    )
