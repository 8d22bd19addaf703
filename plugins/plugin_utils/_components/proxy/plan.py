"""Which nodes get proxy settings, and what of them their jobs see. The plan itself never holds the password."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import urlsplit

from ....module_utils._components.proxy import settings as node_side
from ..._diagnosis.findings import Finding
from ..._plan.model import Node, ProxyPlan


def plan(node: Node) -> ProxyPlan | None:
    """Where the site has a proxy of its own, it stays, and only the members are added to what bypasses it."""
    given, site = node.settings, node.survey.proxy
    if not (given.proxy or site.in_environment or site.has_our_files):
        return None
    with_login = given.proxy_login_for_jobs and given.proxy and urlsplit(given.proxy).username
    jobs_get = "nothing" if site.in_environment or not given.proxy else "login" if with_login else "proxy"
    # Anyone can read sshd's settings, so a login reaches the ranks through the launcher.
    public = node_side.without_login(given.proxy or "") if jobs_get == "proxy" else None
    return ProxyPlan(
        active=bool(given.proxy or site.in_environment),
        jobs_get=jobs_get,
        variables=node_side.variables(public, bool(given.proxy and given.proxy_ca)),
        bypass=list(dict.fromkeys(["localhost", "127.0.0.1", "::1", *site.bypass, *given.no_proxy])),
    )


def remarks(node: Node) -> Iterator[Finding]:
    if node.settings.proxy and node.survey.proxy.in_environment:
        evidence = "The proxy in /etc/environment is kept for jobs and pip."
        yield Finding("proxy", "info", [node.name], evidence, "Remove it there to let ringup_proxy count.")
