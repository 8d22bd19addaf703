"""Each node's view of Slurm, and a comparison of the munge keys."""

from __future__ import annotations

import contextlib
import os
import pwd
from collections.abc import Sequence
from dataclasses import replace

from ..._base.commands import NOT_FOUND
from ..._base.files import peek
from ..._schedulers.slurm import control, presence
from ..step import Step
from . import conf, munge
from .model import Keys, KeysRequest, Partition, State, StateRequest

_ORDINARY_UIDS = range(1000, 60000)
_AMD_GPUS = "/dev/kfd"


def _uids(names: Sequence[str], all_accounts: bool) -> dict[str, int]:
    """A directory service gives all nodes the same, and may hold many thousands, so only the node's file is listed."""
    rows = [line.split(":") for line in peek("/etc/passwd").splitlines()] if all_accounts else []
    found = {row[0]: int(row[2]) for row in rows if row[2:] and row[2].isdecimal() and int(row[2]) in _ORDINARY_UIDS}
    for name in names:
        with contextlib.suppress(KeyError):
            found[name] = pwd.getpwnam(name).pw_uid
    return found


def parse_partitions(text: str) -> list[Partition]:
    rows = (line.split("|") for line in text.split() if "|" in line)
    return list(dict.fromkeys(Partition(row[0].rstrip("*"), row[0].endswith("*"), row[1] == "up") for row in rows))


def _with_controller(state: State, with_cluster: bool) -> State:
    if not control.program("scontrol"):
        return replace(state, lacks_commands=True)
    try:
        state = replace(state, node=control.own_node())
        if not with_cluster:
            return state
        partitions = parse_partitions(control.ask("sinfo", "--all", "--noheader", "--format=%P|%a"))
        out = [node for node in control.nodes() if node.is_out_of_service]
        mpi_default = control.settings().get("MpiDefault", "")
        return replace(state, partitions=partitions, mpi_default=mpi_default, out_of_service=out)
    except control.NoAnswerError as fault:
        return replace(state, fault=str(fault))


def _state(given: StateRequest) -> State:
    path, has_slurmd = presence.conf_path(), presence.runs("slurmd")
    if not (path or has_slurmd):
        return State()
    lines = list(conf.read(path))
    slurm_user = conf.value(lines, "slurmuser")
    state = State(
        conf=path or "that of its slurmd",
        has_other_gpus=os.path.exists(_AMD_GPUS),
        has_slurmd=has_slurmd,
        has_slurmctld=presence.runs("slurmctld"),
        keywords={} if "no_conf_hash" in conf.value(lines, "debugflags").lower() else conf.digests(lines),
        slurm_user=slurm_user,
        uids=_uids([*given.users, *filter(None, [slurm_user])], given.all_accounts),
    )
    if lines and munge.is_used(lines) and (made := munge.credential(lines)).status != NOT_FOUND:
        state = replace(state, credential=made.stdout.strip(), munge_fault="" if made.ok else control.complaint(made))
    return _with_controller(state, given.with_cluster)


def _keys(given: KeysRequest) -> Keys:
    lines = list(conf.read(presence.conf_path()))
    found = {host: munge.has_same_key(lines, text) for host, text in given.credentials.items()}
    return Keys([host for host in found if found[host]], [host for host in found if found[host] is False])


STATE = Step("slurm.state", "Look at Slurm", StateRequest, State, _state)
KEYS = Step("slurm.keys", "Compare the munge keys", KeysRequest, Keys, _keys)
