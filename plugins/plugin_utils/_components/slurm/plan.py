"""Slurm: the head controls, and all members run jobs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar

from ....module_utils._base import paths
from ....module_utils._components.config_files import Entry
from ....module_utils._components.slurm.footprint import FOOTPRINT
from ....module_utils._platform.debian import package_names
from ..._diagnosis.findings import Finding
from ..._plan.model import Changes, Node, Place
from ..component import Cluster, Component, SharedFile, Stage, Target
from ..limits.plan import limits_of
from ..role_files import ROSTER, render
from . import conf, record
from .model import Record, Shape, SlurmPlan

# Any of Slurm's commands reads the whole file first. This one asks no daemon.
_VALIDATE = "env SLURM_CONF=%s scontrol show hostnames node"


def _record(cluster: Cluster) -> Record | None:
    """None also where our Slurm is to be left as it is."""
    return record.stored(cluster.roster.stack) if cluster.request.settings.slurm else None


def _devices(node: Node, gpus: int) -> list[int]:
    """Before its driver is loaded, a node has none."""
    present = node.survey.slurm.devices
    return present[:gpus] if len(present) >= gpus else list(range(gpus))


def _may_grow(node: Node, shape: Shape) -> bool:
    slurm = node.survey.slurm
    return slurm.has_slurmd and (slurm.node is None or shape.gpus > slurm.node.gpus or shape.cpus > slurm.node.cpus)


def _packages(node: Node, is_controller: bool) -> list[str]:
    names = package_names.SLURM + (package_names.SLURM_CONTROLLER if is_controller else [])
    is_ours = set(package_names.MODULE_COMMAND) <= node.survey.packages.keys()
    return names + (package_names.MODULE_COMMAND if is_ours or not node.survey.gridengine.has_module_command else [])


def _unconfined(cluster: Cluster, known: Record) -> Iterator[Finding]:
    if known.confines or not any(shape.gpus for shape in known.shapes.values()):
        return
    unable = [node.name for node in cluster.request.nodes if not record.can_confine(node)]
    evidence = "Slurm names a job's GPUs in CUDA_VISIBLE_DEVICES, but does not keep it off the others."
    fix = "That takes cgroups on all nodes: no containers, and under cgroup v2 Slurm 22.05 or later."
    yield Finding("slurm", "info", unable, evidence, fix)


def _way_around(cluster: Cluster) -> Iterator[Finding]:
    theirs = any(node.survey.slurm.node and not node.survey.slurm.is_ours for node in cluster.request.nodes)
    if theirs and set(cluster.users) - {"root"}:
        evidence = "The nodes belong to a Slurm that is not ours, and the job sshd lets the job users in without a job."
        yield Finding("slurm", "info", [], evidence, "To prevent that, leave ringup_user and ringup_users unset.")


class Slurm(Component[SlurmPlan]):
    name, stage, footprint = "slurm", Stage.SCHEDULER, FOOTPRINT
    modules: ClassVar[Mapping[str, Place]] = {"slurm": "host"}

    def plan(self, cluster: Cluster) -> dict[str, SlurmPlan]:
        known, members = _record(cluster), cluster.roster.members
        if known is None:
            return {}
        return {
            node.name: SlurmPlan(
                head=known.head,
                controller=members[0].hostname,
                is_controller=node.name == known.head,
                may_grow=_may_grow(node, known.shapes[node.name]),
                partitions=known.partitions,
                packages=_packages(node, node.name == known.head),
                devices=_devices(node, known.shapes[node.name].gpus),
                cgroup_conf=conf.cgroup_conf(known),
                limits=limits_of(node),
            )
            for node in cluster.request.nodes
        }

    def remarks(self, cluster: Cluster) -> list[Finding]:
        if known := _record(cluster):
            return [*record.postponed(cluster.request, known), *_unconfined(cluster, known)]
        return list(_way_around(cluster))

    def shared_files(self, cluster: Cluster) -> dict[str, str]:
        known, given = _record(cluster), cluster.request.settings
        return {paths.SLURM_CONF: conf.slurm_conf(known, cluster.roster.members, given)} if known else {}

    def packages(self, changes: Changes) -> list[str]:
        return changes.slurm.packages if changes.slurm else []

    def files(self, target: Target) -> list[Entry]:
        plan = target.changes.slurm
        if plan is None:
            return []
        controller = Entry(paths.SLURMCTLD_OPTIONS, content=render("slurm", "slurmctld.conf.j2"))
        prolog = render("slurm", "task_prolog.sh.j2", interface=target.plan.interface)
        return [
            Entry(paths.SLURM_TASK_PROLOG, content=prolog, mode="0755", program=True),
            # Before the rest, so that none of it is written if Slurm refuses a setting of the user's.
            SharedFile(paths.SLURM_CONF, validate=_VALIDATE),
            Entry(paths.SLURM_GRES, content=conf.gres_conf(plan.devices)),
            Entry(paths.SLURM_CGROUP, content=plan.cgroup_conf, absent=not plan.cgroup_conf),
            Entry(paths.SLURMD_OPTIONS, content=render("slurm", "slurmd.conf.j2", plan=plan)),
            *([controller] if plan.is_controller else []),
            ROSTER,
        ]

    def has_other_work(self, target: Target) -> bool:
        return target.changes.slurm is not None
