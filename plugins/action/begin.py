"""Start a playbook's run: check the inventory, before any node is contacted."""

from __future__ import annotations

from shlex import quote

from ..plugin_utils._ansible.current_run import report_folder, save_unfinished
from ..plugin_utils._ansible.members import MembersAction
from ..plugin_utils._diagnosis.findings import RefusedError, error
from ..plugin_utils._plan.mode import Mode
from ..plugin_utils._report.folder import set_aside
from ..plugin_utils._run.run import BATCH
from ..plugin_utils._run.task import Result
from ..plugin_utils._settings.settings import check_shared, smallest_batch


class ActionModule(MembersAction):
    opens_run = True

    def act(self) -> Result:
        run, mode = self.ringup, Mode(self._task.args["mode"])
        # A refusal is reported too, so the folder is found before any variable is checked.
        self._begin(mode, [], self._templar.template(self.variables.get("ringup_report_dir")))
        pattern, members = self.members()
        settings = self.settings_of(members)
        check_shared(settings)
        self._check_selection(pattern, members)
        self._begin(mode, members, settings[members[0]].report_dir)
        run[BATCH].put(smallest_batch(settings))
        save_unfinished(run)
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

    def _begin(self, mode: Mode, members: list[str], report_dir: object) -> None:
        folder = report_folder(report_dir) if mode.reports and not self.check_mode else None
        self.ringup.begin(mode, members, folder)
        if folder:
            set_aside(folder)
