"""Make the GPUs' device files ready for the job container. Installed by ringup.cluster, and run before each start.

It imports nothing of the collection, since it is copied to the node as a program. Its argument is the engine's name.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import subprocess
import sys
import tempfile
from typing import Any

CDI_SPEC = "/etc/cdi/ringup.json"
# A kind of our own cannot clash with the site's specifications, or with the one that the toolkit keeps current.
CDI_KIND = "ringup.cluster/gpu"
# The module loads, and its files appear, only on first use. This is what the toolkit's hook does about it.
MAKE_DEVICES = ("nvidia-container-cli", "--load-kmods", "info")
# The oldest version. podman refuses a whole specification over a field that it does not know.
_CDI_VERSION = "0.3.0"
_CDI_FIELDS = {
    "deviceNodes": ("path", "type", "major", "minor", "fileMode", "permissions", "uid", "gid"),
    "hooks": ("hookName", "path", "args", "env", "timeout"),
    "mounts": ("hostPath", "containerPath", "options"),
}


def device_files(dev: str = "/dev") -> list[str]:
    """Those that CUDA opens."""
    shared = [f"{dev}/{name}" for name in ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")]
    return [*shared, *sorted(glob.glob(f"{dev}/nvidia[0-9]*"))]


def link_by_number(device: str, folder: str = "/dev/char") -> None:
    """runc names a device to systemd by this link. Without it, systemd withdraws the device at its next reload."""
    number = os.stat(device).st_rdev
    os.makedirs(folder, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.symlink(device, f"{folder}/{os.major(number)}:{os.minor(number)}")


def _oldest_edits(edits: dict[str, Any]) -> dict[str, Any]:
    kept = {"env": edits.get("env") or []}
    for kind, fields in _CDI_FIELDS.items():
        kept[kind] = [{name: entry[name] for name in fields if name in entry} for entry in edits.get(kind) or []]
    return kept


def oldest_spec(generated: dict[str, Any]) -> dict[str, Any]:
    """The device `all` of the toolkit's specification, in the form that every podman from 4.1 on reads."""
    (every_gpu,) = (device for device in generated["devices"] if device["name"] == "all")
    return {
        "cdiVersion": _CDI_VERSION,
        "kind": CDI_KIND,
        "devices": [{"name": "all", "containerEdits": _oldest_edits(every_gpu["containerEdits"])}],
        "containerEdits": _oldest_edits(generated.get("containerEdits", {})),
    }


def write_spec(path: str = CDI_SPEC) -> None:
    """It names the driver's libraries by version and devices by number, so an upgrade or a reboot outdates it."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["nvidia-ctk", "cdi", "generate", f"--output={folder}/nvidia.json"], check=True, timeout=120)
        with open(f"{folder}/nvidia.json", encoding="utf-8") as source:
            spec = oldest_spec(json.load(source))
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(f"{path}.new", "w", encoding="utf-8") as out:
        json.dump(spec, out, indent=1)
    os.chmod(out.name, 0o644)
    os.replace(out.name, path)


def main(engine: str) -> None:
    try:
        subprocess.run(MAKE_DEVICES, check=True, timeout=120, stdout=subprocess.DEVNULL)
        for device in device_files():
            link_by_number(device)
        if engine == "podman":
            write_spec()
    except (OSError, subprocess.SubprocessError) as error:
        sys.exit(f"The GPUs cannot be given to the container: {error}")


if __name__ == "__main__":
    main(sys.argv[1])
