#!/usr/bin/python3 -IBS
"""Start the real mpirun or horovodrun, with the cluster's hostfile and limits if the caller may run jobs.

Written by ringup.cluster. For anyone else it runs the next program of its name on the PATH, and changes nothing.
Variables in a profile could not do this: a scheduler copies them into its jobs, and sudo and cron read no profile.
"""

from __future__ import annotations

import contextlib
import json
import os
import pwd
import re
import resource
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import Any

SETTINGS = "/etc/ringup/launcher.json"
PROXIES = "/etc/ringup/proxy"
FRAMEWORKS = "/etc/ringup/frameworks.json"
LIBEXEC = "/opt/ringup/libexec"
# Slurm, Grid Engine, PBS, LSF and Flux. Inside their jobs, they decide on hosts, binding and limits.
_SCHEDULERS = ("SLURM_JOB_ID", "SGE_TASK_ID", "PE_HOSTFILE", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID")
# hwloc's GL plugin waits for ever on whatever listens where an X display would, as TensorBoard does on port 6006.
_WITHOUT_GL = {"HWLOC_COMPONENTS": "-gl"}
_NEEDS_GLOO = ("--gloo", "--min-np", "--max-np", "--min-num-proc", "--max-num-proc", "--host-discovery-script")
_HOROVODRUN_PID = "RINGUP_HOROVODRUN_PID"
_SET_PARENT_DEATH_SIGNAL = 1


def _inherited() -> dict[str, str]:
    """The environment as it was handed to us, before Python added LC_CTYPE."""
    with open("/proc/self/environ", "rb") as source:
        return dict(os.fsdecode(entry).split("=", 1) for entry in source.read().split(b"\0") if b"=" in entry)


def next_on_path(name: str, path: str, me: str) -> str | None:
    for folder in path.split(":"):
        candidate = os.path.join(folder, name)
        if os.path.isfile(candidate) and os.access(candidate, os.X_OK) and not os.path.samefile(candidate, me):
            return candidate
    return None


def real_mpirun(name: str, on_path: str | None, system_bin: str = "/usr/bin") -> str | None:
    """The distribution's own `mpirun` is an alternative, which may point at MPICH."""
    is_alternative = on_path is None or os.path.realpath(os.path.dirname(on_path)) == system_bin
    open_mpi = f"{system_bin}/{name}.openmpi"
    return open_mpi if is_alternative and os.path.exists(open_mpi) else on_path


def _launch_agents(daemons: Mapping[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    """Commands that start a remote daemon with these variables. A shell reads them, so odd values are left out."""
    words = [f"{name}={value}" for name, value in variables.items() if re.fullmatch(r"[\w./,:+-]*", value)]
    return {name: " ".join(["/usr/bin/env", *words, daemon]) for name, daemon in daemons.items()}


def job_environment(settings: Mapping[str, Any], env: Mapping[str, str], uid: int) -> dict[str, str]:
    """The environment for a job user's launch. Our variables are defaults: the user's own values win."""
    everywhere = {
        name: env.get(name, value) for name, value in {**_WITHOUT_GL, **settings.get("variables", {})}.items()
    }
    defaults = dict(everywhere)
    # A scheduler passes the environment on to the other nodes by itself.
    if not in_scheduler(env):
        defaults.update(settings["environment"], **_launch_agents(settings.get("daemons", {}), everywhere))
    if uid == 0:
        defaults.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    result = {**defaults, **env}
    if not in_scheduler(env):
        path = env.get("PATH", os.defpath).split(":")
        result["PATH"] = ":".join([*(folder for folder in settings["folders"] if folder not in path), *path])
    if settings["libdir"]:
        folders = (settings["libdir"], *settings.get("companions", ()), env.get("LD_LIBRARY_PATH"))
        result["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    return result


def proxy_environment(lines: str, env: Mapping[str, str]) -> dict[str, str]:
    """The user's own proxy stays, and the members are added to what bypasses it."""
    found = {}
    for name, _, value in (line.partition("=") for line in lines.splitlines()):
        own = env.get(name, "")
        merged = ",".join(dict.fromkeys(filter(None, f"{own},{value}".split(","))))
        found[name] = merged if name.lower() == "no_proxy" else own or value
    return found


def _end_with_horovodrun(env: Mapping[str, str]) -> None:
    """horovodrun turns into a shell that waits for mpirun, and passes no signal on."""
    if env.get(_HOROVODRUN_PID) == str(os.getppid()):
        import ctypes

        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, ctypes.c_ulong(signal.SIGTERM))


def _refuse_gloo(flags: Sequence[str]) -> None:
    for flag in (word.partition("=")[0] for word in flags):
        if flag in _NEEDS_GLOO:
            sys.exit(
                f"horovodrun: {flag} needs Gloo, and this build of Horovod has none. Leave it out to run through MPI. "
                "For PyTorch's own Gloo, use `ringup run`."
            )


def _proxy_lines() -> str:
    with (
        contextlib.suppress(OSError),
        open(f"{PROXIES}/{pwd.getpwuid(os.getuid()).pw_name}", encoding="utf-8") as source,
    ):
        return source.read()
    return ""


def in_scheduler(env: Mapping[str, str]) -> bool:
    return any(name in env for name in _SCHEDULERS)


def _raise_limits(nofile: int) -> None:
    """The ranks on this node inherit our limits, and do not pass through a login."""
    for kind, wanted in ((resource.RLIMIT_NOFILE, nofile), (resource.RLIMIT_MEMLOCK, resource.RLIM_INFINITY)):
        soft, hard = resource.getrlimit(kind)
        if soft == resource.RLIM_INFINITY or 0 <= wanted <= soft:
            continue
        for attempt in ((wanted, hard), (wanted, wanted), (hard, hard)):
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(kind, attempt)
                break


def _job_settings() -> dict[str, Any] | None:
    with contextlib.suppress(OSError, KeyError, ValueError), open(SETTINGS, encoding="utf-8") as source:
        settings: dict[str, Any] = json.load(source)
        if pwd.getpwuid(os.getuid()).pw_name in settings["users"]:
            return settings
        if settings.get("for_everyone"):
            # With Slurm, such a user has no keys: outside a job, a launch stays on this node.
            own = {name: value for name, value in settings["environment"].items() if "hostfile" not in name}
            return {**settings, "environment": own, "hostfile": None}
    return None


def _horovodrun(name: str, env: dict[str, str], settings: Mapping[str, Any]) -> str | None:
    """The real program behind horovodrun or horovodrun-FRAMEWORK. `python` then means that framework's."""
    with contextlib.suppress(OSError, KeyError), open(FRAMEWORKS, encoding="utf-8") as source:
        state = json.load(source)
        framework = name.partition("-")[2] or state["default"]
        program = f"{state['environments'][framework]['path']}/bin/horovodrun"
        env["PATH"] = f"/opt/ringup/{framework}:{env.get('PATH', os.defpath)}"
        env[_HOROVODRUN_PID] = str(os.getpid())
        env.setdefault("HOROVOD_KEEP_NETWORK_SETTINGS", "1")
        if settings["hostfile"] and not in_scheduler(env):
            env.setdefault("HOROVOD_DEFAULT_HOSTFILE", settings["hostfile"])
        return program
    return None


def main() -> None:
    arguments = sys.argv[1:]
    name, env, settings = os.path.basename(sys.argv[0]), _inherited(), _job_settings()
    program = next_on_path(name, env.get("PATH", os.defpath), sys.argv[0])
    if settings:
        sys.path.append(LIBEXEC)
        from rank_python import program_at, with_same_python

        env = job_environment(settings, env, os.getuid())
        if not in_scheduler(env):
            _raise_limits(settings["nofile"])
        proxy = proxy_environment(_proxy_lines(), env)
        env.update(proxy)
        if name.startswith("mpi"):
            _end_with_horovodrun(env)
            arguments = with_same_python(arguments, env, settings["prefix"])
            # `-x NAME` without the value, so that no proxy password shows on a command line.
            forwarded = list(proxy)
            if settings["forward_path"] and not in_scheduler(env):
                forwarded.append("PATH")
            arguments = [*(word for one in forwarded for word in ("-x", one)), *arguments]
        if name.startswith("horovodrun"):
            _refuse_gloo(arguments[: program_at(arguments, env.get("PATH", os.defpath))])
            program = _horovodrun(name, env, settings)
        elif settings["prefix"]:
            # Called by its full path, mpirun passes its prefix on to the other nodes.
            program = name = f"{settings['prefix']}/bin/{name}"
        else:
            program = real_mpirun(name, program)
    if not (program and os.path.exists(program)):
        print(f"{name}: command not found", file=sys.stderr)
        sys.exit(127)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(program, [name, *arguments], env)


if __name__ == "__main__":
    main()
