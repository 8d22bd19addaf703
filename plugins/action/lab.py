"""Bring the inventory's lab nodes up or down, and keep the files that Ansible logs in with."""

from __future__ import annotations

import shutil
from dataclasses import asdict, replace

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.variables import evaluator, is_lab_variable, read_variables
from ..plugin_utils._diagnosis.findings import Finding, RefusedError, refuse_if
from ..plugin_utils._lab import inventory
from ..plugin_utils._lab.settings import LAB_VARIABLES, LabSettings
from ..plugin_utils._run.task import Result
from ..plugin_utils._settings.settings import check_shared


class ActionModule(Action):
    def act(self) -> Result:
        hostvars, state = self.variables["hostvars"], self._task.args["state"]
        settings = {host: one for host, one in self._lab_settings().items() if one.node}
        if not settings:
            return {"skipped": True, "msg": "No host of this inventory has ringup_lab_node set."}
        check_shared(settings, LAB_VARIABLES)
        logins = {h: (str(hostvars[h].get("ansible_host")), str(hostvars[h].get("ansible_port"))) for h in settings}
        wanted = inventory.describe(settings, logins)
        login = inventory.LabLogin(wanted.name)

        def call(state: str, check: bool = False) -> Result:
            options = {"state": state, "lab": asdict(wanted), "refurnish": not login.knows(wanted), "only_look": check}
            return self.module("lab", options)

        if state == "absent":
            result = call(state)
            if not (result.get("failed") or self.check_mode):
                login.hang_up()
                shutil.rmtree(login.folder, ignore_errors=True)
            return result
        # Asking pip for its settings takes longer than finding that all is well.
        result = call(state, check=True)
        if not result.get("changed") or self.check_mode:
            return result
        pip, proxies = inventory.pip_settings(), inventory.proxies()
        wanted = replace(
            wanted,
            public_key=login.public_key(),
            ca_bundle=inventory.ca_bundle(pip),
            pip_settings=pip,
            proxies=proxies,
            download_urls=[*wanted.download_urls, *inventory.pip_urls(pip)],
        )
        result = call(state)
        if "host_keys" in result:
            login.hang_up()
            login.pin(wanted, result.pop("host_keys"))
        return result

    def _lab_settings(self) -> dict[str, LabSettings]:
        """The settings of each host that has a lab variable. No other action checks these variables."""
        found = {}
        problems: list[Finding] = []
        for host in self.variables["groups"]["all"]:
            source = self.variables["hostvars"][host]
            names = [name for name in source if is_lab_variable(name)]
            if not names:
                continue
            value_of = evaluator(source, self._templar.template)
            try:
                found[host] = LabSettings(**read_variables(host, names, value_of, LAB_VARIABLES))
            except RefusedError as refusal:
                problems += refusal.findings
        refuse_if(problems)
        return found
