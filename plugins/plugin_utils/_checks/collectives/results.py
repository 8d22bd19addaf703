"""The search as far as its rounds have run."""

from __future__ import annotations

from collections.abc import Hashable

from ....module_utils._checks.collectives.steps import ROUND
from ....module_utils._checks.gpu_state.steps import GPU_STATE
from ....module_utils._launch.model import Launch
from ..observations import Observations, derived
from .search import Round, Search, replay


def builds_of(seen: Observations, launch: Launch) -> dict[str, Hashable]:
    return {host.name: (seen.of(GPU_STATE)[host.name].gpus[0].name, host.slots) for host in launch.hosts}


def first_launch(seen: Observations) -> Launch | None:
    return next((request.options.launch for request in seen.asked(ROUND).values()), None)


@derived
def searched(seen: Observations) -> tuple[Search, Round | None]:
    launch = first_launch(seen)
    if launch is None:
        return Search({}), None
    return replay(builds_of(seen, launch), [result.trials for _, result in sorted(seen.of(ROUND).items())])
