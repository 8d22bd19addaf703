"""What an environment is made from, and where its parts lie on a node."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from ..._base import paths


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Candidate:
    """One way to get the framework. The first that the indexes have is taken."""

    requirement: str
    extra_index: str | None = None


@dataclass(frozen=True)
class Recipe:
    framework: str
    candidates: list[Candidate]
    packages: list[str]
    index_url: str | None
    # What decides Horovod's binary, besides the framework: platform, MPI, CUDA, flags, source and patches.
    # Without Horovod: only the platform and the GPUs.
    target: dict[str, str]
    build_variables: dict[str, str] = field(default_factory=dict)
    # Packages to install without their dependencies.
    alone: list[str] = field(default_factory=list)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Recipe:
        return cls(**{**data, "candidates": [Candidate(**one) for one in data["candidates"]]})

    @property
    def has_horovod(self) -> bool:
        """It is no field of its own, so that the recipes in earlier releases' bundles keep their form."""
        return "source" in self.target

    @property
    def summary(self) -> str:
        return self.candidates[0].requirement + (" with Horovod" if self.has_horovod else "")

    @property
    def key(self) -> str:
        wanted = [(one.requirement, one.extra_index) for one in self.candidates]
        return digest(
            self.framework, wanted, self.packages + self.alone, self.index_url, self.target, self.build_variables
        )

    def horovod_key(self, wheels: dict[str, str]) -> str:
        """The cache key of Horovod's wheel. Of `wheels`, only the framework and its NCCL affect the compiler."""
        compiled_against = ("torch-", "tensorflow-", "tensorflow_cpu-", "nvidia_nccl_")
        inputs = {name: checksum for name, checksum in wheels.items() if name.startswith(compiled_against)}
        return digest(self.framework, inputs, self.target, self.build_variables)

    def bytecode_key(self, wheels: dict[str, str]) -> str:
        return digest("bytecode", self.key, wheels)

    def environment(self, pins: list[str]) -> str:
        return f"{paths.ENVIRONMENTS}/{self.framework}-{digest(self.key, pins)}"

    @property
    def work(self) -> str:
        return f"{paths.CACHE}/{self.framework}-{self.key}"


def pins_of(wheels: dict[str, str]) -> list[str]:
    return sorted("==".join(name.split("-")[:2]) for name in wheels if not name.startswith("horovod-"))
