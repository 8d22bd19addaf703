"""A launch of the smoke test as a job in our queue."""

from __future__ import annotations

import pwd
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._base import hangup, job_user, paths
from ..._base.commands import Outcome, run, tail
from ..._base.errors import NodeError
from .cell import QUEUE, Cell

_STARTED = "@ringup-job-started"
_KILLED = 137
_LOOK_EVERY = 30


def submit(
    cell: Cell,
    user: pwd.struct_passwd,
    slots: Mapping[str, int],
    mpirun: Sequence[str],
    command: Sequence[str],
    env: Mapping[str, str],
    name: str,
    wait: int,
    timeout: int,
) -> Outcome:
    """Through qrsh, which brings the output back from whichever node starts the job. `mpirun` ends at `timeout`."""
    at = next(at for at, word in enumerate(command) if not word.startswith("-"))
    ranks = ["-np", str(sum(slots.values())), "--bind-to", "none", *command[:at], paths.CUDA_WRAPPER, *command[at:]]
    script = (
        f"echo {_STARTED}; exec env {shlex.join([*(f'{k}={v}' for k, v in env.items()), *mpirun, *ranks])} </dev/null\n"
    )
    request = ["-now", "no", "-N", name, "-pe", "gpu", str(sum(slots.values())), "-l", f"h_rt={timeout + 30}"]
    request += ["-q", ",".join(f"{QUEUE}@{host}" for host in slots)]
    qrsh = job_user.command(user, [cell.program("qrsh"), *request, "bash", "-ls"], cell.variables)
    qdel = job_user.command(user, [cell.program("qdel"), name], cell.variables)

    def broken() -> list[str]:
        known = [host for host in cell.broken_hosts() if host.lower() in map(str.lower, slots)]
        return known or cell.without_daemon(slots)

    def in_vain(seconds: float, said: str) -> bool:
        if hangup.has_gone():
            return True
        return _STARTED not in said and (seconds > wait or (seconds % _LOOK_EVERY == 0 and bool(broken())))

    outcome = run(qrsh, wait + timeout, script, until=in_vain)
    if not outcome.ok:
        run(qdel)
    if _STARTED in outcome.stdout:
        return replace(
            outcome,
            stdout=outcome.stdout.replace(_STARTED, ""),
            timed_out=outcome.timed_out or outcome.status == _KILLED,
        )
    # A job that was sent to a dead daemon keeps all its slots, until a manager deletes it by force.
    run([cell.program("qdel"), "-f", "-u", user.pw_name, name], env=cell.variables)
    if hosts := broken():
        raise NodeError(
            f"The queue takes no job on {', '.join(hosts)}. Run site to start its daemon; `qstat -f -explain E` shows "
            f"an error, and `qmod -cq {QUEUE}` clears it",
            finding="gridengine",
            hosts_at_fault=hosts,
        )
    if outcome.timed_out:
        raise NodeError(f"The queue did not grant all slots within {wait} s", finding="busy")
    raise NodeError(
        f"The queue does not take the job: {tail(outcome.stderr + outcome.stdout, 3)}",
        finding="gridengine",
        hosts_at_fault=[],
    )
