"""The readers of the variables that become lines of slurm.conf, or options of a job."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .validators import matching, one_or_more

_HEAD = "the first member is the controller"
_NODES = "the nodes come from the inventory"
_MUNGE = "the role hands out a munge key"
_STATE = "the queue would be lost"
# The keywords that would cut nodes off or that another variable owns, each with the reason.
RESERVED = {
    "SlurmctldHost": _HEAD,
    "ControlMachine": _HEAD,
    "ControlAddr": _HEAD,
    "NodeName": _NODES,
    "PartitionName": "ringup_slurm_partitions adds partitions",
    "AuthType": _MUNGE,
    "CredType": _MUNGE,
    "SelectType": _STATE,
    "SlurmUser": _STATE,
    "StateSaveLocation": _STATE,
    "SlurmdSpoolDir": _STATE,
    "Include": "an included file would not reach the other nodes",
}
_REASONS = {keyword.lower(): reason for keyword, reason in RESERVED.items()}
# In slurm.conf a space starts another setting, # a comment, and a last \ joins the next line.
_VALUE = r"""[^\s#\\"'\x00-\x1f\x7f]+"""
_NODE = r"(?:[\w.-]|\[\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*\])+"
_NODE_LIST = rf"{_NODE}(?:,{_NODE})*"
_PLAIN = "a value without spaces, quotes, # and \\"
_TAKEN = r"(?!--(?:nodelist|nodes|ntasks|ntasks-per-node|exclude|job-name|wrap|no-shell|immediate)(?:=|$))"


def _keyword(keyword: Any, expected: str) -> str:
    if not isinstance(keyword, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", keyword):
        raise ValueError(f"{expected}; {keyword!r} is no keyword")
    return str(keyword)


def _value(keyword: str, given: Any, expected: str) -> str:
    if isinstance(given, bool):
        return "YES" if given else "NO"
    # YAML reads 12:00:00 as the number 43200, which Slurm would take for minutes.
    if keyword.lower() in ("maxtime", "defaulttime") and isinstance(given, int):
        raise ValueError(f'{expected}; {keyword} needs quotes, as in "12:00:00" or "90"')
    if isinstance(given, (list, tuple)):
        given = ",".join(map(str, given))
    value: str = matching(_VALUE, f"{expected}; {keyword} needs {_PLAIN}")(given)
    return value


def _node_list(text: str, expected: str) -> None:
    """A range that runs backwards would name no node, and a huge one would take all memory."""
    ranges = re.findall(r"(\d+)-(\d+)", ",".join(re.findall(r"\[(.*?)\]", text)))
    if not re.fullmatch(_NODE_LIST, text) or any(not 0 <= int(last) - int(first) < 10**5 for first, last in ranges):
        raise ValueError(f"{expected}; Nodes needs names, as in head,gpu[01-04]")


def read_slurm_settings(value: Any) -> dict[str, str | None]:
    expected = "a mapping from the keywords of slurm.conf to values"
    if not isinstance(value, Mapping):
        raise ValueError(expected)
    settings = {}
    for name, given in value.items():
        keyword = _keyword(name, expected)
        if reason := _REASONS.get(keyword.lower()):
            raise ValueError(f"a mapping without {keyword}: {reason}")
        settings[keyword] = None if given is None else _value(keyword, given, expected)
    return settings


def read_partitions(value: Any) -> dict[str, dict[str, str]]:
    expected = "a mapping from the names of partitions to mappings of their settings"
    if not isinstance(value, Mapping):
        raise ValueError(expected)
    partitions = {}
    for name, settings in value.items():
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", str(name)) or str(name).upper() == "DEFAULT":
            raise ValueError(f"{expected}; {name!r} is no such name")
        if not isinstance(settings or {}, Mapping):
            raise ValueError(f"{expected}; {name} has no mapping")
        partitions[str(name)] = {
            _keyword(keyword, expected): _value(keyword, given, expected) for keyword, given in (settings or {}).items()
        }
        for nodes in (given for keyword, given in partitions[str(name)].items() if keyword.lower() == "nodes"):
            _node_list(nodes, expected)
    return partitions


read_job_options = one_or_more(
    matching(rf"{_TAKEN}--[a-z][a-z-]*(=[!-~]+)?", "one long option, such as --account=ops, that chooses no nodes")
)
