"""Running a module on the task's host, under a deadline."""

from __future__ import annotations

import contextlib
import copy
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._base import commands, paths
from .._diagnosis.masking import masked
from .._run.task import Result
from .watchdog import Watchdog

# For a node that keeps answering. Each program that a module runs has a shorter deadline of its own.
_LONGEST_CALL = 6 * 3600
_REQUIRETTY = (
    "sudo demands a terminal there (requiretty), which pipelining does not give it. "
    "Take requiretty out of its sudoers, or give -e ansible_pipelining=false"
)


class Visitor(ActionBase):  # type: ignore[misc]
    variables: dict[str, Any]

    def ask_aside(self, command: str) -> str | None:
        """Its output, over a connection object of its own since the task's is in use. None if there is no login."""
        with contextlib.suppress(AnsibleError, OSError):
            status, output, _ = copy.copy(self._connection).exec_command(command, sudoable=False)
            if 0 <= status < 255:
                return str(output.decode(errors="replace"))
        return None

    def _load_average(self) -> str | None:
        """A sign of life."""
        output = self.ask_aside("cat /proc/loadavg")
        return None if output is None else str(next(reversed(re.findall(r"(?m)^\d+\.\d+", output)), "unknown"))

    def _end_shared_connection(self) -> None:
        """SSH's master holds the pipe that Ansible writes the module to, so that write outlives a killed client.

        Ansible's own reset would not do: it lets the master wait for its sessions.
        """
        if self._connection.transport != "ssh":
            return
        ssh = copy.copy(self._connection)
        with contextlib.suppress(AnsibleError):
            command = ssh._build_command(ssh.get_option("ssh_executable"), "ssh", "-O", "exit", ssh.host)
            commands.run([os.fsdecode(word) for word in command], 5, cwd=os.getcwd())

    def _first_patience(self) -> float:
        """How long a node that this run has not heard from yet may stay silent."""
        with contextlib.suppress(KeyError, TypeError, AttributeError):
            return float(max(20, 2 * self._connection.get_option("timeout")))
        return 20

    def attempt(self, call: Callable[[], Mapping[str, Any]], seconds: float | None, first: bool = False) -> Result:
        """A host that cannot be reached, or that stops answering, is a result like any other."""
        seconds = seconds or _LONGEST_CALL
        silence = self._first_patience() if first else None
        with Watchdog(self._load_average, seconds, silence, self._end_shared_connection) as watchdog:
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
            return self.attempt(lambda: self._low_level_execute_command("true", in_data=pipelined), 30).get("rc") == 0

        return bool(self._connection.become) and not works(b"\n") and works(None)

    def visit(
        self, module: str, options: Mapping[str, Any], seconds: float | None, container: str | None, first: bool = False
    ) -> Result:
        """`first` marks a run's first visit, which gives up sooner on a node that is silent."""
        given, variables = {key: value for key, value in options.items() if value is not None}, self.variables
        if container:
            variables = {**variables, "ansible_python_interpreter": paths.PYTHON_IN + container}
        result = self.attempt(lambda: self._execute_module(module, given, task_vars=variables), seconds, first)
        if result.get("failed") and result.get("rc") == 1 and "module_stderr" in result and self._needs_terminal():
            return {"failed": True, "needs_terminal": True, "msg": _REQUIRETTY}
        return {**result, "msg": masked(str(result["msg"]))} if "msg" in result else result

    def remove_temporary_folder(self) -> None:
        if self._connection._shell.tmpdir:
            self.attempt(lambda: self._remove_tmp_path(self._connection._shell.tmpdir) or {}, 60)
