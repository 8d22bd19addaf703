"""From three bare nodes to a trained step: site, with and without its cache and Horovod, against a shell script.

python benchmarks/install.py [--runs N] [--no-script] [--no-build-tools]

The script has the collection's versions, patches and compiler flags. Its keys are in place before the clock starts.
"""

from __future__ import annotations

import argparse
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from labs import ROOT, Lab, lab

sys.path.insert(0, str(ROOT))

from plugins.module_utils._components.frameworks.build import toolchain
from plugins.module_utils._survey import system
from plugins.plugin_utils._components.frameworks import recipes
from plugins.plugin_utils._settings.settings import Settings

_KEYS = """
cd /opt/by-hand; install -d -m 700 /root/.ssh; cp key /root/.ssh/id_ed25519; cp key.pub /root/.ssh/authorized_keys
echo StrictHostKeyChecking accept-new > /root/.ssh/config
"""


def _hand_over(nodes: Lab) -> None:
    folder, machine = nodes.folder / "by-hand", system.platform().architecture
    recipe = recipes.recipe(
        "pytorch", recipes.Kind("Debian", "12", machine, "4", frozenset(system.cpu_flags())), None, Settings()
    )
    shutil.copytree(ROOT / "roles/horovod/files/patches", folder / "patches")
    shutil.copy(ROOT / "benchmarks/by_hand.sh", folder)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    (folder / "toolchain.cmake").write_text(toolchain(""))
    variables = {
        **recipe.build_variables,
        "CMAKE_TOOLCHAIN_FILE": "/opt/by-hand/toolchain.cmake",
        "NETWORK": "10.213.5.0/24",
    }
    lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    lines += [
        "export MAKEFLAGS=-j$(nproc)",
        f"PACKAGES=({shlex.join([recipe.candidates[0].requirement, *recipe.packages])})",
    ]
    (folder / "settings").write_text("\n".join(lines) + "\n")
    for name in nodes.names:
        subprocess.run(["podman", "cp", folder, f"benchmark-{name}:/opt/by-hand"], check=True)
        nodes.ask(name, _KEYS)


def by_hand(way: str) -> float:
    with lab(3) as nodes:
        _hand_over(nodes)
        start = time.perf_counter()
        said = nodes.ask("node1", f"/opt/by-hand/by_hand.sh {way} 10.213.5.11 10.213.5.12 10.213.5.13")
        if said.count("trained on 3") != 3:
            sys.exit(f"{said}\nThe script did not train on three nodes.")
        return time.perf_counter() - start


def site(cache: Path, horovod: bool, build_tools: bool) -> float:
    """It ends with training under DDP, and under Horovod if that is wanted."""
    with lab(3) as nodes:
        must_compile = horovod and not any(cache.iterdir())
        given = {"ringup_horovod": horovod, "ringup_build_tools": build_tools, "ringup_example_data": False}
        seconds = nodes.play("site.yml", None, False, ringup_cache_dir=str(cache), **given)
        has_compiled = any(nodes.ask(name, "command -v cmake || true") for name in nodes.names)
        if has_compiled != must_compile or nodes.output.count("weights are equal") != 1 + horovod:
            sys.exit(f"{nodes.output}\nsite must train, and compile only Horovod, and only with an empty cache.")
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-script", action="store_true", help="time only site")
    parser.add_argument("--no-build-tools", action="store_true", help="set ringup_build_tools to false")
    options, rounds = parser.parse_args(), []
    for _ in range(options.runs):
        times = {} if options.no_script else {"floor": by_hand("once"), "manual": by_hand("everywhere")}
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as other:
            for way, folder in (("empty cache", cache), ("filled cache", cache), ("no Horovod", other)):
                times[way] = site(Path(folder), way != "no Horovod", not options.no_build_tools)
        rounds.append(times)
        print(", ".join(f"{name} {seconds:.0f} s" for name, seconds in times.items()), flush=True)
    median = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
    for slow, fast in (
        ("manual", "empty cache"),
        ("empty cache", "floor"),
        ("empty cache", "filled cache"),
        ("empty cache", "no Horovod"),
    ):
        if slow in median and fast in median:
            ratio = median[slow] / median[fast]
            print(f"{slow} {median[slow]:.0f} s / {fast} {median[fast]:.0f} s = {ratio:.2f}")


if __name__ == "__main__":
    main()
