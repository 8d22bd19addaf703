"""Unpacking the default environment's wheels on one lab node: pip against uv, and compiling them to bytecode.

python benchmarks/unpacking.py [--runs N]
"""

from __future__ import annotations

import argparse
import statistics
import time

from labs import lab

_PREPARE = """
set -e; cd /var/tmp; apt-get -qq update; apt-get -qy install --no-install-recommends python3-venv
python3 -m venv tools; tools/bin/pip install uv
tools/bin/pip download --dest wheels torch==2.13.0+cpu cffi cloudpickle numpy packaging psutil pyarrow pyyaml
"""
_FRESH = "cd /var/tmp; rm -rf env; python3 -m venv env; sync"
_WHEELS = "--no-index --no-deps wheels/*.whl"
# Each with whether it starts from an empty environment.
STEPS = {
    "pip": (f"env/bin/pip install --no-compile {_WHEELS}", True),
    "uv": (f"tools/bin/uv pip install --no-cache --python env/bin/python {_WHEELS}", True),
    "bytecode": ("env/bin/python -W ignore -m compileall -qq -j0 -x /tests/ env/lib || true", False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    times: dict[str, list[float]] = {name: [] for name in STEPS}
    with lab(1) as nodes:
        nodes.ask("node1", _PREPARE)
        for _ in range(runs):
            for name, (command, is_fresh) in STEPS.items():
                if is_fresh:
                    nodes.ask("node1", _FRESH)
                start = time.perf_counter()
                nodes.ask("node1", f"cd /var/tmp; {command}")
                times[name].append(time.perf_counter() - start)
    for name, found in times.items():
        print(f"{name}: {statistics.median(found):.1f} s")


if __name__ == "__main__":
    main()
