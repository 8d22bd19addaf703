"""Taking away what the roles put on a node. A state file goes after what it describes, so a second run can finish."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from .._base import files, paths
from .._base.commands import must, run, which
from .._components import config_files
from .._components.config_files import Entry
from .._components.container import service
from .._components.container.engine import Engine
from .._components.firewall import rules
from .._components.frameworks.recipe import ENVIRONMENTS
from .._components.gpu import activate, apt_sources, driver, nccl
from .._components.gridengine import objects
from .._components.gridengine.node import is_own_cell, stop
from .._components.proxy import settings as proxy
from .._components.ssh import homes, job_sshd, names
from .._platform.debian import purge
from .._schedulers.gridengine.cell import DISTRIBUTIONS_ROOT, QUEUE, Cell
from .._survey.mpi import LAUNCHERS, mpi
from . import jobs

_FILES = (
    *(paths.SSH_CLIENT_CONFIG, paths.LIMITS, paths.PROFILE, paths.SSHD_UNIT, paths.SSHD_PID),
    *(paths.GRIDENGINE_LIMITS, paths.MODULES_PROFILE, paths.GPU_LOCK_RULES),
    *(paths.RESTORE_UNIT, paths.RESTORE_ENABLED),
    *apt_sources.FILES,
    *driver.FILES,
)
_BY_FRAMEWORK = ("pytorch-*", "tensorflow-*")
# The site may have linked the large ones to a disk that holds more, so in those only our names go.
_FOLDERS = {
    ENVIRONMENTS: _BY_FRAMEWORK,
    nccl.HOME: ("nvidia-nccl-*",),
    paths.CACHE: (*_BY_FRAMEWORK, "bundle", "collected", "container", "image"),
    **{f"{paths.OPT}/{name}": ("*", ".*") for name in ("bin", "libexec", "modulefiles", "pytorch", "tensorflow")},
    **dict.fromkeys(
        (f"{paths.OPT}/examples/__pycache__", paths.GPU_LOCKS, paths.CONTAINER_ETC, paths.ETC), ("*", ".*")
    ),
}
_IF_EMPTY = (
    *(f"{paths.OPT}/examples", paths.OPT, paths.LIB, os.path.dirname(paths.REBOOT_PENDING)),
    *(os.path.dirname(paths.GRIDENGINE_LIMITS), os.path.dirname(service.DEVICES)),
)


@dataclass(frozen=True)
class CellUse:
    """What the nodes of the run know of their Grid Engine cell, taken together."""

    is_ours: bool = False
    has_other_queues: bool = False


class Removal:
    def __init__(self, leaving: Collection[str], check_mode: bool) -> None:
        self.check_mode = check_mode
        self.done: list[str] = []
        self.roster = files.read_state(paths.ROSTER, paths.ROSTER_FORMAT)
        members = self.roster.get("members", [])
        # What the members share must stay while any of them does.
        self.whole = all(member["name"] in leaving for member in members)
        self.addresses = [member["address"] for member in members if member["name"] in leaving]
        self.cell = Cell(*self.roster.get("stack", {}).get("gridengine", ()))

    def _apply(self, entries: Iterable[Entry]) -> bool:
        entries = list(entries)
        changed = {change.path for change in config_files.apply(entries, self.check_mode)}
        self.done += [f"{'delete' if e.absent else 'restore'} {e.path}" for e in entries if e.path in changed]
        return bool(changed)

    def _delete(self, *doomed: str) -> bool:
        return self._apply(Entry(path, absent=True) for path in doomed)

    def _clear(self, folder: str, patterns: Sequence[str]) -> None:
        inside = [path for pattern in patterns for path in glob.glob(f"{folder}/{pattern}")]
        self.done += [f"empty {folder}"] * bool(inside)
        if not self.check_mode:
            for path in inside:
                shutil.rmtree(path) if os.path.isdir(path) and not os.path.islink(path) else os.unlink(path)
            with contextlib.suppress(OSError):
                os.rmdir(folder)

    def cell_use(self) -> CellUse:
        return CellUse(is_own_cell(), bool(self.cell.queues() - {QUEUE}))

    def delete_queue(self) -> None:
        if self.whole and "gridengine" in self.roster.get("stack", {}):
            editor = objects.Editor(self.cell, self.check_mode)
            objects.withdraw(editor)
            self.done += editor.done

    def _services(self, with_packages: bool, use: CellUse) -> None:
        if engine := files.read_state(paths.CONTAINER_STATE, paths.CONTAINER_FORMAT).get("engine"):
            self.done += service.retire(may_restart=True, check_mode=self.check_mode)
        for name in filter(which, ("podman", "docker") if engine or with_packages else ()):
            listed = Engine(name).attempt("images", "--format={{.Repository}}:{{.Tag}}").stdout.split()
            for image in (one for one in listed if one.startswith(("localhost/ringup-job:", "localhost/ringup-base:"))):
                # An image that a container of the site's uses stays.
                if self.check_mode or Engine(name).attempt("rmi", image).ok:
                    self.done.append(f"delete the image {image}")
        if os.path.exists(paths.SSHD_UNIT) and not self.check_mode:
            jobs.end_idle_logins()
            job_sshd.stop()
        if os.path.exists(paths.RESTORE_UNIT) and not self.check_mode:
            # After a boot it stays active, and systemd would go on listing it without its file.
            run(["systemctl", "stop", os.path.basename(paths.RESTORE_UNIT)])
        if use.is_ours and not use.has_other_queues:
            self.done += [step for daemon in ("exec", "master") for step in stop(daemon, self.check_mode)]

    def _settings(self, use: CellUse) -> None:
        prefix = files.read_state(paths.LAUNCHER_STATE, paths.LAUNCHER_FORMAT).get("prefix")
        folders = {mpi(None).sysconfdir, mpi(prefix).sysconfdir}
        shared = [f"{folder}/{name}-mca-params.conf" for folder in sorted(folders) for name in ("openmpi", "prte")]
        if self.whole or self.cell.root == DISTRIBUTIONS_ROOT:
            shared.append(self.cell.requests)
        # A cell that we made finds its hosts by our names.
        shared += [] if use.is_ours and use.has_other_queues else [names.HOSTS]
        self._apply(Entry(path, block="") for path in (*shared, "/etc/nccl.conf"))
        links = [f"/usr/local/bin/{name}" for name in (*LAUNCHERS, "horovodrun")]
        self._delete(*(one for one in links if os.path.islink(one) and os.readlink(one).startswith(paths.JOB_BIN)))
        self._delete(*_FILES, *[self.cell.check] * (self.cell.requests in shared))
        # Other sites have a script of this name too.
        self._delete(*[paths.CUDA_WRAPPER] * (paths.OPT in files.peek(paths.CUDA_WRAPPER)))
        if self._delete(nccl.LOADER) and not self.check_mode:
            must(["ldconfig"])
        self.done += [f"delete {path}" for path in proxy.apply(None, None, [], {}, self.check_mode)]

    def _access(self) -> None:
        self.done += [
            f"restore {one.path}" for one in homes.leave(None if self.whole else self.addresses, self.check_mode)
        ]
        ours = sorted(r for r in rules.recorded() if which("ufw" if r.kind == "ufw" else "firewall-cmd"))
        self.done += [f"withdraw the rule {rule.text}" for rule in ours]
        if ours and not self.check_mode:
            rules.apply([], ours)

    def _boot_settings(self, with_packages: bool) -> None:
        """A driver that stays must still load after a reboot."""
        if with_packages:
            if self._delete(activate.NO_NOUVEAU.path) and not self.check_mode:
                activate.renew_initramfs()
            self._delete(*activate.BOOT_FILES)

    def everything(self, examples: Sequence[str], with_packages: bool, use: CellUse) -> None:
        self._services(with_packages, use)
        self._access()
        self._settings(use)
        self._delete(*examples)
        self.done += purge.release_holds(self.check_mode)
        self._boot_settings(with_packages)
        if with_packages:
            self.done += purge.purge("gridengine-" * use.has_other_queues, self.check_mode)
        for folder, patterns in _FOLDERS.items():
            self._clear(folder, patterns)
        if self.done and not self.check_mode:
            for folder in _IF_EMPTY:
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
            run(["systemctl", "daemon-reload"])
            run(["systemctl", "reset-failed", "ringup-*"])
