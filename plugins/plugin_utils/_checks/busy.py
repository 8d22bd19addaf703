"""The nodes whose links and rails are left alone, as their GPUs are."""

from __future__ import annotations

from ...module_utils._checks.gpu_state.steps import GPU_STATE
from ...module_utils._checks.rdma.steps import PORTS
from .observations import Observations, derived
from .slurm.results import slurm_nodes


@derived
def running_jobs(seen: Observations) -> set[str]:
    """As far as is known by now."""
    busy = {host for host, state in seen.of(GPU_STATE).items() if any(gpu.busy for gpu in state.gpus)}
    busy |= {name for name, node in seen.nodes.items() if node.survey.runs_scheduled_jobs}
    busy |= {host for host, node in slurm_nodes(seen).items() if node.is_allocated}
    return busy | {host for host, found in seen.of(PORTS).items() if found.runs_jobs}


@derived
def left_alone(seen: Observations) -> set[str]:
    """Those that run jobs, without consent to test them all the same."""
    return {name for name in running_jobs(seen) if not seen.nodes[name].settings.test_busy_gpus}
