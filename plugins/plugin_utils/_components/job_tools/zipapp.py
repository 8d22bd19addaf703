"""The command `ringup` as one file. It is the same byte for byte wherever it is made, so that no run rewrites it."""

from __future__ import annotations

import base64
import functools
import io
import zipfile
from pathlib import Path, PurePosixPath

from ....module_utils._base import paths
from ....module_utils._components.config_files import Entry

_PLUGINS = Path(__file__).parents[3]
_BASE = "codec commands disks errors files kernel_log mounts parallel paths ports process_tree"
# The command, and all that it imports. tests/unit/test_imports.py keeps this list true.
SOURCES = (
    "plugin_utils/_command/**/*.py",
    *(f"module_utils/_base/{name}.py" for name in _BASE.split()),
    "module_utils/_checks/running_jobs/*.py",
    *(f"module_utils/_checks/gpu_state/{name}.py" for name in ("model", "nvidia_smi", "state")),
    "module_utils/_checks/health/*.py",
    *(f"module_utils/_checks/rdma/{name}.py" for name in ("model", "reading", "sysfs")),
    *(f"module_utils/_components/health/{name}.py" for name in ("lock", "reasons", "stored")),
    "module_utils/_launch/lost_ranks.py",
    *(
        f"module_utils/_schedulers/slurm/{name}.py"
        for name in ("control", "host_lists", "jobs", "past_jobs", "presence")
    ),
    "module_utils/_survey/slurm_facts.py",
    *(
        f"plugin_utils/_diagnosis/{name}.py"
        for name in ("explain/**/*", "health/*", "running/*", "findings", "masking")
    ),
)
_FOR_PLAYBOOKS = ("steps.py", "all_users.py", "saved.py")
# Isolated, since the caller's variables and virtual environment are for the ranks.
_SHEBANG = b"#!/usr/bin/python3 -IS\n"
_MAIN = b"import sys\n\nfrom plugins.plugin_utils._command.main import main\n\nsys.exit(main())\n"


def sources() -> list[Path]:
    found = (path for pattern in SOURCES for path in _PLUGINS.glob(pattern))
    return sorted(path for path in found if path.name not in _FOR_PLAYBOOKS)


def archive() -> bytes:
    members = {f"plugins/{path.relative_to(_PLUGINS)}": path.read_bytes() for path in sources()}
    packages = {folder for name in members for folder in list(PurePosixPath(name).parents)[:-1]}
    members.update({f"{folder}/__init__.py": b"" for folder in packages}, **{"__main__.py": _MAIN})
    packed = io.BytesIO()
    packed.write(_SHEBANG)
    # Not compressed, since that would depend on the controller's zlib.
    with zipfile.ZipFile(packed, "w") as out:
        for name, content in sorted(members.items()):
            out.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


@functools.cache
def _program() -> Entry:
    return Entry(paths.COMMAND, content=base64.b64encode(archive()).decode(), mode="0755", program=True, binary=True)


def entries(name_is_free: bool) -> list[Entry]:
    return [_program(), *([Entry(paths.COMMAND_LINK, link=paths.COMMAND)] if name_is_free else [])]
