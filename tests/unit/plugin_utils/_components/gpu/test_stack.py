import time
from itertools import combinations_with_replacement, product

import pytest

from plugins.plugin_utils._components.gpu.catalogue import OFFERS
from plugins.plugin_utils._components.gpu.driver_names import whole
from plugins.plugin_utils._components.gpu.stack import GpuHost, Pins, plan_stack
from plugins.plugin_utils._diagnosis.findings import RefusedError

K80, V100, T4, H100, B200, B300, FUTURE = "102d", "1db6", "1eb8", "2330", "2901", "3182", "4000"
D12, D13, U22, U24 = ("Debian", "12"), ("Debian", "13"), ("Ubuntu", "22.04"), ("Ubuntu", "24.04")
U26 = ("Ubuntu", "26.04")


def host(*gpus, on=U24, architecture="x86_64", **more):
    return GpuHost(*on, architecture, list(gpus), **more)


def plan(hosts, **pins):
    return plan_stack(dict(zip("abc", hosts, strict=False)), Pins(**pins))


def told(stack):
    nodes = (f"{node.action} {node.driver_branch} {node.modules}" for node in stack.nodes.values())
    return f"{stack.source} {stack.cuda}: {', '.join(nodes)}"


@pytest.mark.parametrize(
    ("hosts", "pins", "expected"),
    [
        ([host("1bb1", "1c03")], {}, "nvidia 12.9: install 580 proprietary"),
        ([host(V100)], {}, "nvidia 12.9: install 580 proprietary"),
        ([host(*[H100] * 8)], {}, "nvidia 13.0: install 580 open"),
        ([host(B200)], {}, "nvidia 13.0: install 580 open"),
        ([host(V100), host(H100)], {}, "nvidia 12.9: install 580 proprietary, install 580 open"),
        ([host(V100), host(B300)], {}, "nvidia 12.9: install 580 proprietary, install 580 open"),
        ([host(V100, T4)], {}, "nvidia 12.9: install 580 proprietary"),
        ([host("0x2330", "10DE:2330", "1a03:2000")], {}, "nvidia 13.0: install 580 open"),
        ([host(H100, on=D13), host(H100)], {}, "nvidia 13.1: install 595 open, install 595 open"),
        ([host("2342", on=D12, architecture="aarch64")], {}, "nvidia 13.1: install 595 open"),
        ([host(V100, on=D13)], {}, "distribution 12.4: install 550 proprietary"),
        ([host(H100, on=U26)], {}, "nvidia 13.3: install 610 open"),
        ([host(V100, on=U26)], {}, "distribution 12.4: install 580 proprietary"),
        ([host(K80, on=U22)], {}, "distribution 11.5: install 470 proprietary"),
        ([host(FUTURE)], {}, "nvidia 13.4: install 620 open"),
        ([host(FUTURE), host(V100)], {}, "nvidia 12.9: install 620 open, install 580 proprietary"),
        ([host(T4, on=D12)], {"source": "distribution"}, "distribution 11.8: install 535 proprietary"),
        ([host(T4)], {"source": "distribution"}, "distribution 12.0: install 580 open"),
        ([host(H100)], {"cuda": "12"}, "nvidia 12.9: install 580 open"),
        ([host(H100)], {"cuda": "13"}, "nvidia 13.0: install 580 open"),
        ([host(H100)], {"cuda": "13.3"}, "nvidia 13.3: install 610 open"),
        ([host(H100)], {"driver_branch": 570}, "nvidia 12.8: install 570 open"),
        ([host(H100)], {"driver_branch": 580, "cuda": "13.2"}, "nvidia 13.2: install 580 open"),
        ([host(H100)], {"modules": "proprietary"}, "nvidia 13.0: install 580 proprietary"),
        ([host(H100)], {"earlier_cuda": "12.8"}, "nvidia 12.8: install 580 open"),
        ([host(H100)], {"earlier_cuda": "12.8", "cuda": "13.0"}, "nvidia 13.0: install 580 open"),
    ],
)
def test_bare_hosts(hosts, pins, expected):
    assert told(plan(hosts, **pins)) == expected


