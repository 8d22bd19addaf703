"""Reasons not to set up or change our Slurm."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._diagnosis.findings import Finding, by_value, error, listing, odd_ones, spread
from ..._plan.model import Request
from ..._plan.roster import Member, Roster
from . import conf, record
from .model import Record

_CONSENT = "or consent to their loss with ringup_restart."


def _variables(request: Request, members: Sequence[Member]) -> Iterator[Finding]:
    given = request.settings
    for other in ("gridengine", "container"):
        if getattr(given, other):
            evidence = f"ringup_slurm cannot be combined with ringup_{other}."
            yield error("bad-variable", [], evidence, "Unset one of them.")
    ours = {name.lower() for name in conf.health_settings(given.health_interval)}
    added = {name for name, value in given.slurm_settings.items() if name.lower() in conf.JOINED and value is not None}
    for name in (name for name in given.slurm_settings if name.lower() in ours and name not in added):
        evidence = f"ringup_slurm_settings sets {name}, which ringup_health_interval needs for itself."
        yield error("bad-variable", [], evidence, "Unset one of them.")
    for name, settings in given.slurm_partitions.items():
        if strangers := [one for one in conf.listed_nodes(settings) if conf.member_called(one, members) is None]:
            evidence = f"The partition {name} lists {listing(strangers)}, which no member is called."
            yield error("bad-variable", [], evidence, "Correct ringup_slurm_partitions.")


def _nodes(request: Request, now: Record) -> Iterator[Finding]:
    for node in request.nodes:
        if node.survey.slurm.foreign:
            evidence = f"It has a Slurm that is not ours: {node.survey.slurm.foreign}."
            fix = "Unset ringup_slurm, and the tests launch through that one. Or take it away."
            yield error("slurm", [node.name], evidence, fix)
        if not node.survey.platform.systemd:
            yield error(
                "unsupported-platform", [node.name], "It has no systemd to run slurmd.", "Boot it with systemd."
            )
    # A command must be no newer than any slurmd, and the controller no older. Every node has both.
    releases = by_value({now.head: now.release, **{node.name: record.release(node) for node in request.nodes}}.items())
    if len(releases) > 1:
        evidence = f"Slurm would differ, and such releases cannot work together: {spread(releases)}."
        yield error("slurm", odd_ones(releases), evidence, "Give all nodes one release of one distribution.")


def _has_moved(members: Sequence[Member], earlier: Roster | None) -> bool:
    known = {one.name: (one.hostname, one.address) for one in earlier.members} if earlier else {}
    return any(known.get(one.name) != (one.hostname, one.address) for one in members)


def _head(request: Request, now: Record, before: Record | None, has_moved: bool) -> Iterator[Finding]:
    is_new = any(not node.survey.slurm.is_ours for node in request.nodes)
    if request.nodes[0].name != now.head and (now != before or is_new or has_moved):
        evidence = "It is Slurm's controller and must hear of this change, but takes no part."
        yield error("slurm", [now.head], evidence, "Bring it up, and include it in the run.")
    if before and before.head != now.head and not request.settings.restart:
        evidence = f"It would become Slurm's controller, but the queue with its jobs is on {before.head}."
        yield error("slurm", [now.head], evidence, f"List {before.head} first in the inventory, {_CONSENT}")
    if before and before.cluster_name != now.cluster_name and any(one.survey.slurm.is_ours for one in request.nodes):
        evidence = f"slurmctld would not start as {now.cluster_name} with the state of {before.cluster_name}."
        fix = f"Keep ClusterName at {before.cluster_name} in ringup_slurm_settings, or run remove first."
        yield error("bad-variable", [], evidence, fix)


def _lost_jobs(request: Request, now: Record, members: Sequence[Member], earlier: Roster) -> Iterator[Finding]:
    before = record.stored(earlier.stack)
    staying = {member.hostname for member in members}
    nodes = [one.hostname for one in earlier.members if one.hostname not in staying]
    partitions = [name for name in before.partitions if name not in now.partitions] if before else []
    head = request.nodes[0]
    if not (before and head.survey.slurm.is_ours and head.name == before.head and (nodes or partitions)):
        return
    demand = record.demand(request)
    if demand is None:
        evidence = f"Its slurmctld does not answer, so it is not known whether jobs need {listing(nodes + partitions)}."
        yield error("slurm", [head.name], evidence, f"Start it, {_CONSENT}")
        return
    if needed := [name for name in nodes if name in demand.nodes]:
        evidence = f"Slurm's jobs run on {listing(needed)} or name it, and would be lost when it leaves."
        drain = f"scontrol update nodename={','.join(needed)} state=drain reason=leaving"
        yield error("busy", [], evidence, f"Run `{drain}` and let them end or change them, {_CONSENT}")
    if needed := [name for name in partitions if name in demand.partitions]:
        evidence = f"The partition {listing(needed)} has jobs, which would be lost with it."
        yield error("busy", [], evidence, f"Let them end or move them, {_CONSENT}")


def refusals(request: Request, now: Record, members: Sequence[Member], earlier: Roster | None) -> Iterator[Finding]:
    yield from _variables(request, members)
    yield from _nodes(request, now)
    yield from _head(request, now, record.stored(earlier.stack) if earlier else None, _has_moved(members, earlier))
    if earlier and not request.settings.restart:
        yield from _lost_jobs(request, now, members, earlier)
