"""Taking a site's own Open MPI where the distribution's cannot be installed, would be mixed with it, or is absent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ....module_utils._survey.facts import MpiInLogin
from ..._diagnosis.findings import Finding, RefusedError, by_value, error, listing, odd_ones, spread, warning
from ..._plan.model import Node, Request
from ..._plan.roster import Roster

# In the roster's stack: its mpi_prefix is the planner's choice, and no variable's.
ADOPTED = "mpi_adopted"
_BY_HAND = "Put one Open MPI 4 or 5 at one path on all nodes, and set ringup_mpi_prefix to it"


@dataclass(frozen=True)
class Choice:
    """No prefix leaves the choice to ringup_mpi_prefix, the distribution or the PATH."""

    prefix: str | None = None
    findings: list[Finding] = field(default_factory=list)


def with_prefix(node: Node, prefix: str | None) -> Node:
    """The node as if ringup_mpi_prefix had named that Open MPI."""
    if prefix is None:
        return node
    survey = replace(node.survey, mpi=node.survey.site_mpi.candidates.get(prefix, node.survey.mpi))
    return replace(node, survey=survey, settings=replace(node.settings, mpi_prefix=prefix))


def adopt(request: Request, prefix: str | None) -> Request:
    if prefix is None:
        return request
    nodes = [with_prefix(node, prefix) for node in request.nodes]
    return replace(request, nodes=nodes, settings=replace(request.settings, mpi_prefix=prefix))


def _usable(node: Node) -> list[str]:
    site = node.survey.site_mpi
    return [prefix for prefix in site.order if site.candidates[prefix].version.startswith(("4.", "5."))]


def _lacking(nodes: Sequence[Node], prefix: str) -> list[str]:
    return [node.name for node in nodes if prefix not in _usable(node)]


def _commonest(nodes: Sequence[Node]) -> str | None:
    known = dict.fromkeys(prefix for node in nodes for prefix in _usable(node))
    return min(known, key=lambda prefix: len(_lacking(nodes, prefix)), default=None)


def _logins(node: Node, users: Sequence[str]) -> list[MpiInLogin]:
    return [node.survey.site_mpi.logins[user] for user in users if user in node.survey.site_mpi.logins]


def _in_logins(nodes: Sequence[Node], users: Sequence[str], ours: str | None) -> dict[str, list[str]]:
    """The hosts on which job users' logins bring in each Open MPI. `ours` is on their PATH by our own profile."""

    def brought(node: Node) -> dict[str, None]:
        logins = _logins(node, users)
        on_path = [prefix for login in logins for prefix in login.on_path[:1] if prefix != ours]
        return dict.fromkeys([*(prefix for login in logins for prefix in login.on_library_path[:1]), *on_path])

    return by_value((node.name, prefix) for node in nodes for prefix in brought(node))


def _taken(prefix: str, nodes: Sequence[Node], why: str, fix: str = "Set ringup_mpi_prefix to take another.") -> Choice:
    evidence = f"The Open MPI in {prefix} is used, since {why}."
    return Choice(prefix, [Finding("site-mpi", "info", [node.name for node in nodes], evidence, fix)])


def _refusal(hosts: Sequence[str], evidence: str, fix: str) -> RefusedError:
    return RefusedError([error("site-mpi", hosts, evidence, fix)])


def _in_place_of_distribution(nodes: Sequence[Node], users: Sequence[str], ours: str | None) -> Choice:
    mixed = _in_logins(nodes, users, ours)
    blockers = by_value((n.name, n.survey.site_mpi.blocker) for n in nodes if n.survey.site_mpi.blocker)
    if len(mixed) > 1:
        evidence = f"The job users' logins bring in different Open MPIs: {spread(mixed)}."
        raise _refusal(odd_ones(mixed), evidence, "Keep one in their start-up files, or name it in ringup_mpi_prefix.")
    if mixed:
        ((prefix, hosts),) = mixed.items()
        why = f"a job user's login on {listing(hosts)} would mix {prefix} with the distribution's"
        if lacking := _lacking(nodes, prefix):
            fix = f"{_BY_HAND}; or take {prefix} out of that login's PATH and LD_LIBRARY_PATH."
            raise _refusal(lacking, f"It has no working Open MPI 4 or 5 in {prefix}, and {why}.", fix)
        return _taken(prefix, nodes, why)
    if not blockers:
        return Choice()
    why = f"the distribution's cannot be installed beside the package {spread(blockers)}"
    common = _commonest(nodes)
    if common is None:
        blocked = [host for hosts in blockers.values() for host in hosts]
        raise _refusal(blocked, f"No Open MPI 4 or 5 was found, and {why}.", f"{_BY_HAND}.")
    if lacking := _lacking(nodes, common):
        raise _refusal(lacking, f"It has no working Open MPI 4 or 5 in {common}, and {why}.", f"{_BY_HAND}.")
    return _taken(common, nodes, why)


def _to_install(request: Request, users: Sequence[str], earlier: Roster | None) -> Choice:
    nodes, stack = request.nodes, earlier.stack if earlier else {}
    surveyed, before = {node.name for node in nodes}, stack.get("mpi_prefix")
    absent = (
        [one.name for one in earlier.members if one.name in request.members and one.name not in surveyed]
        if earlier
        else []
    )
    if before and stack.get(ADOPTED):
        lacking = _lacking(nodes, before)
        if not lacking:
            return _taken(before, nodes, "an earlier run chose it")
        # Once it is gone from every node, as with a new image, the choice is open again.
        if absent or len(lacking) < len(nodes):
            fix = "Install it there, or set ringup_mpi_prefix to an Open MPI that all nodes have."
            raise _refusal(lacking, f"It has no working Open MPI in {before}, which the cluster uses.", fix)
    choice = _in_place_of_distribution(nodes, users, before)
    if choice.prefix not in (None, before) and absent:
        evidence = f"They take no part in this run, so they would keep another Open MPI than {choice.prefix}."
        raise _refusal(absent, evidence, "Bring them up and give no --limit, or set ringup_mpi_prefix.")
    return choice


def _to_test(nodes: Sequence[Node], users: Sequence[str], earlier: Roster | None) -> Choice:
    if earlier and earlier.stack.get("mpi_prefix"):
        return Choice(earlier.stack["mpi_prefix"])
    if earlier and earlier.manages_ssh:
        evidence = "A job user's login would mix {} with the cluster's Open MPI."
        fix = "Run site, which takes that one; or take it out of the login's PATH and LD_LIBRARY_PATH."
        mixed = _in_logins(nodes, users, None)
        return Choice(
            None, [warning("mpi-flavour-mix", hosts, evidence.format(one), fix) for one, hosts in mixed.items()]
        )
    logins = [login for node in nodes for login in _logins(node, users)]
    # The nodes that lack the commonest are then found at fault, and not the ones that have it.
    common = _commonest(nodes)
    if common is None or not logins or any(login.has_mpirun for login in logins):
        return Choice()
    fix = "For your own jobs, load its module or call its mpirun by the full path."
    return _taken(common, nodes, "no login has an mpirun on its PATH", fix)


def choose(request: Request, users: Sequence[str], earlier: Roster | None) -> Choice:
    # A job container has the Open MPI of its image, whatever its host has.
    if request.settings.mpi_prefix or request.settings.container:
        return Choice()
    return _to_install(request, users, earlier) if request.mode.applies else _to_test(request.nodes, users, earlier)