@pytest.mark.parametrize(
    ("gpu", "installed", "pins", "expected"),
    [
        (H100, {"driver": "595.91.07"}, {}, "nvidia 13.0: keep 595 open"),
        (H100, {"driver": "535.183.01", "modules": "proprietary"}, {}, "distribution 12.0: keep 535 proprietary"),
        (H100, {"driver": "535.183.01", "replace_driver": True}, {}, "distribution 12.0: keep 535 open"),
        (H100, {"driver": "570.26", "driver_is_ours": True}, {}, "nvidia 12.8: install 570 open"),
        (H100, {"driver": "545.23", "driver_is_ours": True}, {}, "distribution 12.0: keep 545 open"),
        (H100, {"driver": "535.183.01", "on": U22}, {}, "nvidia 12.2: keep 535 open"),
        (H100, {"driver": "535.183.01"}, {"for_containers": True}, "nvidia 12.5: keep 535 open"),
        (H100, {"driver": "535.183.01", "driver_is_unpackaged": True}, {}, "nvidia 12.5: keep 535 open"),
        (H100, {"driver": "535.183.01", "toolkits": ("12.2",)}, {}, "nvidia 12.2: keep 535 open"),
        (H100, {"driver": "535.183.01"}, {"earlier_cuda": "12.9"}, "nvidia 12.9: keep 535 open"),
        (H100, {"driver": "580.95.05", "toolkits": ("12", "12.8")}, {}, "nvidia 12.8: keep 580 open"),
        (B200, {"driver": "580.95.05", "toolkits": ("12.6",)}, {}, "nvidia 13.0: keep 580 open"),
        (H100, {"driver": "595.71.05", "on": U26}, {}, "distribution 13.1: keep 595 open"),
        (H100, {"driver": "550.163.01", "on": D13}, {}, "distribution 12.4: keep 550 proprietary"),
        (H100, {"driver": "535.183.01", "replace_driver": True}, {"cuda": "13"}, "nvidia 13.0: replace 580 open"),
        (B200, {"driver": "550.54", "replace_driver": True}, {}, "nvidia 13.0: replace 580 open"),
        (V100, {"driver": "595.91.07", "replace_driver": True}, {}, "nvidia 12.9: replace 580 proprietary"),
    ],
)
def test_installed_drivers(gpu, installed, pins, expected):
    assert told(plan([host(gpu, **installed)], **pins)) == expected


@pytest.mark.parametrize(
    ("hosts", "pins", "kind", "at_fault", "words"),
    [
        ([host(K80), host(B200), host(T4)], {}, "gpu-conflict", "ab", "Kepler) on a needs CUDA 11.8 or older"),
        ([host(K80, B200)], {}, "gpu-conflict", "a", "driver 470 or older"),
        ([host(T4), host(V100, B200)], {}, "gpu-conflict", "b", "needs the proprietary modules"),
        ([host(V100, on=D13), host(B200)], {}, "gpu-conflict", "ab", "a can have CUDA 12.4"),
        ([host(H100), host(V100)], {"cuda": "13"}, "gpu-pin", "b", "ringup_cuda_version to 12.9 or older"),
        ([host(B200)], {"cuda": "12.6"}, "gpu-pin", "a", "12.8 or later"),
        ([host(B300)], {"cuda": "12.8"}, "gpu-pin", "a", "12.9 or later"),
        ([host(V100)], {"driver_branch": 595}, "gpu-pin", "a", "ringup_driver_branch to 580 or older"),
        ([host(V100)], {"modules": "open"}, "gpu-pin", "a", "ringup_driver_modules"),
        ([host(T4)], {"cuda": "12.7"}, "gpu-pin", "", "ringup_cuda_version"),
        ([host(T4)], {"source": "conda"}, "gpu-pin", "", "ringup_gpu_source"),
        ([host(T4)], {"nccl": "latest"}, "gpu-pin", "", "ringup_nccl_version"),
        ([host(T4)], {"cuda": "13.0", "driver_branch": 570}, "gpu-not-carried", "a", "ringup_driver_branch"),
        ([host(K80)], {}, "gpu-not-carried", "a", "Ubuntu 24.04"),
        ([host(V100, on=D13)], {"source": "nvidia"}, "gpu-not-carried", "a", "ringup_gpu_source"),
        ([host(*[H100] * 8, on=D13)], {"source": "distribution"}, "gpu-not-carried", "a", "without Fabric Manager"),
        ([host(T4, on=D12)], {"source": "distribution", "modules": "open"}, "gpu-not-carried", "a", "modules only"),
        ([host("1091")], {}, "gpu-too-old", "a", "Fermi"),
        ([host("118f", on=U22)], {}, "gpu-too-old", "a", "10.2"),
        ([host(T4), host("H100")], {}, "gpu-input", "b", "'H100'"),
        ([host(T4, driver="new")], {}, "gpu-input", "a", "'new'"),
        ([host(T4, on=("Rocky", "9")), host(on=("Rocky", "9"))], {}, "unsupported-platform", "a", "Rocky 9"),
        ([host(T4, architecture="ppc64le")], {}, "unsupported-platform", "a", "ppc64le"),
        ([host(H100), host(V100)], {"earlier_cuda": "13.0"}, "gpu-conflict", "b", "ringup_cuda_version to 12.9"),
        ([host(T4), host(T4, driver="470.256.02")], {}, "driver-too-old", "b", "ringup_replace_driver"),
        ([host(T4, driver="535.1")], {"earlier_cuda": "13.0"}, "driver-too-old", "a", "to 12.0 to keep it"),
        ([host(T4, driver="570.1", driver_is_ours=True)], {"driver_branch": 580}, "driver-too-old", "a", "branch"),
        ([host(B200, driver="580.1", modules="proprietary")], {}, "driver-too-old", "a", "proprietary modules"),
    ],
)
def test_refusals(hosts, pins, kind, at_fault, words):
    with pytest.raises(RefusedError) as refusal:
        plan(hosts, **pins)
    (finding,) = refusal.value.findings
    assert (finding.id, finding.hosts) == (kind, list(at_fault))
    assert words in str(finding)


