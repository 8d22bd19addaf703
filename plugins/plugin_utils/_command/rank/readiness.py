"""What a node has of a job's folder, program, scripts and interpreter, and its health, before any rank starts."""

from __future__ import annotations

import json
import os
import socket
import time

from ....module_utils._base import paths

# Importing typing would slow down the start of every job.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Below the ports that the kernel hands out, so that no connection takes it while the ranks import their framework.
_PORTS = range(20000, 29000)
_LARGEST_DIGESTED = 2**28
_SYSTEM_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
# The distribution's own packages differ between sound nodes, and so are left out.
_ASK_PYTHON = """
import os, sys
folders = [one for one in sys.path[1:] if os.path.isdir(one) and not one.startswith("/usr/lib/")]
names = [name[:-10] for one in folders for name in os.listdir(one) if name.endswith(".dist-info")]
print("", sys.version.split()[0], sys.prefix, " ".join(sorted(names)), sep="\\n")
"""


def reserve_port() -> tuple[int, socket.socket] | None:
    """A free port, and a socket whose name keeps other jobs off it until rank 0 listens there."""
    first = int.from_bytes(os.urandom(2), "big")
    for step in range(len(_PORTS)):
        port, claim = _PORTS[(first + step) % len(_PORTS)], socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0ringup-port-{port}")
            with socket.socket() as trial:
                trial.bind(("", port))
            return port, claim
        except OSError:
            claim.close()
    return None


def which(program: str, path: str) -> str | None:
    candidates = [program] if "/" in program else [os.path.join(folder, program) for folder in path.split(":")]
    return next((one for one in candidates if os.path.isfile(one) and os.access(one, os.X_OK)), None)


def content(path: str) -> str | None:
    """What tells this file from another of its name. None if it cannot be read."""
    import hashlib

    try:
        if not os.path.isfile(path):
            return None
        size = os.path.getsize(path)
        with open(path, "rb") as source:
            return f"{size} bytes, sha256 {hashlib.sha256(source.read(_LARGEST_DIGESTED)).hexdigest()[:12]}"
    except OSError:
        return None


def _interpreter(name: str, env: dict[str, str]) -> dict[str, Any]:
    import subprocess

    try:
        done = subprocess.run(
            [name, "-c", _ASK_PYTHON], env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"fault": getattr(error, "strerror", "it hangs")}
    if done.returncode or done.stdout.count(b"\n") < 4:
        return {"fault": "".join(os.fsdecode(done.stderr).strip().splitlines()[-1:])}
    version, prefix, packages = os.fsdecode(done.stdout).split("\n")[-4:-1]
    return {"version": version, "prefix": prefix, "packages": packages.split()}


def _gpus_in_use(env: dict[str, str]) -> list[dict[str, Any]]:
    if not which("nvidia-smi", env["PATH"]):
        return []
    from ..gpus import in_use

    return in_use(env.get("CUDA_VISIBLE_DEVICES"))


def last_errors() -> list[dict[str, Any]]:
    """Those in the node's last own check (`upkeep.result`), unless that is too old to tell."""
    try:
        with open(paths.UPKEEP_RESULT, encoding="utf-8") as source:
            result = json.load(source)
        if result["format"] > paths.UPKEEP_FORMAT or not result["ended"] <= time.monotonic() <= result["stale_at"]:
            return []
        return [one for one in result["findings"] if one["severity"] == "error"]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def examine(subject: dict[str, Any], env: dict[str, str]) -> dict[str, Any]:
    """`subject` is a `run.likeness.Subject`."""
    errors = last_errors()
    try:
        os.chdir(subject["folder"])
    except OSError as error:
        return {"folder_fault": error.strerror, "errors": errors}
    program = which(subject["program"], env["PATH"])
    # The distribution's programs differ with each node's updates. An interpreter is asked instead.
    is_judged = subject["program"] != subject["interpreter"] and os.path.dirname(program or "") not in _SYSTEM_FOLDERS
    return {
        "program": program,
        "program_content": content(program) if program and is_judged else None,
        "files": {path: content(path) for path in (*subject["scripts"], *subject["modules"])},
        "interpreter": _interpreter(subject["interpreter"], env) if program and subject["interpreter"] else None,
        # A sick node's nvidia-smi may hang.
        "busy_gpus": [] if errors else _gpus_in_use(env),
        "errors": errors,
    }
