"""The texts of slurm.conf, gres.conf and cgroup.conf."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._base import paths
from ....module_utils._schedulers.slurm import host_lists
from ....module_utils._schedulers.slurm.presence import MARK
from ..._plan.roster import Member
from ..._settings.settings import Settings
from .model import Record, Shape
from .record import MODERN, OWN_PARTITION, is_at_least

_HEADER = f"{MARK}, which overwrites edits. It leaves a file alone that lacks this line.\n"
# Lists of flags, to which the user's are added.
JOINED = {"schedulerparameters", "slurmdparameters", "prologflags"}


def health_settings(interval: int | None) -> dict[str, str]:
    if not interval:
        return {}
    return {
        "HealthCheckProgram": paths.HEALTH_CHECK,
        "HealthCheckInterval": str(interval),
        "HealthCheckNodeState": "ANY",
        "Prolog": paths.HEALTH_PROLOG,
        "Epilog": paths.HEALTH_EPILOG,
        # On all of a job's nodes before it starts, and not at each one's first step.
        "PrologFlags": "Alloc",
        "PrologEpilogTimeout": "120",
        "SchedulerParameters": "nohold_on_prolog_fail",
    }


def _own_settings(record: Record, head: Member) -> dict[str, str]:
    shapes = record.shapes.values()
    settings = {
        "ClusterName": record.cluster_name,
        "SlurmctldHost": f"{head.hostname}({head.address})",
        "SlurmUser": "slurm",
        "StateSaveLocation": paths.SLURM_CONTROLLER_SPOOL,
        "SlurmdSpoolDir": paths.SLURM_NODE_SPOOL,
        "SlurmctldPidFile": f"{paths.SLURM_CONTROLLER_SPOOL}/slurmctld.pid",
        "SlurmdPidFile": "/run/slurmd.pid",
        "JobCompType": "jobcomp/filetxt",
        "JobCompLoc": paths.SLURM_JOB_LOG,
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "GresTypes": "gpu",
        # Otherwise a job that names no memory takes all of its nodes'.
        "DefMemPerCPU": str(max(1, min(one.memory_mib // one.cpus for one in shapes))),
        "MpiDefault": "pmix" if is_at_least(record.release, MODERN) else "none",
        "ProctrackType": "proctrack/cgroup" if record.confines else "proctrack/linuxproc",
        "TaskPlugin": "task/cgroup,task/affinity" if record.confines else "task/none",
        "TaskProlog": paths.SLURM_TASK_PROLOG,
        # Jobs get these two from slurmd, and not from the shell that submits them.
        "PropagateResourceLimitsExcept": "MEMLOCK,NOFILE",
        # Also after a reboot that Slurm did not order. A drained node stays drained.
        "ReturnToService": "2",
        # slurmd would drain a node whose sockets it counts otherwise than the kernel does.
        "SlurmdParameters": "config_overrides",
    }
    if shares := [_cpus_per_gpu(one) for one in shapes if one.gpus]:
        settings.update({"DefCpuPerGPU": str(min(shares))} if min(shares) else {})
    return settings


def _cpus_per_gpu(shape: Shape) -> int:
    """In whole cores, as Slurm hands them out."""
    return shape.sockets * shape.cores_per_socket // shape.gpus * shape.threads_per_core


def _merged(ours: Mapping[str, str], theirs: Mapping[str, str | None]) -> dict[str, str]:
    """Slurm's keywords know no case."""
    settings, spelled = dict(ours), {name.lower(): name for name in ours}
    for keyword, value in theirs.items():
        name = spelled.get(keyword.lower(), keyword)
        if value is None:
            settings.pop(name, None)
        elif name.lower() in JOINED and name in ours:
            settings[name] = f"{ours[name]},{value}"
        else:
            settings[name] = value
    return settings


_AGAINST_NO_HOLD = {"contain", "x11", "runinjob", "deferbatch"}
# Slurm takes only one of each pair.
_RIVALS = {
    "defmempernode": "DefMemPerCPU",
    "defmempergpu": "DefMemPerCPU",
    "propagateresourcelimits": "PropagateResourceLimitsExcept",
}


def _settings(record: Record, head: Member, given: Settings) -> dict[str, str]:
    theirs = (name.lower() for name, value in given.slurm_settings.items() if value is not None)
    dropped = {_RIVALS[name]: None for name in theirs if name in _RIVALS}
    ours = {**_own_settings(record, head), **health_settings(given.health_interval)}
    flags = ",".join(value or "" for name, value in given.slurm_settings.items() if name.lower() == "prologflags")
    if given.health_interval and not _AGAINST_NO_HOLD & set(flags.lower().split(",")):
        # Otherwise srun asks once a second whether the prolog has ended.
        ours["PrologFlags"] += ",NoHold"
    return _merged(ours, {**dropped, **given.slurm_settings})


def listed_nodes(partition: Mapping[str, str]) -> list[str]:
    """Empty for all."""
    value = next((value for name, value in partition.items() if name.lower() == "nodes"), "ALL")
    return [] if value.upper() == "ALL" else host_lists.names(value)


def member_called(name: str, members: Sequence[Member]) -> Member | None:
    by_hostname = (one for one in members if one.hostname == name)
    return next(by_hostname, None) or next((one for one in members if name in (one.name, *one.names)), None)


def _partitions(members: Sequence[Member], given: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    flags = ((name.lower(), value.upper()) for one in given.values() for name, value in one.items())
    default = {} if ("default", "YES") in flags else {"Default": "YES"}
    for name, settings in {OWN_PARTITION: {}, **given}.items():
        listed = listed_nodes(settings)
        chosen = filter(None, (member_called(one, members) for one in listed))
        # Its nodes may all be unknown so far, and must not then turn into all others.
        nodes = (",".join(one.hostname for one in chosen) or '""') if listed else "ALL"
        own = _merged({"Nodes": "", **(default if name == OWN_PARTITION else {})}, settings) | {"Nodes": nodes}
        yield " ".join([f"PartitionName={name}", *(f"{keyword}={value}" for keyword, value in own.items())])


def _node_line(member: Member, shape: Shape) -> str:
    line = (
        f"NodeName={member.hostname} NodeAddr={member.address} Sockets={shape.sockets} "
        f"CoresPerSocket={shape.cores_per_socket} ThreadsPerCore={shape.threads_per_core} RealMemory={shape.memory_mib}"
    )
    return f"{line} Gres=gpu:{shape.gpus}" if shape.gpus else line


def slurm_conf(record: Record, members: Sequence[Member], given: Settings) -> str:
    known = [member for member in members if member.name in record.shapes]
    settings = _settings(record, members[0], given)
    lines = [
        *(f"{name}={value}" for name, value in settings.items()),
        *(_node_line(member, record.shapes[member.name]) for member in known),
        *_partitions(known, given.slurm_partitions),
    ]
    return _HEADER + "".join(f"{line}\n" for line in lines)


def cgroup_conf(record: Record) -> str:
    """Empty for none. From 24.05 on, slurmd sets cgroups up even if no plugin uses them, and ends where it cannot."""
    if record.confines:
        return f"{_HEADER}ConstrainCores=yes\nConstrainDevices=yes\nConstrainRAMSpace=yes\n"
    return f"{_HEADER}CgroupPlugin=disabled\n" if is_at_least(record.release, (24, 5)) else ""


def gres_conf(devices: Sequence[int]) -> str:
    return _HEADER + "".join(f"Name=gpu File=/dev/nvidia{number} Flags=nvidia_gpu_env\n" for number in devices)
