"""One run of a playbook: what its steps record, and what follows from that for the next step."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...module_utils._checks.gpu_state.model import GpuState
from ...module_utils._checks.job_view.model import JobView, Machine
from ...module_utils._checks.launch_trial.trial import Trial
from ...module_utils._checks.link_speed.search import Speeds
from ...module_utils._launch.allreduce import Allreduce
from ...module_utils._launch.result import SmokeResult
from ...module_utils._launch.training import TrainingResult
from ...module_utils._survey.facts import Listener, Survey
from ...module_utils._survey.fingerprints import digest
from ...module_utils._survey.system import identity
from .._checks.observations import EVERY_PAIR_UP_TO, Failure, Observations, Probe
from .._components.bundle import archive, contents
from .._components.openmpi.site_mpi import with_prefix
from .._diagnosis.findings import Finding, RefusedError, by_value, error, odd_ones, refuse_if, spread
from .._plan.build import make_plan
from .._plan.model import Mode, Node, Plan, Request
from .._report.folder import last_pass, set_aside
from .._settings.settings import Settings, check_shared
from .cache import Cache
from .codec import decode
from .store import Store

BACKENDS = ("mpi", "nccl", "horovod-pytorch", "horovod-tensorflow", "nccl-tests")
# Of the nodes in such a finding, the first can still be examined.
_CLASHES = ("duplicate-node", "hostname-collision")


class Run:
    def __init__(self, store: Store) -> None:
        self.store = store

    def begin(self, purpose: str, members: list[str], report_dir: Path | None) -> None:
        """Start afresh. A role in a user's own play has no beginning, and so applies and writes no report."""
        self.store.clear()
        self.store.put("run", "purpose", purpose)
        self.store.put("run", "id", secrets.token_hex(8))
        self.store.put("run", "members", members)
        self.store.put("run", "report_dir", report_dir and str(report_dir))
        if report_dir:
            set_aside(report_dir)

    @property
    def purpose(self) -> str | None:
        purpose: str | None = self.store.get("run", "purpose")
        return purpose

    @property
    def mode(self) -> Mode:
        return "apply" if self.purpose in ("apply", "bundle", None) else "prove"

    @property
    def id(self) -> str:
        return str(self.store.once("run", "id", lambda: secrets.token_hex(8)))

    @property
    def report_dir(self) -> Path | None:
        path = self.store.get("run", "report_dir")
        return Path(path) if path else None

    def record_settings(self, host: str, settings: Settings) -> bool:
        """Returns whether the host was surveyed with these settings already."""
        known = self.store.get("settings", host) == asdict(settings) and self.store.get("survey", host) is not None
        if not known:
            self.store.put("settings", host, asdict(settings))
        return known

    def record_refusal(self, host: str, refusal: RefusedError) -> None:
        self.store.put("refusal", host, [asdict(finding) for finding in refusal.findings])
        self.store.drop("run", "plan")

    def record_survey(self, host: str, survey: dict[str, Any]) -> None:
        if survey["roster"]:
            self.store.put("roster", survey["roster_digest"], survey["roster"])
        self.store.put("survey", host, {**survey, "roster": None})
        self.store.drop("run", "plan")

    def record_keys(self, host: str, host_key: str, user_keys: Mapping[str, str]) -> None:
        survey = self.store.get("survey", host)
        survey["ssh"]["host_key"] = host_key
        for user, key in user_keys.items():
            survey["accounts"][user]["public_key"] = key
        survey["ssh"]["current"] = False
        self.record_survey(host, survey)

    def record_failure(self, host: str, failure: Failure) -> None:
        """The first failure on a host is the cause of the later ones."""
        self.store.once("failure", host, lambda: asdict(failure))

    def takes_part(self, host: str) -> bool:
        return self.store.get("slice", host) is not None and self.store.get("failure", host) is None

    def nodes(self) -> dict[str, Node]:
        rosters = self.store.all("roster")
        nodes = {}
        for host, data in self.store.all("survey").items():
            survey = decode(Survey, data)
            survey = replace(survey, roster=rosters.pop(survey.roster_digest, None))
            nodes[host] = Node(host, survey, decode(Settings, self.store.get("settings", host)))
        return nodes

    def plan(self) -> Plan | None:
        data = self.store.get("run", "plan")
        return decode(Plan, data) if data else None

    def make_plan(self, members: list[str], pattern: str, unsurveyed: Mapping[str, Settings]) -> Plan | None:
        """Plan for the nodes that were surveyed, if any. `unsurveyed` holds the variables of the other members."""
        refuse_if([decode(Finding, one) for found in self.store.all("refusal").values() for one in found])
        nodes = self.nodes()
        if strangers := sorted(set(nodes) - set(members)):
            fix = "Add them to that group, leave them out of the play, or set ringup_hosts."
            raise RefusedError([error("bad-variable", strangers, f"They are in the play but not in {pattern}.", fix)])
        check_shared({name: nodes[name].settings if name in nodes else unsurveyed[name] for name in members})
        self.store.put("run", "members", members)
        if not nodes:
            return None
        plan = self._plan_for([nodes[name] for name in members if name in nodes], members)
        if plan is None:
            return None
        self._check_bundle(plan, nodes)
        for name, node in plan.nodes.items():
            self.store.put("slice", name, asdict(node))
        for name, value in plan.shared.items():
            self.store.put("shared", name, value)
            if isinstance(value, str):
                self.store.put("digest", name, digest(value.encode()))
        self.store.put("run", "plan", asdict(replace(plan, shared={})))
        return plan

    def request(self, nodes: list[Node], members: list[str]) -> Request:
        settings, collects = nodes[0].settings, self.purpose == "bundle"
        offline = bool(settings.bundle) and not collects
        return Request(self.mode, members, nodes, settings, identity(), offline, collects, self.purpose == "apply")

    def _check_bundle(self, plan: Plan, nodes: Mapping[str, Node]) -> None:
        given = nodes[next(iter(plan.nodes))].settings
        if self.purpose == "bundle":
            kinds = by_value((name, " ".join(contents.platform_of(node))) for name, node in nodes.items())
            evidence, fix = f"A bundle is for one platform, not {spread(kinds)}.", "Choose one with --limit."
            refuse_if([error("bundle", odd_ones(kinds), evidence, fix)] * (len(kinds) > 1))
        elif given.bundle and self.mode == "apply" and self.store.get("run", "repository") is None:
            manifest = archive.read(Path(given.bundle).expanduser().absolute(), Cache(given.cache_dir))
            refuse_if(list(contents.mismatches(manifest, plan, nodes)))
            self.store.put("run", "repository", manifest.repository)

    def place(self, host: str) -> str | None:
        """`job` or `build` while the roles of the job stack are to run in that container."""
        place: str | None = self.store.get("place", host)
        return place

    def record_remark(self, host: str, finding: Finding) -> None:
        self.store.put("remark", host, asdict(finding))

    def _plan_for(self, nodes: list[Node], members: list[str]) -> Plan | None:
        """The doctor takes a refusal for a finding, and goes on without the nodes that it names."""
        while nodes:
            try:
                return make_plan(self.request(nodes, members))
            except RefusedError as refusal:
                aside = {
                    host
                    for one in refusal.findings
                    for host in (one.hosts[1:] if one.id in _CLASHES and len(one.hosts) > 1 else one.hosts)
                }
                if self.purpose != "doctor" or not any(node.name in aside for node in nodes):
                    raise
                self.store.put("set_aside", str(len(nodes)), [asdict(one) for one in refusal.findings])
                nodes = [node for node in nodes if node.name not in aside]
                members = [name for name in members if name not in aside]
        return None

    def record_no_root(self, host: str) -> None:
        self.store.put("unprivileged", host, True)
        self.store.put(
            "slice", host, {**self.store.get("slice", host), "escalate": False, "escalate_for_others": False}
        )

    def earlier_sweeps(self) -> list[Allreduce]:
        def find() -> list[dict[str, Any]]:
            return last_pass(self.report_dir, self.store.names("slice")) if self.report_dir else []

        return [decode(Allreduce, one) for one in self.store.once("run", "earlier", find)]

    def forget_probes(self) -> None:
        for kind in ("proof", "port_check", "listening", "probe share", "probed"):
            self.store.clear(kind)

    def observations(self) -> Observations:
        everything, members = self.store.all, self.store.get("run", "members", [])
        examined, plan = everything("examined"), self.plan()
        visits = {host: visit for data in examined.values() for host, visit in data["views"].items()}
        return Observations(
            doctor=self.purpose == "doctor",
            set_aside=[decode(Finding, one) for found in everything("set_aside").values() for one in found],
            remarks=[decode(Finding, one) for one in everything("remark").values()],
            unprivileged=self.store.names("unprivileged"),
            views={host: decode(JobView, visits[host]["view"]) for host in members if "view" in visits.get(host, ())},
            view_errors={host: visit["error"] for host, visit in visits.items() if "error" in visit},
            machines={host: decode(Machine, data["machine"]) for host, data in examined.items()},
            speeds=next((decode(Speeds, data["speeds"]) for data in everything("speeds").values()), Speeds()),
            earlier=self.earlier_sweeps(),
            members=members,
            sampled=self.store.get("proof", "count", 0) > EVERY_PAIR_UP_TO,
            launched=self.store.get("proof", "launched", []),
            plan=plan,
            nodes={name: with_prefix(node, plan.found_mpi if plan else None) for name, node in self.nodes().items()},
            failures={host: decode(Failure, data) for host, data in everything("failure").items()},
            port_holders={
                host: [decode(Listener, one) for one in data["listeners"]]
                for host, data in everything("port_check").items()
            },
            probes={host: decode(Probe, data) for host, data in everything("probed").items()},
            trials={
                host: {user: decode(Trial, one) for user, one in data["trials"].items()}
                for host, data in everything("launchers").items()
            },
            trial_users=self.store.get("proof", "trial users", []),
            training=[decode(TrainingResult, data) for data in everything("training").values()],
            gpus={host: decode(GpuState, data["state"]) for host, data in everything("gpu_state").items()},
            smoke=[decode(SmokeResult, data) for backend in BACKENDS for data in everything(backend).values()],
        )
