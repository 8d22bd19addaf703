"""Which plays of site have something to do. The others get no hosts, and so cost no time and few lines."""

from __future__ import annotations

from .._components.component import Stage
from .._components.registry import COMPONENTS, named
from .._plan.mode import Mode
from . import file_sync
from .flags import flags_of
from .run import NODE_PLANS, PLAN, SURVEYS, Run


def _is_first_large_install(run: Run) -> bool:
    """A first install of the GPU stack or a framework downloads gigabytes, which a broken network would waste."""
    hosts = run[NODE_PLANS].names()
    downloads = any(one.gets_gpu_stack or one.gets_frameworks for one in (flags_of(run, host) for host in hosts))
    return downloads and any(not survey.roster_digest for survey in run[SURVEYS].all().values())


def _is_due_on(run: Run, stage: Stage, host: str) -> bool:
    flags = flags_of(run, host)
    in_play = {
        Stage.PREPARE: flags.takes_part,
        Stage.CONTAINER: flags.takes_part,
        Stage.APPLY: flags.configurable,
        Stage.GPU_STACK: flags.gets_gpu_stack,
        Stage.FRAMEWORKS: flags.gets_frameworks,
        Stage.SCHEDULER: flags.takes_part,
    }
    if not in_play[stage]:
        return False
    target = file_sync.target_of(run, host)
    if stage is Stage.PREPARE:
        lacks_keys = target.changes.ssh.needs_keys or file_sync.missing_packages(named("ssh"), target)
        if flags.needs_way_in or (flags.configurable and lacks_keys):
            return True
    return any(file_sync.has_work(run, one, target) for one in COMPONENTS if one.stage is stage)


def is_due(run: Run, stage: Stage) -> bool:
    if run.mode is not Mode.SITE:
        # --list-tasks and --list-hosts run nothing, and should show every play.
        return True
    if not run[PLAN].exists():
        return False
    if stage is Stage.EARLY_PROBE:
        return _is_first_large_install(run)
    return any(_is_due_on(run, stage, host) for host in run[NODE_PLANS].names())
