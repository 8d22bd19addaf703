"""A node's disks, memory and RDMA ports."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._checks.health.model import Reading
from ....module_utils._checks.rdma.model import Kind, Port
from ..findings import Finding, error, listing, warning


def disk_findings(host: str, reading: Reading) -> Iterator[Finding]:
    for disk in reading.full_disks:
        point = shlex.quote(disk.point)
        fix = f"Free some space; `df -h {point}` and `df -i {point}` show what has run out."
        if disk.source:
            yield warning("disk-full", [], f"{disk.source}, which is mounted at {disk.point}, is full.", fix)
        else:
            kind = "shm-unusable" if disk.point == "/dev/shm" else "disk-full"
            yield (error if disk.is_vital else warning)(kind, [host], f"{disk.point} is full.", fix)
    for disk in reading.read_only_disks:
        fix = "Look for I/O errors in `dmesg`. Check the file system and reboot, or replace the disk."
        yield (error if disk.is_vital else warning)("disk-read-only", [host], f"{disk.point} is read-only.", fix)


def oom_findings(host: str, reading: Reading) -> Iterator[Finding]:
    oom, fix = reading.oom, "Limit the jobs' memory, and see that no service was killed: `systemctl --failed`."

    def killed(count: int) -> str:
        victim = f", last {oom.last_victim}" if oom.last_victim else ""
        return f"the kernel has killed {count} process{'' if count == 1 else 'es'} for lack of memory{victim}."

    if oom.in_last_hour:
        yield warning("host-oom", [host], f"In the last hour {killed(oom.in_last_hour)}", fix)
    elif oom.since_boot:
        yield Finding("host-oom", "info", [host], f"Since boot {killed(oom.since_boot)}", fix)


def port_findings(host: str, ports: Sequence[Port], expect: Mapping[str, float]) -> Iterator[Finding]:
    """As far as a node can judge them alone. A proof knows the rails, and compares the nodes."""
    due = expect.get("rdma_ports")
    ports = [port for port in ports if port.kind is not Kind.OTHER and due != 0]
    active = [port for port in ports if port.active]
    fast = [port for port in active if port.gbits >= expect.get("rdma_gbits", 0)]
    least = due or (1 if "rdma_gbits" in expect and due is None else 0)
    fix = "Reseat or replace its cable, and check the switch's port. `rdma link` shows the ports."
    for port in ports:
        if port.awaits_manager:
            evidence = f"The RDMA port {port.name} has a link, but no subnet manager has made it active."
            yield warning("rdma-port-down", [host], evidence, "Check the subnet manager, and where the cable leads.")
        elif not port.active and port.was_in_use:
            evidence = f"The RDMA port {port.name} has been in use, and is {port.state} ({port.physical_state})."
            yield (warning if due and len(fast) >= due else error)("rdma-port-down", [host], evidence, fix)
    # Without a subnet manager every node has too few, and none is at fault.
    if len(active) + sum(port.awaits_manager for port in ports) < least:
        evidence = f"It has {len(active)} active RDMA ports, and ringup_expect asks for {least:g}."
        yield error("rdma-port-down", [host], evidence, fix)
    elif len(fast) < least <= len(active):
        slow = listing([f"{port.name} at {port.gbits:g}" for port in active if port not in fast])
        yield error(
            "slow-rail", [host], f"ringup_expect asks for {expect['rdma_gbits']:g} Gb/s, and it has {slow}.", fix
        )
