"""Making the plan from what a run has surveyed, and storing it so that each host reads only its own part."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ...module_utils._survey.fingerprints import digest
from ...module_utils._survey.system import identity
from .._components.bundle import archive, contents
from .._diagnosis.findings import Finding, RefusedError, by_value, error, odd_ones, refuse_if, spread
from .._plan.build import make_plan
from .._plan.mode import Mode
from .._plan.model import Node, Plan, Request
from .._plan.roster import Roster
from .._settings.settings import Settings, check_shared
from .cache import Cache
from .run import MEMBERS, NODE_PLANS, PLAN, Run
from .store import Table, Value

# The faults in a host's variables. The plan tells them for all hosts at once.
REFUSALS = Table("refusal", list[Finding])
# Why the doctor goes on without some nodes.
SET_ASIDE = Value("set aside", list[Finding])
ROSTER = Value("roster", Roster)
# Both by the file's path on a node.
SHARED_FILES = Table("shared file", str)
SHARED_DIGESTS = Table("digest of shared file", str)
# The checksum of each file in the bundle's apt repository, if a bundle is in use.
BUNDLE_FILES = Value("bundle files", dict[str, str])
_BUNDLED = Value("bundled packages", list[str])

# For these findings, the doctor keeps the first node and sets the others aside.
_CLASHES = ("duplicate-node", "hostname-collision")


def request_for(run: Run, nodes: list[Node], members: list[str]) -> Request:
    settings = nodes[0].settings
    offline = bool(settings.bundle) and run.mode is not Mode.BUNDLE
    return Request(run.mode, members, nodes, settings, identity(), offline, run[_BUNDLED].get())


def _to_set_aside(finding: Finding) -> list[str]:
    return finding.hosts[1:] if finding.id in _CLASHES and len(finding.hosts) > 1 else finding.hosts


def _plan_for(run: Run, nodes: list[Node], members: list[str]) -> Plan | None:
    """The doctor takes a refusal for a finding, and goes on without the nodes that it names."""
    refused: list[Finding] = []
    while nodes:
        try:
            return make_plan(request_for(run, nodes, members))
        except RefusedError as refusal:
            aside = {host for one in refusal.findings for host in _to_set_aside(one)}
            if not run.mode.examines or not any(node.name in aside for node in nodes):
                raise
            refused += refusal.findings
            run[SET_ASIDE].put(refused)
            nodes = [node for node in nodes if node.name not in aside]
            members = [name for name in members if name not in aside]
    return None


def _open_bundle(run: Run, given: Settings) -> archive.Manifest | None:
    """Only once in a run."""
    if not (given.bundle and run.mode.applies) or run.mode is Mode.BUNDLE or run[BUNDLE_FILES].exists():
        return None
    manifest = archive.read(Path(given.bundle).expanduser().absolute(), Cache(given.cache_dir))
    run[_BUNDLED].put(manifest.packages)
    return manifest


def _check_bundle(run: Run, plan: Plan, nodes: Mapping[str, Node], manifest: archive.Manifest | None) -> None:
    if run.mode is Mode.BUNDLE:
        kinds = by_value((name, " ".join(contents.platform_of(node))) for name, node in nodes.items())
        if len(kinds) > 1:
            evidence = f"A bundle is for one platform, not {spread(kinds)}."
            raise RefusedError([error("bundle", odd_ones(kinds), evidence, "Choose one with --limit.")])
    elif manifest:
        refuse_if(list(contents.mismatches(manifest, plan, nodes)))
        run[BUNDLE_FILES].put(manifest.repository)


def _store(run: Run, plan: Plan) -> None:
    for name, node in plan.nodes.items():
        run[NODE_PLANS].put(name, node)
    for path, text in plan.shared_files.items():
        run[SHARED_FILES].put(path, text)
        run[SHARED_DIGESTS].put(path, digest(text.encode()))
    if plan.roster:
        run[ROSTER].put(plan.roster)
    run[PLAN].put(replace(plan, roster=None, shared_files={}))


def plan_run(run: Run, members: list[str], pattern: str, unsurveyed: Mapping[str, Settings]) -> Plan | None:
    """Plan for the nodes that were surveyed, if any. `unsurveyed` holds the variables of the other members."""
    refuse_if([finding for found in run[REFUSALS].all().values() for finding in found])
    nodes = run.nodes()
    if strangers := sorted(set(nodes) - set(members)):
        fix = "Add them to that group, leave them out of the play, or set ringup_hosts."
        raise RefusedError([error("bad-variable", strangers, f"They are in the play but not in {pattern}.", fix)])
    check_shared({name: nodes[name].settings if name in nodes else unsurveyed[name] for name in members})
    run[MEMBERS].put(members)
    surveyed = [nodes[name] for name in members if name in nodes]
    manifest = _open_bundle(run, surveyed[0].settings) if surveyed else None
    plan = _plan_for(run, surveyed, members)
    if plan:
        _check_bundle(run, plan, nodes, manifest)
        _store(run, plan)
    return plan
