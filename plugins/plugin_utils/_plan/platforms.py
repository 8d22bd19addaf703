"""The platforms that the roles support."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._survey.facts import Platform

ARCHITECTURES = ("x86_64", "aarch64")


@dataclass(frozen=True)
class Release:
    open_mpi: str
    python: str
    slurm: str
    gcc: int
    java: str = "openjdk-17-jre-headless"


RELEASES = {
    ("Debian", "12"): Release(open_mpi="4.1", python="3.11", slurm="22.05", gcc=12),
    ("Debian", "13"): Release(open_mpi="5.0", python="3.13", slurm="24.11", gcc=14, java="openjdk-21-jre-headless"),
    ("Ubuntu", "22.04"): Release(open_mpi="4.1", python="3.10", slurm="21.08", gcc=11),
    ("Ubuntu", "24.04"): Release(open_mpi="4.1", python="3.12", slurm="23.11", gcc=13),
    ("Ubuntu", "26.04"): Release(open_mpi="5.0", python="3.14", slurm="25.11", gcc=15, java="openjdk-21-jre-headless"),
}


def release_of(platform: Platform) -> Release | None:
    return RELEASES.get((platform.distribution, platform.version))
