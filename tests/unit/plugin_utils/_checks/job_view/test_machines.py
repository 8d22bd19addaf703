"""Advice that must fit the node: its distribution, its architecture and the mode of its GPUs."""

from dataclasses import replace

import pytest
from support.observations import observed
from support.surveys import DEBIAN_12, node, plan, who

from plugins.module_utils._checks.gpu_state.model import Gpu, GpuState
from plugins.module_utils._checks.job_view.model import JobView, Library, Machine
from plugins.module_utils._survey.facts import PciDevice, Platform
from plugins.plugin_utils._checks.gpu_state import gpu_findings, ready
from plugins.plugin_utils._checks.job_view.machines import machine_findings
from plugins.plugin_utils._plan.mode import Mode

PCI = [PciDevice(f"0000:0{n}:00.0", "10de", "20b2", "030200") for n in (1, 2)]
STATE = GpuState("580.95.05", [Gpu("A100")] * 2)
ROCKY = Platform("Rocky", "9.4", "x86_64")


def with_gpus(platform, state, ours=False, **parts):
    nodes = [node(n, pci=PCI, platform=platform) for n in (1, 2)]
    gpus = {"node1": STATE, "node2": state}
    made = plan(*nodes, mode=Mode.SMOKE)
    made = replace(made, proof=replace(made.proof, managed=ours))
    return observed(nodes, made, gpus=gpus, **parts)


def fixes(platform, driver="580.65.06", ours=False):
    machines = {"node2": Machine(iommu_translates=True, rdma_ports=["mlx5_0:1"])}
    views = {"node2": JobView("root", libraries={"libibverbs.so.1": Library(error="not found")})}
    seen = with_gpus(platform, replace(STATE, driver=driver), ours, machines=machines, views=views)
    dead = with_gpus(platform, GpuState(error="NVIDIA-SMI has failed"), ours)
    return {one.id: one.fix for one in (*machine_findings(seen, seen.plan), *gpu_findings(dead, dead.plan))}


@pytest.mark.parametrize("driver", ["580.65.06", "570.195.03"])
def test_apt_and_site_are_advised_only_where_they_work(driver):
    def of_debian(fix):
        return any(word in fix.lower() for word in ("apt", "run site", "update-grub"))

    kinds = ["acs-iommu", "rdma-fallback", "driver-version-mismatch", "module-not-built"]
    assert [kind for kind, fix in fixes(DEBIAN_12, driver, ours=True).items() if of_debian(fix)] == kinds
    assert not any(of_debian(fixes(DEBIAN_12, driver)[kind]) for kind in ("rdma-fallback", "driver-version-mismatch"))
    assert [kind for kind, fix in fixes(ROCKY, driver).items() if fix and not of_debian(fix)] == kinds


def test_the_kernel_option_fits_the_architecture():
    assert "iommu=pt " in fixes(DEBIAN_12)["acs-iommu"]
    assert "iommu.passthrough=1 " in fixes(replace(DEBIAN_12, architecture="aarch64"))["acs-iommu"]


def test_a_node_with_mig_gets_no_rank_and_is_not_proven():
    seen = with_gpus(DEBIAN_12, replace(STATE, gpus=[Gpu("A100"), Gpu("A100", busy=True, mig=True)]))
    (finding,) = gpu_findings(seen, seen.plan)
    assert (who([finding]), finding.severity) == ([("not-proven", ["node2"])], "warning")
    assert "MIG is enabled on GPU 1." in finding.evidence
    assert "nvidia-smi -i 1 -mig 0" in finding.fix
    assert ready(seen) == {"node1": 2}
