"""All that happens between mpirun's start and the first rank's: joining, copying and checking."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ....module_utils._base.errors import NodeError
from ..._diagnosis.findings import listing
from .. import cluster, remote
from ..arguments import Order
from ..rank import readiness
from ..terminal import by_text
from . import likeness, sick_nodes
from .output import Output
from .placement import Placement, in_scheduler
from .ranks import Rank, Ranks

# ssh gives a node up after 20 s, and mpirun then ends by itself.
_JOIN_SECONDS, _JOIN_SECONDS_PER_NODE = 60, 0.5
_CHECK_SECONDS = 120


class CancelledError(Exception):
    """A signal came before any rank had started."""


def _await(ranks: Ranks, condition: Callable[[], bool], seconds: float) -> bool:
    ranks.wait(lambda: condition() or ranks.signals or ranks.ended or ranks.mpirun.poll() is not None, seconds)
    if ranks.signals:
        raise CancelledError
    ranks.read_what_has_arrived()
    return condition()


def _why_absent(hosts: Sequence[str], all_hosts: Sequence[str]) -> list[str]:
    """mpirun gives all nodes up when one fails, so only those that fail a login of their own are named."""
    failed = remote.ask("is_up", {host: {} for host in hosts}, patience=5).failed
    lines = by_text([(host, f"{reason}.") for host, reason in failed.items()])
    others = [host for host in all_hosts if host not in failed]
    if failed and others:
        lines.append(f"To start without {listing(list(failed))}, add --nodes {','.join(others)}")
    return lines


def join(ranks: Ranks, placement: Placement, may_log_in: bool) -> None:
    seconds = _JOIN_SECONDS + _JOIN_SECONDS_PER_NODE * len(placement.slots)
    if _await(ranks, ranks.have_all_joined, seconds):
        return
    joined = {rank.seat.node.hostname for rank in ranks.joined}
    absent = [host for host in placement.slots if host not in joined]
    lines = _why_absent(absent, list(placement.slots)) if may_log_in else []
    how = f"within {seconds:.0f} s" if ranks.mpirun.poll() is None else "for the reason above"
    raise NodeError(
        "\n".join(lines) or f"mpirun did not start all ranks, {how}. ringup.cluster.doctor finds the cause."
    )


def push(ranks: Ranks, subject: likeness.Subject, others: Sequence[str], output: Output) -> None:
    from ..copying.push import push

    # The user has asked for this code to run, so a node's own version of it steps aside.
    code = [
        os.path.abspath(one) for one in (subject.program, *subject.scripts, *subject.modules) if os.path.isfile(one)
    ]
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        copied = push([subject.folder], others, replace=code)
    finally:
        ranks.catch_signals()
    for line in (*copied.lines, *copied.conflicts):
        output.say(line)
    if copied.failures:
        raise NodeError("\n".join(copied.failures))


def _gpu_warnings(leaders: Sequence[Rank], taken: Mapping[str, int]) -> list[str]:
    warnings = []
    for rank in leaders:
        host = rank.seat.node.hostname
        for gpu in rank.said["checked"]["found"].get("busy_gpus", []):
            if gpu["local_rank"] < taken[host]:
                from ..gpus import users_of

                memory = f", with {gpu['used_mib']} MiB" if gpu["used_mib"] else ""
                warnings.append((host, f"GPU {gpu['index']} is in use by {users_of(gpu)}{memory}."))
    return by_text(warnings)


def check(ranks: Ranks, order: Order, env: dict[str, str], here: str, taken: Mapping[str, int], output: Output) -> int:
    """Returns the port that rank 0's node has set aside."""
    subject = likeness.subject_of(order.command, env["PATH"])
    leaders = [rank for rank in ranks.joined if rank.seat.local_rank == 0]
    hosts = [rank.seat.node.hostname for rank in leaders]
    if order.push and hosts != [here]:
        push(ranks, subject, [host for host in hosts if host != here], output)
    if not order.check:
        subject = subject._replace(interpreter=None, scripts=[], modules=[])
    for rank in leaders:
        ranks.send(rank, "check", subject=subject._asdict(), env=env)
    found: dict[str, Any] = {} if here in hosts else {here: readiness.examine(subject._asdict(), env)}
    if not _await(ranks, lambda: all("checked" in rank.said for rank in leaders), _CHECK_SECONDS):
        if ranks.ended or ranks.mpirun.poll() is not None:
            raise NodeError("mpirun lost a rank before the job began. ringup.cluster.doctor finds the cause.")
        silent = [host for host, rank in zip(hosts, leaders) if "checked" not in rank.said]
        raise NodeError(f"{listing(silent)}: no answer within {_CHECK_SECONDS} s. Look for a file system that hangs.")
    found.update((host, rank.said["checked"]["found"]) for host, rank in zip(hosts, leaders))
    sick = {host: found[host]["errors"] for host in hosts if found[host].get("errors")}
    # Inside its job, the scheduler has chosen the nodes.
    if sick and order.check and not in_scheduler(os.environ):
        raise NodeError(sick_nodes.refusal(sick, order, cluster.load()))
    faults, warnings = likeness.judge(subject, found, hosts, here) if order.check else ([], [])
    if faults:
        raise NodeError("\n".join([*faults, "Nothing was started."]))
    for warning in (*sick_nodes.warnings(sick), *warnings, *_gpu_warnings(leaders, taken)):
        output.say(f"warning: {warning}")
    port: int | None = leaders[0].said["checked"]["port"]
    if port is None:
        raise NodeError(f"{hosts[0]}: no port is free for the ranks to meet on. End what holds them.")
    return port
