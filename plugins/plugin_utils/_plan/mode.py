"""What a run is for."""

from __future__ import annotations

from enum import Enum


class Mode(str, Enum):
    # A role in a user's own play. Each of the others is one of our playbooks.
    ROLE = "role"
    SITE = "site"
    BUNDLE = "bundle"
    REMOVE = "remove"
    SMOKE = "run_smoke"
    DOCTOR = "doctor"
    BENCHMARK = "benchmark"
    TUNE = "tune"
    ACCEPT = "accept"

    @property
    def examines(self) -> bool:
        """Whether the run goes on past a faulty node, and looks closely at all."""
        return self in (Mode.DOCTOR, Mode.ACCEPT)

    @property
    def applies(self) -> bool:
        """Whether the run plans changes. Otherwise it takes the cluster as it finds it."""
        return self in (Mode.ROLE, Mode.SITE, Mode.BUNDLE)

    @property
    def reports(self) -> bool:
        """Whether the run ends with a report, which tells every failure and sets the exit status."""
        return self not in (Mode.ROLE, Mode.BUNDLE, Mode.REMOVE)
