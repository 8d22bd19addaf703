"""Which nodes get proxy settings, and what of them their jobs see. The plan itself never holds the password."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar
from urllib.parse import urlsplit

from ....module_utils._components.proxy import settings as node_side
from ....module_utils._components.proxy.footprint import FOOTPRINT
from ..._diagnosis.findings import Finding
from ..._plan.model import Node, Place
from ..component import Cluster, Component, Stage, Target
from .model import ProxyPlan


def _plan(node: Node) -> ProxyPlan | None:
    """Where the site has a proxy of its own, it stays, and only the members are added to what bypasses it."""
    given, site = node.settings, node.survey.proxy
    if not (given.proxy or site.in_environment or site.has_our_files):
        return None
    with_login = given.proxy_login_for_jobs and given.proxy and urlsplit(given.proxy).username
    jobs_get = "login" if with_login else "proxy"
    if site.in_environment or not given.proxy:
        jobs_get = "nothing"
    # Anyone can read sshd's settings, so a login reaches the ranks through the launcher.
    public = node_side.without_login(given.proxy or "") if jobs_get == "proxy" else None
    return ProxyPlan(
        active=bool(given.proxy or site.in_environment),
        jobs_get=jobs_get,
        variables=node_side.variables(public, bool(given.proxy and given.proxy_ca)),
        bypass=list(dict.fromkeys(["localhost", "127.0.0.1", "::1", *site.bypass, *given.no_proxy])),
    )


class Proxy(Component[ProxyPlan]):
    name, stage, footprint = "proxy", Stage.PREPARE, FOOTPRINT
    modules: ClassVar[Mapping[str, Place]] = {"proxy": "job"}

    def plan(self, cluster: Cluster) -> dict[str, ProxyPlan]:
        return {node.name: plan for node in cluster.request.nodes if (plan := _plan(node))}

    def remarks(self, cluster: Cluster) -> Iterator[Finding]:
        for node in cluster.request.nodes:
            if node.settings.proxy and node.survey.proxy.in_environment:
                evidence = "The proxy in /etc/environment is kept for jobs and pip."
                yield Finding("proxy", "info", [node.name], evidence, "Remove it there to let ringup_proxy count.")

    def has_other_work(self, target: Target) -> bool:
        """Every run tries the proxy, whose password may have expired."""
        return target.changes.proxy is not None
