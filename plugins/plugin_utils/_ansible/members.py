"""Actions that need the cluster's members, whatever the play and --limit say."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.plugins.loader import lookup_loader

from .._diagnosis.findings import Finding, RefusedError, error, refuse_if
from .._settings.settings import Settings
from .action import Action
from .inventory import unreadable, with_byte_order_mark


class MembersAction(Action):
    def settings_of(self, hosts: list[str]) -> dict[str, Settings]:
        found: dict[str, Settings] = {}
        problems: list[Finding] = []
        for host in hosts:
            try:
                found[host] = self.settings(host)
            except RefusedError as refusal:
                problems += refusal.findings
        refuse_if(problems)
        return found

    def _pattern(self, variables: Mapping[str, Any]) -> str:
        return str(self._templar.template(variables.get("ringup_hosts")) or Settings().hosts)

    def pattern_of_plays(self) -> str:
        """ringup_hosts as a play's `hosts` sees it, which is without the inventory's variables."""
        return self._pattern(self._task.get_variable_manager().get_vars(play=self._task.get_play()))

    def hosts_in(self, pattern: str) -> list[str]:
        lookup = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=self._loader, templar=self._templar)
        return [str(name) for name in lookup.run([pattern], variables=self.variables)]

    def members(self) -> tuple[str, list[str]]:
        """The pattern, and its hosts."""
        pattern, sources = self._pattern(self.variables), self.variables.get("ansible_inventory_sources") or []
        members, inventory = self.hosts_in(pattern), self._task.get_variable_manager()._inventory
        origins = {host.vars.get("inventory_file") for host in inventory.hosts.values()}
        broken = unreadable(sources, inventory._inventory.processed_sources, origins, bool(members))
        if broken or not members:
            fix = "List the nodes in a group named cluster, or name their group with -e ringup_hosts=GROUP."
            if marked := with_byte_order_mark(broken or sources):
                fix = f"Ansible misreads {marked[0]}, which starts with a byte-order mark. Save it as plain UTF-8."
            elif broken:
                fix = "Ansible's warning above gives the line and the reason. Correct it, or name another with -i."
            if broken:
                evidence = (
                    f"The inventory {broken[0]} {'does not parse' if Path(broken[0]).exists() else 'does not exist'}."
                )
                raise RefusedError([error("bad-inventory", [], evidence, fix)])
            raise RefusedError([error("empty-group", [], f"The inventory has no host in {pattern}.", fix)])
        return pattern, members
