"""What each node runs, as far as the run has seen it."""

from __future__ import annotations

from ...module_utils._checks.gpu_state.steps import GPU_STATE
from ...module_utils._launch.workloads import WORKLOADS
from ...module_utils._platform.debian.apt import upstream
from .._checks.job_view.interfaces import mtu_of
from .._checks.job_view.results import examined
from .._checks.job_view.software import KEY_PACKAGES, LIBNCCL
from .._checks.launches.results import sweeps
from .._checks.observations import Observations
from .._plan.model import Plan

# Whose version a sweep reports, by its framework or else its backend.
_LIBRARIES = {"pytorch": "torch", "tensorflow": "tensorflow", "nccl": "NCCL"}


def versions(seen: Observations, plan: Plan, host: str) -> dict[str, str]:
    survey, view = seen.nodes[host].survey, examined(seen).views.get(host)
    found = {
        "Distribution": f"{survey.platform.distribution} {survey.platform.version}",
        "Kernel": survey.platform.kernel,
        "MTU": str(mtu_of(seen, plan, host)),
        "Open MPI": survey.mpi.version or upstream(survey.packages.get("openmpi-bin", "")),
        "Driver": seen.of(GPU_STATE)[host].driver if host in seen.of(GPU_STATE) else "",
    }
    for result in sweeps(seen):
        if host in result.libraries:
            name = _LIBRARIES[WORKLOADS[result.allreduce.backend].framework or result.allreduce.backend]
            found[name] = (result.libraries[host]["version"] or "").partition("+")[0]
    if view:
        found["Open MPI"] = view.mpi_version.removeprefix("Open MPI ")
        found["NCCL"] = view.libraries[LIBNCCL].version if LIBNCCL in view.libraries else ""
        for python in reversed(view.pythons.values()):
            found |= {
                "Python": python.version,
                **{k: v.partition("+")[0] for k, v in python.packages.items() if k in KEY_PACKAGES},
            }
    return {name: value for name, value in found.items() if value}
