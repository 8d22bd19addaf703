"""Running rsync on lists of files, with several hosts at once."""

from __future__ import annotations

import contextlib
import os
import shlex
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from typing import IO, NamedTuple

from ....module_utils._base.commands import UNTRANSLATED, search_path
from .. import remote
from .outcome import Report

_AT_ONCE = 16
_OPTIONS = (
    *("--files-from=-", "--from0", "--no-implied-dirs", "--links", "--perms", "--times", "--timeout=120"),
    # The digests have decided what differs. Between nodes, sending a file is quicker than working out a delta.
    *("--ignore-times", "--whole-file"),
)


class Transfer(NamedTuple):
    host: str
    is_push: bool
    folder: str
    # Absolute, and all within the folder.
    paths: Sequence[str]
    # For a pull: a folder here that takes the place of `folder`.
    into: str = ""


class _Running(NamedTuple):
    number: int
    process: subprocess.Popen[bytes]
    errors: IO[bytes]


def _start(transfer: Transfer, errors: IO[bytes]) -> subprocess.Popen[bytes]:
    # rsync's releases differ in how they quote a remote path, expand its wildcards and follow its links. `cd` does not.
    there = f"--rsync-path=cd {shlex.quote(transfer.folder)} && rsync"
    ends = ["./", f"{transfer.host}:./"] if transfer.is_push else [f"{transfer.host}:./", "./"]
    with tempfile.TemporaryFile() as names:
        # Without ./ a name that starts with # or ; is a comment.
        names.writelines(os.fsencode(f"./{os.path.relpath(path, transfer.folder)}\0") for path in transfer.paths)
        names.seek(0)
        # In our own process group, so that Ctrl-C reaches it and its ssh.
        return subprocess.Popen(
            ["rsync", *_OPTIONS, f"--rsh={shlex.join(remote.route().shell(transfer.host))}", there, "--", *ends],
            stdin=names,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            cwd=transfer.into or transfer.folder,
            env={**os.environ, **UNTRANSLATED, "PATH": search_path()},
        )


def _reason(ended: _Running) -> str:
    ended.errors.seek(0)
    lines = ended.errors.read(4096).decode(errors="replace").strip().splitlines()
    if any("is your shell clean" in line for line in lines):
        return "the shell's start-up files print text there, which breaks rsync"
    return "; ".join(lines[:2]) or f"status {ended.process.returncode}"


def _stop(running: Sequence[_Running]) -> None:
    for one in running:
        one.process.terminate()
    for one in running:
        with contextlib.suppress(subprocess.TimeoutExpired):
            one.process.wait(2)
        one.process.kill()
        one.errors.close()


def _failures(transfers: Sequence[Transfer]) -> dict[int, str]:
    """A host gets one transfer at a time, since its sshd drops logins when many start together."""
    queues: dict[str, deque[int]] = {}
    for number, transfer in enumerate(transfers):
        queues.setdefault(transfer.host, deque()).append(number)
    idle_hosts = deque(queues)
    running: list[_Running] = []
    failures = {}
    try:
        while idle_hosts or running:
            while idle_hosts and len(running) < _AT_ONCE:
                if not queues[idle_hosts[0]]:
                    idle_hosts.popleft()
                    continue
                number = queues[idle_hosts[0]].popleft()
                errors = tempfile.TemporaryFile()  # noqa: SIM115
                try:
                    running.append(_Running(number, _start(transfers[number], errors), errors))
                    idle_hosts.popleft()
                except OSError as error:
                    errors.close()
                    failures[number] = str(error)
            time.sleep(0.01)
            for ended in [one for one in running if one.process.poll() is not None]:
                if ended.process.returncode:
                    failures[ended.number] = _reason(ended)
                ended.errors.close()
                running.remove(ended)
                idle_hosts.appendleft(transfers[ended.number].host)
    finally:
        _stop(running)
    return failures


def run(transfers: Sequence[Transfer], report: Report) -> list[Transfer]:
    """Returns those that succeeded. One that failed may have copied some of its files."""
    failures = _failures(transfers)
    for number, reason in sorted(failures.items()):
        host, folder = transfers[number].host, transfers[number].folder
        report.failures.add(host, f"rsync failed ({reason})", folder, "Run the command again when that is mended.")
    return [transfer for number, transfer in enumerate(transfers) if number not in failures]
