"""apt and dpkg, for the packages whose versions must be chosen, held together, or taken back after a failure."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..._base import paths
from ..._base.commands import Outcome, must, run, tail
from ..._base.errors import NodeError
from ..._base.files import peek
from .. import installed_record

STATUS = "/var/lib/dpkg/status"
# Options under which apt takes nothing to be installed.
EMPTY_SYSTEM = ("-oDir::State::status=/dev/null", "-oDir::State::extended_states=/dev/null", "-oDir::Cache::pkgcache=")
_JOURNAL = "/var/lib/dpkg/updates"
_LOCK_SECONDS = 900
_INSTALL_SECONDS = 3 * 3600
_APT_GET = ("apt-get", "-qy", "-o", f"DPkg::Lock::Timeout={_LOCK_SECONDS}", "-o", "Dpkg::Options::=--force-confold")
_DOWNLOAD_SETTING = re.compile(r"Acquire::(Check-Valid-Until|Check-Date|Retries|https?::(Proxy|Timeout)\S*) \"")
_ENVIRONMENT = {
    "DEBIAN_FRONTEND": "noninteractive",
    # A package must not start or restart a service: before a reboot it would fail, and under a job it would do harm.
    "SYSTEMD_OFFLINE": "1",
    "NEEDRESTART_SUSPEND": "1",
    # It would translate apt's messages even under LC_ALL=C.UTF-8.
    "LANGUAGE": "",
}


def _environment() -> dict[str, str]:
    return {**_ENVIRONMENT, **({"APT_CONFIG": paths.BUNDLE_APT} if os.path.exists(paths.BUNDLE_APT) else {})}


@dataclass(frozen=True)
class Package:
    version: str
    held: bool
    # False if dpkg was interrupted or a script of the package failed.
    whole: bool


@dataclass(frozen=True)
class Index:
    """One list of packages, with what its Release file says of it. A bundle's has neither origin nor label."""

    description: str
    uri: str
    suite: str
    origin: str
    label: str


@dataclass(frozen=True)
class Offer:
    name: str
    version: str
    origin: str


@dataclass(frozen=True)
class Transaction:
    # Each package with the version that it would get.
    unpacked: dict[str, str]
    removed: list[str]


def parse_status(status: str) -> dict[str, Package]:
    found = {}
    for stanza in status.split("\n\n"):
        fields = dict(re.findall(r"^(Package|Status|Version): (.*)$", stanza, re.MULTILINE))
        want, _, state = [*fields.get("Status", "").split(), "", "", ""][:3]
        if state not in ("", "not-installed", "config-files"):
            found[fields["Package"]] = Package(fields.get("Version", ""), want == "hold", state == "installed")
    return found


def installed() -> dict[str, Package]:
    return parse_status(peek(STATUS))


def upstream(version: str) -> str:
    """580.95.05, from 1:580.95.05-0ubuntu1."""
    return re.split(r"[-+~]", version.split(":")[-1])[0]


