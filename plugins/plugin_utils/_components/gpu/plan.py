"""From the cluster's GPU stack to what each node's roles are to do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from ....module_utils._components.gpu.driver_plan import Driver
from ....module_utils._components.gpu.footprint import FOOTPRINT
from ....module_utils._platform.debian import package_names
from ....module_utils._platform.debian.apt import upstream
from ..._diagnosis.findings import Finding, RefusedError, error, refuse_if
from ..._plan.mode import Mode
from ..._plan.model import Changes, Node, Place, Request
from ..._plan.roster import Member, Roster
from ..component import Cluster, Component, Stage, Target
from ..frameworks.recipes import TENSORFLOW_CUDA
from . import driver_names, packages
from .catalogue import LOWEST_BRANCH_FOR_DEBIANS_TOOLKIT, RACK_NVLINK_IDS, within
from .model import GpuPlan, SourcePlan
from .nccl import NcclOffers, choose_nccl, is_after, last_release
from .present import gpu_ids, has_nvswitch
from .stack import GpuHost, NodeStack, Pins, Stack, plan_stack

_ENROL = {
    "Ubuntu": "update-secureboot-policy --new-key && mokutil --import /var/lib/shim-signed/mok/MOK.der",
    "Debian": "mkdir -p /var/lib/dkms && openssl req -new -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN=DKMS "
    "-keyout /var/lib/dkms/mok.key -outform DER -out /var/lib/dkms/mok.pub && mokutil --import /var/lib/dkms/mok.pub",
}


def _host(node: Node, keeps_its_cuda: bool, with_bundle: bool) -> GpuHost:
    platform, found = node.survey.platform, node.survey.gpu
    # A job container does not see the host's toolkits, and a bundle is made on one host for others.
    toolkits = [] if node.settings.container or with_bundle else found.toolkits
    return GpuHost(
        platform.distribution,
        platform.version,
        platform.architecture,
        gpu_ids(node),
        nvswitch=has_nvswitch(node),
        driver=found.driver or None,
        modules=found.modules if found.driver else None,
        driver_is_ours=found.driver_is_ours,
        replace_driver=node.settings.replace_driver,
        driver_is_partial=found.driver_is_partial,
        driver_is_unpackaged=found.driver_is_unpackaged,
        toolkits=tuple(home.removeprefix("/usr/local/cuda-") for home in toolkits),
        gets_toolkit=node.settings.cuda_toolkit and not (keeps_its_cuda or with_bundle),
    )


def choose_stack(request: Request, members: Sequence[Member], earlier: Roster | None) -> Stack:
    """For all members: the GPUs of one that was not surveyed must run the cluster's CUDA too."""
    given, before = request.settings, earlier.stack if earlier else {}
    stands = bool(before.get("cuda")) and (not given.cuda_version or within(before["cuda"], given.cuda_version))
    provisioned = {member.name for member in earlier.members} if earlier and stands else set()
    with_bundle = request.offline or request.mode is Mode.BUNDLE
    hosts = {node.name: _host(node, node.name in provisioned, with_bundle) for node in request.nodes}
    for member in members:
        if member.name not in hosts and member.gpus:
            distribution, version, architecture = member.platform
            hosts[member.name] = GpuHost(distribution, version, architecture, member.gpus, nvswitch=False)
    source = before.get("source", "auto") if given.gpu_source == "auto" and stands else given.gpu_source
    for_tensorflow = "tensorflow" in given.frameworks and not given.tensorflow_version and not before.get("cuda")
    cuda = given.cuda_version or (TENSORFLOW_CUDA if for_tensorflow else None)
    pins = Pins(cuda, given.driver_branch, given.driver_modules, given.nccl_version, source, before.get("cuda"))
    return plan_stack(hosts, replace(pins, for_containers=bool(given.container)))


def _obstacles(node: Node, stack: NodeStack) -> Iterator[Finding]:
    found = node.survey.gpu
    builds = stack.action == "replace" or (stack.action == "install" and not found.driver_is_ours)
    if builds and found.secure_boot == "on":
        evidence = "Secure Boot is on and trusts no key of this host's, so the kernel would refuse the driver's module."
        enrol = _ENROL[node.survey.platform.distribution]
        fix = f"Turn it off in the firmware, or run `{enrol}`, reboot, and confirm the key at the console."
        yield error("secure-boot", [node.name], evidence, fix)
    if stack.action == "replace" and _is_busy(node) and not node.settings.restart:
        fix = "Let the jobs end, or consent with ringup_restart."
        yield error("busy", [node.name], "Its driver must be replaced, but its GPUs are in use.", fix)