@pytest.mark.parametrize(
    ("gpus", "nvswitch", "expected"),
    [
        ([H100] * 8, None, (True, False)),
        ([H100] * 8, False, (False, False)),
        ([H100] * 4, None, (False, False)),
        ([H100] * 2, True, (True, False)),
        (["2331"] * 8, None, (False, False)),
        ([V100] * 8, None, (False, False)),
        ([B200] * 8, None, (True, True)),
        ([B200], None, (False, False)),
    ],
)
def test_fabric_manager(gpus, nvswitch, expected):
    node = plan([host(*gpus, nvswitch=nvswitch)]).nodes["a"]
    assert (node.fabric_manager, node.nvlink5) == expected


def test_remarks_are_made_once():
    stack = plan([host(), host(FUTURE), host("1a03:2000")])
    assert [(one.id, one.severity, one.hosts) for one in stack.findings] == [
        ("unknown-gpu", "warning", ["b"]),
        ("no-gpu", "info", ["a", "c"]),
    ]
    assert (list(stack.nodes), stack.without_gpu) == (["b"], ["a", "c"])


def test_a_toolkit_that_is_newer_than_a_kept_driver_is_the_nearest_and_gets_a_remark():
    stack = plan([host(H100, driver="550.163.01"), host(B200)])
    assert told(stack) == "nvidia 12.8: keep 550 open, install 580 open"
    assert [(one.id, one.severity, one.hosts) for one in stack.findings] == [("driver-too-old", "info", ["a"])]
    assert plan([host(H100, driver="570.195.03"), host(B200)]).findings == []


def test_no_gpu_means_no_cuda():
    assert plan([host()], cuda="13.0").cuda is None


def test_capabilities_are_in_numeric_order():
    assert plan([host(B200, T4, T4)]).nodes["a"].compute_capabilities == ["7.5", "10.0"]


def test_any_pair_is_refused_with_hosts_or_gets_what_is_carried():
    kinds = [host(gpu, on=on) for gpu, on in product((K80, V100, H100, B200, FUTURE), (D12, D13, U22, U24, U26))]
    refused = []
    for pair in combinations_with_replacement(kinds, 2):
        try:
            stack = plan(pair)
        except RefusedError as refusal:
            refused.append(refusal.findings)
            continue
        for one, node in zip(pair, stack.nodes.values(), strict=True):
            release = (one.distribution, one.version)
            offer = OFFERS[stack.source, release, one.architecture]
            assert stack.cuda in offer.cudas
            assert node.driver_branch in offer.branches
            assert "dkms" in whole(one.distribution, stack.source, node).packages[0]
    assert all(findings and all(one.hosts and one.fix for one in findings) for findings in refused)


def test_many_hosts_take_little_time():
    hosts = {f"node{n}": host(H100 if n % 2 else V100) for n in range(20000)}
    start = time.process_time()
    assert len(plan_stack(hosts).nodes) == len(hosts)
    assert time.process_time() - start < 5
