"""Which of the small launches count.

The first try shares a visit with the probes, and so takes the network for sound. It counts only if nothing at all went
wrong. Otherwise the full trial follows, on the nodes that the probes have cleared.
"""

from __future__ import annotations

from ....module_utils._checks.launch_trial.steps import FIRST_TRY, TRIAL
from ....module_utils._checks.launch_trial.trial import Trial
from ....module_utils._checks.mesh.steps import PROBE
from ..observations import Observations, derived


@derived
def first_try_counts(seen: Observations) -> bool:
    tries, probes = seen.of(FIRST_TRY), seen.of(PROBE)
    if not tries or tries.keys() != seen.asked(FIRST_TRY).keys() or probes.keys() != seen.asked(PROBE).keys():
        return False
    if any(probe.faults for probe in probes.values()):
        return False
    return not any(trial.error or trial.settings_fault for one in tries.values() for trial in one.by_user.values())


@derived
def trials_of(seen: Observations) -> dict[str, dict[str, Trial]]:
    """By host, and then by user."""
    return {host: one.by_user for host, one in seen.of(FIRST_TRY if first_try_counts(seen) else TRIAL).items()}


def tried_users(seen: Observations) -> list[str]:
    """Those for whom a launch was asked for. All nodes are asked for the same."""
    requests = seen.asked(FIRST_TRY if first_try_counts(seen) else TRIAL).values()
    return next((one.options.users for one in requests if one.options.targets), [])
