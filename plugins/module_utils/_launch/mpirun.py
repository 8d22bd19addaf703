"""mpirun's command line and variables for a launch."""

from __future__ import annotations

import os
import pwd
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._base import job_user, paths, run_processes
from .._base.commands import run
from .._schedulers.base import Host, Job, Scheduler, slots_by_hostname
from . import hwloc, mpi_prefix
from .model import Launch

_SSH_ARGUMENTS = ("OMPI_MCA_plm_rsh_args", "PRTE_MCA_plm_ssh_args")
_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def fresh_logins(user: pwd.struct_passwd, host: str) -> dict[str, str]:
    """Variables that keep mpirun off shared SSH connections.

    They replace the user's own SSH arguments, so there are none unless the user's ssh shares connections.
    """
    if job_user.ssh_settings(user, host).get("controlpath", "none") == "none":
        return {}
    return dict.fromkeys(_SSH_ARGUMENTS, " ".join(job_user.FRESH))


def _names_a_launch_agent(launch: Launch, user: pwd.struct_passwd) -> bool:
    """Whether a parameter file sets a launch agent, which a variable of ours would override."""
    folders = [f"{user.pw_dir}/.openmpi", f"{user.pw_dir}/.prte", "/etc/openmpi", "/etc/prte"]
    if launch.prefix:
        folders.append(f"{launch.prefix}/etc")
    search = ["grep", "-rqs", "--include=*mca-params.conf", "^[^#]*_launch_agent", *folders]
    return run(job_user.command(user, search), 10).ok


def _in_place_of_launcher(launch: Launch, user: pwd.struct_passwd) -> dict[str, str]:
    """The variables that our mpirun wrapper sets. A launch that goes through the wrapper gets none, to test it."""
    if os.path.exists(paths.LAUNCHER_STATE) and not launch.prefix:
        return {}
    variables = dict(hwloc.WITHOUT_GL)
    if launch.prefix:
        variables.update(mpi_prefix.variables(launch.prefix))
    if not _names_a_launch_agent(launch, user):
        variables.update(hwloc.launch_agents(variables))
    return {name: os.environ.get(name, value) for name, value in variables.items()}


def _network(launch: Launch) -> dict[str, str]:
    names = ("OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_oob_tcp_if_include", "PRTE_MCA_prte_if_include")
    return dict.fromkeys(names, launch.network) if launch.network else {}


def with_libraries(launch: Launch, argv: list[str]) -> list[str]:
    return mpi_prefix.with_libraries(mpi_prefix.library_folders(launch.prefix), argv) if launch.prefix else argv


def _ssh_environment(launch: Launch, user: pwd.struct_passwd) -> dict[str, str]:
    """Settings go in variables, not flags, because Open MPI 4 and 5 each ignore the other's variables."""
    env = {**run_processes.environment(launch.run_id), **fresh_logins(user, launch.hosts[-1].target)}
    env.update(_in_place_of_launcher(launch, user))
    if launch.prefix:
        env.update(mpi_prefix.passed_on(mpi_prefix.companions(launch.prefix)))
    if not launch.default_hostfile:
        env.update(_AS_ROOT)
    if launch.ssh_port:
        env.update(dict.fromkeys(_SSH_ARGUMENTS, f"{' '.join(job_user.FRESH)} -o BatchMode=yes -p {launch.ssh_port}"))
    return {**env, **_network(launch)}


def scheduled_environment(launch: Launch) -> dict[str, str]:
    """A scheduler passes these on to the other nodes by itself."""
    env = {**run_processes.environment(launch.run_id), **hwloc.WITHOUT_GL, **_AS_ROOT, **_network(launch)}
    return {**env, **mpi_prefix.variables(launch.prefix)} if launch.prefix else env


@contextmanager
def _hostfile(hosts: Sequence[Host]) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", prefix="ringup-hostfile-", dir="/tmp") as hostfile:
        hostfile.write("".join(f"{host.target} slots={host.slots}\n" for host in hosts))
        hostfile.flush()
        os.chmod(hostfile.name, 0o644)
        yield hostfile.name


def _wrapped(command: Sequence[str], wrapper: Sequence[str]) -> list[str]:
    """Put `wrapper` between mpirun's flags and the rank's program."""
    program = next(at for at, word in enumerate(command) if not word.startswith("-"))
    return [*command[:program], *wrapper, *command[program:]]


@contextmanager
def job(launch: Launch, user: pwd.struct_passwd, scheduler: Scheduler, command: Sequence[str]) -> Iterator[Job]:
    """The job that runs `command` on every slot. Its hostfile lasts until the context ends.

    `command` may start with flags for mpirun that take no value.
    """
    # `timeout` still ends mpirun when this module is killed first.
    argv = ["timeout", "-s", "KILL", str(launch.timeout + 5), launch.mpirun]
    rank = _wrapped(command, scheduler.rank_wrapper)
    if scheduler.allocates_hosts:
        ranks = sum(slots_by_hostname(launch.hosts).values())
        argv += ["-np", str(ranks), "--bind-to", "none", *rank]
        yield Job(launch.run_id, user, launch.hosts, with_libraries(launch, argv), scheduled_environment(launch))
        return
    with _hostfile(launch.hosts) as hostfile:
        if not launch.default_hostfile:
            argv += ["--hostfile", hostfile, "--bind-to", "none"]
        argv = with_libraries(launch, [*argv, *rank])
        yield Job(launch.run_id, user, launch.hosts, argv, _ssh_environment(launch, user))
