"""What the passive checks read on a node. `_diagnosis/health` judges it."""

from __future__ import annotations

from dataclasses import dataclass, field

# A line that root writes to /dev/kmsg, before a bus id. The driver itself logs nothing of a reset.
RESET_NOTE = "ringup notes a reset of"


@dataclass(frozen=True)
class Card:
    """One GPU, as nvidia-smi tells it. None and empty text stand for what it does not tell."""

    index: int
    # As sysfs writes it: 0000:3b:00.0.
    bus: str
    name: str = ""
    uuid: str = ""
    serial: str = ""
    device_id: str = ""
    memory_mib: int | None = None
    mig: str = ""
    pending_mig: str = ""
    # What stands in place of its readings, such as "GPU is lost".
    complaint: str = ""
    recovery_action: str = ""
    # Drivers before 570 have this in place of a recovery action.
    reset_required: bool | None = None
    # ECC errors since the driver last started this GPU.
    uncorrected: int | None = None
    corrected: int | None = None
    sram_threshold_exceeded: bool = False
    unrepairable_memory: bool = False
    remap_failed: bool = False
    # What takes effect at the next reset, such as "a row remapping".
    pending_repairs: list[str] = field(default_factory=list)
    retirement_pending: bool = False
    retired_pages: int = 0
    # The active reasons that are faults, by the ends of their tags, such as hw_thermal_slowdown.
    slowdowns: list[str] = field(default_factory=list)
    # The state, the status, and the entries under health, by their tags.
    fabric: dict[str, str] = field(default_factory=dict)
    celsius: int | None = None
    sm_mhz: int | None = None
    watts: int | None = None
    power_limit: int | None = None
    default_power_limit: int | None = None
    pcie_generation: int | None = None
    pcie_width: int | None = None
    pcie_replays: int | None = None
    compute_processes: int = 0
    links_up: int | None = None
    links_down: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Event:
    """All of the kernel's lines for one Xid on one GPU, or one SXid on one NVSwitch."""

    # Xid or SXid.
    kind: str
    number: int
    bus: str
    # What follows the number in the latest line.
    text: str
    count: int = 1
    # The latest line's place in the log.
    position: int = 0
    # Whether a later line shows that the device was reset.
    reset_since: bool = False

    @property
    def key(self) -> tuple[str, int, str]:
        return self.kind, self.number, self.bus


@dataclass(frozen=True)
class Gpus:
    cards: list[Card] = field(default_factory=list)
    # The GPUs that PCI lists, and that nvidia-smi should therefore show.
    on_bus: list[str] = field(default_factory=list)
    # Those that nvidia-smi calls lost, or whose PCI configuration reads as all ones.
    lost: list[str] = field(default_factory=list)
    # Why nvidia-smi gave no report.
    error: str = ""
    hangs: bool = False
    links_error: str = ""
    reboot_for: str = ""


@dataclass(frozen=True)
class Disk:
    point: str
    # Jobs and logins cannot do without it.
    is_vital: bool = False
    # The server and export of a shared one.
    source: str = ""


@dataclass(frozen=True)
class OomKills:
    """Those for lack of the whole node's memory, unless no log was read. A job's own limit says nothing of it."""

    since_boot: int = 0
    in_last_hour: int = 0
    last_victim: str = ""


@dataclass(frozen=True)
class Reading:
    gpus: Gpus = field(default_factory=Gpus)
    events: list[Event] = field(default_factory=list)
    # whole, partial (its start is overwritten) or closed.
    log: str = "whole"
    oom: OomKills = field(default_factory=OomKills)
    has_dcgm: bool = False
    full_disks: list[Disk] = field(default_factory=list)
    read_only_disks: list[Disk] = field(default_factory=list)
