"""The job container as a service. It is made anew only when its image or options change."""

from __future__ import annotations

import inspect
import os
import pwd
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass

from ..._base import files, paths
from ..._base.commands import must, run, tail, which
from ..._base.errors import NodeError
from ..._survey.accounts import group_name
from .. import config_files, guard
from ..config_files import Entry
from ..frameworks.recipe import digest
from . import gpu_devices, readiness
from .engine import Engine

NAME = "ringup"
# How release 0.1.0 gave its container the GPUs.
_EARLIER_GPU_OPTION = {"docker": "--gpus=all", "podman": "--device=nvidia.com/gpu=all"}
_LABEL = "ringup.cluster.job"
_SUPERVISE = (
    f"{{ mkdir -p /run/sshd; [ ! -f {paths.SSHD_CONFIG} ] || /usr/sbin/sshd -D -e -f {paths.SSHD_CONFIG}; sleep 0.5; }}"
)
_UNIT = """# Written by ringup.cluster.
[Unit]
Description=The container for the cluster's jobs
After=network-online.target remote-fs.target docker.service nvidia-persistenced.service nvidia-fabricmanager.service
Wants=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStartPre=/bin/mkdir -p /run/ringup
ExecStartPre=-{program} stop -t 5 {name}
{gpu_lines}ExecStart={program} start --attach {name}
ExecStop={program} stop -t 5 {name}
Restart=always
RestartSec=3
TasksMax=infinity

[Install]
WantedBy=multi-user.target
"""
# Lists the processes of the container's logins. An idle connection, as ControlPersist keeps, has none.
# A detached job has no login on the node that launched it.
_SESSIONS = """
for pid in $(grep -las '^sshd.*@' /proc/[0-9]*/cmdline | cut -d / -f 3); do
  grep -ls "^PPid:.$pid\\$" /proc/[0-9]*/status
done
grep -lsE '^(mpirun|mpiexec|prterun)' /proc/[0-9]*/comm
"""


@dataclass(frozen=True)
class Service:
    engine: str
    image: str
    users: list[str]
    volumes: list[str]
    gpus: bool
    nofile: int
    memlock_kib: int | None
    may_restart: bool


def gpu_options(service: Service) -> list[str]:
    if not service.gpus:
        return []
    if service.engine == "podman":
        return [f"--device={gpu_devices.CDI_KIND}=all"]
    # --gpus alone opens the devices behind systemd's back, and its next reload closes them again.
    return ["--gpus=all", *(f"--device={path}" for path in gpu_devices.device_files())]


def options(service: Service, homes: Sequence[str], memory: int, rdma: bool, for_gpus: Sequence[str]) -> list[str]:
    memlock = -1 if service.memlock_kib is None else service.memlock_kib * 1024
    mounts = {
        paths.ETC: f"{paths.CONTAINER_ETC}:{paths.ETC}",
        # Without this mount, the engine would rewrite /etc/hosts at each start.
        "/etc/hosts": f"{paths.CONTAINER_ETC}/hosts:/etc/hosts",
        "/run/ringup": "/run/ringup:/run/ringup:ro",
        **{home: f"{home}:{home}" for home in homes if home != "/"},
        **{volume.split(":")[1]: volume for volume in service.volumes},
    }
    result = [
        "--env=RINGUP_CONTAINER=1",
        # sshd ends a login with a terminal if it cannot write to the audit log.
        "--cap-add=AUDIT_WRITE",
        f"--shm-size={max(1, memory >> 31)}g",
        f"--ulimit=nofile={service.nofile}:{service.nofile}",
        f"--ulimit=memlock={memlock}:{memlock}",
        *(f"--volume={mount}" for mount in mounts.values()),
        *for_gpus,
    ]
    if rdma:
        result.append("--device=/dev/infiniband")
    return result


