"""Start a playbook's run: check the inventory, before any node is contacted."""

from __future__ import annotations

from pathlib import Path
from shlex import quote

from ..plugin_utils._ansible.action import Action, Result, report_folder
from ..plugin_utils._diagnosis.findings import RefusedError, error
from ..plugin_utils._report.folder import save
from ..plugin_utils._report.model import make_report
from ..plugin_utils._settings.settings import check_shared, smallest_batch


class ActionModule(Action):
    opens_run = True

    def act(self) -> Result:
        purpose = self._task.args["mode"]
        # A refusal is reported too, so the folder is found before any variable is checked.
        self.ringup.begin(purpose, [], self._folder(self._templar.template(self.variables.get("ringup_report_dir"))))
        pattern, members = self.members()
        settings = self.settings_of(members)
        check_shared(settings)
        self._check_selection(pattern, members)
        self.ringup.begin(purpose, members, self._folder(settings[members[0]].report_dir))
        self.ringup.store.put("run", "batch", smallest_batch(settings))
        if self.ringup.report_dir:
            # If this run is cut short, the last run's pass must not stand for it.
            unfinished = error("not-proven", [], "The run did not reach its end.", "See Ansible's output.")
            save(make_report(None, [unfinished]), self.ringup.report_dir)
        return {"members": len(members)}

    def _check_selection(self, pattern: str, members: list[str]) -> None:
        """The plays must run on the members, as far as --limit lets them, and on no other host."""
        within_limit = set(self.variables["ansible_play_hosts_all"])
        if not within_limit.intersection(members):
            raise RefusedError([error("empty-group", [], "--limit leaves no member of the cluster.", "Widen it.")])
        of_plays = self.pattern_of_plays()
        if wrong := sorted(within_limit & (set(members) ^ set(self.hosts_in(of_plays)))):
            evidence = f"The inventory sets ringup_hosts to {pattern}, but from there it cannot choose a play's hosts."
            raise RefusedError([error("bad-variable", wrong, evidence, f"Give -e ringup_hosts={quote(pattern)}.")])

    def _folder(self, name: object) -> Path | None:
        if self._task.check_mode or self._task.args["mode"] in ("bundle", "remove"):
            return None
        return report_folder(name)
