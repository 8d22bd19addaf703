"""What a survey says of the shared folder's path on a node. It never looks into a file server's folder."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace

from .._base import mounts
from .._base.commands import run
from .._base.files import peek
from .._components.shared_folder import exports, mounted, record
from .._components.shared_folder.record import Record

_SECONDS = 10


@dataclass(frozen=True)
class SiteServer:
    """What the site has told the NFS server."""

    exports_this: bool = False
    # The folder that it exports with fsid=0, which becomes the root of all NFS 4 paths.
    root: str = ""
    # It has exports, and is stopped.
    is_dormant: bool = False


@dataclass(frozen=True)
class FolderFacts:
    path: str = ""
    # `absent`, `empty`, `filled`, `file`, `link`, `mounted` by us, `foreign` on no local disk, or `unreadable`.
    found: str = "absent"
    # For a link: where the path leads. For a file: which part of the path it is.
    detail: str = ""
    # The mount point and the type of the file system that the path lies on.
    disk: str = "/"
    disk_type: str = "ext4"
    # The points of others' mounts at the path or below it, also those that only /etc/fstab names.
    other_mounts: list[str] = field(default_factory=list)
    site_server: SiteServer = field(default_factory=SiteServer)
    # These three are about the folder that the node has now, which may be another.
    record: Record | None = None
    works: bool = False
    users: list[str] = field(default_factory=list)


def _is_local(mount: mounts.Mount) -> bool:
    on_server = mounts.network_source(mount.point, peek("/proc/self/mountinfo"))
    return not (on_server or mount.kind.startswith(("autofs", "fuse", "9p", "virtiofs")))


def _found_at(path: str) -> tuple[str, str]:
    # In another process, since a link may lead to a dead server. Without a link, the path is known to be local.
    real = run(["realpath", "--canonicalize-missing", "--", path], _SECONDS)
    if not real.ok:
        return "unreadable", ""
    if real.stdout.rstrip("\n") != path:
        return "link", real.stdout.rstrip("\n")
    existing = path
    while not os.path.lexists(existing):
        existing = os.path.dirname(existing)
    if not os.path.isdir(existing):
        return "file", existing
    if existing != path:
        return "absent", ""
    of_new_disk = "lost+found" if os.path.ismount(path) else None
    try:
        with os.scandir(path) as names:
            return "filled" if any(one.name != of_new_disk for one in names) else "empty", ""
    except OSError:
        return "unreadable", ""


def _other_mounts(path: str, is_ours: bool) -> list[str]:
    points = [one.point for one in mounted.table() if not (is_ours and mounted.is_share(one, path))]
    lines = (line.partition("#")[0].split() for line in peek("/etc/fstab").splitlines())
    points += [os.path.normpath(fields[1]) for fields in lines if len(fields) > 1]
    return sorted({point for point in points if mounted.is_within(point, path)})


def _site_server(path: str, ours: Record | None) -> SiteServer:
    served = ours.share.path if ours and ours.share.serves else None
    found = [*exports.of_site(), *(one for one in exports.in_force() if one.path != served)]
    return SiteServer(
        exports_this=any(one.path == path for one in found),
        root=next((one.path for one in found if one.has("fsid=0") or one.has("fsid=root")), ""),
        is_dormant=bool(found) and not served and not exports.server_is("active"),
    )


def _present(ours: Record | None) -> FolderFacts:
    if ours is None:
        return FolderFacts()
    path = ours.share.path
    if ours.share.serves:
        works = exports.differences(path) == ([], []) and exports.server_is("active") and exports.server_is("enabled")
        return FolderFacts(record=ours, works=works)
    if not mounted.is_mounted(path):
        return FolderFacts(record=ours)
    return FolderFacts(record=ours, works=True, users=mounted.users(path))


def look(path: str | None) -> FolderFacts:
    ours = record.read()
    facts = _present(ours)
    if not path:
        return facts
    disk = mounted.holder(path)
    is_ours = bool(ours and not ours.share.serves and ours.share.path == path)
    if is_ours and mounted.is_share(disk, path):
        found, detail = "mounted", ""
    else:
        found, detail = _found_at(path) if _is_local(disk) else ("foreign", "")
    return replace(
        facts,
        path=path,
        found=found,
        detail=detail,
        disk=disk.point,
        disk_type=disk.kind,
        other_mounts=_other_mounts(path, is_ours),
        site_server=_site_server(path, ours),
    )
