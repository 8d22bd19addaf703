"""From a job user's failed logins between nodes to the host at fault, and the cause."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping

from ....module_utils._checks.mesh.probe import HANGS, Login
from ....module_utils._checks.mesh.steps import PROBE
from ..._diagnosis.blame import Edge, blame
from ..._diagnosis.findings import Finding, error, listing
from ..._diagnosis.messages import recognise
from ..._plan.model import Plan
from ..observations import Observations

_SITE_MENDS = ("ssh-key-missing", "ssh-host-key", "ssh-port", "name-resolution")


def _said(login: Login) -> str:
    return " ".join(login.error.split()).rstrip(".")


def _refused(user: str, logins: Mapping[Edge, Login], plan: Plan) -> Iterator[Finding]:
    log = "`journalctl -u ringup-sshd`" if plan.proof.managed else "sshd's log"
    fix = (
        f"Look there at the account (`chage -l {shlex.quote(user)}`), its shell, /etc/security/access.conf and "
        f"/etc/nologin; {log} gives the reason."
    )
    for target, login in {target: one for (_, target), one in logins.items() if one.refused}.items():
        evidence = f"It accepts the key of {user}, and then refuses the login: {_said(login)}."
        yield error("login-refused", [target], evidence, fix)


def _spoiled(user: str, logins: Mapping[Edge, Login]) -> Iterator[Finding]:
    for (source, _), login in logins.items():
        if login.settings:
            evidence = f"The logins of {user} to other nodes fail because of {login.settings}."
            yield error("ssh-config", [source], evidence, "Limit that setting to the hosts that need it, not `Host *`.")


def _slow_hosts(logins: Mapping[Edge, Login]) -> dict[str, list[Edge]]:
    """The host that is called, unless the caller is as slow with itself, or with hosts that answer others at once."""
    hanging = [edge for edge, login in logins.items() if login.error == HANGS]
    works = [edge for edge, login in logins.items() if login.name]
    callers = {edge[0] for edge in hanging if logins[edge].slow_here}
    sound_callers, sound_targets = {source for source, _ in works}, {target for _, target in works}
    waits_for: dict[str, set[str]] = {}
    for source, target in hanging:
        waits_for.setdefault(source, set()).add(target)
    for source, targets in waits_for.items():
        if source not in sound_callers and len(targets) > 1 and targets <= sound_targets:
            callers.add(source)
    slow: dict[str, list[Edge]] = {}
    for source, target in hanging:
        slow.setdefault(source if source in callers else target, []).append((source, target))
    return slow


def _hanging(user: str, logins: Mapping[Edge, Login], seen: Observations) -> Iterator[Finding]:
    fix = "Look there for a high load, a hung home mount, a slow user or name lookup, or a profile that waits."
    for host, edges in _slow_hosts(logins).items():
        sources, targets = [s for s, t in edges if t == host], [t for s, t in edges if s == host]
        way = f"to it from {listing(sources)}" if sources else f"from it to {listing(targets)}"
        load = seen.of(PROBE)[host].load if host in seen.of(PROBE) else "unknown"
        yield error("login-hangs", [host], f"For {user}, {HANGS} {way}. Its load is {load}.", fix)


def _denied(user: str, logins: Mapping[Edge, Login], seen: Observations, plan: Plan) -> Iterator[Finding]:
    edges = [edge for edge, one in logins.items() if one.error not in ("", HANGS) and not (one.refused or one.settings)]
    accounts = {name: seen.nodes[name].survey.accounts.get(user) for name in plan.nodes}
    keyless = [name for name, account in accounts.items() if not (account and account.public_key)]
    callers = dict.fromkeys(source for source, _ in edges)
    # Where no login of any node works, no host stands out.
    everywhere = len(callers) == len(plan.nodes) > 2 and len(edges) == len(logins) >= 2 * len(callers)
    for host, own in (dict.fromkeys(callers, edges) if everywhere else blame(edges, keyless)).items():
        (source, target), login = own[0], logins[own[0]]
        kind, fix = recognise(login.error) or ("ssh-key-missing", "Make that login work without a prompt.")
        if plan.proof.managed and not plan.mode.applies and kind in _SITE_MENDS:
            fix = "Run site on all nodes."
        elif plan.proof.managed:
            hostname = plan.nodes[target].hostname
            fix = f"`ssh -v {hostname}` as that user on {source}, and `journalctl -u ringup-sshd` on {target}, say why."
        yield error(kind, [host], f"{user} cannot log in from {source} to {target}: {_said(login)}.", fix)


def login_faults(user: str, logins: Mapping[Edge, Login], seen: Observations, plan: Plan) -> list[Finding]:
    """`logins` holds those that worked too, which clear a host."""
    return [
        *_refused(user, logins, plan),
        *_spoiled(user, logins),
        *_hanging(user, logins, seen),
        *_denied(user, logins, seen, plan),
    ]
