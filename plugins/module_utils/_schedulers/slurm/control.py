"""Slurm's own commands, and what they say of nodes. Releases 21.08 to 25.05 print these fields alike."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence

from ..._base.commands import Outcome, run, tail, which
from ..._base.errors import NodeError
from ..._survey.slurm_facts import SlurmNode

# Where builds from source and cluster managers put the commands, outside a plain PATH.
_FOLDERS = ("/opt/slurm/bin", "/usr/local/slurm/bin", "/cm/shared/apps/slurm/current/bin")
# Slurm tries a controller that refuses connections for 9 s, and waits 10 s for one that is silent.
SECONDS = 15
# Slurm 24.11 goes on showing the reason of a node that has been resumed.
_WITH_A_REASON = {"DOWN", "DRAIN", "FAIL", "INVALID_REG", "MAINTENANCE", "REBOOT_REQUESTED", "REBOOT_ISSUED"}
# mpirun would start its own node's ranks itself. In the shell of salloc they would run outside the job, on any GPU.
DAEMON_HERE_TOO = {f"{prefix}_MCA_ras_base_launch_orted_on_hn": "1" for prefix in ("OMPI", "PRTE")}


class NoAnswerError(NodeError):
    """The controller does not answer, or refuses this node's credentials."""


def program(name: str) -> str | None:
    elsewhere = (path for folder in _FOLDERS if os.access(path := f"{folder}/{name}", os.X_OK))
    return which(name) or next(elsewhere, None)


def call(name: str, *arguments: str, seconds: float = SECONDS) -> Outcome:
    return run([program(name) or name, *arguments], seconds, env={"SLURM_TIME_FORMAT": "standard"}, in_memory=True)


def complaint(told: Outcome) -> str:
    if told.timed_out:
        return "no answer in time"
    return " ".join(tail(told.stderr or told.stdout, 2).split())


def ask(name: str, *arguments: str, seconds: float = SECONDS) -> str:
    told = call(name, *arguments, seconds=seconds)
    if not told.ok:
        raise NoAnswerError(f"`{name} {' '.join(arguments[:2])}` fails: {complaint(told)}", finding="slurm")
    return told.stdout


def fields(record: str) -> dict[str, str]:
    """Of one record of `scontrol show`. Free text comes late, so the first value of a name counts."""
    return dict(reversed(re.findall(r"(?:^|\s)([A-Za-z][\w:/]*)=(\S*)", record)))


def gpu_count(gres: str) -> int:
    """From a list such as `gpu:h100:4(S:0),gpu:l4:2(S:1),shard:8`."""
    return sum(map(int, re.findall(r"(?:^|,)gpu(?::[^:,()]+)*?:(\d+)(?=[(,]|$)", gres)))


def _node(record: str) -> SlurmNode:
    found = fields(record)
    state = found.get("State", "")
    # Before 21.08's NOT_RESPONDING, and in some releases still, a star says so.
    states = re.findall(r"[A-Z_]+", state) + (["NOT_RESPONDING"] if "*" in state else [])
    reason = re.search(r"(?m)^\s*Reason=(.*?)(?: \[[^\[\]]*@[^\[\]]*\])?$", record)
    return SlurmNode(
        name=found["NodeName"],
        hostname=found.get("NodeHostName", found["NodeName"]),
        states=states,
        reason=reason[1] if reason and _WITH_A_REASON & set(states) else "",
        cpus=int(found["CPUTot"]) if found.get("CPUTot", "").isdecimal() else 1,
        gpus=gpu_count(found.get("Gres", "")),
        partitions=[name for name in found.get("Partitions", "").split(",") if name],
    )


def parse_nodes(text: str) -> list[SlurmNode]:
    """From `scontrol show nodes`. Its form with one line for each node would not show where a reason ends."""
    return [_node(record) for record in re.split(r"(?m)^(?=NodeName=\S)", text) if re.match(r"NodeName=\S", record)]


def nodes(names: Iterable[str] = (), seconds: float = SECONDS) -> list[SlurmNode]:
    """Those nodes, or all. Hidden partitions count too."""
    wanted = ",".join(names)
    return parse_nodes(ask("scontrol", "--all", "show", "nodes", *([wanted] if wanted else []), seconds=seconds))


def _short(hostname: str) -> str:
    return hostname.partition(".")[0].lower()


def find(known: Sequence[SlurmNode], hostname: str) -> SlurmNode | None:
    """slurm.conf may call a node otherwise than it calls itself."""
    short = _short(hostname)
    by_host = (one for one in known if _short(one.hostname) == short)
    return next(by_host, None) or next((one for one in known if one.name.lower() == short), None)


def own_node(seconds: float = SECONDS) -> SlurmNode | None:
    """It asks for one node where it can, since every node of a large cluster asks."""
    hostname = os.uname().nodename
    told = call("scontrol", "--all", "show", "nodes", hostname.partition(".")[0], seconds=seconds)
    found = find(parse_nodes(told.stdout), hostname) if told.ok else None
    if found and _short(found.hostname) == _short(hostname):
        return found
    if not told.ok and "not found" not in told.stdout + told.stderr:
        raise NoAnswerError(f"`scontrol show nodes` fails: {complaint(told)}", finding="slurm")
    return find(nodes(seconds=seconds), hostname)


def settings(seconds: float = SECONDS) -> Mapping[str, str]:
    """Those that the controller runs with."""
    return dict(re.findall(r"(?m)^(\w+) += ?(.*)$", ask("scontrol", "show", "config", seconds=seconds)))
