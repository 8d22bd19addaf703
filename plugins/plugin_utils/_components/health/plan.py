"""Each node's own checks: whether our Slurm or a timer runs them, and what they may do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar

from ....module_utils._base import paths
from ....module_utils._base.commands import SYSTEM_PATH
from ....module_utils._components.config_files import Entry
from ....module_utils._components.health import stored
from ....module_utils._components.health.footprint import FOOTPRINT
from ..._command.upkeep.occasions import EPILOG, INTERVAL, PROLOG, SEND_JOB_ELSEWHERE, Occasion
from ..._diagnosis.findings import Finding, error
from ..._plan.model import Node, Place, Request
from ..component import Cluster, Component, Draft, Stage, Target
from ..role_files import render
from .model import HealthPlan


def _has_slurm(node: Node) -> bool:
    return node.settings.slurm or bool(node.survey.slurm.conf)


def _refusals(request: Request) -> Iterator[Finding]:
    given, hosts = request.settings, [node.name for node in request.nodes]
    if not given.health_interval:
        with_metrics = [node.name for node in request.nodes if node.settings.metrics_dir]
        for name, setting_it in (("drain", hosts if given.drain else []), ("metrics_dir", with_metrics)):
            if setting_it:
                evidence = f"ringup_{name} is set, but the nodes do not check themselves."
                yield error("bad-variable", setting_it, evidence, "Set ringup_health_interval, such as to 60.")
    if given.drain and given.container:
        evidence = "ringup_drain needs Slurm, which cannot start jobs in the job container."
        yield error("bad-variable", hosts, evidence, "Unset it: `ringup run` refuses a sick node without it.")
    elif given.drain and not any(map(_has_slurm, request.nodes)):
        evidence = "ringup_drain is set, but these nodes belong to no Slurm."
        fix = "Set ringup_slurm, or unset ringup_drain: `ringup run` refuses a sick node without it."
        yield error("bad-variable", hosts, evidence, fix)


def _plan(node: Node, members: int) -> HealthPlan:
    given = node.settings
    # A running slurmd goes on calling the hooks until it has read a slurm.conf without them.
    has_hooks = given.slurm or node.survey.slurm.is_ours
    if not given.health_interval:
        return HealthPlan(has_hooks=has_hooks)
    most_drained = max(1, members * given.drain_ceiling // 100) if given.drain and _has_slurm(node) else 0
    settings = stored.Upkeep(given.health_interval, most_drained, given.metrics_dir)
    return HealthPlan(settings, has_hooks, has_timer=not given.slurm)


def hook(occasion: Occasion, search_path: str = SYSTEM_PATH) -> str:
    refusal = SEND_JOB_ELSEWHERE if occasion.name == PROLOG.name else None
    return render("health", "hook.sh.j2", paths=paths, search_path=search_path, occasion=occasion, refusal=refusal)


def _hooks() -> list[Entry]:
    occasions = {paths.HEALTH_CHECK: INTERVAL, paths.HEALTH_PROLOG: PROLOG, paths.HEALTH_EPILOG: EPILOG}
    return [Entry(path, content=hook(one), mode="0755", program=True) for path, one in occasions.items()]


def _timer(interval: int) -> list[Entry]:
    service = render("health", "ringup-health.service.j2", paths=paths, occasion=INTERVAL)
    return [
        Entry(paths.HEALTH_SERVICE, content=service, program=True),
        Entry(paths.HEALTH_TIMER, content=render("health", "ringup-health.timer.j2", interval=interval), program=True),
        Entry(paths.HEALTH_TIMER_ENABLED, link=paths.HEALTH_TIMER),
    ]


def _only_if(is_wanted: bool, entries: list[Entry]) -> list[Entry]:
    return entries if is_wanted else [Entry(one.path, absent=True, program=True) for one in entries]


class Health(Component[HealthPlan]):
    name, stage, footprint = "health", Stage.SCHEDULER, FOOTPRINT
    # The kernel's log, the disks and systemd are the host's.
    modules: ClassVar[Mapping[str, Place]] = {"health": "host"}

    def refusals(self, draft: Draft) -> Iterator[Finding]:
        return _refusals(draft.request)

    def plan(self, cluster: Cluster) -> dict[str, HealthPlan]:
        return {node.name: _plan(node, len(cluster.request.members)) for node in cluster.request.nodes}

    def files(self, target: Target) -> list[Entry]:
        plan = target.changes.health or HealthPlan()
        settings = plan.settings or stored.Upkeep(interval=0)
        return [
            *_only_if(plan.has_hooks, _hooks()),
            *_only_if(plan.has_timer, _timer(settings.interval)),
            *_only_if(bool(plan.settings), [Entry(paths.UPKEEP_SETTINGS, stored.text_of(settings), program=True)]),
        ]

    def has_other_work(self, target: Target) -> bool:
        # The survey of a job container does not show its host's files.
        if target.changes.container:
            return True
        plan = target.changes.health
        return bool(plan and plan.has_timer) and not target.survey.settled.health_timer
