"""What an all-reduce shows that srun has started, after mpirun's have passed on the same nodes."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._checks.launches.steps import SRUN
from ..._diagnosis.findings import Finding, Severity, error
from ..._diagnosis.masking import masked
from ..._diagnosis.messages import telling_line
from ..._plan.model import Plan
from ..observations import Observations
from ..slurm.results import cluster_view

_USE_MPIRUN = "Until then, use mpirun or `ringup run` inside the job."


def srun_findings(seen: Observations, plan: Plan) -> Iterator[Finding]:
    """A Slurm that names no MpiDefault has not promised that srun starts MPI's ranks, so that is only a warning."""
    for result in seen.of(SRUN).values():
        problem, default = result.problem, cluster_view(seen).mpi_default
        if problem is None:
            continue
        if problem.kind == "wrong":
            fix = "Train nothing on this cluster. Test memory, cables and adapters, and the libraries."
            yield error("wrong-result", problem.hosts, f"Under srun, {problem.detail}.", fix)
            continue
        if problem.kind == "alone":
            evidence = "srun starts each rank alone, in a world of size 1, so each would train by itself."
        else:
            told = telling_line(result.output)
            said = told[2] if told else " ".join(line for line in result.output.split("\n") if line.strip("- "))
            detail = problem.detail.replace("mpirun", "srun").partition(", with no rank on")[0]
            evidence = f"mpirun's ranks find each other, but not srun's: {detail}. It said: {masked(said)[:400]}"
        if default.startswith("pmix"):
            fix = "See that Slurm and Open MPI have the same PMIx on all nodes. On Debian that takes libpmix-dev."
        else:
            fix = "Set MpiDefault=pmix in slurm.conf, if `srun --mpi=list` has it."
        severity: Severity = "error" if default.startswith("pmi") else "warning"
        # No host is named: when one rank fails, srun kills the others, and so the slowest may never have spoken.
        yield Finding("srun-pmi", severity, [], evidence, f"{fix} {_USE_MPIRUN}")
