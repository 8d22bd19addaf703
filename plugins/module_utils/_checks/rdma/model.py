"""What a node says of its RDMA ports."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum

INFINIBAND, ETHERNET = "InfiniBand", "Ethernet"

# A port's own faults: of its cable, its transceiver or the switch's port. Each stops at the largest value of its width.
PHYSICAL_COUNTERS = {
    "link_downed": 2**8 - 1,
    "link_error_recovery": 2**8 - 1,
    "symbol_error": 2**16 - 1,
    "port_rcv_errors": 2**16 - 1,
    "local_link_integrity_errors": 2**4 - 1,
    "excessive_buffer_overrun_errors": 2**4 - 1,
}
# Packets that were lost anywhere between two ports. The first four are mlx5's names, the others Soft-RoCE's.
LOSS_COUNTERS = (
    "packet_seq_err",
    "out_of_sequence",
    "implied_nak_seq_err",
    "local_ack_timeout_err",
    "rcvd_seq_err",
    "out_of_seq_request",
    "completer_retry_err",
)


class Kind(str, Enum):
    # An InfiniBand or RoCE adapter.
    HARDWARE = "hardware"
    # Soft-RoCE. The processor sets its speed, and not the rate that it tells.
    SOFTWARE = "software"
    # Amazon's, which has no reliable connections, and which NCCL reaches only through libfabric.
    EFA = "efa"
    # What joins no nodes for NCCL: iWARP, a virtual function on its host, and the bridge to NVLink 5's switches.
    OTHER = "other"


@dataclass(frozen=True)
class Port:
    device: str
    number: int = 1
    kind: Kind = Kind.HARDWARE
    # DOWN, INIT, ARMED or ACTIVE; and LinkUp, Polling, Disabled and the like.
    state: str = "ACTIVE"
    physical_state: str = "LinkUp"
    link_layer: str = INFINIBAND
    # 400 and "4X NDR".
    gbits: float = 0.0
    lanes: str = ""
    # The largest payload of a packet. 0 where it is not known.
    mtu: int = 0
    firmware: str = ""
    board: str = ""
    # The PCI address, and that link's present speed and width.
    pci: str = ""
    pci_link: str = ""
    # The RoCE v2 GIDs that have an address, by index: IPv4 first. For InfiniBand, the port's own.
    gids: dict[str, str] = field(default_factory=dict)
    # Its network interface, whether that is switched on, and its IPv4 addresses as CIDR.
    interface: str = ""
    interface_is_on: bool = True
    interface_mtu: int = 0
    addresses: list[str] = field(default_factory=list)
    # Of the interface: whether it answers ARP for its own addresses alone, and whether a rule routes by its address.
    # The second is None where that could not be read.
    answers_for_itself: bool = False
    routes_by_source: bool | None = None
    counters: dict[str, int] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """As NCCL_IB_HCA takes it."""
        return f"{self.device}:{self.number}"

    @property
    def active(self) -> bool:
        return self.state == "ACTIVE"

    @property
    def awaits_manager(self) -> bool:
        return self.link_layer == INFINIBAND and self.physical_state == "LinkUp" and self.state in ("INIT", "ARMED")

    @property
    def was_in_use(self) -> bool:
        """A port that was never cabled has no address, and has never lost its link."""
        return bool(self.addresses or self.counters.get("link_downed"))

    @property
    def data_gbits(self) -> float:
        """The rate that is left for data. Up to QDR, InfiniBand spends two bits in ten on its line code."""
        is_old = self.link_layer == INFINIBAND and self.lanes.endswith((" SDR", " DDR", " QDR"))
        return self.gbits * (0.8 if is_old else 1)


@dataclass(frozen=True)
class Rdma:
    # In the order of their PCI addresses.
    ports: list[Port] = field(default_factory=list)
    # The PCI addresses of NVIDIA's adapters that have no RDMA device, as when mlx5_ib is not loaded.
    without_driver: list[str] = field(default_factory=list)
    # MLNX_OFED or DOCA is installed, which brings its own libraries and tools.
    vendor_stack: bool = False

    @property
    def has_adapter(self) -> bool:
        return bool(self.ports or self.without_driver)
