"""Taking back the holds and the packages that the ledger lists."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._base import files
from ..._base.commands import must, run, tail
from ..._base.errors import NodeError
from .. import installed_record
from . import apt

# Whoever installed it, somebody may have come to log in through it.
_ALWAYS_KEPT = {"openssh-server"}


def release_holds(check_mode: bool) -> list[str]:
    record, present = installed_record.read(), apt.installed()
    names = [name for name in record.held if name in present and present[name].held]
    if not check_mode:
        apt.release(names)
        installed_record.write(replace(record, held=[]))
    return [f"release the hold on {', '.join(names)}"] * bool(names)


def unneeded(names: Collection[str], status: str) -> list[str]:
    """Those that no other package depends on. apt is asked, about a system in which only these are dispensable."""
    stanzas = [dict(re.findall(r"(?m)^(Package|Architecture): (.*)$", one)) for one in status.split("\n\n")]
    native = must(["dpkg", "--print-architecture"]).strip()
    marks = "".join(
        f"Package: {one['Package']}\nArchitecture: {native}\nAuto-Installed: 1\n\n"
        for one in stanzas
        if one.get("Package") in names and one["Architecture"] in (native, "all")
    )
    with tempfile.TemporaryDirectory() as folder:
        files.write(f"{folder}/marks", marks)
        files.write(f"{folder}/status", status.replace("\nStatus: hold ", "\nStatus: install ") + "\n")
        settings = {
            "Dir::State::extended_states": f"{folder}/marks",
            "Dir::State::status": f"{folder}/status",
            "Dir::Cache::pkgcache": "",
            "APT::AutoRemove::RecommendsImportant": "false",
            "APT::AutoRemove::SuggestsImportant": "false",
        }
        told = must(["apt-get", "--simulate", *(f"-o{k}={v}" for k, v in settings.items()), "autoremove"], 300)
    return sorted(name for name in re.findall(r"(?m)^Remv ([^\s:]+)", told) if name in names)


def _stop_services(names: Iterable[str]) -> None:
    """apt runs with systemd out of the packages' reach, so they cannot stop their own."""
    listed = run(["dpkg-query", "--listfiles", *names], 120).stdout
    units = re.findall(
        r"(?m)^(?:/etc/init\.d/([\w.-]+)|.*/systemd/system/([\w.-]+\.(?:service|socket|timer)))$", listed
    )
    for unit in sorted({script or unit for script, unit in units}) if os.path.isdir("/run/systemd/system") else ():
        run(["systemctl", "stop", unit], 120)


def purge(spare: str, check_mode: bool) -> list[str]:
    """All that we added, but for those whose name starts with `spare`, and what the site has come to want."""
    record, present = installed_record.read(), apt.installed()
    ours = {name for name in record.added if name in present}
    if not ours:
        return []
    adopted = set(must(["apt-mark", "showmanual"], 120).split()) - set(record.asked)
    held = {name for name in ours if present[name].held} - set(record.held)
    spared = {name for name in ours if spare and name.startswith(spare)}
    names = unneeded(ours - adopted - held - spared - _ALWAYS_KEPT, files.peek(apt.STATUS))
    if not check_mode:
        if names:
            apt.finish_interrupted()
            _stop_services(names)
            if not (outcome := apt.purge(names)).ok:
                raise NodeError(f"apt cannot remove the packages: {tail(outcome.stderr, 4)} Mend that, and run again.")
        installed_record.write(installed_record.Ledger())
    return [f"purge {', '.join(names)}"] * bool(names)
