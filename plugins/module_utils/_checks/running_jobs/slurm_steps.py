"""The steps of Slurm's jobs in a table of processes. Each has a slurmstepd, whose children are its tasks."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# A word on the command line of a step that `ringup` starts to ask a node something. Such a step is no part of the job.
OWN_STEP = "ringup-step"
_TITLE = re.compile(r"slurmstepd: \[(\d+)\.(\w+)")
# Slurm numbers the steps that srun did not start from here on.
_FIRST_SPECIAL = 0xFFFFFFF0


class SlurmStep(NamedTuple):
    job: str
    # A number, or a word such as batch, interactive or extern.
    step: str

    @property
    def is_of_srun(self) -> bool:
        return self.step.isdecimal() and int(self.step) < _FIRST_SPECIAL


def from_title(words: Sequence[str]) -> SlurmStep | None:
    """Of a slurmstepd. Any user can read that, unless /proc is mounted with hidepid."""
    title = _TITLE.match(" ".join(words[:2]))
    return SlurmStep(title[1], title[2]) if title else None


def from_variables(variables: Mapping[str, str]) -> SlurmStep | None:
    """The step is empty in a batch script, and in the shell of salloc."""
    job = variables.get("SLURM_JOB_ID", "")
    return SlurmStep(job, variables.get("SLURM_STEP_ID", "")) if job.isdecimal() else None
