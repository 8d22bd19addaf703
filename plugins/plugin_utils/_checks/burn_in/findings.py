"""The findings of the load tests, each with the test that it comes from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._checks.burn_in.model import BURN, COPIES, DCGM, MEMORY, TITLES, NodeLoad
from ....module_utils._checks.burn_in.steps import LOAD
from ....module_utils._checks.health.model import Gpus
from ..._diagnosis.findings import Finding, error, warning
from ..._diagnosis.health.faults import findings_of
from ..._plan.model import Plan
from ..observations import Observations, derived
from .faults import common_dcgm_problems, common_failure, load_faults, nodes_failure
from .results import loads

_ID = "burn-in-failed"


def _of_node(host: str, load: NodeLoad) -> Iterator[tuple[str, Finding]]:
    if load.failure:
        fix = "Look for the GPU in `dmesg | grep Xid`, and reboot. Replace it if this returns."
        yield COPIES, error(_ID, [host], f"Between its GPUs, {load.failure}.", fix)
    known = {gpu.card.index for gpu in load.gpus}
    for one in load.dcgm.problems if load.dcgm else ():
        if one.of_software or not known.intersection(one.gpus):
            make = error if one.status == "Fail" and not one.of_software else warning
            evidence = f"DCGM's test {one.test} says {one.status}: {one.text.rstrip('.')}."
            yield DCGM, make("dcgm-failed", [host], evidence, "Mend that. `dcgmi diag -r 1` there says more.")


def _lost(seen: Observations) -> Iterator[tuple[str, Finding]]:
    """Nodes that fall silent all together have more likely lost their power, or the conductor its network."""
    lost = {host: load.lost_during for host, load in loads(seen).items() if load.lost_during}
    are_all = len(lost) > 1 and len(lost) >= len(loads(seen).keys() - seen.asked(LOAD).keys())
    fix = "See whether it has rebooted, and read `journalctl -k -b -1` and its BMC's log. Check its power supplies."
    for host, test in lost.items():
        if are_all:
            evidence = f"All other nodes fell silent during {TITLES[test]}."
            yield test, error(_ID, [], evidence, "Check the rack's power, and the network.")
        else:
            yield test, error(_ID, [host], f"It fell silent during {TITLES[test]}.", fix)


@derived
def findings_by_test(seen: Observations) -> dict[str, list[Finding]]:
    found: dict[str, list[Finding]] = {test: [] for test in (BURN, MEMORY, COPIES, DCGM)}
    for host, load in loads(seen).items():
        gpus = Gpus([gpu.card for gpu in load.gpus])
        faults = [one for gpu in load.gpus for one in load_faults(seen)[host, gpu.card.bus]]
        for test, own in found.items():
            own += findings_of(host, gpus, (one.fault for one in faults if one.test == test))
        for test, finding in _of_node(host, load):
            found[test].append(finding)
        if shared := nodes_failure(seen, host):
            fix = "Compare its driver and its cuBLAS with a peer's, read `dmesg | grep NVRM`, and reboot."
            found[BURN].append(error(_ID, [host], f"On all its GPUs alike, {shared}.", fix))
    for one in common_dcgm_problems(seen):
        evidence = f"DCGM's test {one.test} says {one.status} of every GPU, for example: {one.text.rstrip('.')}."
        found[DCGM].append(warning("dcgm-failed", [], evidence, "See that this DCGM suits the driver and the servers."))
    for test, finding in _lost(seen):
        found[test].append(finding)
    if common := common_failure(seen):
        fix = "No GPU is to blame for that. Try another driver, or another cuBLAS on the job user's library path."
        found[BURN].append(error(_ID, [], f"On all GPUs alike, {common}.", fix))
    return found


def findings(seen: Observations, plan: Plan, _: Sequence[Finding]) -> list[Finding]:
    return [one for own in findings_by_test(seen).values() for one in own]