def _mirror_accounts(engine: Engine, users: Sequence[pwd.struct_passwd]) -> None:
    """Give the container the job users with the host's uids and gids, so that files on volumes keep their owners."""
    script = ""
    for user in (one for one in users if one.pw_uid):
        name, gids = shlex.quote(user.pw_name), os.getgrouplist(user.pw_name, user.pw_gid)
        for gid in gids:
            script += f"getent group {gid} || groupadd -f -g {gid} {shlex.quote(group_name(gid))}\n"
            script += f"getent group {gid} || groupadd -g {gid} host{gid}\n"
        account = f"-o -u {user.pw_uid} -g {user.pw_gid} -G {','.join(map(str, gids))} -d {shlex.quote(user.pw_dir)}"
        script += (
            f"if id {name}; then tool=usermod; else tool='useradd -M -l'; fi; $tool {account} -s /bin/bash {name}\n"
        )
    engine.must("exec", "--interactive", NAME, "/bin/sh", "-e", stdin=script + "touch /.ringup-accounts\n")


def _wait(engine: Engine) -> None:
    deadline = time.monotonic() + 60
    while not engine.attempt("exec", NAME, "true").ok:
        if time.monotonic() > deadline:
            log = run(["journalctl", "--unit=ringup-container", "--output=cat", "--lines=6"]).stdout
            raise NodeError(f"The job container does not start: {tail(log, 6)}", finding="container")
        time.sleep(0.3)


def _create(engine: Engine, service: Service, wanted: Sequence[str], mark: str) -> None:
    run(["systemctl", "stop", "ringup-container"], 120)
    engine.remove(NAME)
    files.make_folders(paths.RUN)
    hosts = files.without_block(files.read(paths.HOSTS) or "", paths.HOSTS)
    guard.write(f"{paths.CONTAINER_ETC}/hosts", hosts)
    # Our mount on /etc/ringup will hide the image's frameworks.json, so copy that out first.
    engine.create(NAME, service.image, [], "true")
    guard.remove(f"{paths.CONTAINER_ETC}/frameworks.json")
    engine.attempt("cp", f"{NAME}:{paths.FRAMEWORKS_STATE}", paths.CONTAINER_ETC)
    engine.remove(NAME)
    guard.remove(paths.EARLIER_CDI_SPEC)
    engine.create(NAME, service.image, [*wanted, f"--label={_LABEL}={mark}"], _SUPERVISE)


def is_busy(engine: Engine) -> bool:
    return engine.attempt("exec", NAME, "/bin/sh", "-c", _SESSIONS).stdout != ""


def _mark(engine: Engine, service: Service, wanted: Sequence[str]) -> str:
    accounts = [(user.pw_name, user.pw_uid, user.pw_gid) for user in map(pwd.getpwnam, service.users)]
    return digest(engine.image_id(service.image), wanted, _SUPERVISE, accounts)


def _reason_to_wait(engine: Engine, differs_only_in_gpu_options: bool) -> str:
    """Why a container that is out of date needs consent to be made anew."""
    if is_busy(engine):
        return "Its container is out of date, but jobs run in it."
    if differs_only_in_gpu_options and engine.attempt("exec", NAME, "true").ok:
        return "Its container is from an earlier release, and can lose its GPUs to a systemd reload or an upgrade."
    return ""


def _files(service: Service) -> list[Entry]:
    program = Entry(paths.CONTAINER_GPU_PROGRAM, absent=True, program=True)
    gpu_lines = ""
    if service.gpus:
        source = f"#!/usr/bin/python3 -IS\n{inspect.getsource(gpu_devices)}"
        program = Entry(paths.CONTAINER_GPU_PROGRAM, content=source, mode="0755", program=True)
        gpu_lines = f"ExecStartPre={paths.CONTAINER_GPU_PROGRAM} {service.engine}\nTimeoutStartSec=300\n"
    unit = _UNIT.format(program=which(service.engine), name=NAME, gpu_lines=gpu_lines)
    state = files.state_text(paths.CONTAINER_FORMAT, engine=service.engine)
    return [
        program,
        Entry(paths.CONTAINER_UNIT, content=unit, program=True),
        Entry(paths.CONTAINER_STATE, content=state, program=True),
    ]


