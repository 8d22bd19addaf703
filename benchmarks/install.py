"""From three bare nodes to a trained Horovod step: site, with its cache empty and filled, against a shell script.

python benchmarks/install.py [--runs N]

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


def site(cache: Path) -> float:
    with lab(3) as nodes:
        was_empty = not any(cache.iterdir())
        seconds = nodes.play("site.yml", ringup_cache_dir=str(cache), ringup_example_data=False)
        has_compiler = any(nodes.ask(name, "command -v g++ || true") for name in nodes.names)
        if has_compiler != was_empty or "weights are equal" not in nodes.output:
            sys.exit(f"{nodes.output}\nsite must train, and compile only with an empty cache.")
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    rounds = []
    for _ in range(parser.parse_args().runs):
        with tempfile.TemporaryDirectory() as cache:
            times = {"floor": by_hand("once"), "manual": by_hand("everywhere")}
            rounds.append({**times, "empty cache": site(Path(cache)), "filled cache": site(Path(cache))})
        print(", ".join(f"{name} {seconds:.0f} s" for name, seconds in rounds[-1].items()), flush=True)
    median = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
    for slow, fast in (
        ("manual", "empty cache"),
        ("empty cache", "floor"),
        ("empty cache", "filled cache"),
    ):
        ratio = median[slow] / median[fast]
        print(f"{slow} {median[slow]:.0f} s / {fast} {median[fast]:.0f} s = {ratio:.2f}")


if __name__ == "__main__":
    main()
