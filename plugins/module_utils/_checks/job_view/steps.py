"""A node looks at its own machine, and at nodes as a job finds them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._base.codec import decode
from ..step import Step
from .machine import machine
from .model import JobView, Machine
from .visit import views


@dataclass(frozen=True)
class ExamineRequest:
    gpu_slots: list[str]
    visits: list[dict[str, Any]]
    questions: dict[str, Any]
    user: str | None
    login_port: int | None


@dataclass(frozen=True)
class Examination:
    """Each host that was visited has a view or an error."""

    views: dict[str, JobView]
    errors: dict[str, str]
    machine: Machine


def _examine(given: ExamineRequest) -> Examination:
    seen = views(given.visits, given.questions, given.user, given.login_port)
    return Examination(
        views={host: decode(JobView, one["view"]) for host, one in seen.items() if "view" in one},
        errors={host: one["error"] for host, one in seen.items() if "error" in one},
        machine=machine(given.gpu_slots),
    )


EXAMINE = Step("job_view.examine", "Look at each node as a job finds it", ExamineRequest, Examination, _examine)
