"""Holding whole nodes as one Slurm job, for as long as this process wants them and no longer."""

from __future__ import annotations

import contextlib
import math
import os
import pwd
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO

from ..._base import hangup, job_user
from ..._base.commands import UNTRANSLATED, run, search_path, tail
from ..._base.errors import NodeError
from . import control

# salloc gives the nodes back when this ends, which it does when our end of its input closes, however we die.
_HOLD = "echo; env | grep ^SLURM_; echo @granted; exec cat"
_SECONDS_BETWEEN_LOOKS = 10


@dataclass(frozen=True)
class Order:
    """How to ask this Slurm for nodes."""

    # Seconds in the queue.
    wait: int
    # Slurm's name for each node, by its host name.
    names: dict[str, str]
    # By host name too: the GPUs that Slurm has there.
    gpus: dict[str, int] = field(default_factory=dict)
    # They come last, and so override ours.
    options: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Allocation:
    # What salloc gives its command, and srun needs.
    variables: dict[str, str]
    _salloc: subprocess.Popen[bytes]

    @property
    def is_held(self) -> bool:
        """False once Slurm or an administrator has ended the job."""
        return self._salloc.poll() is None


def as_user(user: pwd.struct_passwd, name: str, arguments: Sequence[str]) -> list[str]:
    """After the profile, whose PATH and modules Slurm hands on to the job."""
    return job_user.command(user, [control.program(name) or name, *arguments], login=True)


def job_name(run_id: str) -> str:
    return f"ringup-{run_id}"


def cancel(user: pwd.struct_passwd, run_id: str) -> None:
    run(as_user(user, "scancel", [f"--user={user.pw_name}", f"--name={job_name(run_id)}"]), control.SECONDS)


def _gpus(counts: Sequence[int]) -> list[str]:
    """The job holds all GPUs of its nodes, but its steps get only those that it has asked for."""
    if not all(counts):
        return []
    # More sites take the first form, but only the second gives unequal nodes all of theirs.
    return [f"--gres=gpu:{counts[0]}"] if len(set(counts)) == 1 else [f"--gpus={sum(counts)}"]


def request(order: Order, hostnames: Sequence[str], run_id: str, seconds: int) -> list[str]:
    gpus = _gpus([order.gpus.get(hostname, 0) for hostname in hostnames])
    return [
        f"--job-name={job_name(run_id)}",
        f"--nodelist={','.join(order.names[hostname] for hostname in hostnames)}",
        f"--nodes={len(hostnames)}",
        *("--exclusive", "--mem=0", *gpus),
        f"--time={math.ceil(seconds / 60) + 1}",
        # Slurm itself withdraws the request, should this process be killed.
        f"--immediate={order.wait + 5}",
        *("--kill-command=TERM", "--no-bell"),
        *order.options,
    ]


def _text(output: IO[bytes]) -> str:
    return os.pread(output.fileno(), os.fstat(output.fileno()).st_size, 0).decode(errors="replace")


def refuse_drained(order: Order, hostnames: Sequence[str]) -> None:
    with contextlib.suppress(control.NoAnswerError):
        out = {one.name: one for one in control.nodes(order.names[name] for name in hostnames) if one.is_out_of_service}
        if out:
            first = next(iter(out.values()))
            raise NodeError(
                f"Slurm has taken {', '.join(out)} out of service meanwhile: {first.reason or '+'.join(first.states)}",
                finding="drained",
                hosts_at_fault=[name for name in hostnames if order.names[name] in out],
            )


def _too_long(order: Order, run_id: str) -> NodeError:
    reason = control.call("squeue", "--all", "--noheader", f"--name={job_name(run_id)}", "--format=%r").stdout.strip()
    why = f", for the reason {tail(reason, 1)}" if reason else ""
    fix = "Test when they are idle, or raise ringup_queue_wait. `squeue` shows the jobs."
    return NodeError(f"Slurm did not grant the nodes within {order.wait} s{why}", finding="busy", fix=fix)


def _await(
    salloc: subprocess.Popen[bytes], output: IO[bytes], order: Order, hostnames: Sequence[str], run_id: str
) -> Allocation:
    start = looked = time.monotonic()
    while "@granted" not in _text(output):
        has_ended, now = salloc.poll() is not None, time.monotonic()
        if has_ended or now - looked > _SECONDS_BETWEEN_LOOKS:
            refuse_drained(order, hostnames)
            looked = now
        if has_ended:
            said = " ".join(tail(_text(output), 3).split())
            advice = "ringup_user names who submits it, and ringup_slurm_job_options gives an account or a partition"
            raise NodeError(f"Slurm does not take the job: {said}. {advice}", finding="slurm", hosts_at_fault=[])
        if now - start > order.wait or hangup.has_gone():
            raise _too_long(order, run_id)
        time.sleep(0.1)
    return Allocation(dict(re.findall(r"(?m)^(SLURM_\w+)=(.*)$", _text(output))), salloc)


@contextmanager
def allocated(
    order: Order, user: pwd.struct_passwd, hostnames: Sequence[str], run_id: str, seconds: int
) -> Iterator[Allocation]:
    """A job that is not granted in time is withdrawn, and raises NodeError."""
    command = as_user(user, "salloc", [*request(order, hostnames, run_id, seconds), "sh", "-c", _HOLD])
    env = {**os.environ, **UNTRANSLATED, "PATH": search_path()}
    with tempfile.TemporaryFile("a+b") as output:
        salloc = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=env, cwd="/", start_new_session=True
        )
        patience = 0
        try:
            allocation = _await(salloc, output, order, hostnames, run_id)
            patience = control.SECONDS
            yield allocation
        finally:
            try:
                # This closes its input.
                salloc.communicate(timeout=patience)
            except subprocess.TimeoutExpired:
                cancel(user, run_id)
                salloc.terminate()
