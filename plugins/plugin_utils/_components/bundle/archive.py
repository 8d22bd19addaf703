"""The bundle's file: a tar archive of its manifest, the manifest's checksum, and each file under its own checksum."""

from __future__ import annotations

import hashlib
import io
import json
import os
import shutil
import tarfile
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from ....module_utils._base.codec import decode
from ....module_utils._base.errors import NodeError
from ..._diagnosis.findings import RefusedError, error
from ..._run.cache import Cache, Wheels

FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    # Distribution, version and architecture.
    platform: list[str]
    # Each GPU node's driver branch, modules, CUDA and kernel.
    gpu_stacks: list[str]
    packages: list[str]
    # The checksums of the files of the package repository, by name.
    repository: dict[str, str]
    # By a recipe's key: the recipe, and its wheels.
    recipes: dict[str, dict[str, Any]]
    wheels: dict[str, Wheels]
    format: int = FORMAT

    @property
    def checksums(self) -> set[str]:
        return {checksum for files in (self.repository, *self.wheels.values()) for checksum in files.values()}


def write(path: Path, manifest: Manifest, cache: Cache) -> None:
    text, draft = json.dumps(asdict(manifest), indent=1).encode(), path.with_name(f".{path.name}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tarfile.open(draft, "w") as archive:
            for name, data in (("manifest.json", text), ("manifest.sha256", hashlib.sha256(text).hexdigest().encode())):
                archive.addfile(_member(name, len(data)), io.BytesIO(data))
            for checksum in sorted(manifest.checksums):
                with cache.path(checksum).open("rb") as source:
                    archive.addfile(_member(f"files/{checksum}", os.fstat(source.fileno()).st_size), source)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _member(name: str, size: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size = size
    return member


def _open(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    source = archive.extractfile(name)
    if source is None:
        raise KeyError(name)
    return source


def _copy(source: IO[bytes], target: str) -> None:
    with open(target, "wb") as out:
        shutil.copyfileobj(source, out)


def _read(path: Path, cache: Cache) -> Manifest:
    with tarfile.open(path, "r:") as archive:
        text = _open(archive, "manifest.json").read()
        if hashlib.sha256(text).hexdigest().encode() != _open(archive, "manifest.sha256").read():
            raise ValueError("its manifest does not match its checksum")
        data = json.loads(text)
        if data["format"] > FORMAT:
            fix = "Upgrade the collection, or make the bundle with this one."
            raise RefusedError([error("bundle", [], f"{path} has format {data['format']}, from a later release.", fix)])
        manifest = decode(Manifest, data)
        for checksum in sorted(manifest.checksums):
            if hashlib.file_digest(_open(archive, f"files/{checksum}"), "sha256").hexdigest() != checksum:  # type: ignore[call-overload]
                raise ValueError(f"its file {checksum[:12]} does not match its checksum")
        for checksum in manifest.checksums:
            try:
                cache.add(checksum, checksum, partial(_copy, _open(archive, f"files/{checksum}")))
            except OSError as problem:
                raise NodeError(f"The bundle cannot be unpacked in {cache.folder}: {problem}") from None
    return manifest


def read(path: Path, cache: Cache) -> Manifest:
    """Check all of it, and put its files into the controller's cache. No name in it is ever used as a path here."""
    try:
        manifest = _read(path, cache)
    except (OSError, tarfile.TarError, KeyError, ValueError, TypeError) as problem:
        evidence = f"{path} is damaged, or is no bundle: {' '.join(str(problem).split())[:200]}."
        raise RefusedError([error("bundle", [], evidence, "Copy it again, or run ringup.cluster.bundle.")]) from None
    for key, wheels in manifest.wheels.items():
        cache.save(key, wheels)
    return manifest
