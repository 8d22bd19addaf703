"""What the roles' conditions may know of a host in this run, so that they decide nothing themselves."""

from __future__ import annotations

from dataclasses import dataclass

from .._components.container.apply import CONTAINER_RUNS
from .._plan.model import Changes
from .observing import BROKEN_LINKS
from .planning import BUNDLE_FILES
from .run import CONTAINER_IN_USE, FAILURES, NODE_PLANS, SURVEYS, Run
from .transfers import AWAITED


@dataclass(frozen=True)
class Flags:
    """The roles read these as `_ringup_run`."""

    applies: bool
    # The run only tests, and the host's jobs run in a container that it has not surveyed yet.
    tests_container: bool = False
    # It has a plan, and has not failed.
    takes_part: bool = False
    # Acting as the job user takes root; so does acting as any of the job users.
    escalates: bool = False
    escalates_for_any: bool = False
    # It uses a proxy or a bundle, or did at the last run, or its jobs are to leave their container.
    needs_way_in: bool = False
    wants_container: bool = False
    leaves_container: bool = False
    builds_image: bool = False
    container_runs: bool = False
    # It has a place for the job stack, which a host whose container did not start has not.
    configurable: bool = False
    has_hostfile: bool = False
    awaits_files: bool = False
    gets_gpu_stack: bool = False
    gets_frameworks: bool = False
    gets_gridengine: bool = False
    gets_slurm: bool = False


def _gets_slurm(run: Run, changes: Changes | None) -> bool:
    """Workers must not get ahead of a head that has failed in this run, nor take jobs without their frameworks."""
    if not (changes and changes.slurm) or run[BROKEN_LINKS].get():
        return False
    return not (changes.slurm.head in run[NODE_PLANS] and changes.slurm.head in run[FAILURES])


def flags_of(run: Run, host: str) -> Flags:
    applies, survey, node = run.mode.applies, run[SURVEYS].get(host), run[NODE_PLANS].get(host)
    container = run[CONTAINER_IN_USE].get(host)
    tests_container = not applies and bool(survey and survey.engine) and not container
    if survey is None or node is None:
        return Flags(applies, tests_container)
    takes_part, changes = run.takes_part(host), node.changes
    wants_container = bool(changes and changes.container)
    leaves_container = bool(survey.engine) and not wants_container
    uses_proxy_or_bundle = bool(changes and changes.proxy) or bool(survey.bundle) or run[BUNDLE_FILES].exists()
    # Large downloads would be wasted on a broken network, and a container has them in its image.
    downloads = takes_part and not wants_container and not run[BROKEN_LINKS].get()
    return Flags(
        applies=applies,
        tests_container=tests_container,
        takes_part=takes_part,
        escalates=node.escalate,
        escalates_for_any=node.escalate or node.escalate_for_others,
        needs_way_in=uses_proxy_or_bundle or leaves_container,
        wants_container=wants_container,
        leaves_container=leaves_container,
        builds_image=container == "build",
        container_runs=bool(run[CONTAINER_RUNS].get(host)),
        configurable=takes_part and (not wants_container or container == "job"),
        has_hostfile=survey.hostfile.exists,
        awaits_files=host in run[AWAITED],
        gets_gpu_stack=downloads and bool(node.gpus),
        gets_frameworks=downloads and bool(changes and changes.horovod),
        gets_gridengine=takes_part and bool(changes and changes.gridengine),
        gets_slurm=takes_part and _gets_slurm(run, changes),
    )
