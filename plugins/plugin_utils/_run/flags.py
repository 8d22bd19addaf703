"""What playbooks and roles may ask about the run so far, so that they decide nothing themselves."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from .._checks.job_view import requests as closer_look
from .._checks.launches import requests as proof
from . import admission, file_sync
from .run import Run


def _nccl_tests(run: Run, host: str) -> dict[str, Any] | None:
    """Where the user's program is, and whether this host gets a copy."""
    launch = proof.launch_options(run, "nccl-tests")
    if not launch["head"]:
        return None
    needs_copy = host != launch["head"] and any(one["name"] == host for one in launch["hosts"])
    parked = str(run.store.folder / "program" / os.path.basename(launch["program"]))
    return {"path": launch["program"], "is_head": host == launch["head"], "needs_copy": needs_copy, "parked": parked}


def _way_in(run: Run, host: str) -> bool:
    """Whether anything stands between this host and its packages, or did at the last run."""
    survey = run.store.get("survey", host)
    wanted = run.store.get("slice", host)["changes"]["proxy"] or run.store.get("run", "repository")
    return bool(wanted or survey["bundle"] or _leaves_container(run, host))


def _leaves_container(run: Run, host: str) -> bool:
    return bool(run.store.get("survey", host)["engine"] and not _wants_container(run, host))


def _wants_container(run: Run, host: str) -> bool:
    return bool(run.store.get("settings", host, {}).get("container"))


def _tests_container(run: Run, host: str) -> bool:
    return run.mode == "prove" and bool(run.store.get("survey", host, {}).get("engine")) and not run.place(host)


def _configurable(run: Run, host: str) -> bool:
    """A host whose container could not be started has no place for the job stack."""
    return run.takes_part(host) and (not _wants_container(run, host) or run.place(host) == "job")


def _installs(run: Run, host: str) -> bool:
    """Large downloads would be wasted on a broken network, and a container has them in its image."""
    return run.takes_part(host) and not _wants_container(run, host) and not proof.has_broken_links(run)


QUESTIONS: dict[str, Callable[[Run, str], Any]] = {
    "takes_part": Run.takes_part,
    "mode": lambda run, _: run.mode,
    # A play's `serial` sees no variable of the inventory.
    "batch": lambda run, _: run.store.get("run", "batch", "100%"),
    "gets_gpu_stack": lambda run, host: _installs(run, host) and bool(run.store.get("slice", host)["gpus"]),
    "gets_frameworks": lambda run, host: _installs(run, host) and bool(run.store.get("shared", "stack")["frameworks"]),
    "gets_gridengine": lambda run, host: run.takes_part(host) and "gridengine" in run.store.get("shared", "stack"),
    "probes_early": lambda run, _: proof.probes_early(run),
    "nccl_tests": _nccl_tests,
    "awaits_files": lambda run, host: bool(run.store.get("awaits", host)),
    "addresses_to_send": lambda run, host: file_sync.list_to_send(run, host, "addresses", on_host=True),
    "keys_to_send": lambda run, host: file_sync.list_to_send(run, host, "authorized_keys", on_host=True),
    "needs_way_in": _way_in,
    "wants_container": _wants_container,
    "leaves_container": _leaves_container,
    "tests_container": _tests_container,
    "container_runs": lambda run, host: bool(run.store.get("container", host)),
    "configurable": _configurable,
    "place": Run.place,
    "has_hostfile": lambda run, host: run.store.get("survey", host)["hostfile"]["exists"],
    "grown_hostfile": lambda run, host: admission.grown_hostfile(run) if _configurable(run, host) else None,
    "went_wrong": lambda run, _: closer_look.is_due(run),
}
