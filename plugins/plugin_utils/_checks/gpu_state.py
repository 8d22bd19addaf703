"""What the state of the GPUs, and an all-reduce on them, show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils._checks.gpu_state.model import GpuState
from ...module_utils._checks.gpu_state.steps import GPU_STATE, GpuStateRequest
from ...module_utils._launch.result import SmokeResult
from .._components.gpu.present import has_nvswitch
from .._diagnosis.advice import site_or
from .._diagnosis.findings import Finding, drift, error
from .._plan.mode import Mode
from .._plan.model import Node, Plan
from .check import Check, Context, Part, Phase
from .health import readings, sick
from .launches.results import sweeps
from .observations import Observations, StepRequest


def site_installs_on(node: Node) -> bool:
    """Elsewhere the checks run too, but neither apt nor `site` is a remedy."""
    return node.survey.platform.distribution in ("Debian", "Ubuntu")


def _no_driver(node: Node, state: GpuState) -> Finding:
    host = node.name
    evidence = f"Its GPUs do not work: {state.error.rstrip('.')}."
    if state.nouveau:
        fix = "Add `blacklist nouveau` to a file in /etc/modprobe.d, rebuild the initramfs, and reboot."
        if site_installs_on(node):
            fix = "Run site with ringup_reboot=true."
        return error("nouveau", [host], f"{evidence} nouveau holds them.", fix)
    if state.hangs:
        return error("driver-hangs", [host], evidence, "Reboot it.")
    if "version mismatch" in state.error:
        fix = "Reboot it, and hold the driver's packages. If that does not help, two drivers are installed."
        return error("driver-library-mismatch", [host], evidence, fix)
    if node.survey.gpu.secure_boot == "on" and node.survey.gpu.driver and not state.driver:
        fix = "Run `mokutil --import` on DKMS's key and confirm it at the next boot, or turn Secure Boot off."
        return error("secure-boot", [host], f"{evidence} Secure Boot trusts no key of this host's.", fix)
    install = "Run site to install a driver" if site_installs_on(node) else "Install a driver"
    if node.survey.gpu.driver:
        # site keeps a driver that is installed, and so would change nothing.
        install = f"Install its driver's module for the kernel {node.survey.platform.kernel}"
    fix = f"{install}, or see `dkms status`. ringup_use_gpus=false leaves its GPUs aside."
    return error("module-not-built", [host], evidence, fix)


def hindrance(node: Node, state: GpuState, mode: Mode = Mode.SMOKE) -> Finding | None:
    """Why a node's GPUs cannot take part in a test."""
    host = [node.name]
    if state.reboot_for:
        evidence = f"Its GPUs are not proven. A reboot is pending: {state.reboot_for}."
        return Finding("reboot-pending", "warning", host, evidence, "Reboot it, or run site with ringup_reboot=true.")
    if not state.gpus:
        return _no_driver(node, state)
    if has_nvswitch(node) and not (state.fabric_manager or node.survey.platform.container):
        install = "Run site, or install" if site_installs_on(node) else "Install"
        fix = f"{install} Fabric Manager {state.driver} and: systemctl enable --now nvidia-fabricmanager."
        return error("fabric-manager", host, "It has an NVSwitch, but Fabric Manager does not run.", fix)
    if partitioned := ",".join(str(index) for index, gpu in enumerate(state.gpus) if gpu.mig):
        evidence = f"MIG is enabled on GPU {partitioned}. NCCL does not support MIG, so its GPUs are not proven."
        fix = (
            "To train across them, end their jobs and run `nvidia-smi mig -dci; nvidia-smi mig -dgi;"
            f" nvidia-smi -i {partitioned} -mig 0` there. ringup_use_gpus=false leaves its GPUs aside."
        )
        return Finding("not-proven", "warning", host, evidence, fix)
    # The memory test of `accept` would starve a job, and the job would spoil its figures.
    if any(gpu.busy for gpu in state.gpus) and (mode is Mode.ACCEPT or not node.settings.test_busy_gpus):
        fix = "Test when they are idle" + ("." if mode is Mode.ACCEPT else ", or set ringup_test_busy_gpus.")
        return Finding("busy", "warning", host, "Its GPUs are in use, so they were left alone and are not proven.", fix)
    return None


def ready(seen: Observations) -> dict[str, int]:
    """The hosts whose GPUs can be tested, with their number."""
    states = {host: state for host, state in seen.of(GPU_STATE).items() if host not in sick(seen)}
    return {
        host: len(state.gpus) for host, state in states.items() if not hindrance(seen.nodes[host], state, seen.mode)
    }


def _nccl_drift(plan: Plan, result: SmokeResult) -> Iterator[Finding]:
    versions = ((host, library["version"]) for host, library in result.libraries.items())
    fix = site_or(plan, "put the same libnccl.so.2 first on every node's library path.")
    yield from drift("nccl-version-mismatch", "The NCCL that the ranks loaded", versions, fix)


def gpu_findings(seen: Observations, plan: Plan, causes: Sequence[Finding] = ()) -> Iterator[Finding]:
    for host in plan.nodes:
        state = seen.of(GPU_STATE).get(host)
        # A GPU that is lost would be told as a missing driver.
        if (
            state
            and (state.gpus or host not in sick(seen))
            and (found := hindrance(seen.nodes[host], state, seen.mode))
        ):
            yield found
    for result in sweeps(seen):
        if result.allreduce.backend == "nccl":
            yield from _nccl_drift(plan, result)
    tested = any(result.allreduce.backend == "nccl" for result in sweeps(seen))
    able, judged = ready(seen), {*seen.of(GPU_STATE), *sick(seen)}
    untested = [host for host, node in plan.nodes.items() if node.gpus and (host in able or host not in judged)]
    # `accept` lists what it has skipped itself.
    if seen.mode is Mode.ACCEPT:
        return
    if untested and not tested and sweeps(seen) and not any(result.problem for result in sweeps(seen)):
        # One node's faulty rail keeps NCCL off all of them.
        hosts, fix = ([], "Mend the errors first.") if causes else (untested, "Run ringup.cluster.run_smoke.")
        yield Finding("not-proven", "warning", hosts, "No NCCL all-reduce was run.", fix)


def _requests(context: Context) -> list[StepRequest[GpuStateRequest]]:
    # site installs no driver while links are broken, and its lack would be told as a second fault.
    if context.seen.downloads_skipped:
        return []
    hung = {host for host, reading in readings(context.seen).items() if reading.gpus.hangs}
    hosts = [name for name in context.hosts if context.plan.nodes[name].gpus and name not in hung]
    return [StepRequest(name, GpuStateRequest(), 180) for name in hosts]


CHECK = Check([Part(GPU_STATE, Phase.EXERCISE, _requests)], gpu_findings)