def _prepare_gpus(engine: Engine, service: Service) -> list[str]:
    """Try the GPUs before the old container is removed, and report a fault with the toolkit's own message."""
    prepared = run([paths.CONTAINER_GPU_PROGRAM, engine.name], 300)
    if not prepared.ok:
        raise NodeError(f"{tail(prepared.stderr, 4)} See whether nvidia-smi works there", finding="container")
    if engine.name == "docker":
        return readiness.make_docker_find_gpus(engine, service.image, NAME, service.may_restart)
    return []


def ensure(service: Service, check_mode: bool) -> tuple[list[str], str]:
    """Returns what was, or would be, done; and the reason if a new container waits for consent."""
    engine, users = Engine(service.engine), list(map(pwd.getpwnam, service.users))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    homes = [user.pw_dir for user in users if os.path.isdir(user.pw_dir)]
    rdma, reboot_for = os.path.isdir("/dev/infiniband"), files.peek(paths.REBOOT_PENDING)
    if service.gpus and engine.name == "docker" and not (check_mode or reboot_for):
        # Docker's options list the device files.
        run(gpu_devices.MAKE_DEVICES, 120)
    wanted = options(service, homes, memory, rdma, gpu_options(service))
    mark = _mark(engine, service, wanted)
    found = (engine.inspect("container", NAME).get("Config", {}).get("Labels") or {}).get(_LABEL)
    stale, pending = found != mark, ""
    if stale and not service.may_restart:
        earlier = options(service, homes, memory, rdma, [_EARLIER_GPU_OPTION[engine.name]])
        pending = _reason_to_wait(engine, service.gpus and found == _mark(engine, service, earlier))
    # A new unit takes a reload of systemd, which could cost the running container its GPUs.
    entries = [] if pending and os.path.exists(paths.CONTAINER_UNIT) else _files(service)
    done = [f"write {change.path}" for change in config_files.apply(entries, check_mode)]
    remake = stale and not pending
    if remake:
        done.append("make the container")
    if check_mode:
        return done, pending
    if reboot_for and service.gpus and stale:
        message = f"The container needs the driver, which waits for a reboot: {reboot_for}"
        raise NodeError(message, finding="reboot-pending")
    engine.write_python("job", NAME)
    if remake:
        if service.gpus:
            done += _prepare_gpus(engine, service)
        _create(engine, service, wanted, mark)
    if done or not all(run(["systemctl", ask, "ringup-container"]).ok for ask in ("is-active", "is-enabled")):
        # The host's job sshd would hold the port.
        run(["systemctl", "disable", "--now", "ringup-sshd"])
        must(["systemctl", "daemon-reload"])
        must(["systemctl", "enable", "--now", "ringup-container"], 330)
        done.append("start the container")
    _wait(engine)
    if not engine.attempt("exec", NAME, "test", "-e", "/.ringup-accounts").ok:
        _mirror_accounts(engine, users)
    return done, pending


def retire(may_restart: bool, check_mode: bool) -> list[str]:
    """Remove the container and its service. The image and the keys stay."""
    engine = Engine(files.read_state(paths.CONTAINER_STATE, paths.CONTAINER_FORMAT)["engine"])
    if is_busy(engine) and not may_restart:
        raise NodeError("Jobs run in its container. Let them end, or consent with ringup_restart", finding="busy")
    if not check_mode:
        run(["systemctl", "disable", "--now", "ringup-container"], 120)
        engine.remove(NAME)
        for path in (paths.CONTAINER_GPU_PROGRAM, paths.CDI_SPEC, paths.EARLIER_CDI_SPEC):
            guard.remove(path)
        for path in (paths.CONTAINER_UNIT, paths.CONTAINER_RUN, f"{paths.PYTHON_IN}job", paths.CONTAINER_STATE):
            guard.remove(path)
    return ["remove the container"]
