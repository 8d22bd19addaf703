"""An environment's bytecode, which job users cannot write. Compiling it takes longer than unpacking the wheels.

So the builder compiles it once, and the other nodes unpack it. Each still compiles what it finds missing.
"""

from __future__ import annotations

import glob
import importlib.util
import os
import struct
import zipfile

from ..._base.background import announce
from .. import guard
from .tools import must_log

ARCHIVE = "bytecode.zip"
# Some packages ship files that do not compile, so failures pass.
# The packages' own tests are a fifth of the source, and no job imports them.
_COMPILE = """import compileall, re, sys
compileall.compile_dir(sys.prefix + "/lib", rx=re.compile("/tests/"), quiet=2, workers=0)"""
# Where a .pyc holds the time of its source.
_TIME = slice(8, 12)


def compile_all(venv: str) -> None:
    announce("compiling the packages to bytecode")
    must_log("The packages cannot be compiled", [f"{venv}/bin/python", "-W", "ignore", "-c", _COMPILE])


def pack(venv: str, archive: str) -> None:
    """Without pip's, since that package comes from each node's own distribution."""
    announce("packing the bytecode")
    guard.check_folder(os.path.dirname(archive))
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as packed:
        for path in sorted(glob.glob(f"{venv}/lib/**/__pycache__/*.pyc", recursive=True)):
            if "/site-packages/pip/" not in path:
                packed.write(path, os.path.relpath(path, venv))


def unpack(archive: str, venv: str) -> None:
    """Into an environment that was just made from the same wheels. Only the times of its sources differ."""
    announce("unpacking the bytecode")
    guard.check_folder(venv)
    with zipfile.ZipFile(archive) as packed:
        for name in packed.namelist():
            path = os.path.normpath(f"{venv}/{name}")
            # pytest, for one, writes files of its own there.
            if not path.startswith(f"{venv}/lib/") or os.path.basename(path).count(".") != 2 or os.path.exists(path):
                continue
            source = importlib.util.source_from_cache(path)
            if os.path.isfile(source):
                code = bytearray(packed.read(name))
                code[_TIME] = struct.pack("<I", int(os.stat(source).st_mtime) & 0xFFFFFFFF)
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(f"{path}.part", "wb") as out:
                    out.write(code)
                os.replace(f"{path}.part", path)
