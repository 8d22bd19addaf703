"""Dry runs of the steps that a fingerprint cannot judge. A step that would change nothing needs no visit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._base import files, paths
from .._base.errors import NodeError
from .._components import member_lists
from .._components.firewall import rules
from .._components.frameworks import activation
from .._components.health import timer
from .._components.ssh import homes, names
from .facts import Firewall, Interface, Settled


def _firewall(found: Firewall, interfaces: Sequence[Interface], roster: Mapping[str, Any]) -> bool:
    members = member_lists.addresses(roster)
    own = [one for one in interfaces if one.address.partition("/")[0] in members]
    if not (found.kind and found.has_our_rules and len(own) == 1):
        return False
    zone, address = found.zones.get(own[0].name, ""), own[0].address.partition("/")[0]
    wanted = [rules.Rule(found.kind, zone, member, address) for member in members if member != address]
    return rules.differences(found.kind, zone, wanted) == ([], [])


def _key_files(roster: Mapping[str, Any]) -> dict[str, str]:
    state = files.read_state(paths.HOMES_STATE, paths.HOMES_FORMAT)
    key_files: dict[str, str] = state.get("files", {})
    blocks, members = member_lists.authorized_keys(roster), member_lists.addresses(roster)
    if key_files.keys() != blocks.keys() or state.get("addresses") != members:
        return {}
    return {} if homes.apply(key_files, blocks, members, check_mode=True) else key_files


def _default_framework() -> str:
    default: str = files.read_state(paths.FRAMEWORKS_STATE, paths.FRAMEWORKS_FORMAT).get("default", "")
    return "" if activation.activate({}, [default], check_mode=True) else default


def settled(firewall: Firewall, interfaces: Sequence[Interface], roster: Mapping[str, Any]) -> Settled:
    """Against the roster that the node stores. Call it last: it turns off this process's lookups in /etc/hosts."""
    try:
        return Settled(
            firewall=_firewall(firewall, interfaces, roster),
            health_timer=timer.is_current(),
            key_files=_key_files(roster),
            default_framework=_default_framework(),
            names=not names.apply(member_lists.names(roster), check_mode=True),
        )
    except (NodeError, OSError):
        # The step itself meets the same fault, and tells it.
        return Settled()