def _toolkit_needs_other_driver(nodes: Sequence[Node], stack: Stack) -> Iterator[Finding]:
    for node in nodes:
        branch = stack.nodes[node.name].driver_branch
        debians = stack.source == "distribution" and node.survey.platform.distribution == "Debian"
        if debians and node.settings.cuda_toolkit and branch < LOWEST_BRANCH_FOR_DEBIANS_TOOLKIT:
            evidence = f"Debian's CUDA {stack.cuda} would install a newer driver's libraries beside its {branch}."
            fix = "Set ringup_cuda_toolkit to false and ringup_frameworks to []."
            yield error("gpu-not-carried", [node.name], evidence, fix)


def _without_imex(nodes: Sequence[Node], stack: Stack) -> Iterator[Finding]:
    """NCCL refuses to start between the hosts of a rack without IMEX. Only the site knows which hosts share one."""
    in_racks = [node for node in nodes if not RACK_NVLINK_IDS.isdisjoint(gpu_ids(node))]
    if not in_racks or len(stack.nodes) == 1:
        return
    for node in in_racks:
        nccl_settings = {**node.survey.site_nccl_conf, **node.settings.nccl_conf}
        if not node.survey.gpu.imex_channel and nccl_settings.get("NCCL_MNNVL_ENABLE") != "0":
            evidence = "Its GPUs reach other hosts over NVLink, and it has no IMEX channel, so NCCL would not start."
            fix = (
                "Set up nvidia-imex, with NVreg_CreateImexChannel0=1. To go without NVLink between hosts, "
                "or to have the driver installed first, set NCCL_MNNVL_ENABLE to 0 in ringup_nccl_conf."
            )
            yield error("fabric-manager", [node.name], evidence, fix)


def _nccl_too_new(stack: Stack) -> Iterator[Finding]:
    for name, own in stack.nodes.items():
        last = last_release(own.compute_capabilities)
        if stack.nccl and is_after(stack.nccl, last):
            evidence = f"NCCL {stack.nccl} has no kernels for GPUs of capability {own.compute_capabilities[0]}."
            yield error("gpu-pin", [name], evidence, f"Set ringup_nccl_version to {last} or older, or unset it.")


def _is_busy(node: Node) -> bool:
    return node.survey.runs_scheduled_jobs or any(gpu.busy for gpu in node.survey.gpu.state.gpus)


def _may_reboot(node: Node, controller: str) -> bool:
    survey = node.survey
    # The controller may run in a container on this node.
    carries_controller = survey.identity.split("/")[0] == controller.split("/")[0] and not survey.platform.container
    if carries_controller or survey.identity == controller:
        return False
    return node.settings.reboot and (node.settings.restart or not _is_busy(node))


def _source(node: Node, stack: Stack, offline: bool) -> SourcePlan:
    if offline:
        return SourcePlan(None, "", "", [])
    platform, given = node.survey.platform, node.settings
    release = (platform.distribution, platform.version)
    components = packages.components(release, stack.source)
    if stack.source != "nvidia":
        return SourcePlan(None, "", "", components)
    repository = packages.repository(release, platform.architecture)
    url = f"{(given.nvidia_repository or packages.NVIDIA_URL).rstrip('/')}/{repository.path}"
    key_url = given.nvidia_key_url or f"{url}/{repository.key_file}"
    return SourcePlan(url, key_url, (given.nvidia_key_fingerprint or repository.fingerprint).upper(), components)


def _driver(node: Node, stack: Stack) -> Driver | None:
    platform, found, own = node.survey.platform, node.survey.gpu, stack.nodes[node.name]
    version = upstream(found.driver) if found.driver and own.action != "replace" else None
    if own.action == "keep":
        tools = found.driver_is_partial
        fabric_manager = own.fabric_manager and not (found.state.fabric_manager or platform.container)
        if not (tools or fabric_manager):
            return None
        sets = driver_names.additions(platform.distribution, own, found.driver_packages, tools, fabric_manager)
    else:
        # A driver of ours that is in place stays as it is.
        graphics = found.has_graphics and version is None
        sets = [driver_names.whole(platform.distribution, stack.source, own, graphics)]
        if node.settings.gpu_source == "auto" or version:
            same_branch = bool(version or node.settings.driver_branch)
            sets += driver_names.from_other_source(platform, stack.source, own, graphics, same_branch)
    return Driver(
        branch=own.driver_branch,
        modules=own.modules,
        version=version,
        kept=own.action == "keep",
        replaces=found.driver if own.action == "replace" else None,
        sets=sets,
        distribution=platform.distribution,
    )


