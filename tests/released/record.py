"""Record a release's names, and sample files as its own code writes them. What is recorded is never edited.

    mkdir /tmp/release && git archive c151001 | tar -x -C /tmp/release
    PYTHONPATH=/tmp/release:/tmp/release/tests:tests python tests/released/record.py tests/released/0.1.0

The nodes, wheels, packages and figures in the samples are invented. This script imports private code, so it must be
as old as the layout of the release that it records.
"""

import hashlib
import json
import runpy
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from released import interface
from support.lab import ROOT
from support.surveys import node, plan

from plugins.module_utils._base import paths
from plugins.module_utils._components.frameworks.recipe import pins_of
from plugins.plugin_utils._components.bundle import archive, contents
from plugins.plugin_utils._run.cache import Cache


def add(cache, *names):
    """Stand-in files that hold their own names. Returns their checksums."""
    checksums = {name: hashlib.sha256(name.encode()).hexdigest() for name in names}
    for name, checksum in checksums.items():
        cache.add(name, checksum, lambda draft, name=name: Path(draft).write_text(name))
    return checksums


def record_cluster(target, scratch):
    nodes = [node(number, {"frameworks": ["pytorch"]}) for number in (1, 2, 3)]
    made = plan(*nodes)
    (target / "roster.json").write_text(made.shared_files[paths.ROSTER])

    changes, cache = made.nodes["node1"].changes, Cache(str(scratch / "cache"))
    recipe = changes.horovod.frameworks[0].recipe
    wheels = add(cache, "torch-2.13.0+cpu-cp311-cp311-linux_x86_64.whl")
    horovod = add(cache, "horovod-0.28.1-cp311-cp311-linux_x86_64.whl")
    cache.save(recipe.horovod_key(wheels), horovod)
    wheels |= horovod
    cache.save(recipe.key, wheels)
    shutil.copytree(cache.folder, target / "cache")

    pins = pins_of(wheels)
    entries = interface.activation({"pytorch": {"recipe": recipe.key, "path": recipe.environment(pins), "pins": pins}})
    (state,) = (entry for entry in entries if entry.path.endswith("/frameworks.json"))
    (target / "frameworks.json").write_text(state.content)

    packages = sorted(contents.packages(changes))
    manifest = archive.Manifest(
        platform=contents.platform_of(nodes[0]),
        gpu_stacks=[],
        packages=packages,
        repository=add(cache, "Packages", *(f"{name}_1_amd64.deb" for name in packages)),
        recipes={recipe.key: asdict(recipe)},
        wheels={recipe.key: wheels},
    )
    archive.write(target / "bundle.tar", manifest, cache)


def main(target):
    target.mkdir()
    names = {kind: sorted(set(find())) for kind, find in interface.KINDS.items()}
    (target / "names.json").write_text(json.dumps(names, indent=1) + "\n")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        record_cluster(target, scratch)
        shutil.copy(interface.full_report(scratch), target)
        tuning = runpy.run_path(str(ROOT / "tests/unit/plugin_utils/_tuning/test_session.py"))["Tuning"]
        shutil.copyfile(tuning(scratch).search().folder / "tuning-1.yml", target / "tuning-1.yml")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
