"""Whether each job user can launch from this node: a small mpirun, typed as at a prompt."""

from __future__ import annotations

import math
import os
import pwd
import re
import secrets
import shlex
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..._base import job_user, paths, run_processes
from ..._base.parallel import within
from ..._launch.launch import fresh_logins
from ..mesh import logins
from ..mesh.probe import Login
from . import own_settings, shells

_SAY_WHERE = "echo ringup-ran-on-$(uname -n)"
# Our launcher sets one of these variables, and the ranks inherit it.
_SAY_HOSTFILE = "echo ringup-hostfile=$OMPI_MCA_orte_default_hostfile$PRTE_MCA_prte_default_hostfile"
_RANK = ("sh", "-c", f"{_SAY_WHERE}; {_SAY_HOSTFILE}")
_SHELL_NOISE = re.compile(r"cannot set terminal process group|no job control|can't access tty|^-*$|@ringup-shell ")
_USERS_AT_ONCE = 4
# A quick try starts on no further user after this long.
_QUICK_START_SECONDS = 60
QUICK_SECONDS = 180


@dataclass(frozen=True)
class SettingsFault:
    """Ranks start, and then cannot talk, from a node on which the user has Open MPI settings."""

    error: str
    places: list[str]
    works_without: bool


@dataclass(frozen=True)
class Trial:
    """The fields after `error` narrow a failure down, and are empty without one."""

    # What the shell finds at a prompt, if that is not the cluster's launcher, and the FILE:LINE that makes it so.
    other_mpirun: str = ""
    start_up_line: str = ""
    # That program, tried with named hosts, would see one node without them.
    lacks_hostfile: bool = False
    settings_fault: SettingsFault | None = None
    # A folder on the login's library path that holds an NCCL.
    other_nccl: str = ""
    # False if only a script's shell could be tried.
    at_prompt: bool = True
    # mpirun may do without these names, since ssh knows their addresses. horovodrun and torchrun cannot.
    unresolved: list[str] = field(default_factory=list)
    error: str = ""
    no_account: bool = False
    # The launch worked, and ran on other nodes than it should.
    misplaced: bool = False
    works_in_script: bool = False
    error_alone: str = ""
    errors_with: dict[str, str] = field(default_factory=dict)
    logins: list[Login] = field(default_factory=list)


@dataclass(frozen=True)
class Targets:
    """By host name. `neighbours` maps the inventory's names to those."""

    me: str
    neighbours: dict[str, str]
    # All nodes, where mpirun is to find them with no flags.
    everyone: list[str] | None
    run_id: str = ""
    # For a rank that loads Open MPI.
    python: str = "python3"
    library_folders: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Launch:
    shell: shells.Shell
    error: str
    misplaced: bool = False


def _launch(
    user: pwd.struct_passwd,
    run_id: str,
    hosts: Sequence[str],
    named: bool,
    prompt: bool,
    timeout: int,
    rank: Sequence[str] = _RANK,
    before: Sequence[str] = (),
) -> _Launch:
    # Ending this tag spares the other launches, and ending the run's id takes in all of them.
    tag = f"{run_id}_{secrets.token_hex(8)}"
    flags = ["-H", ",".join(hosts)] if named else []
    script = shlex.join([*before, "mpirun", *flags, *rank])
    shell = shells.in_shell(
        user, prompt, script, timeout, {**run_processes.environment(tag), **fresh_logins(user, hosts[-1])}
    )
    outcome = shell.outcome
    ran_on = {name.lower() for name in re.findall(r"ringup-ran-on-([\w-]+)", outcome.stdout)}
    if outcome.ok and ran_on == {name.lower() for name in hosts}:
        return _Launch(shell, "")
    # The daemons on other nodes end with their connection to mpirun, or else at the run's clean-up.
    run_processes.end(tag)
    if outcome.ok and shell.answered:
        return _Launch(shell, f"it ran on {', '.join(sorted(ran_on)) or 'no node'}, not on {', '.join(hosts)}", True)
    how = f"it did not end within {timeout} s" if outcome.timed_out else f"it ended with status {outcome.status}"
    said = [line.strip() for line in outcome.stderr.splitlines() if not _SHELL_NOISE.search(line)]
    return _Launch(shell, "\n".join([how, *said[:12]])[:1500])


def _resolves(name: str) -> bool:
    try:
        return bool(socket.gethostbyname(name))
    except OSError:
        return False


def _seen_by(user: pwd.struct_passwd, shell: shells.Shell, expected: str) -> Trial:
    folders = filter(os.path.isabs, shell.library_path.split(":"))
    trial = Trial(other_nccl=next((one for one in folders if os.path.exists(f"{one}/libnccl.so.2")), ""))
    if shell.mpirun.startswith("/") and os.path.realpath(shell.mpirun) != os.path.realpath(expected):
        line = shells.start_up_line(user, os.path.dirname(shell.mpirun))
        return replace(trial, other_mpirun=shell.mpirun, start_up_line=line)
    return trial


