"""Entries for the programs and templates that lie in the roles, and for the files that several components need."""

from __future__ import annotations

import functools
import shlex
from pathlib import Path

import jinja2

from ...module_utils._base import paths
from ...module_utils._components.config_files import Entry
from .component import SharedFile

_ROLES = Path(__file__).parents[3] / "roles"
# Each component that writes a list of members also writes the roster.
ROSTER = SharedFile(paths.ROSTER, program=True)


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ROLES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quote"] = shlex.quote
    return templates


def render(role: str, name: str, **values: object) -> str:
    return _templates().get_template(f"{role}/templates/{name}").render(**values)


def program(path: str, role: str, name: str, mode: str = "0755") -> Entry:
    return Entry(path, content=(_ROLES / role / "files" / name).read_text(), mode=mode, program=True)


def block_restorer() -> list[Entry]:
    """For each component that keeps a copy of its block."""
    return [
        program(f"{paths.OPT}/libexec/restore-blocks", "plan", "restore_blocks.py"),
        program(paths.RESTORE_UNIT, "plan", "ringup-restore.service", "0644"),
        Entry(paths.RESTORE_ENABLED, link=paths.RESTORE_UNIT),
    ]
