"""The job users' limits on open files and locked memory."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._base import paths
from ....module_utils._components.config_files import Entry
from ....module_utils._components.limits.footprint import FOOTPRINT
from ..._diagnosis.findings import Finding, Severity
from ..._plan.model import Node
from ..component import Cluster, Component, Stage, Target
from ..role_files import render
from .model import LimitsPlan

_AMPLE_NOFILE = 16384


def limits_of(node: Node) -> LimitsPlan:
    """pam_limits does not clamp: asked for too much, it leaves the limit at 1024."""
    most = node.survey.limits
    return LimitsPlan(min(node.settings.nofile, most.nofile), most.memlock_kib)


def _remarks(node: Node) -> Iterator[Finding]:
    wanted, most = node.settings.nofile, node.survey.limits
    if most.nofile < wanted:
        severity: Severity = "warning" if "nofile" in node.settings.given or most.nofile < _AMPLE_NOFILE else "info"
        evidence = f"The open-file limit is {most.nofile}, the most that this host allows, and not {wanted}."
        fix = "Raise fs.nr_open or the container's limit, or lower ringup_nofile."
        yield Finding("nofile", severity, [node.name], evidence, fix)
    if most.memlock_kib is not None:
        evidence = f"Locked memory is limited to {most.memlock_kib} KiB, the most that this host allows."
        yield Finding("memlock", "info", [node.name], evidence, "Only RDMA needs more.")


class Limits(Component[LimitsPlan]):
    name, stage, footprint = "limits", Stage.APPLY, FOOTPRINT

    def plan(self, cluster: Cluster) -> dict[str, LimitsPlan]:
        return {node.name: limits_of(node) for node in cluster.request.nodes}

    def remarks(self, cluster: Cluster) -> list[Finding]:
        return [finding for node in cluster.request.nodes for finding in _remarks(node)]

    def files(self, target: Target) -> list[Entry]:
        text = render("limits", "limits.conf.j2", users=target.plan.users, limits=target.changes.limits)
        return [Entry(paths.LIMITS, content=text)]
