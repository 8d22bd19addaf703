"""A Grid Engine cell: where it lies, and its commands."""

from __future__ import annotations

import glob
import os
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass

from ..._base import files
from ..._base.commands import Outcome, run, tail
from ..._base.errors import NodeError
from ..._base.parallel import within
from ..._base.ports import process_ids
from ..._survey.facts import GridEngine

DISTRIBUTIONS_ROOT = "/var/lib/gridengine"
QUEUE = "ringup.q"


@dataclass(frozen=True)
class Cell:
    root: str = DISTRIBUTIONS_ROOT
    name: str = "default"

    @property
    def common(self) -> str:
        return f"{self.root}/{self.name}/common"

    @property
    def requests(self) -> str:
        return f"{self.common}/sge_request"

    @property
    def check(self) -> str:
        return f"{self.common}/ringup-jsv"

    @property
    def master(self) -> str:
        """The master's host name. Empty if the cell does not exist on this node."""
        return files.peek(f"{self.common}/act_qmaster")

    @property
    def variables(self) -> dict[str, str]:
        ports = re.findall(r"(SGE_(?:QMASTER|EXECD)_PORT)=(\d+)", files.peek(f"{self.common}/settings.sh"))
        return {"SGE_ROOT": self.root, "SGE_CELL": self.name, "SGE_SINGLE_LINE": "1", **dict(ports)}

    def program(self, name: str) -> str:
        if self.root == DISTRIBUTIONS_ROOT:
            return f"/usr/bin/{name}"
        return f"{self.root}/bin/{run([f'{self.root}/util/arch']).stdout.strip()}/{name}"

    def attempt(self, *arguments: str) -> Outcome:
        return run([self.program("qconf"), *arguments], 120, env=self.variables)

    def must(self, *arguments: str) -> str:
        told = self.attempt(*arguments)
        if not told.ok:
            raise NodeError(
                f"qconf {arguments[0]} fails: {tail(told.stderr + told.stdout, 3)}. The head must be an admin host "
                f"of the cell, and root a manager: `qconf -ah {os.uname().nodename}; qconf -am root`",
                finding="gridengine",
            )
        return told.stdout

    def queues(self) -> set[str]:
        """The names of the cell's queues. It asks qstat, because qconf answers only on an admin host."""
        told = run([self.program("qstat"), "-g", "c"], 60, env=self.variables)
        return {line.split()[0] for line in told.stdout.splitlines()[2:] if line.strip()} if told.ok else set()

    def broken_hosts(self) -> list[str]:
        """The hosts of our queue that the master cannot reach, or that are in the error state."""
        told = run(
            [self.program("qstat"), "-f", "-qs", "uE", "-q", QUEUE], 20, env={**self.variables, "SGE_LONG_QNAMES": "-1"}
        )
        return re.findall(rf"(?m)^{re.escape(QUEUE)}@([^\s.]+)", told.stdout)

    def without_daemon(self, hosts: Iterable[str]) -> list[str]:
        """The hosts on which the execution daemon's port is closed. The master may take minutes to notice."""
        # Looked up before the threads start: among threads, getservbyname may return another service's port.
        try:
            port = int(self.variables.get("SGE_EXECD_PORT") or socket.getservbyname("sge_execd"))
        except OSError:
            return []

        def refuses(host: str) -> bool:
            try:
                socket.create_connection((host, port), 3).close()
            except OSError as error:
                return isinstance(error, ConnectionRefusedError)
            return False

        return sorted(host for host, refused in within(10, refuses, hosts).items() if refused)

    def runs_jobs(self) -> bool:
        """Whether a job is running on this node. Each has a shepherd process."""
        return bool(self.master) and any(files.peek(f"/proc/{pid}/comm") == "sge_shepherd" for pid in process_ids())

    def survey(self) -> GridEngine:
        has_modules = any(glob.glob(f"/etc/profile.d/*{name}*.sh") for name in ("lmod", "modules"))
        return GridEngine(self.master, self.runs_jobs(), has_modules)
