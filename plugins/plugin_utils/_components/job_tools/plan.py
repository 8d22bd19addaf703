"""What those who train need on each node: the command `ringup`, rsync and ss for it, compilers, and perftest."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._base import files, paths
from ....module_utils._components.config_files import Entry
from ....module_utils._components.job_tools.footprint import FOOTPRINT
from ....module_utils._platform.debian import package_names
from ..._diagnosis.findings import Finding, Severity, by_value
from ..._fabric.rails import wants_rdma
from ..._plan.model import Changes, Node, Request
from ..._settings.settings import Settings
from ..component import Cluster, Component, Stage, Target
from . import zipapp
from .model import JobToolsPlan

_FOR_THE_COMMAND = package_names.COPYING + package_names.CONNECTIONS
_NEEDS = {
    "`ringup push` and `pull`": package_names.COPYING,
    "`ringup why`": package_names.CONNECTIONS,
    "the test of the RDMA rails": package_names.RDMA_TESTS,
    "`mpicc`": ["g++", *package_names.MPI_HEADERS],
    "`torch.compile`": package_names.COMPILERS,
    "`python3 -m venv`": package_names.VIRTUAL_ENVIRONMENTS,
}


def wanted(settings: Settings) -> list[str]:
    names = list(_FOR_THE_COMMAND)
    if settings.build_tools and (settings.frameworks or "build_tools" in settings.given):
        names += package_names.COMPILERS + package_names.VIRTUAL_ENVIRONMENTS
        if not settings.mpi_prefix:
            names += package_names.MPI_HEADERS
    return names


def _for_rdma(request: Request) -> dict[str, list[str]]:
    """By host. A vendor's stack has its own perftest, but not inside the job container, whose image serves all."""
    beside_adapter = {node.name for node in request.nodes if node.survey.rdma.has_adapter and wants_rdma(node)}

    def needs(node: Node) -> bool:
        if node.settings.container:
            return bool(beside_adapter)
        return node.name in beside_adapter and not node.survey.rdma.vendor_stack

    return {node.name: package_names.RDMA_TESTS if needs(node) else [] for node in request.nodes}


def _out_of_reach(request: Request, node: Node, for_rdma: list[str]) -> list[str]:
    """A bundle or an image from before these tools were installed must go on serving."""
    missing = [name for name in wanted(node.settings) + for_rdma if name not in node.survey.packages]
    if node.survey.image_path:
        return missing
    return [name for name in missing if request.bundled is not None and name not in request.bundled]


def _remark(request: Request, lacking: list[str], hosts: list[str]) -> Finding:
    uses = [use for use, names in _NEEDS.items() if set(names) & set(lacking)]
    compiles = any(name not in _FOR_THE_COMMAND + package_names.RDMA_TESTS for name in lacking)
    severity: Severity = "warning" if compiles and "build_tools" in request.settings.given else "info"
    if request.bundled is None:
        kind, holder, fix = "container", "image", "Add them to the image."
    else:
        kind, holder, fix = "bundle", "bundle", "Make the bundle anew with ringup.cluster.bundle."
    evidence = f"The {holder} lacks {', '.join(lacking)}, so these do not work: {', '.join(uses)}."
    return Finding(kind, severity, hosts, evidence, fix)


def _health_settings(given: Settings) -> str:
    if given.use_gpus and not (given.expect or given.xid_actions):
        return ""
    return files.state_text(
        paths.HEALTH_FORMAT, expect=given.expect, xid_actions=given.xid_actions, use_gpus=given.use_gpus
    )


def command_files(target: Target) -> list[Entry]:
    """A host with a job container has them too."""
    text = target.changes.job_tools.health_settings
    settings = Entry(paths.HEALTH_SETTINGS, content=text, absent=not text, program=True)
    return [*zipapp.entries(target.survey.command_name_is_free), settings]


class JobTools(Component[JobToolsPlan]):
    name, stage, footprint = "job_tools", Stage.APPLY, FOOTPRINT

    def plan(self, cluster: Cluster) -> dict[str, JobToolsPlan]:
        plans, for_rdma = {}, _for_rdma(cluster.request)
        for node in cluster.request.nodes:
            own = for_rdma[node.name]
            left_out = _out_of_reach(cluster.request, node, own)
            packages = [name for name in wanted(node.settings) + own if name not in left_out]
            plans[node.name] = JobToolsPlan(packages, own, _health_settings(node.settings))
        return plans

    def remarks(self, cluster: Cluster) -> Iterator[Finding]:
        request, for_rdma = cluster.request, _for_rdma(cluster.request)
        for lacking, hosts in by_value(
            (node.name, " ".join(_out_of_reach(request, node, for_rdma[node.name]))) for node in request.nodes
        ).items():
            if lacking:
                yield _remark(request, lacking.split(), hosts)

    def packages(self, changes: Changes) -> list[str]:
        return changes.job_tools.packages

    def files(self, target: Target) -> list[Entry]:
        return command_files(target)
