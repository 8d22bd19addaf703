"""The NVIDIA libraries that come with a framework's wheels, which the loader does not know."""

from __future__ import annotations

import contextlib
import glob
import os
import subprocess

_ASK = "import sys; print(*sys.path, sep='\\n')"


def wheel_folders() -> list[str]:
    """In our environments, and in those of the Pythons on the PATH."""
    sites = sorted(glob.glob("/opt/ringup/envs/*/lib/python*/site-packages"))
    for python in ("python", "python3"):
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            told = subprocess.run([python, "-c", _ASK], capture_output=True, text=True, errors="replace", timeout=30)
            sites += [line for line in told.stdout.splitlines() if line.startswith("/")]
    # A conda environment has them beside its Python's own library.
    patterns = ("nvidia/*/lib", "torch/lib", "../..")
    return [one for site in dict.fromkeys(sites) for end in patterns for one in glob.glob(f"{glob.escape(site)}/{end}")]


def folders_with_nccl() -> list[str]:
    return [folder for folder in wheel_folders() if os.path.exists(f"{folder}/libnccl.so.2")]