def _seen_at_prompts(user: pwd.struct_passwd, login: shells.Shell, expected: str) -> Trial:
    trial = _seen_by(user, login, expected)
    if trial.other_mpirun or not login.answered:
        return trial
    return replace(_seen_by(user, shells.in_terminal(user), expected), other_nccl=trial.other_nccl)


def _settings_fault(
    user: pwd.struct_passwd, shell: shells.Shell, targets: Targets, prompt: bool, timeout: int
) -> SettingsFault | None:
    """The all-reduce sees only the first user's settings, and none that are made for the prompt."""
    own = own_settings.find(user, shell)
    if not (own and targets.neighbours):
        return None
    hosts = [targets.me, *targets.neighbours.values()]
    rank = own_settings.talking_rank(targets.python, list(targets.library_folders), _SAY_WHERE)
    starts = {"with": [], "without": own.left_out()}

    def talk(how: str) -> str:
        return _launch(user, targets.run_id, hosts, True, prompt, timeout, rank, starts[how]).error

    if not talk("with"):
        return None
    errors = within(timeout + 30, talk, starts)
    error = errors.get("with", "it did not end")
    return SettingsFault(error, own.places(user), errors.get("without") == "") if error else None


def _try(user: pwd.struct_passwd, targets: Targets, timeout: int, quick: bool) -> Trial:
    hosts = targets.everyone or [targets.me, *targets.neighbours.values()]

    def whole(prompt: bool) -> _Launch:
        return _launch(user, targets.run_id, hosts, not targets.everyone, prompt, timeout)

    first = whole(prompt=True)
    at_prompt = first.shell.answered
    if not at_prompt:
        first = whole(prompt=False)
    if first.error and quick:
        return Trial(error=first.error)
    resolved = within(5, _resolves, hosts)
    trial = replace(
        _seen_at_prompts(user, first.shell, f"{paths.JOB_BIN}/mpirun"),
        at_prompt=at_prompt and job_user.shell_of(user) == user.pw_shell,
        unresolved=[name for name in hosts if not resolved.get(name)],
    )

    def with_settings_tried(worked: _Launch) -> Trial:
        if not trial.other_mpirun:
            return replace(trial, settings_fault=_settings_fault(user, worked.shell, targets, at_prompt, timeout))
        has_hostfile = targets.everyone or re.search(r"ringup-hostfile=\S", worked.shell.outcome.stdout)
        return replace(trial, lacks_hostfile=bool(targets.neighbours) and not has_hostfile)

    if not first.error:
        return with_settings_tried(first)

    def with_only(*others: str) -> Callable[[], _Launch]:
        return lambda: _launch(user, targets.run_id, [targets.me, *others], True, False, timeout)

    # The first of these repeats the launch, since a busy moment is no fault.
    tries = {"again": lambda: whole(at_prompt), "script": lambda: whole(False), "alone": with_only()}
    tries.update({f"with {name}": with_only(hostname) for name, hostname in targets.neighbours.items()})
    got = within(timeout + 30, lambda key: tries[key](), tries)
    errors = {key: got[key].error if key in got else "it did not end" for key in tries}
    if not errors["again"]:
        return with_settings_tried(got["again"])
    errors_with = {name: error for name in targets.neighbours if (error := errors[f"with {name}"])}
    return replace(
        trial,
        start_up_line=trial.start_up_line or shells.start_up_line(user, ""),
        error=first.error,
        misplaced=first.misplaced,
        works_in_script=not errors["script"],
        error_alone=errors["alone"],
        errors_with=errors_with,
        logins=logins.log_in({name: [targets.neighbours[name]] for name in errors_with}, user.pw_name, None, 5),
    )


def seconds(users: int, timeout: int) -> int:
    """The most that `trials` takes."""
    return (5 * timeout + 150) * math.ceil(users / _USERS_AT_ONCE)


def trials(users: Sequence[str], targets: Targets, timeout: int, quick: bool = False) -> dict[str, Trial]:
    """For those of the users that this process may act as. With `quick`, a failure is not narrowed down."""
    start = time.monotonic()

    def attempt(name: str) -> Trial:
        if quick and time.monotonic() - start > _QUICK_START_SECONDS:
            return Trial(error="there was no time left")
        try:
            user = pwd.getpwnam(name)
        except KeyError:
            return Trial(error="there is no such user", no_account=True)
        return _try(user, targets, timeout, quick)

    allowed = [name for name in users if os.geteuid() == 0 or name == job_user.lookup(None).pw_name]
    return within(seconds(len(allowed), timeout), attempt, allowed, _USERS_AT_ONCE)


def compare_shells(name: str) -> Trial:
    """On a cluster that someone else built: whether a prompt finds another mpirun than the one that we test."""
    user = job_user.lookup(name)
    script, prompt = shells.in_shell(user, prompt=False), shells.in_shell(user, prompt=True)
    if not prompt.answered:
        return Trial(at_prompt=False)
    return replace(_seen_at_prompts(user, prompt, script.mpirun or prompt.mpirun), other_nccl="")
