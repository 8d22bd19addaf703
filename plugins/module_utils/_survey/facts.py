"""What a survey says of one node. Nodes fill these in, and the controller reads them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._base.ports import Listener
from .._checks.rdma.model import Rdma
from .gpu_facts import GpuSoftware
from .shared_folder import FolderFacts
from .slurm_facts import Slurm


@dataclass(frozen=True)
class Platform:
    distribution: str
    version: str
    architecture: str
    kernel: str = ""
    systemd: bool = True
    container: bool = False


@dataclass(frozen=True)
class Interface:
    """One IPv4 address, as CIDR, on an interface that is up."""

    name: str
    address: str
    speed_mbps: int = 0
    mtu: int = 1500
    # A bridge with no port but the ends of containers and virtual machines.
    private_bridge: bool = False


@dataclass(frozen=True)
class Route:
    destination: str
    interface: str
    metric: int = 0


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    home: str
    shell: str = "/bin/bash"
    groups: list[str] = field(default_factory=list)
    # Equal on the nodes that share this home.
    home_id: str = ""
    public_key: str = ""


@dataclass(frozen=True)
class OtherSshd:
    """The site's sshd, where it holds the job port: its host keys, and its settings for each job user."""

    host_keys: list[str]
    settings: dict[str, dict[str, list[str]]]


@dataclass(frozen=True)
class Ssh:
    listeners: list[Listener] = field(default_factory=list)
    host_key: str = ""
    # Our sshd is enabled and runs with the files that are on disk.
    current: bool = False
    installed: bool = False
    keys_in_homes: bool = False
    other: OtherSshd | None = None
    # What sshd says against ringup_sshd_options.
    objection: str = ""


@dataclass(frozen=True)
class Limits:
    """The most that a login can be given. None is unlimited."""

    nofile: int = 1048576
    memlock_kib: int | None = None


@dataclass(frozen=True)
class Firewall:
    kind: str = ""
    zones: dict[str, str] = field(default_factory=dict)
    has_our_rules: bool = False


@dataclass(frozen=True)
class Mpi:
    version: str = ""
    sysconfdir: str = "/etc/openmpi"
    libdir: str = ""
    # Its settings lie on a read-only or a network file system.
    shared: bool = False
    site_parameters: dict[str, str] = field(default_factory=dict)
    # The names in /usr/local/bin that are absent or already link to our launcher.
    free_names: list[str] = field(default_factory=list)
    # What it needs if it was moved after its build, and the folders of the libraries that came with it.
    variables: dict[str, str] = field(default_factory=dict)
    companions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class MpiInLogin:
    """The prefixes that a user's login puts on its PATH ahead of the system's, and on its library path."""

    has_mpirun: bool = False
    on_path: list[str] = field(default_factory=list)
    on_library_path: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SiteMpi:
    """The Open MPIs in well-known places, by prefix. `order` has the best first."""

    candidates: dict[str, Mpi] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)
    # An installed package beside which the distribution's cannot be installed.
    blocker: str = ""
    # By user, and only where there are candidates.
    logins: dict[str, MpiInLogin] = field(default_factory=dict)


@dataclass(frozen=True)
class PciDevice:
    slot: str
    vendor: str
    device: str
    pci_class: str


@dataclass(frozen=True)
class Environment:
    """A framework's environment: the key of its recipe, its folder, and the versions of its packages."""

    recipe: str
    path: str
    pins: list[str]
    # The packages of which a file is gone. Only a run that applies looks.
    damaged: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SiteProxy:
    """What /etc/environment gives every login."""

    in_environment: bool = False
    bypass: list[str] = field(default_factory=list)
    has_our_files: bool = False


@dataclass(frozen=True)
class GridEngine:
    master: str = ""
    runs_jobs: bool = False
    has_module_command: bool = False


@dataclass(frozen=True)
class Hostfile:
    exists: bool = False
    # The members, by their inventory names, that it lacks or gives other slots.
    unlisted: list[str] = field(default_factory=list)
    # Its lines that are no member's.
    foreign: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Settled:
    """The steps that would change nothing, given the roster that the node stores."""

    names: bool = False
    firewall: bool = False
    health_timer: bool = False
    # The authorized_keys that hold the members' keys, by user.
    key_files: dict[str, str] = field(default_factory=dict)
    # The framework whose environment is in use with all its links.
    default_framework: str = ""


@dataclass(frozen=True)
class Survey:
    hostname: str
    # Differs between any two running systems, clones and containers included.
    identity: str
    platform: Platform
    interfaces: list[Interface]
    routes: list[Route] = field(default_factory=list)
    fqdn: str = ""
    login_user: str = "root"
    python: str = "/usr/bin/python3"
    cores: int = 1
    cpu_flags: list[str] = field(default_factory=list)
    memory_available: int = 0
    accounts: dict[str, Account] = field(default_factory=dict)
    group_members: dict[str, list[str]] = field(default_factory=dict)
    ssh: Ssh = field(default_factory=Ssh)
    limits: Limits = field(default_factory=Limits)
    firewall: Firewall = field(default_factory=Firewall)
    mpi: Mpi = field(default_factory=Mpi)
    site_mpi: SiteMpi = field(default_factory=SiteMpi)
    pci: list[PciDevice] = field(default_factory=list)
    gpu: GpuSoftware = field(default_factory=GpuSoftware)
    rdma: Rdma = field(default_factory=Rdma)
    environments: dict[str, Environment] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    site_nccl_conf: dict[str, str] = field(default_factory=dict)
    proxy: SiteProxy = field(default_factory=SiteProxy)
    repository_key_fault: str = ""
    gridengine: GridEngine = field(default_factory=GridEngine)
    slurm: Slurm = field(default_factory=Slurm)
    shared_folder: FolderFacts = field(default_factory=FolderFacts)
    # The digest of the bundle that packages come from.
    bundle: str = ""
    # The engine of the host's job container, and those that are installed. Inside that container: the image's PATH.
    engine: str = ""
    engines: list[str] = field(default_factory=list)
    image_path: str = ""
    # Whether /usr/local/bin/ringup is absent, or ours.
    command_name_is_free: bool = True
    hostfile: Hostfile = field(default_factory=Hostfile)
    settled: Settled = field(default_factory=Settled)
    roster_digest: str = ""
    # Left out when the controller has this roster already.
    roster: dict[str, Any] | None = None

    @property
    def uplinks(self) -> set[str]:
        """The interfaces that carry a default route."""
        return {route.interface for route in self.routes if route.destination == "0.0.0.0/0"}

    @property
    def runs_scheduled_jobs(self) -> bool:
        return self.gridengine.runs_jobs or self.slurm.runs_jobs
