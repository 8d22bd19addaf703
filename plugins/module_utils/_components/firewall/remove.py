"""Withdrawing the firewall rules that we added."""

from __future__ import annotations

from ..._base.commands import which
from ..._removal.context import Removal
from . import rules

_PROGRAMS = {"ufw": "ufw", "firewalld": "firewall-cmd"}


def remove(removal: Removal) -> None:
    # The site may have uninstalled the firewall since.
    ours = sorted(rule for rule in rules.recorded() if which(_PROGRAMS[rule.kind]))
    removal.done.extend(f"withdraw the rule {rule.text}" for rule in ours)
    if ours and not removal.check_mode:
        rules.apply([], ours)
