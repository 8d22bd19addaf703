"""Taking back the holds and the packages that our record lists."""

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

# Even if we installed it, an administrator may now depend on it to log in.
_ALWAYS_KEPT = {"openssh-server"}


def release_holds(check_mode: bool) -> list[str]:
    record, present = installed_record.read(), apt.installed()
    names = [name for name in record.held if name in present and present[name].held]
    if not check_mode:
        apt.release(names)
        installed_record.write(replace(record, held=[]))
    if not names:
        return []
    return [f"release the hold on {', '.join(names)}"]


def unneeded(names: Collection[str], status: str) -> list[str]:
    """The `names` that no other package needs, found by simulating autoremove with only them marked automatic."""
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
    """Stop the packages' services. We run apt with SYSTEMD_OFFLINE, so their own scripts cannot."""
    if not os.path.isdir("/run/systemd/system"):
        return
    listed = run(["dpkg-query", "--listfiles", *names], 120).stdout
    units = re.findall(
        r"(?m)^(?:/etc/init\.d/([\w.-]+)|.*/systemd/system/([\w.-]+\.(?:service|socket|timer)))$", listed
    )
    for unit in sorted({script or unit for script, unit in units}):
        run(["systemctl", "stop", unit], 120)


def purge(spare: str, check_mode: bool) -> list[str]:
    """Purge the packages that we added, except names that start with `spare` and those the site needs or marked."""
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
    if not names:
        return []
    return [f"purge {', '.join(names)}"]
