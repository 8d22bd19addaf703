"""A node's plan for Open MPI."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class MpiPlan:
    from_distribution: bool
    # Our block, by the path of its file.
    parameters: dict[str, str]
    # The names in /usr/local/bin that are to lead to the launcher.
    links: list[str]
    job_folders: list[str]
    job_path: str
    job_variables: dict[str, str]
    login_variables: dict[str, str]
    launcher: dict[str, object]
