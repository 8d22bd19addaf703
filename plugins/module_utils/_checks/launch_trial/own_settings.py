"""Whether ranks can still talk to each other under the Open MPI settings that a job user has made on this node."""

from __future__ import annotations

import pwd
import shlex
from dataclasses import dataclass

from ..._base import job_user, remote_code
from ..._base.commands import run
from ..._launch.rank import libmpi, pattern
from . import shells

_FILES = (".openmpi/mca-params.conf", ".prte/mca-params.conf")


@dataclass(frozen=True)
class OwnSettings:
    """A user's Open MPI variables and parameter files. Values are not kept, since one may hold a secret."""

    variables: list[str]
    files: list[str]

    def __bool__(self) -> bool:
        return bool(self.variables or self.files)

    def places(self, user: pwd.struct_passwd) -> list[str]:
        lines = shells.lines_of(user, self.variables)
        return [*self.files, *(f"{name} in {lines.get(name, 'the login')}" for name in self.variables)]

    def left_out(self) -> list[str]:
        """A prefix that runs a command without these settings. HOME hides Open MPI's files, but not ssh's."""
        return ["env", *(word for name in self.variables for word in ("-u", name)), "HOME=/"]


def find(user: pwd.struct_passwd, shell: shells.Shell) -> OwnSettings:
    """The files are read as the user, since root may be denied a home on NFS."""
    search = ["grep", "-ls", "^[^#]*=", *(f"{user.pw_dir}/{name}" for name in _FILES)]
    return OwnSettings(shell.mpi_variables, run(job_user.command(user, search), 10).stdout.splitlines())


def talking_rank(python: str, library_folders: list[str], then: str) -> list[str]:
    """A rank that meets the others in a barrier, and then runs a line of shell."""
    program = remote_code.program([pattern, libmpi], "meet", folders=library_folders)
    return ["sh", "-c", f"{shlex.join([python, '-c', program])} && {then}"]
