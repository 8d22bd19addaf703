"""Running our own code in another process or on another node, where nothing of ours is installed."""

from __future__ import annotations

import base64
import inspect
import json
import zlib
from collections.abc import Sequence
from types import ModuleType
from typing import Any

_LOADER = """
import json, sys, types
name = ""
for name, source in SOURCES:
    module = sys.modules[name] = types.ModuleType(name)
    module.__package__ = name.rpartition(".")[0]
    parts = name.split(".")
    for depth in range(1, len(parts)):
        package = ".".join(parts[:depth])
        sys.modules.setdefault(package, types.ModuleType(package)).__path__ = []
    exec(compile(source, name, "exec"), module.__dict__)
getattr(sys.modules[name], FUNCTION)(**json.loads(ARGUMENTS))
"""


def program(modules: Sequence[ModuleType], function: str, **arguments: Any) -> str:
    """An argument for `python3 -c` that calls `function` of the last module. Each may import those before it."""
    sources = [(module.__name__, inspect.getsource(module)) for module in modules]
    script = f"SOURCES, FUNCTION, ARGUMENTS = {(sources, function, json.dumps(arguments))!r}\n{_LOADER}"
    packed = base64.b64encode(zlib.compress(script.encode())).decode()
    return f"import base64,zlib;exec(zlib.decompress(base64.b64decode('{packed}')))"
