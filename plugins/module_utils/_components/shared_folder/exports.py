"""The NFS server's exports: those in force, ours, and the site's."""

from __future__ import annotations

import glob
import os
import re
from typing import NamedTuple

from ..._base.commands import run
from ..._base.files import peek
from .footprint import EXPORTS

SERVER = "nfs-server.service"
IN_FORCE = "/var/lib/nfs/etab"
SITE_EXPORTS = "/etc/exports"
_LINE = re.compile(r'("[^"]*"|\S+)(.*)')
_CLIENT = re.compile(r"([^\s()]*)\(([^()]*)\)|(\S+)")


class Export(NamedTuple):
    path: str
    client: str
    options: str

    def has(self, option: str) -> bool:
        return option in self.options.split(",")

    def fulfils(self, wanted: Export) -> bool:
        """An export in force spells out all the defaults too."""
        disks = [option for option in self.options.split(",") if option.startswith("mountpoint")]
        return all(map(self.has, wanted.options.split(","))) and all(map(wanted.has, disks))


def client_of(address: str) -> str:
    """exportfs looks a plain address up, and merges it with the site's entry for that host's name."""
    return f"{address}/32"


def parse(text: str) -> list[Export]:
    """From the format of exports(5), which the table of those in force has too."""
    found = []
    for line in text.replace("\\\n", " ").splitlines():
        if parts := _LINE.match(line.partition("#")[0].strip()):
            path = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), parts[1].strip('"'))
            defaults, clients = [], []
            for client, options, word in _CLIENT.findall(parts[2]):
                if word.startswith("-"):
                    defaults = [word[1:]]
                else:
                    clients.append((client or word or "*", ",".join(filter(None, [*defaults, options]))))
            found += [Export(os.path.normpath(path), *one) for one in clients or [("*", "".join(defaults))]]
    return found


def in_force() -> list[Export]:
    return parse(peek(IN_FORCE))


def ours() -> list[Export]:
    return parse(peek(EXPORTS))


def of_site() -> list[Export]:
    more = sorted(set(glob.glob(f"{os.path.dirname(EXPORTS)}/*.exports")) - {EXPORTS})
    return [one for path in (SITE_EXPORTS, *more) for one in parse(peek(path))]


def differences(path: str) -> tuple[list[Export], list[Export]]:
    """The lines of our file that are not in force, and the folder's exports that are in force without a line."""
    wanted, found = ours(), {one.client: one for one in in_force() if one.path == path}
    missing = [one for one in wanted if not (one.client in found and found[one.client].fulfils(one))]
    clients = {one.client for one in wanted}
    return missing, [one for one in found.values() if one.client not in clients]


def server_is(state: str) -> bool:
    """`state` is `active` or `enabled`."""
    return run(["systemctl", f"is-{state}", "--quiet", SERVER]).ok


def is_in_grace() -> bool:
    """For up to 90 s after its start, a server opens no file for clients, so that they can reclaim their locks."""
    return peek("/proc/fs/nfsd/v4_end_grace") == "N"
