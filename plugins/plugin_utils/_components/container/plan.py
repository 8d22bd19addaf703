"""The job container: what it cannot be combined with, its image, and a host as the roles inside it see it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import ClassVar

from ....module_utils._base import paths
from ....module_utils._components.config_files import Entry
from ....module_utils._components.container.footprint import FOOTPRINT
from ....module_utils._components.container.readiness import OLD_PODMAN_FIX, podman_is_too_old
from ....module_utils._components.frameworks.recipe import digest
from ....module_utils._platform.debian import package_names
from ....module_utils._platform.debian.apt import upstream
from ....module_utils._survey.facts import Survey
from ..._diagnosis.findings import Finding, by_value, error, odd_ones, spread
from ..._plan.model import Changes, Node, Place, Plan, Request
from ..component import Cluster, Component, Draft, Stage, Target
from ..frameworks import plan as frameworks
from ..gpu.present import gpu_ids
from ..job_tools.plan import command_files, wanted
from ..role_files import program
from .model import ContainerPlan

# The releases whose own podman is too old for GPUs.
_OLD_PODMAN = {("Ubuntu", "22.04"): "3.4.4"}


def _podman_version(survey: Survey) -> str:
    """The one that the host has or would get. Empty where only the node can tell, or it is new enough."""
    if survey.image_path:
        return ""
    if "podman" in survey.engines:
        return upstream(survey.packages.get("podman", ""))
    return _OLD_PODMAN.get((survey.platform.distribution, survey.platform.version), "")


def check(request: Request) -> Iterator[Finding]:
    given, hosts = request.settings, [node.name for node in request.nodes]
    if not given.container:
        return
    if given.bundle:
        fix = "Unset one of ringup_bundle and ringup_container."
        yield error("bad-variable", hosts, "A bundle holds no engine and no image.", fix)
    if sharing := [node.name for node in request.nodes if node.survey.ssh.other]:
        evidence = f"The site's sshd holds port {given.ssh_port}, where the container's must listen."
        yield error("port-in-use", sharing, evidence, "Set ringup_ssh_port to a free port.")
    if other := [node.name for node in request.nodes if node.survey.engine not in ("", given.container)]:
        yield error(
            "container", other, "Its jobs run under the other engine.", "First run site without ringup_container."
        )
    for node in request.nodes:
        if given.container == "podman" and gpu_ids(node) and podman_is_too_old(old := _podman_version(node.survey)):
            evidence = f"Its podman {old} cannot give a container GPUs."
            yield error("container", [node.name], evidence, f"{OLD_PODMAN_FIX}.")
    kinds = by_value((node.name, node.survey.platform.architecture) for node in request.nodes)
    if len(kinds) > 1:
        yield error("container", odd_ones(kinds), f"One image cannot serve {spread(kinds)}.", "Split the cluster.")


def builder(plan: Plan, nodes: dict[str, Node]) -> str:
    """A GPU node if there is one, since its plan holds CUDA and NCCL."""
    return max(plan.nodes, key=lambda name: (bool(plan.nodes[name].gpus), nodes[name].survey.cores))


def base(node: Node) -> str:
    platform = node.survey.platform
    return node.settings.container_base or f"localhost/ringup-base:{platform.distribution.lower()}{platform.version}"


def image(plan: Plan, node: Node) -> str:
    """The user's, or else a name that follows from all that the build puts in."""
    given, changes = node.settings, plan.nodes[node.name].changes
    horovod = changes and changes.horovod
    software = horovod and (
        [asdict(one.recipe) for one in horovod.frameworks],
        horovod.packages,
        frameworks.example_files(),
    )
    parts: list[object] = [
        base(node),
        software,
        plan.stack.get("cuda"),
        given.cuda_toolkit,
        given.nccl_version,
        given.mpi_prefix,
        sorted({*wanted(given), *given.system_packages, *(changes.job_tools.for_rdma if changes else ())}),
    ]
    return given.container_image or f"localhost/ringup-job:{digest(*parts)}"


def from_inside(host: Survey, inside: Survey) -> Survey:
    """The hardware, the driver, the firewall and Slurm's jobs stay the host's."""
    gpu = replace(host.gpu, toolkits=inside.gpu.toolkits, nccl=inside.gpu.nccl)
    platform = replace(inside.platform, container=True)
    return replace(
        inside,
        platform=platform,
        gpu=gpu,
        rdma=host.rdma,
        firewall=host.firewall,
        slurm=host.slurm,
        settled=replace(inside.settled, firewall=host.settled.firewall),
        login_user=host.login_user,
        engine=host.engine,
    )


def with_image(node: Node, building: Survey) -> Survey:
    """A host, which has its engine by now, as if it had the software of the image that is being built."""
    host = replace(node.survey, engines=[str(node.settings.container)])
    platform = replace(host.platform, distribution=building.platform.distribution, version=building.platform.version)
    gpu = replace(host.gpu, toolkits=building.gpu.toolkits, nccl=building.gpu.nccl)
    return replace(
        host,
        platform=platform,
        gpu=gpu,
        packages=building.packages,
        environments=building.environments,
        mpi=building.mpi,
    )


def _plan(node: Node, engine: str, has_gpus: bool) -> ContainerPlan:
    # Docker must find the toolkit when it starts.
    packages = list(package_names.CONTAINER_GPUS) if has_gpus else []
    packages += package_names.CONTAINER_HOST
    # An engine that is there already may come from other packages.
    if engine not in node.survey.engines:
        packages += package_names.ENGINES[engine]
    return ContainerPlan(engine, packages)


class Container(Component[ContainerPlan]):
    name, stage, footprint = "container", Stage.CONTAINER, FOOTPRINT
    modules: ClassVar[Mapping[str, Place]] = {"container": "host"}

    def refusals(self, draft: Draft) -> Iterator[Finding]:
        return check(draft.request)

    def plan(self, cluster: Cluster) -> dict[str, ContainerPlan]:
        engine = cluster.request.settings.container
        if not engine:
            return {}
        return {node.name: _plan(node, engine, node.name in cluster.stack.nodes) for node in cluster.request.nodes}

    def packages(self, changes: Changes) -> list[str]:
        return changes.container.packages if changes.container else []

    def files(self, target: Target) -> list[Entry]:
        if not target.changes.container:
            return []
        way_in = program(paths.CONTAINER_RUN, "container", "ringup_run.py")
        return [way_in, *command_files(target)]

    def has_other_work(self, target: Target) -> bool:
        return target.changes.container is not None
