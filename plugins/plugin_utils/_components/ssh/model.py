"""A node's plan for SSH."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class SshPlan:
    own_sshd: bool
    needs_keys: bool
    needs_restart: bool
    retire_sshd: bool
    # For the site's sshd: each job user's authorized_keys, and the users whose file this node writes.
    key_files: dict[str, str]
    writes_for: list[str]
    uses_homes: bool
    sshd_options: dict[str, str]
