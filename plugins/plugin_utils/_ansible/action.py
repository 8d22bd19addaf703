"""The only place where the controller's code meets Ansible's."""

from __future__ import annotations

import contextlib
import copy
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import lookup_loader
from ansible.utils.display import Display

from ...module_utils._base import paths
from ...module_utils._base.errors import NodeError
from .._checks.observations import Failure
from .._diagnosis.findings import Finding, RefusedError, error, refuse_if
from .._diagnosis.masking import masked
from .._report.folder import ReportFolderError, save, set_aside
from .._report.model import make_report
from .._run import file_sync
from .._run.run import Run
from .._run.store import Store
from .._settings.settings import Settings, read_settings
from .inventory import unreadable, with_byte_order_mark
from .watchdog import Watchdog

Result = dict[str, Any]
display = Display()
# For a node that keeps answering. Each program that a module runs has a shorter deadline of its own.
_LONGEST_CALL = 6 * 3600
_REQUIRETTY = (
    "sudo demands a terminal there (requiretty), which pipelining does not give it. "
    "Take requiretty out of its sudoers, or give -e ansible_pipelining=false"
)
# The modules that follow the job stack into a container. All others concern the host.
_JOB_STACK = (
    *("survey", "packages", "config_files", "host_names", "job_keys", "job_sshd", "proxy"),
    *("nvidia_sources", "gpu_packages", "nccl", "horovod"),
    *("gpu_state", "examine", "mesh_probe", "launch_trial", "link_speed", "smoke_allreduce", "training_benchmark"),
)


def current_run() -> Run:
    """Ansible makes this folder for each run, shares it with its workers, and removes it at the end."""
    return Run(Store(Path(constants.DEFAULT_LOCAL_TMP) / "ringup"))


def failure_of(task: str, result: Mapping[str, Any]) -> Failure:
    detail = result.get("module_stderr") or result.get("stderr") or ""
    message = str(result.get("msg", ""))
    message = message if detail in message else f"{message} {detail}"
    finding = str(result.get("finding", "task-failed"))
    return Failure(task, message, bool(result.get("unreachable")), finding, result.get("hosts_at_fault"))


def keeps_step(strategy: str) -> bool:
    """Whether all hosts finish a task before any starts the next, which the plan and the proof depend on."""
    return not strategy.endswith(("free", "host_pinned"))


def report_folder(name: object) -> Path:
    return Path(str(name or Settings().report_dir)).expanduser().absolute()


def refuse_late_start(variables: Mapping[str, Any], template: Callable[[Any], Any]) -> None:
    """Refuse one of our playbooks whose first task was skipped, and let no earlier verdict stand for this run."""
    run = current_run()
    if "_ringup_playbook" not in variables or run.purpose:
        return
    cause = "--start-at-task" if context.CLIARGS.get("start_at_task") else "Skipping the tag `always`"
    evidence = f"{cause} leaves out the survey and the plan, which every later task needs."
    refusal = RefusedError(
        [error("bad-variable", [], evidence, "Run it whole, which skips what is done, or use --tags.")]
    )

    def report() -> bool:
        folder = report_folder(template(variables.get("ringup_report_dir")))
        set_aside(folder)
        save(make_report(None, refusal.findings), folder)
        return True

    if variables["_ringup_playbook"] == "reports" and not variables.get("ansible_check_mode"):
        run.store.once("run", "refused", report)
    raise refusal


