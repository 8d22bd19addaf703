"""What a node needs of a bundle, and whether a bundle has it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict

from ....module_utils._components.frameworks.recipe import pins_of
from ..._diagnosis.findings import Finding, error, listing
from ..._plan.model import Changes, Node, Plan
from ..registry import COMPONENTS
from .archive import Manifest


def platform_of(node: Node) -> list[str]:
    platform = node.survey.platform
    return [platform.distribution, platform.version, platform.architecture]


def packages(changes: Changes) -> list[str]:
    return sorted({name for component in COMPONENTS for name in component.bundled_packages(changes)})


def gpu_stack(node: Node, changes: Changes) -> list[str]:
    if changes.gpu is None:
        return []
    driver = changes.gpu.driver
    parts = [f"NCCL for CUDA {changes.gpu.cuda}"]
    if driver and not driver.kept:
        parts.append(f"the {driver.modules} driver {driver.branch} for kernel {node.survey.platform.kernel}")
    return parts


def _lacks(manifest: Manifest, node: Node, changes: Changes) -> Iterator[str]:
    yield from (name for name in gpu_stack(node, changes) if name not in manifest.gpu_stacks)
    at_hand = {*manifest.packages, *node.survey.packages}
    driver = changes.gpu.driver if changes.gpu else None
    # The bundle may hold the driver of the other source.
    if driver and any(at_hand.issuperset(one.packages) for one in driver.sets):
        at_hand.update(driver.packages)
    yield from (name for name in packages(changes) if name not in at_hand)
    for one in (one for one in (changes.horovod.frameworks if changes.horovod else []) if one.needed):
        wanted, wheels = asdict(one.recipe), manifest.wheels.get(one.recipe.key)
        near = next((has for has in manifest.recipes.values() if has["framework"] == wanted["framework"]), None)
        if wheels is None:
            other = f" with these {', '.join(key for key in wanted if wanted[key] != near.get(key))}" if near else ""
            yield f"{one.recipe.framework}{other.replace('_', ' ')}"
        elif one.pins and one.pins != pins_of(wheels):
            yield f"{one.recipe.framework} at the versions that other nodes have"


def mismatches(manifest: Manifest, plan: Plan, nodes: Mapping[str, Node]) -> Iterator[Finding]:
    fix = "Run ringup.cluster.bundle on a machine of that kind, with the same variables."
    for name, one in plan.nodes.items():
        if platform_of(nodes[name]) != manifest.platform:
            evidence = f"The bundle is for {' '.join(manifest.platform)}, not {' '.join(platform_of(nodes[name]))}."
            yield error("bundle", [name], evidence, fix)
        elif one.changes and (lacking := list(_lacks(manifest, nodes[name], one.changes))):
            yield error("bundle", [name], f"The bundle lacks {listing(lacking)}.", fix)