def _nccl_is_settled(nodes: Sequence[Node], stack: Stack, last: str | None) -> bool:
    have = {node.name: NcclOffers([], None, node.survey.gpu.nccl or None) for node in nodes}
    own_packages = stack.source != "nvidia"
    try:
        return bool(choose_nccl(str(stack.cuda), have, stack.nccl, distribution_packages=own_packages, last=last))
    except RefusedError:
        return False


def _toolkit_packages(node: Node, toolkit: packages.CudaPackages, kept: bool, collects: bool) -> list[str]:
    """None for a toolkit that the site has installed. A bundle needs the packages all the same."""
    found = node.survey.gpu
    theirs = toolkit.home in found.toolkits and toolkit.home not in found.our_toolkits
    if not node.settings.cuda_toolkit or (theirs and (kept or not collects)):
        return []
    return toolkit.packages


def _services(own: NodeStack) -> list[str]:
    services = [] if own.action == "keep" else ["nvidia-persistenced"]
    if own.fabric_manager:
        services.append("nvidia-fabricmanager")
    return services


def node_plans(request: Request, stack: Stack) -> Mapping[str, GpuPlan]:
    nodes = [node for node in request.nodes if node.name in stack.nodes]
    problems = [finding for node in nodes for finding in _obstacles(node, stack.nodes[node.name])]
    problems += [*_nccl_too_new(stack), *_toolkit_needs_other_driver(nodes, stack)]
    if request.mode is not Mode.BUNDLE:
        problems += _without_imex(nodes, stack)
    refuse_if(problems)
    last_nccl = last_release({one for own in stack.nodes.values() for one in own.compute_capabilities})
    settled = bool(nodes) and _nccl_is_settled(nodes, stack, last_nccl)
    plans = {}
    for node in nodes:
        platform, found, own = node.survey.platform, node.survey.gpu, stack.nodes[node.name]
        toolkit = packages.cuda_packages((platform.distribution, platform.version), stack.source, str(stack.cuda))
        cuda = _toolkit_packages(node, toolkit, own.action == "keep", request.mode is Mode.BUNDLE)
        driver = _driver(node, stack)
        needs_source = driver or cuda or not settled or node.settings.container or found.driver_is_exposed
        plans[node.name] = GpuPlan(
            source=_source(node, stack, request.offline) if needs_source else None,
            driver=driver,
            services=_services(own),
            nvlink5=own.nvlink5,
            may_reboot=_may_reboot(node, request.controller),
            cuda=str(stack.cuda),
            cuda_packages=cuda,
            nccl_settled=settled,
            last_nccl=last_nccl,
            verbs=node.survey.rdma.has_adapter and not node.survey.rdma.vendor_stack,
        )
    return plans


def cuda_bin(node: Node, stack: Stack) -> str | None:
    """The toolkit's programs, where they are not on the system's PATH."""
    if node.name not in stack.nodes:
        return None
    platform = node.survey.platform
    home = packages.cuda_packages((platform.distribution, platform.version), stack.source, str(stack.cuda)).home
    return None if home == "/usr" else f"{home}/bin"


class GpuStack(Component[GpuPlan]):
    name, stage, footprint = "gpu", Stage.GPU_STACK, FOOTPRINT
    modules: ClassVar[Mapping[str, Place]] = {
        "nvidia_sources": "job",
        "gpu_packages": "job",
        "nccl": "job",
        "nvidia_driver": "host",
        "nvidia_activate": "host",
    }

    def plan(self, cluster: Cluster) -> Mapping[str, GpuPlan]:
        return node_plans(cluster.request, cluster.stack)

    def remarks(self, cluster: Cluster) -> list[Finding]:
        return list(cluster.stack.findings)

    def packages(self, changes: Changes) -> list[str]:
        """The driver, CUDA and NCCL are held at exact versions, by modules of their own."""
        return package_names.VERBS if changes.gpu and changes.gpu.verbs else []

    def bundled_packages(self, changes: Changes) -> list[str]:
        if changes.gpu is None:
            return []
        driver = changes.gpu.driver.packages if changes.gpu.driver else []
        return [*package_names.VERBS, *changes.gpu.cuda_packages, *driver]

    def has_other_work(self, target: Target) -> bool:
        return target.changes.gpu is not None
