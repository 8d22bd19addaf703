#!/usr/bin/python3 -IS
"""Mount the head's folder as soon as the head answers, unless that would hide something.

Written by ringup.cluster. Usage: mount-shared-folder mount|unmount ADDRESS FOLDER
"""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

MOUNTINFO = Path("/proc/self/mountinfo")
PORT = 2049
# With `hard`, a write waits for a stopped head and is not lost.
OPTIONS = "hard,proto=tcp,nosuid,nodev,retry=0"
PAUSE = 5


def source_at(folder: str) -> str | None:
    """Of the uppermost mount there. A look at the folder itself would wait for a stopped head."""
    rows = [line.partition(" - ") for line in MOUNTINFO.read_text(errors="replace").splitlines()]
    sources = [after.split(" ")[1] for before, _, after in rows if before.split()[4] == folder]
    return sources[-1] if sources else None


def is_mounted(folder: str) -> bool:
    return (source_at(folder) or "").endswith(f":{folder}")


def attempt(address: str, folder: str) -> str:
    """Returns what stands in the way, if anything."""
    if other := source_at(folder):
        return f"{other} is mounted at {folder}. Unmount it."
    try:
        # mount itself would wait for minutes, and so notice late that the head is back.
        socket.create_connection((address, PORT), PAUSE).close()
    except OSError as error:
        return f"The head's NFS server at {address} does not answer: {error}."
    if os.path.realpath(folder) != folder or not os.path.isdir(folder):
        return f"{folder} is no longer a folder. Run ringup.cluster.site."
    if os.listdir(folder):
        return f"{folder} holds files, which the mount would hide. Run `chattr -i {folder}`, and move them away."
    command = ["mount", "-t", "nfs4", "-o", OPTIONS, f"{address}:{folder}", folder]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return " ".join(done.stderr.split()) or "mount has failed."


def mount(address: str, folder: str) -> None:
    told = ""
    while not is_mounted(folder):
        obstacle = attempt(address, folder)
        if is_mounted(folder):
            break
        if obstacle != told:
            print(obstacle, flush=True)
            told = obstacle
        time.sleep(PAUSE)
    print(f"{folder} is mounted.")


def unmount(folder: str) -> None:
    """With these flags the mount goes at once, even if the head is stopped. Writes that wait for it are kept."""
    if is_mounted(folder):
        subprocess.run(["umount", "--lazy", "--no-canonicalize", "--internal-only", folder])


if __name__ == "__main__":
    verb, head, path = sys.argv[1:]
    if verb == "mount":
        mount(head, path)
    else:
        unmount(path)