class Action(ActionBase):  # type: ignore[misc]
    """An action with the run at hand. A refusal fails it, and reaches the report."""

    _supports_check_mode = True
    # Only the action that opens a playbook's run may find none.
    opens_run = False

    def act(self) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self.host = str(self.variables.get("inventory_hostname"))
        self.ringup = current_run()
        try:
            result = self._act_or_refuse()
        except (NodeError, ReportFolderError) as problem:
            result = {"failed": True, "msg": str(problem)}
        except OSError as problem:
            result = {"failed": True, "msg": self._with_variable(problem)}
        finally:
            if self._connection._shell.tmpdir:
                self._attempt(lambda: self._remove_tmp_path(self._connection._shell.tmpdir) or {}, 60)
        if result.get("unreachable") and self.ringup.purpose == "apply":
            self.note_failure(result)
            if not self._task.ignore_unreachable:
                # As a failure it is rescued. Ansible ends the whole run when a batch holds only unreachable hosts.
                return {"failed": True, "msg": result.get("msg")}
        return result

    def _act_or_refuse(self) -> Result:
        try:
            if not self.opens_run:
                refuse_late_start(self.variables, self._templar.template)
            return self.act()
        except RefusedError as refusal:
            if self.ringup.report_dir:
                save(make_report(None, refusal.findings), self.ringup.report_dir)
            return {"failed": True, "msg": f"Nothing was changed.\n{refusal}"}

    def _with_variable(self, problem: OSError) -> str:
        """An error about a file on the controller, with the variable that names its place."""
        path = Path(str(problem.filename)).absolute()
        for name in ("bundle", "cache_dir"):
            given = self._templar.template(self.variables.get(f"ringup_{name}")) or getattr(Settings(), name)
            place = Path(str(given)).expanduser().absolute()
            if given and problem.filename and (path.is_relative_to(place) or place.is_relative_to(path)):
                return f"The controller cannot use {place}: {problem.strerror}. Mend that, or change ringup_{name}."
        return str(problem)

    def _load_average(self) -> str | None:
        """A sign of life, over a connection object of its own since the task's is in use."""
        with contextlib.suppress(AnsibleError, OSError):
            status, output, _ = copy.copy(self._connection).exec_command("cat /proc/loadavg", sudoable=False)
            if 0 <= status < 255:
                return str(next(reversed(re.findall(r"(?m)^\d+\.\d+", output.decode(errors="replace"))), "unknown"))
        return None

    def _attempt(self, call: Callable[[], Mapping[str, Any]], seconds: float | None) -> Result:
        """A host that cannot be reached, or that stops answering, is a result like any other."""
        seconds = seconds or _LONGEST_CALL
        with Watchdog(self._load_average, seconds) as watchdog:
            try:
                result = dict(call())
            except AnsibleConnectionFailure as problem:
                result = {"unreachable": True, "msg": str(problem)}
            except AnsibleError as problem:
                result = {"failed": True, "msg": str(problem)}
        if watchdog.silent_for:
            result = {"unreachable": True, "silent": True, "msg": f"it gave no answer for {watchdog.silent_for:.0f} s"}
        elif watchdog.load:
            message = f"It answers, but did not finish within {seconds:g} s; its load is {watchdog.load}"
            result = {"failed": True, "finding": "slow-node", "msg": message}
        if result.get("unreachable"):
            # Ansible would wait for the node again, to clear this folder.
            self._connection._shell.tmpdir = None
        return result

    def _needs_terminal(self) -> bool:
        """Whether sudo works with a terminal and not without. Its message would tell, but may be translated."""

        def works(pipelined: bytes | None) -> bool:
            return self._attempt(lambda: self._low_level_execute_command("true", in_data=pipelined), 30).get("rc") == 0

        return bool(self._connection.become) and not works(b"\n") and works(None)

    def module(self, name: str, options: Mapping[str, Any], seconds: float | None = None) -> Result:
        """Run a module on the task's host, or in the container that holds the host's job stack."""
        given, variables = {key: value for key, value in options.items() if value is not None}, self.variables
        if name.rpartition(".")[2] in _JOB_STACK and (place := self.ringup.place(self.host)):
            variables = {**variables, "ansible_python_interpreter": paths.PYTHON_IN + place}
        result = self._attempt(lambda: self._execute_module(name, given, task_vars=variables), seconds)
        if result.get("failed") and result.get("rc") == 1 and "module_stderr" in result and self._needs_terminal():
            return {"failed": True, "needs_terminal": True, "msg": _REQUIRETTY}
        return {**result, "msg": masked(str(result["msg"]))} if "msg" in result else result

    def survey(self) -> Result:
        given = self.settings()
        options = {"users": [given.user, *given.users], "ssh_port": given.ssh_port, "mpi_prefix": given.mpi_prefix}
        options["cell"] = [given.gridengine_root, given.gridengine_cell] if given.gridengine else []
        # nvidia-smi alone may hang for two minutes.
        result = self.module(
            "ringup.cluster.survey", {**options, "known_rosters": self.ringup.store.names("roster")}, 300
        )
        file_sync.record(self.ringup, self.host, result.pop("written", {}))
        return result

    def answers(self) -> Result:
        """A short wait for a sign of life, before a module that may rightly take minutes."""
        patience = 20
        with contextlib.suppress(KeyError, TypeError, AttributeError):
            patience = max(patience, 2 * self._connection.get_option("timeout"))
        return self._attempt(lambda: self._low_level_execute_command("exit 0", sudoable=False), patience)

    def note_failure(self, result: Result) -> None:
        self.ringup.record_failure(self.host, failure_of(str(self._task.name), result))

    def note_lost_hosts(self) -> None:
        """Ansible drops a host that it loses halfway through a role, without a task of ours seeing it."""
        for host in set(self.variables["ansible_play_hosts_all"]) - set(self.variables["ansible_play_hosts"]):
            self.ringup.record_failure(host, Failure("", "it dropped out during the run", unreachable=True))

    def settings(self, host: str | None = None) -> Settings:
        """The variables of another host, or else those of this task, which include the play's."""
        source = self.variables["hostvars"][host] if host else self.variables

        def value_of(name: str) -> Any:
            try:
                return self._templar.template(source[name])
            except AnsibleError as problem:
                raise ValueError(problem.message) from None

        return read_settings(host or self.host, list(source), value_of)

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
        """Whatever the play and --limit say."""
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
