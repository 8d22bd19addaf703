"""What a node stores for its own checks: their settings, and whether they have drained it."""

from __future__ import annotations

import contextlib
from dataclasses import asdict, dataclass, field
from typing import TypeVar

from ..._base import files, paths
from ..._base.codec import decode
from ..._base.errors import NodeError

T = TypeVar("T")
METRICS_NAME = "ringup.prom"


@dataclass(frozen=True)
class Upkeep:
    interval: int
    # The most nodes that may be drained by our checks at one time. 0 without consent.
    most_drained: int = 0
    metrics_dir: str | None = None

    @property
    def metrics_file(self) -> str | None:
        return f"{self.metrics_dir}/{METRICS_NAME}" if self.metrics_dir else None


@dataclass(frozen=True)
class DrainState:
    # The reason that we gave Slurm. Empty unless we drained the node, or are about to.
    reason: str = ""
    # We have seen that the drain fits under the ceiling.
    is_confirmed: bool = False
    stays_out: bool = False
    # When we drained it, in seconds of the epoch.
    drains: list[float] = field(default_factory=list)


def text_of(value: Upkeep | DrainState) -> str:
    return files.state_text(paths.UPKEEP_FORMAT, **asdict(value))


def load(kind: type[T], path: str) -> T | None:
    content = files.read_state(path, paths.UPKEEP_FORMAT)
    try:
        return decode(kind, content) if content else None
    except (TypeError, AttributeError):
        raise NodeError(f"{path} is damaged. Delete it and run ringup.cluster.site on all nodes.") from None


def settings() -> Upkeep | None:
    return load(Upkeep, paths.UPKEEP_SETTINGS)


def drain_state() -> DrainState:
    """A state that cannot be read counts as none, so that a sick node is still drained, and none is put back."""
    for path in (paths.UPKEEP_STATE_COPY, paths.UPKEEP_STATE):
        with contextlib.suppress(NodeError, OSError):
            if state := load(DrainState, path):
                return state
    return DrainState()


def keep(state: DrainState) -> None:
    """Wherever it can be written. The disk may be the very fault, and gets the state at a later call."""
    text = text_of(state)
    for path in (paths.UPKEEP_STATE_COPY, paths.UPKEEP_STATE):
        if (files.peek(path) or text_of(DrainState()).strip()) != text.strip():
            with contextlib.suppress(OSError):
                files.write(path, text, 0o644)
