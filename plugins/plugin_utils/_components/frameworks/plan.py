"""Each node's environments: their recipes, and which node builds for which."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import ClassVar

from ....module_utils._components.config_files import Entry
from ....module_utils._components.frameworks.footprint import FOOTPRINT
from ....module_utils._platform.debian import package_names
from ..._diagnosis.findings import RefusedError, error
from ..._plan.mode import Mode
from ..._plan.model import Changes, Node, Place, Request
from ..._plan.platforms import release_of
from ..._plan.roster import Member
from ..component import Cluster, Component, Stage, Target
from ..gpu.packages import cuda_packages
from ..gpu.stack import Stack
from ..openmpi import plan as mpi
from . import recipes
from .model import FrameworkPlan, HorovodPlan


def _gpus(nodes: Sequence[Node], stack: Stack) -> recipes.Gpus | None:
    if stack.cuda is None:
        return None
    capabilities: dict[str, list[str]] = {}
    for host, own in stack.nodes.items():
        for capability in filter(None, own.compute_capabilities):
            capabilities.setdefault(capability, []).append(host)
    platform = nodes[0].survey.platform
    home = cuda_packages((platform.distribution, platform.version), stack.source, stack.cuda).home
    return recipes.Gpus(stack.cuda, home, capabilities)


def _builder(nodes: Sequence[Node], stack: Stack, gpus: recipes.Gpus | None) -> Node | None:
    """The one with most cores, of those that will have a CUDA compiler if one is needed."""

    def can_compile(node: Node) -> bool:
        return (
            not gpus
            or gpus.cuda_home in node.survey.gpu.toolkits
            or (node.name in stack.nodes and node.settings.cuda_toolkit)
        )

    return max(filter(can_compile, nodes), key=lambda node: node.survey.cores, default=None)


def _kind_plans(
    nodes: Sequence[Node], stack: Stack, framework: str, with_gpus: bool, collects: bool
) -> dict[str, FrameworkPlan]:
    platform, gpus = nodes[0].survey.platform, _gpus(nodes, stack) if with_gpus else None
    flags = frozenset.intersection(*(frozenset(node.survey.cpu_flags) for node in nodes))
    kind = recipes.Kind(platform.distribution, platform.version, platform.architecture, mpi.series(nodes[0]), flags)
    recipe = recipes.recipe(framework, kind, gpus, nodes[0].settings)
    key, installed = recipe.key, {node.name: node.survey.environments.get(framework) for node in nodes}
    have = {name: tuple(one.pins) for name, one in installed.items() if one and one.recipe == key}
    # A node that joins later gets the versions that the others have, not today's.
    pins = Counter(have.values()).most_common(1)[0][0] if have else None
    needing = {name for name in installed if collects or pins is None or have.get(name) != pins}
    damaged = {name: one.damaged for name, one in installed.items() if one and one.damaged and name not in needing}
    needing.update(damaged)
    builder = _builder(nodes, stack, gpus if recipe.has_horovod else None)
    if needing and builder is None:
        evidence = "Horovod is to be built for GPUs, but no node of their kind in this run has the CUDA toolkit."
        fix = "Include a GPU node with ringup_cuda_toolkit, or set ringup_frameworks to []."
        raise RefusedError([error("horovod-build", sorted(needing), evidence, fix)])
    return {
        node.name: FrameworkPlan(
            recipe=recipe,
            pins=list(pins or ()),
            needed=node.name in needing,
            builds=bool(needing) and node is builder,
            damaged=damaged.get(node.name, []),
        )
        for node in nodes
    }


def _packages(node: Node) -> list[str]:
    names = list(package_names.VIRTUAL_ENVIRONMENTS)
    if node.settings.example_data:
        names += package_names.EXAMPLE_DATA
    if node.settings.spark and (release := release_of(node.survey.platform)):
        names.append(release.java)
    return names


def _tools(node: Node) -> list[str]:
    if node.settings.mpi_prefix:
        return package_names.HOROVOD_BUILD
    return package_names.HOROVOD_BUILD + package_names.MPI_HEADERS


def node_plans(request: Request, stack: Stack, members: Sequence[Member]) -> dict[str, HorovodPlan]:
    if not request.settings.frameworks:
        return {}
    kinds: dict[tuple[str, ...], list[Node]] = {}
    for node in request.nodes:
        platform = node.survey.platform
        kinds.setdefault((platform.distribution, platform.version, platform.architecture), []).append(node)
    plans = {}
    # A head without GPUs shares the build of the GPU nodes of its kind, if there are any.
    gpu_kinds = {tuple(member.platform) for member in members if member.gpus}
    for kind, nodes in kinds.items():
        by_framework = [
            _kind_plans(nodes, stack, framework, kind in gpu_kinds, request.mode is Mode.BUNDLE)
            for framework in request.settings.frameworks
        ]
        for node in nodes:
            plans[node.name] = HorovodPlan([one[node.name] for one in by_framework], _packages(node), _tools(node))
    return plans


def example_files() -> list[dict[str, str]]:
    examples = sorted((recipes.COLLECTION / "examples").glob("*.py"))
    return [{"path": f"/opt/ringup/examples/{path.name}", "content": path.read_text()} for path in examples]


def activation_is_due(target: Target) -> bool:
    frameworks = target.changes.horovod.frameworks if target.changes.horovod else []
    if not frameworks:
        return False
    in_use = target.survey.settled.default_framework
    return any(one.needed for one in frameworks) or in_use != frameworks[0].recipe.framework


class Frameworks(Component[HorovodPlan]):
    name, stage, footprint = "horovod", Stage.FRAMEWORKS, FOOTPRINT
    modules: ClassVar[Mapping[str, Place]] = {"horovod": "job"}

    def plan(self, cluster: Cluster) -> dict[str, HorovodPlan]:
        return node_plans(cluster.request, cluster.stack, cluster.roster.members)

    def packages(self, changes: Changes) -> list[str]:
        return changes.horovod.packages if changes.horovod else []

    def files(self, target: Target) -> list[Entry]:
        if target.changes.horovod is None:
            return []
        return [Entry(one["path"], content=one["content"], program=True) for one in example_files()]

    def has_other_work(self, target: Target) -> bool:
        return activation_is_due(target)
