"""The files that a search leaves beside the report. Each search takes a new number, so none is ever replaced."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

from ...module_utils._base.files import make_folders
from .knobs import Variables
from .search import Outcome
from .target import Target

SCHEMA = 1
Conf = Mapping[str, str | None]


def _scalar(value: str | None) -> str:
    """The value as YAML, of which JSON is a subset. `!unsafe` keeps Ansible from reading braces as a template."""
    if value and re.search(r"\{[{%#]", value):
        return f"!unsafe {json.dumps(value)}"
    return json.dumps(value)


def _variables(conf: Conf, changes: Variables, whose: str) -> str:
    lines = [f"  {name}: {_scalar(value)}\n" for name, value in {**conf, **changes}.items()]
    return f"---\n# From ringup.cluster.tune, for {whose}.\nringup_nccl_conf:\n{''.join(lines)}"


def _create(path: Path, text: str, mode: int) -> Path:
    with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, mode)) as out:
        out.write(text)
    return path


def save(folder: Path, target: Target, outcome: Outcome, confs: Mapping[str, Conf]) -> dict[Path, list[str]]:
    """`confs` is each member's ringup_nccl_conf. Returns the files of variables, each with the hosts that it is for."""
    make_folders(str(folder))
    taken = (re.match(r"tuning-([0-9]+)\.", path.name) for path in folder.iterdir())
    stem = f"tuning-{max((int(match[1]) for match in taken if match), default=0) + 1}"
    winner = outcome.winner
    record = {"schema": SCHEMA, **asdict(target), **asdict(outcome), "winner": asdict(winner) if winner else None}
    _create(folder / f"{stem}.json", json.dumps(record, indent=2) + "\n", 0o644)
    if winner is None:
        return {}
    # Ansible does not merge a host's mapping with its group's, so hosts with lines of their own get their own file.
    alike: dict[frozenset[tuple[str, str | None]], list[str]] = {}
    for host, conf in confs.items():
        alike.setdefault(frozenset(conf.items()), []).append(host)
    written = {}
    for hosts in alike.values():
        own, whose = (f".{quote(hosts[0], safe='')}", ", ".join(hosts)) if len(alike) > 1 else ("", "all nodes")
        text = _variables(confs[hosts[0]], target.start | winner.changes, whose)
        # The user's lines may have come out of a vault.
        written[_create(folder / f"{stem}{own}.yml", text, 0o600)] = hosts
    return written
