"""Launching the smoke test under mpirun, and leaving nothing of it behind."""

from __future__ import annotations

import os
import pwd
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .._base import hangup, job_user, paths, remote_code, run_processes
from .._base.commands import Outcome, run
from .._base.parallel import within
from .._schedulers.gridengine.cell import Cell
from .._schedulers.gridengine.submit import submit
from . import hwloc, mpi_prefix
from .parsers import nccl_log
from .rank import frameworks, libmpi, libnccl, pattern, sweep
from .result import Host, SmokeResult, judge, judge_nccl_tests

# Each imports only those before it.
RANK_MODULES = (pattern, libmpi, nccl_log, libnccl, frameworks, sweep)
_SSH_ARGUMENTS = ("OMPI_MCA_plm_rsh_args", "PRTE_MCA_plm_ssh_args")


@dataclass(frozen=True)
class Launch:
    hosts: Sequence[Host]
    run_id: str
    timeout: int
    max_bytes: int = 0
    step: int = 0
    gpus: bool = False
    backend: str = "mpi"
    repeats: int = 0
    program: str | None = None
    user: str | None = None
    mpirun: str = "mpirun"
    python: str = "python3"
    default_hostfile: bool = False
    ssh_port: int | None = None
    network: str | None = None
    library_folders: list[str] = field(default_factory=list)
    rank_environment: dict[str, str] = field(default_factory=dict)
    # To go through Grid Engine: its `root` and `cell`, and the seconds to `wait` in the queue.
    queue: dict[str, Any] | None = None

    @property
    def prefix(self) -> str | None:
        """That of an mpirun which is called by its full path."""
        return os.path.dirname(os.path.dirname(self.mpirun)) if os.path.isabs(self.mpirun) else None


def fresh_logins(user: pwd.struct_passwd, host: str) -> dict[str, str]:
    """Variables that keep mpirun off shared SSH connections. They replace the user's own, so only where needed."""
    if job_user.ssh_settings(user, host).get("controlpath", "none") == "none":
        return {}
    return dict.fromkeys(_SSH_ARGUMENTS, " ".join(job_user.FRESH))


def _names_a_launch_agent(launch: Launch, user: pwd.struct_passwd) -> bool:
    """In a parameter file, where a variable of ours would override it."""
    folders = [f"{user.pw_dir}/.openmpi", f"{user.pw_dir}/.prte", "/etc/openmpi", "/etc/prte"]
    folders += [f"{launch.prefix}/etc"] if launch.prefix else []
    search = ["grep", "-rqs", "--include=*mca-params.conf", "^[^#]*_launch_agent", *folders]
    return run(job_user.command(user, search), 10).ok


def _in_place_of_launcher(launch: Launch, user: pwd.struct_passwd) -> dict[str, str]:
    """What our launcher would set. Where it is installed, a launch must show what users get from it."""
    if os.path.exists(paths.LAUNCHER_STATE) and not launch.prefix:
        return {}
    variables = {**hwloc.WITHOUT_GL, **(mpi_prefix.variables(launch.prefix) if launch.prefix else {})}
    agents = {} if _names_a_launch_agent(launch, user) else hwloc.launch_agents(variables)
    return {name: os.environ.get(name, value) for name, value in {**variables, **agents}.items()}


def _environment(launch: Launch, user: pwd.struct_passwd) -> dict[str, str]:
    """Variables and not flags, because each major version of Open MPI ignores those of the other."""
    env = {**run_processes.environment(launch.run_id), **fresh_logins(user, launch.hosts[-1].target)}
    env.update(_in_place_of_launcher(launch, user))
    if launch.prefix:
        env.update(mpi_prefix.passed_on(mpi_prefix.companions(launch.prefix)))
    if not launch.default_hostfile:
        env.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    if launch.ssh_port:
        env.update(dict.fromkeys(_SSH_ARGUMENTS, f"{' '.join(job_user.FRESH)} -o BatchMode=yes -p {launch.ssh_port}"))
    if launch.network:
        names = ("OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_oob_tcp_if_include", "PRTE_MCA_prte_if_include")
        env.update(dict.fromkeys(names, launch.network))
    return env


def _end_everywhere(launch: Launch, user: pwd.struct_passwd) -> None:
    """As far as the job's own SSH reaches. The playbooks also do this over Ansible's connection."""
    run_processes.end(launch.run_id)
    remote = shlex.join([launch.python, "-c", remote_code.program([run_processes], "end", run_id=launch.run_id)])

    def end_on(target: str) -> bool:
        return run(job_user.command(user, job_user.ssh(target, remote, launch.ssh_port, timeout=3)), 6).ok

    within(10, end_on, [host.target for host in launch.hosts if host.hostname != os.uname().nodename], width=64)


def _rank_command(launch: Launch) -> list[str]:
    # Set last of all, so that neither a profile nor a queue comes between them and the rank.
    variables = [f"{name}={value}" for name, value in launch.rank_environment.items()]
    env = ["env", *variables] if variables else []
    if launch.backend == "nccl-tests":
        sizes = ["-b", "8", "-e", str(launch.max_bytes), "-f", str(launch.step), "-g", "1", "-c", "1"]
        # The tags keep separate runs apart, should the program have been built without MPI.
        return ["--tag-output", *env, str(launch.program), *sizes]
    program = remote_code.program(
        RANK_MODULES,
        "main",
        backend=launch.backend,
        max_bytes=launch.max_bytes,
        step=launch.step,
        repeats=launch.repeats,
        seconds=launch.timeout,
        library_folders=launch.library_folders,
        gpus=launch.gpus,
    )
    python = launch.program if launch.backend.startswith("horovod") and launch.program else launch.python
    return [*env, python, "-c", program]


def launched(launch: Launch, command: Sequence[str]) -> Outcome:
    user = job_user.lookup(launch.user)
    hangup.watch()
    # `timeout` still ends mpirun when this module is killed first.
    mpirun = ["timeout", "-s", "KILL", str(launch.timeout + 5), launch.mpirun]
    if queue := launch.queue:
        cell, slots = Cell(queue["root"], queue["cell"]), {host.hostname: host.slots for host in launch.hosts}
        job = (mpirun, command, run_processes.environment(launch.run_id), f"ringup-{launch.run_id}")
        return submit(cell, user, slots, *job, int(queue["wait"]), launch.timeout + 10)
    with tempfile.NamedTemporaryFile("w", prefix="ringup-hostfile-", dir="/tmp") as hostfile:
        hostfile.write("".join(f"{host.target} slots={host.slots}\n" for host in launch.hosts))
        hostfile.flush()
        os.chmod(hostfile.name, 0o644)
        flags = [] if launch.default_hostfile else ["--hostfile", hostfile.name, "--bind-to", "none"]
        folders = mpi_prefix.library_folders(launch.prefix) if launch.prefix else []
        argv = mpi_prefix.with_libraries(folders, [*mpirun, *flags, *command])
        argv = job_user.command(user, argv, _environment(launch, user), login=True)
        outcome = run(argv, launch.timeout, until=lambda *_: hangup.has_gone())
    if not outcome.ok:
        _end_everywhere(launch, user)
    return outcome


def smoke(launch: Launch) -> SmokeResult:
    outcome = launched(launch, _rank_command(launch))
    output = f"{outcome.stderr}\n{outcome.stdout}"
    ending = (launch.hosts, output, outcome.status, launch.timeout if outcome.timed_out else None)
    return judge_nccl_tests(*ending) if launch.backend == "nccl-tests" else judge(launch.backend, *ending)
