"""Rules in ufw or firewalld that let the members reach each other. A firewall is never switched on or reloaded."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..._base import files, paths
from ..._base.commands import must, run, which
from ..._survey.facts import Firewall
from .. import guard


class Rule(NamedTuple):
    """All TCP from one member to this node: MPI and NCCL pick their ports at run time."""

    kind: str
    zone: str
    source: str
    destination: str

    @property
    def text(self) -> str:
        if self.kind == "ufw":
            return f"allow from {self.source} to {self.destination} proto tcp"
        return (
            f'rule family="ipv4" source address="{self.source}" destination address="{self.destination}" '
            'protocol value="tcp" accept'
        )

    def commands(self, add: bool = True, stopped: bool = False) -> list[list[str]]:
        if self.kind == "ufw":
            # The first match counts, so the rule goes before a site's `deny`.
            return [["ufw", "prepend" if add else "delete", *self.text.split()]]
        change = [f"--zone={self.zone}", f"--{'add' if add else 'remove'}-rich-rule={self.text}"]
        if stopped:
            return [["firewall-offline-cmd", *change]]
        return [["firewall-cmd", "--permanent", *change], ["firewall-cmd", *change]]

    @property
    def command_line(self) -> str:
        return " && ".join(shlex.join(command) for command in self.commands())


def _firewalld_runs() -> bool:
    return bool(which("firewall-cmd")) and run(["systemctl", "is-active", "--quiet", "firewalld"]).ok


def detect(interfaces: Iterable[str]) -> Firewall:
    ours = os.path.exists(paths.FIREWALL_STATE)
    if _firewalld_runs():
        default = re.search(r"^DefaultZone=(\S+)", files.peek("/etc/firewalld/firewalld.conf"), re.MULTILINE)
        zones = dict.fromkeys(interfaces, default[1] if default else "public")
        zone = ""
        for line in run(["firewall-cmd", "--get-active-zones"]).stdout.splitlines():
            if not line.startswith(" "):
                zone = line.split(" ")[0]
            elif line.split()[0] == "interfaces:":
                zones.update(dict.fromkeys(line.split()[1:], zone))
        return Firewall("firewalld", zones, ours)
    if which("ufw") and re.search(r"^ENABLED=yes", files.peek("/etc/ufw/ufw.conf"), re.MULTILINE):
        return Firewall("ufw", {}, ours)
    return Firewall("", {}, ours)


def _present(kind: str, zone: str) -> set[str]:
    if kind == "ufw":
        added = must(["ufw", "show", "added"]).splitlines()
        return {line.split(" comment ")[0][len("ufw ") :] for line in added if line.startswith("ufw ")}
    listing = ["firewall-cmd", f"--zone={zone}", "--list-rich-rules"]
    return set(must(listing).splitlines()) & set(must([*listing, "--permanent"]).splitlines())


def _change(rules: Sequence[Rule], add: bool) -> None:
    batches: dict[tuple[str, ...], list[str]] = {}
    stopped = not _firewalld_runs()
    for rule in rules:
        for command in rule.commands(add, stopped):
            if rule.kind == "ufw":
                must(command)
            else:
                batches.setdefault(tuple(command[:-1]), []).append(command[-1])
    for start, options in batches.items():
        must([*start, *options], timeout=600)


def recorded() -> set[Rule]:
    return {Rule(*row) for row in files.read_state(paths.FIREWALL_STATE, paths.FIREWALL_FORMAT).get("rules", [])}


def differences(kind: str, zone: str, wanted: Sequence[Rule]) -> tuple[list[Rule], list[Rule]]:
    """The rules that are missing, and those of ours that are not wanted.

    A rule that the site had already is never recorded as ours, and so never withdrawn.
    """
    present = _present(kind, zone)
    return [rule for rule in wanted if rule.text not in present], sorted(
        r for r in recorded() - set(wanted) if r.kind == kind
    )


def apply(add: Sequence[Rule], remove: Sequence[Rule]) -> None:
    """A rule is on record before it exists and until it is gone, so an interruption loses none."""
    ours = recorded() | set(add)
    guard.write_state(paths.FIREWALL_STATE, paths.FIREWALL_FORMAT, rules=sorted(ours))
    _change(add, add=True)
    _change(remove, add=False)
    guard.write_state(paths.FIREWALL_STATE, paths.FIREWALL_FORMAT, rules=sorted(ours - set(remove)))
