"""What follows from the all-reduces. Each decision is made once, when the first host's task asks for it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from .._checks.launches.requests import nccl_tests_requests
from .._components.openmpi.plan import hostfile
from .._diagnosis.precedence import calls_for_inspection, diagnose, held_back
from .._plan.mode import Mode
from .flags import flags_of
from .observing import context, forget, observations
from .planning import ROSTER
from .run import PLAN, Run
from .store import Value


@dataclass(frozen=True)
class Program:
    """The user's all_reduce_perf, which travels from the head through the controller to the other hosts."""

    path: str = ""
    parked: str = ""
    head: str = ""
    others: list[str] = field(default_factory=list)


_WENT_WRONG = Value("went wrong", bool)
_GROWN_HOSTFILE = Value("grown hostfile", str)
_NCCL_TESTS = Value("nccl-tests", Program)


def went_wrong(run: Run) -> bool:
    return run[_WENT_WRONG].once(lambda: calls_for_inspection(observations(run)))


def _grow_hostfile(run: Run) -> str:
    plan = run[PLAN].get()
    if not (plan and plan.joining):
        return ""
    seen = observations(run)
    waiting = held_back(seen, plan, diagnose(seen))
    return hostfile(run[ROSTER].need(), without=waiting) if len(waiting) < len(plan.joining) else ""


def grown_hostfile(run: Run, host: str) -> str | None:
    """The hostfile with the new nodes that can run a job. None where this host is to add no node."""
    if not flags_of(run, host).configurable:
        return None
    return run[_GROWN_HOSTFILE].once(lambda: _grow_hostfile(run)) or None


def _find_nccl_tests(run: Run) -> Program:
    known = context(run, forks=1)
    for request in nccl_tests_requests(known) if known else ():
        path = str(request.options.program)
        others = [host.name for host in request.options.hosts if host.name != request.host]
        return Program(path, str(run.folder / "program" / os.path.basename(path)), request.host, others)
    return Program()


def nccl_tests(run: Run) -> Program:
    """Its path is empty if it is not to be run."""
    return run[_NCCL_TESTS].once(lambda: _find_nccl_tests(run))


def end(run: Run) -> None:
    """After the report. Roles may follow in the same process, and must not take this proof's results for theirs."""
    if run.mode is Mode.ROLE:
        # A play with batches still needs the surveys of the earlier ones.
        forget(run)
        run[_WENT_WRONG].drop()
    else:
        run.clear()