def version_key(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def indexes() -> list[Index]:
    told = run(["apt-get", "indextargets", "Identifier: Packages"], 60, env=_environment()).stdout
    found = []
    for stanza in filter(str.strip, told.split("\n\n")):
        fields = dict(re.findall(r"(?m)^([\w-]+): (.*)$", stanza))
        uri, origin, label = fields["Repo-URI"].rstrip("/"), fields.get("Origin", ""), fields.get("Label", "")
        found.append(Index(fields["Description"].strip(), uri, fields.get("Release", ""), origin, label))
    return found


def _listed(names: Iterable[str]) -> list[tuple[str, str, str]]:
    """Name, version and index of all that the lists hold of these packages, the highest version first."""
    wanted = set(names)
    told = run(["apt-cache", "madison", *sorted(wanted)], 120, env=_environment()).stdout if wanted else ""
    rows = re.findall(r"(?m)^ *(\S+) \| +(\S+) \| (.*Packages)$", told)
    return [row for row in rows if row[0] in wanted]


def offers(names: Iterable[str]) -> dict[str, list[str]]:
    """The versions of each package in the index, the highest first."""
    found: dict[str, list[str]] = {name: [] for name in names}
    for name, version, _ in _listed(found):
        if version not in found[name]:
            found[name].append(version)
    return found


def offers_matching(pattern: str) -> list[Offer]:
    """Every version of every package whose name matches, with its origin, the highest version first."""
    names = must(["apt-cache", "pkgnames"], 120, env=_environment()).split()
    origins = {index.description: index.origin for index in indexes()}
    rows = _listed(name for name in names if re.search(pattern, name))
    return [Offer(name, version, origins.get(index, "")) for name, version, index in rows]


def download_settings() -> str:
    """The part of this machine's apt configuration that a download depends on."""
    lines = run(["apt-config", "dump"]).stdout.splitlines()
    return "".join(f"{line}\n" for line in lines if _DOWNLOAD_SETTING.match(line))


def update() -> str:
    """Fetch the lists, and return apt's complaints. A broken source that we do not need must not stop us."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        outcome = run([*_APT_GET, "update"], 900, env=_environment())
        # DPkg::Lock::Timeout covers only dpkg's lock, not that of the lists.
        if "Could not get lock" not in outcome.stderr or time.monotonic() > deadline:
            return "apt-get update did not end." if outcome.timed_out else tail(outcome.stderr)
        time.sleep(3)


def finish_interrupted() -> None:
    has_journal = os.path.isdir(_JOURNAL) and bool(os.listdir(_JOURNAL))
    if has_journal or not all(package.whole for package in installed().values()):
        run(["dpkg", "--force-confold", "--configure", "--pending"], _INSTALL_SECONDS, env=_environment())


def _install(specs: Sequence[str]) -> list[str]:
    return [
        *_APT_GET,
        "install",
        "--no-install-recommends",
        "--allow-downgrades",
        "--allow-change-held-packages",
        "--purge",
        *specs,
    ]


def would_do(specs: Sequence[str], options: Sequence[str] = ()) -> Transaction:
    outcome = run([*_install(specs), *options, "--simulate"], 300, env=_environment())
    if not outcome.ok:
        raise NodeError(f"apt cannot install {' '.join(specs)}: {tail(outcome.stdout, 8)}\n{tail(outcome.stderr, 4)}")
    unpacked = re.findall(r"(?m)^Inst ([^\s:]+)\S* (?:\[\S+\] )?\((\S+)", outcome.stdout)
    return Transaction(dict(unpacked), re.findall(r"(?m)^(?:Remv|Purg) ([^\s:]+)", outcome.stdout))


def download(specs: Sequence[str], options: Sequence[str] = ()) -> None:
    must([*_install(specs), *options, "--download-only"], _INSTALL_SECONDS, env=_environment())


def _record(specs: Sequence[str], options: Sequence[str] = ()) -> None:
    """Record what the install will add, except packages that have left settings here: a purge would delete those."""
    known = set(re.findall(r"(?m)^Package: (.*)\n(?:.+\n)*?Status: .* (?!not-installed)\S+$", peek(STATUS)))
    # If the simulation fails, the install that follows reports why.
    with contextlib.suppress(NodeError):
        added = set(would_do(specs, options).unpacked) - known
        installed_record.note(added=added, asked=(spec.partition("=")[0] for spec in specs))


def try_install(specs: Sequence[str]) -> Outcome:
    _record(specs)
    return run(_install(specs), _INSTALL_SECONDS, env=_environment())


def install(specs: Sequence[str], options: Sequence[str] = ()) -> None:
    _record(specs, options)
    must([*_install(specs), *options], _INSTALL_SECONDS, env=_environment())


def lacking(names: Iterable[str]) -> list[str]:
    present = installed()
    return [name for name in names if name not in present or not present[name].whole]


def ensure(names: Iterable[str]) -> list[str]:
    """Install the missing packages and return their names. No package is removed, and no held one changes."""
    if missing := lacking(names):
        finish_interrupted()
        complaints = update()
        _record(missing)
        # Without Pattern-Only, apt takes an unknown name with a dot or a plus for a regular expression.
        flags = ["--no-install-recommends", "--no-remove", "-oAPT::Cmd::Pattern-Only=true"]
        command = [*_APT_GET, "install", *flags, *missing]
        outcome = run(command, _INSTALL_SECONDS, env=_environment())
        if not outcome.ok:
            raise NodeError(f"apt cannot install {', '.join(missing)}: {tail(outcome.stderr, 4)} {complaints}".strip())
    return missing


def download_all(specs: Sequence[str], folder: str) -> None:
    """Download packages with all their dependencies, as if nothing were installed."""
    os.makedirs(f"{folder}/partial", exist_ok=True)
    download(specs, [*EMPTY_SYSTEM, f"-oDir::Cache::archives={folder}"])


def purge(names: Sequence[str]) -> Outcome:
    return run([*_APT_GET, "purge", "--allow-change-held-packages", *names], 1800, env=_environment())


def unheld(names: Iterable[str]) -> list[str]:
    present = installed()
    return sorted(name for name in names if name in present and not present[name].held)


def _mark(how: str, names: Sequence[str]) -> None:
    if names:
        must(["apt-mark", "-o", f"DPkg::Lock::Timeout={_LOCK_SECONDS}", how, *names], _LOCK_SECONDS)


def hold(names: Sequence[str]) -> None:
    installed_record.note(held=names)
    _mark("hold", names)


def release(names: Sequence[str]) -> None:
    _mark("unhold", names)
