"""The only place where the controller's code meets Ansible's."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import lookup_loader
from ansible.utils.display import Display

from ..module_utils import commands, paths
from ..module_utils.errors import NodeError
from . import deliveries
from .diagnosis.observations import Failure
from .findings import Finding, RefusedError, error, refuse_if
from .inventory import with_byte_order_mark
from .masking import masked
from .report.folder import save
from .report.model import make_report
from .run import Run
from .settings import Settings, read_settings
from .store import Store

Result = dict[str, Any]
display = Display()
# The modules that follow the job stack into a container. All others concern the host.
_JOB_STACK = (
    *("survey", "packages", "config_files", "host_names", "job_keys", "job_sshd", "proxy"),
    *("nvidia_sources", "gpu_packages", "nccl", "horovod"),
    *("gpu_state", "examine", "mesh_probe", "link_speed", "smoke_allreduce", "training_benchmark"),
)


def current_run() -> Run:
    """Ansible makes this folder for each run, shares it with its workers, and removes it at the end."""
    return Run(Store(Path(constants.DEFAULT_LOCAL_TMP) / "ringup"))


def failure_of(task: str, result: Mapping[str, Any]) -> Failure:
    detail = result.get("module_stderr") or result.get("stderr") or ""
    message = str(result.get("msg", ""))
    message = message if detail in message else f"{message} {detail}"
    return Failure(task, message, bool(result.get("unreachable")), str(result.get("finding", "task-failed")))


class Action(ActionBase):  # type: ignore[misc]
    """An action with the run at hand. A refusal fails it, and reaches the report."""

    _supports_check_mode = True

    def act(self) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self.host = str(self.variables.get("inventory_hostname"))
        self.ringup = current_run()
        try:
            return self.act()
        except RefusedError as refusal:
            if self.ringup.report_dir:
                save(make_report(None, refusal.findings), self.ringup.report_dir)
            return {"failed": True, "msg": f"Nothing was changed.\n{refusal}"}
        except (NodeError, OSError) as problem:
            return {"failed": True, "msg": str(problem)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _attempt(self, call: Callable[[], Mapping[str, Any]], seconds: float | None) -> Result:
        """A host that cannot be reached, or that stops answering, is a result like any other."""
        expired = threading.Event()

        def hang_up() -> None:
            expired.set()
            # A shared connection to a frozen host never times out. This worker's only children are its ssh clients.
            commands.run(["pkill", "-KILL", "-P", str(os.getpid())])

        timer = threading.Timer(seconds or threading.TIMEOUT_MAX, hang_up)
        timer.start()
        try:
            result = dict(call())
        except AnsibleConnectionFailure as problem:
            result = {"unreachable": True, "msg": str(problem)}
        except AnsibleError as problem:
            result = {"failed": True, "msg": str(problem)}
        finally:
            timer.cancel()
        return {"unreachable": True, "msg": f"it gave no answer within {seconds:g} s"} if expired.is_set() else result

    def module(self, name: str, options: Mapping[str, Any], seconds: float | None = None) -> Result:
        """Run a module on the task's host, or in the container that holds the host's job stack."""
        given, variables = {key: value for key, value in options.items() if value is not None}, self.variables
        if name.rpartition(".")[2] in _JOB_STACK and (place := self.ringup.place(self.host)):
            variables = {**variables, "ansible_python_interpreter": paths.PYTHON_IN + place}
        result = self._attempt(lambda: self._execute_module(name, given, task_vars=variables), seconds)
        return {**result, "msg": masked(str(result["msg"]))} if "msg" in result else result

    def survey(self) -> Result:
        given = self.settings()
        options = {"users": [given.user, *given.users], "ssh_port": given.ssh_port, "mpi_prefix": given.mpi_prefix}
        options["cell"] = [given.gridengine_root, given.gridengine_cell] if given.gridengine else []
        # nvidia-smi alone may hang for two minutes.
        result = self.module(
            "ringup.cluster.survey", {**options, "known_rosters": self.ringup.store.names("roster")}, 300
        )
        deliveries.record(self.ringup, self.host, result.pop("written", {}))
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
        pattern = self._pattern(self.variables)
        if not (members := self.hosts_in(pattern)):
            fix = "List the nodes in a group named cluster, or name their group with -e ringup_hosts=GROUP."
            if marked := with_byte_order_mark(self.variables.get("ansible_inventory_sources") or []):
                fix = f"Ansible misreads {marked[0]}, which starts with a byte-order mark. Save it as plain UTF-8."
            raise RefusedError([error("empty-group", [], f"The inventory has no host in {pattern}.", fix)])
        return pattern, members
