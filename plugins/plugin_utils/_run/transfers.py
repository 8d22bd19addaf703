"""The large files that nodes wait for. An action orders them here, and the tasks in spread.yml deliver them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...module_utils._transfer.cargo import Cargo
from .codec import decode
from .store import Store


@dataclass(frozen=True)
class Shipment:
    cargo: Cargo
    # Where each file lies on the controller, if it does.
    sources: dict[str, str] = field(default_factory=dict)
    # A node that has all files already.
    holder: str | None = None


def from_controller(folder: str, files: Mapping[str, tuple[str, Path]], holder: str | None = None) -> Shipment:
    """`files` holds each name's checksum and path."""
    checksums = {name: checksum for name, (checksum, _) in files.items()}
    sizes = {name: path.stat().st_size for name, (_, path) in files.items()}
    return Shipment(Cargo(folder, checksums, sizes), {name: str(path) for name, (_, path) in files.items()}, holder)


def order(store: Store, host: str, shipment: Shipment) -> None:
    key = shipment.cargo.folder.replace("/", "_")
    store.once("shipment", key, lambda: asdict(shipment))
    store.put(f"awaiting {key}", host, True)
    store.put("awaits", host, sorted({*store.get("awaits", host, []), key}))


def awaited(store: Store, host: str) -> dict[str, Shipment]:
    return {key: decode(Shipment, store.get("shipment", key)) for key in store.get("awaits", host, [])}
