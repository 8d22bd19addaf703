"""The NFS packages bring rpcbind, which listens on all addresses. NFS 4 has no use for it."""

from __future__ import annotations

from ..._base.commands import run
from ..._platform import installed_record
from . import mounted

_UNITS = ("rpcbind.socket", "rpcbind.service")


def _is_ours() -> bool:
    return "rpcbind" in installed_record.read().added


def keep_from_boot() -> None:
    """It is not masked, so the NFS server and any mount with NFS 3 can still start it."""
    if _is_ours():
        run(["systemctl", "disable", *_UNITS], 120)


def stop() -> None:
    if _is_ours() and not any(one.kind == "nfs" for one in mounted.table()):
        run(["systemctl", "stop", "rpc-statd.service", *_UNITS], 120)
