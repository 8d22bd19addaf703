"""The base of all our actions: it has the run at hand, and sees that a failure is told once."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.utils.display import Display

from ...module_utils._base.errors import NodeError
from .._checks.observations import Failure
from .._components.registry import place_of
from .._diagnosis.findings import RefusedError
from .._plan.mode import Mode
from .._plan.model import Place
from .._report.folder import ReportFolderError, save
from .._report.model import make_report
from .._report.terminal import plain
from .._run import file_sync, pending_changes
from .._run.run import CONTAINER_IN_USE, ROSTERS
from .._run.store import Value
from .._run.task import EndedError, Result
from .._settings.settings import Settings
from .current_run import current_run, refuse_late_start, save_unfinished
from .variables import evaluator, read_settings
from .visits import Visitor

display = Display()
# Ansible prints a failed task's message twice, so the reason itself is printed elsewhere.
_SEE_ABOVE = "The reason is above."
_SEE_REPORT = "The report at the end gives the reason."
_FAILURE_SAVED = Value("first failure saved", bool)


class Action(Visitor):
    _supports_check_mode = True
    # Only the action that opens a playbook's run may find none.
    opens_run = False
    # It prints the reason for its failure itself.
    tells_itself = False

    def act(self) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self.host = str(self.variables.get("inventory_hostname"))
        self.ringup = current_run()
        self.check_mode = bool(self._task.check_mode)
        self.forks = int(self.variables.get("ansible_forks", 5))
        try:
            if not self.opens_run:
                refuse_late_start(self.variables, self._templar.template)
            result = self.act()
        except RefusedError as refusal:
            if self.ringup.report_dir:
                save(make_report(None, refusal.findings), self.ringup.report_dir)
            return self._tell_now({"failed": True, "msg": f"Nothing was changed.\n{refusal}"}, "")
        except EndedError as ending:
            result = ending.result
        except (NodeError, ReportFolderError) as problem:
            result = {"failed": True, "msg": str(problem), **getattr(problem, "result", {})}
        except OSError as problem:
            result = {"failed": True, "msg": self._with_variable(problem)}
        finally:
            self.remove_temporary_folder()
        if (result.get("failed") or result.get("unreachable")) and not self.tells_itself:
            return self._tell_once(result)
        if self.check_mode and result.get("changed") and self._task._role:
            role = self._task._role.get_name(include_role_fqcn=False)
            pending_changes.record(self.ringup, self.host, role, str(self._task.name), result)
        return result

    def _tell_now(self, result: Result, where: str) -> Result:
        """In a user's own play the message stays in the result, where a `rescue` can read it."""
        if self.ringup.mode is Mode.ROLE:
            return result
        text = where + Failure.of("", result).message
        display.display("".join(f"{plain(line)}\n" for line in text.splitlines()), color=constants.COLOR_ERROR)
        return {"unreachable" if result.get("unreachable") else "failed": True, "msg": _SEE_ABOVE}

    def _tell_once(self, result: Result) -> Result:
        if self._task.run_once or not self.ringup.mode.reports:
            return self._tell_now(result, "" if self._task.run_once else f"{self.host}: ")
        self.note_failure(result)
        self.ringup[_FAILURE_SAVED].once(lambda: save_unfinished(self.ringup))
        told = result if display.verbosity else {"msg": _SEE_REPORT}
        if result.get("unreachable") and self._task.ignore_unreachable:
            return {**told, "unreachable": True}
        # As a failure it is rescued. Ansible ends the whole run when a batch holds only unreachable hosts.
        return {**told, "unreachable": False, "failed": True}

    def _with_variable(self, problem: OSError) -> str:
        """An error about a file on the controller, with the variable that names its place."""
        path = Path(str(problem.filename)).absolute()
        for name in ("bundle", "cache_dir"):
            given = self._templar.template(self.variables.get(f"ringup_{name}")) or getattr(Settings(), name)
            place = Path(str(given)).expanduser().absolute()
            if given and problem.filename and (path.is_relative_to(place) or place.is_relative_to(path)):
                return f"The controller cannot use {place}: {problem.strerror}. Mend that, or change ringup_{name}."
        return str(problem)

    @property
    def batch(self) -> list[str]:
        return list(self.variables["ansible_play_batch"])

    @property
    def play_hosts(self) -> list[str]:
        return list(self.variables["ansible_play_hosts"])

    @property
    def all_play_hosts(self) -> list[str]:
        return list(self.variables["ansible_play_hosts_all"])

    def say(self, line: str) -> None:
        display.display(line)

    def warn(self, line: str) -> None:
        display.warning(line)

    def module(
        self,
        name: str,
        options: Mapping[str, Any],
        seconds: float | None = None,
        place: Place | None = None,
        first: bool = False,
    ) -> Result:
        """Run one of our modules. Without `place`, where its component has it run."""
        container = self.ringup[CONTAINER_IN_USE].get(self.host) if (place or place_of(name)) == "job" else None
        return self.visit(f"ringup.cluster.{name}", options, seconds, container, first)

    def survey(self) -> Result:
        given, run = self.settings(), self.ringup
        options = {
            # With our Slurm, root is the only job user.
            "users": list(dict.fromkeys([given.user, *given.users, *(["root"] if given.slurm else [])])),
            "ssh_port": given.ssh_port,
            "mpi_prefix": given.mpi_prefix,
            "cell": [given.gridengine_root, given.gridengine_cell] if given.gridengine else [],
            "folder": given.shared_folder,
            "packages": given.system_packages,
            "sshd_options": given.sshd_options if run.mode.applies else {},
            "for_changes": run.mode is Mode.SITE,
            "known_rosters": run[ROSTERS].names(),
        }
        # nvidia-smi alone may hang for two minutes.
        result = self.module("survey", options, 300 * given.deadline_factor, place="job", first=True)
        file_sync.record(run, self.host, result.pop("fingerprints", {}))
        return result

    def note_failure(self, result: Result) -> None:
        self.ringup.record_failure(self.host, Failure.of(str(self._task.name), result))

    def note_lost_hosts(self) -> None:
        """Ansible drops a host that it loses halfway through a role, without a task of ours seeing it."""
        for host in set(self.all_play_hosts) - set(self.play_hosts):
            self.ringup.record_failure(host, Failure("", "it dropped out during the run", unreachable=True))

    def settings(self, host: str | None = None) -> Settings:
        """The variables of another host, or else those of this task, which include the play's."""
        source = self.variables["hostvars"][host] if host else self.variables
        return read_settings(host or self.host, list(source), evaluator(source, self._templar.template))
