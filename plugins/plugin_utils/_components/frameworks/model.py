"""A node's plan for the frameworks."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....module_utils._components.frameworks.recipe import Recipe


@dataclass(frozen=True)
class FrameworkPlan:
    recipe: Recipe
    # The versions that other nodes have already, if any do.
    pins: list[str]
    needed: bool
    # This node downloads and compiles for its kind, as far as the controller's cache leaves anything to do.
    builds: bool
    # Where it is needed only for this reason: the packages that are no longer whole.
    damaged: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class HorovodPlan:
    frameworks: list[FrameworkPlan]
    packages: list[str]
    build_packages: list[str]
