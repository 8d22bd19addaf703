"""Exporting the folder, and taking that back.

`exportfs -r` is never used: it would drop what the site has exported by hand, and put its unfinished edits in force.
"""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import replace

from ..._base import files
from ..._base.commands import must
from ..._platform import installed_record
from ..._platform.debian.package_names import NFS_SERVER
from ..config_files import Entry
from . import exports, mounted, rpcbind
from .exports import SERVER, Export
from .record import Record, Share
from .work import Work

_GRACE_SECONDS = 100


def _export(wanted: Sequence[Export]) -> None:
    for options in {one.options for one in wanted}:
        alike = [f"{one.client}:{one.path}" for one in wanted if one.options == options]
        must(["exportfs", "-i", "-o", options, *alike])


def _unexport(unwanted: Sequence[Export]) -> None:
    before = exports.in_force()
    must(["exportfs", "-u", *(f"{one.client}:{one.path}" for one in unwanted)])
    # exportfs takes the path for a prefix, so /data/shared has also withdrawn /data/shared2 from these clients.
    accounted_for = {*unwanted, *exports.in_force()}
    _export([one for one in before if one not in accounted_for])


def _make_folder(path: str) -> None:
    files.make_folders(os.path.dirname(path))
    files.make_folders(path, 0o1777)


def _start_server() -> None:
    must(["systemctl", "start", SERVER], 300)
    deadline = time.monotonic() + _GRACE_SECONDS
    while exports.is_in_grace() and time.monotonic() < deadline:
        time.sleep(1)


def _stop_server() -> None:
    must(["systemctl", "stop", SERVER, "nfsdcld.service"], 180)
    rpcbind.stop()


def serve(work: Work, share: Share, entries: Sequence[Entry], before: Record | None) -> None:
    path, is_active, is_enabled = share.path, exports.server_is("active"), exports.server_is("enabled")
    if not os.path.isdir(path):
        work.do(f"make {path}", lambda: _make_folder(path))
    if before is None:
        # The package enables the server.
        is_ours = not is_active and NFS_SERVER[0] in installed_record.read().added
        before = Record(share, started_server=not is_active, enabled_server=is_ours or not is_enabled)
        if is_ours and not work.check_mode:
            rpcbind.keep_from_boot()
    work.remember(replace(before, share=share, disk=mounted.holder(path).point))
    work.apply(entries)
    if not is_enabled:
        work.do("enable the NFS server", lambda: must(["systemctl", "enable", SERVER], 120))
    if not is_active:
        work.do("start the NFS server", _start_server)
    missing, surplus = exports.differences(path)
    if surplus:
        work.do(f"withdraw {path} from {', '.join(one.client for one in surplus)}", lambda: _unexport(surplus))
    if missing:
        work.do(f"export {path} to the members", lambda: _export(missing))


def withdraw(work: Work, record: Record) -> None:
    """The folder stays as it is. A server that we started goes on if the site has come to use it."""
    path, in_force = record.share.path, exports.in_force()
    if own := [one for one in in_force if one.path == path]:
        work.do(f"stop exporting {path}", lambda: _unexport(own))
    if record.started_server and (len(own) < len(in_force) or exports.of_site()):
        return
    if record.started_server and exports.server_is("active"):
        work.do("stop the NFS server", _stop_server)
    if record.enabled_server and exports.server_is("enabled"):
        work.do("disable the NFS server", lambda: must(["systemctl", "disable", SERVER], 120))
