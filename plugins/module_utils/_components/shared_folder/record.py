"""What a node remembers of its shared folder. The roster cannot tell it: site replaces that before it gets here."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._base import files, paths
from ..._base.codec import decode


@dataclass(frozen=True)
class Share:
    path: str
    # The head's inventory name, and its cluster address.
    head: str
    address: str
    # Whether this node is the head.
    serves: bool

    @property
    def source(self) -> str:
        return f"{self.address}:{self.path}"

    def continues_as(self, other: Share | None) -> bool:
        """Whether the export or the mount can stay in place when this share becomes the other."""
        if other is None or (self.path, self.serves) != (other.path, other.serves):
            return False
        return self.serves or self.address == other.address


@dataclass(frozen=True)
class Record:
    share: Share
    # On the head: the mount point of the folder's file system, and what we did to the NFS server.
    disk: str = "/"
    started_server: bool = False
    enabled_server: bool = False
    # On a worker: the folders that we made, the deepest first, or else the mode that the mount point had.
    made: list[str] = field(default_factory=list)
    mode: int | None = None


def read() -> Record | None:
    state = files.read_state(paths.SHARED_FOLDER_STATE, paths.SHARED_FOLDER_FORMAT)
    return decode(Record, state) if state else None
