"""One pass over a node that gathers all that planning and diagnosis need. It changes nothing."""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from .._base import paths
from .._base.commands import which
from .._base.files import peek, read_state, without_block
from .._components import member_lists
from .._components.firewall import rules
from .._components.frameworks import activation
from .._components.frameworks.contents import damaged
from .._components.gpu import apt_sources
from .._components.ssh import names
from .._platform.debian import apt
from .._schedulers.gridengine.cell import Cell
from .._schedulers.slurm import survey as slurm
from . import accounts, gpu, hostfile, mpi, network, rdma, shared_folder, site_mpi, sshd, system
from .facts import Environment, Survey
from .gpu_facts import GpuSoftware
from .repository_key import key_fault
from .settled import settled


def collect(
    users: Sequence[str],
    ssh_port: int,
    mpi_prefix: str | None,
    known_rosters: Collection[str],
    cell: Sequence[str],
    folder: str | None,
    packages: Collection[str],
    sshd_options: Mapping[str, str],
    for_changes: bool,
) -> Survey:
    engine = read_state(paths.CONTAINER_STATE, paths.CONTAINER_FORMAT).get("engine", "")
    roster = member_lists.stored_roster()
    hostname, login_user, interfaces = socket.gethostname(), accounts.login_user(), network.interfaces()
    groups = accounts.group_members(name[1:] for name in users if name.startswith("@"))
    job_users = [name for name in users if not name.startswith("@")]
    job_users += [name for members in groups.values() for name in members]
    addresses = [interface.address.split("/")[0] for interface in interfaces]
    ssh = sshd.ssh(ssh_port, job_users, addresses[-1] if addresses else "::1", sshd_options)
    found = accounts.accounts([*job_users, login_user, *roster.get("users", [])], with_homes=ssh.other is not None)
    pci, installed, platform = system.pci_devices(), apt.installed(), system.platform()
    survey = Survey(
        hostname=hostname,
        identity=system.identity(),
        platform=platform,
        interfaces=interfaces,
        routes=network.routes(),
        fqdn=names.canonical_name(hostname),
        login_user=login_user,
        python=sys.executable,
        cores=len(os.sched_getaffinity(0)),
        cpu_flags=system.cpu_flags(),
        memory_available=system.memory_available(),
        accounts=found,
        group_members=groups,
        ssh=ssh,
        limits=system.limits(),
        firewall=rules.detect([interface.name for interface in interfaces]),
        mpi=mpi.mpi(mpi_prefix),
        command_name_is_free=mpi.is_free("ringup"),
        site_mpi=site_mpi.site_mpi(found),
        pci=pci,
        gpu=gpu.software(installed) if pci else GpuSoftware(toolkits=gpu.toolkits()),
        rdma=rdma.rdma(installed),
        environments={
            name: Environment(one["recipe"], one["path"], one["pins"], damaged(one) if for_changes else [])
            for name, one in activation.installed().items()
        },
        packages=system.packages_of_interest(installed, packages),
        site_nccl_conf=system.key_values(without_block(peek("/etc/nccl.conf"), "/etc/nccl.conf")),
        proxy=network.site_proxy(),
        bundle=peek(paths.BUNDLE_APT).partition("\n")[0].removeprefix("// "),
        gridengine=Cell(*(cell or roster.get("stack", {}).get("gridengine", ()))).survey(),
        slurm=slurm.survey(platform.container, installed),
        shared_folder=shared_folder.look(folder or roster.get("stack", {}).get("shared_folder")),
        repository_key_fault=key_fault(apt_sources.site_sources()),
        engine=engine,
        engines=[name for name in ("podman", "docker") if which(name)],
        image_path=os.environ.get("PATH", "") if "RINGUP_CONTAINER" in os.environ else "",
        hostfile=hostfile.hostfile(f"{paths.CONTAINER_ETC}/hostfile" if engine else paths.HOSTFILE, roster),
        roster_digest=roster.get("digest", ""),
        roster=roster if roster and roster.get("digest") not in known_rosters else None,
    )
    if for_changes and roster:
        return replace(survey, settled=settled(survey.firewall, interfaces, roster))
    return survey


def parameter_files(survey: Survey) -> list[str]:
    """Those of any Open MPI that the plan may choose."""
    folders = {one.sysconfdir for one in (survey.mpi, *survey.site_mpi.candidates.values())}
    return [f"{folder}/{name}" for folder in sorted(folders) for name in paths.MPI_PARAMETER_FILES]
