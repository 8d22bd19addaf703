"""The apt sources that the GPU stack comes from: NVIDIA's repository, and the distribution's non-free parts."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..._base.errors import NodeError
from ..._base.files import peek
from ..._platform.debian import apt, openpgp
from .. import config_files
from ..config_files import Change, Entry
from . import driver_packages, pins

NVIDIA_SOURCE = "/etc/apt/sources.list.d/ringup-nvidia.sources"
COMPONENTS_SOURCE = "/etc/apt/sources.list.d/ringup-components.sources"
NVIDIA_KEY = "/etc/apt/keyrings/ringup-nvidia.asc"
# What `remove` deletes.
FILES = (NVIDIA_SOURCE, COMPONENTS_SOURCE, NVIDIA_KEY, pins.FENCE)
_SOURCES_LIST = "/etc/apt/sources.list"


@dataclass(frozen=True)
class Source:
    uri: str
    suite: str
    components: tuple[str, ...]
    signed_by: str

    def stanza(self) -> str:
        fields = {"URIs": self.uri, "Suites": self.suite, "Components": " ".join(self.components)}
        fields["Signed-By"] = self.signed_by
        return "Types: deb\n" + "".join(f"{name}: {value}\n" for name, value in fields.items() if value)


def parse(text: str, deb822: bool) -> list[Source]:
    text = re.sub(r"(?m)^\s*?#.*\n?", "", text)
    found = []
    if not deb822:
        for options, uri, suite, rest in re.findall(r"(?m)^[ \t]*deb\s+(?:\[(.*?)\]\s*)?(\S+)\s+(\S+)([^#\n]*)", text):
            key = re.search(r"signed-by=(\S+)", options)
            found.append(Source(uri.rstrip("/"), suite, tuple(rest.split()), key[1] if key else ""))
        return found
    for stanza in re.split(r"\n\s*?\n", text):
        fields = {name.lower(): value for name, value in re.findall(r"(?m)^([\w-]+):[ \t]*(.*(?:\n[ \t].*)*)", stanza)}
        if "deb" in fields.get("types", "").split() and fields.get("enabled", "yes").strip() != "no":
            components, signed_by = tuple(fields.get("components", "").split()), fields.get("signed-by", "")
            for uri in fields.get("uris", "").split():
                found += [Source(uri.rstrip("/"), s, components, signed_by) for s in fields.get("suites", "").split()]
    return found


def site_sources() -> list[Source]:
    folder = f"{_SOURCES_LIST}.d"
    paths = [_SOURCES_LIST, *sorted(glob.glob(f"{folder}/*.list") + glob.glob(f"{folder}/*.sources"))]
    ours = (NVIDIA_SOURCE, COMPONENTS_SOURCE)
    return [source for path in paths if path not in ours for source in parse(peek(path), path.endswith(".sources"))]


def missing_components(
    sources: Sequence[Source], archives: Iterable[tuple[str, str]], wanted: Sequence[str]
) -> list[Source]:
    """For each (uri, suite) of the distribution's archive, what it lacks. apt demands the same Signed-By for both."""
    missing = []
    for place in sorted(set(archives)):
        listed = [source for source in sources if (source.uri, source.suite) == place]
        lacking = tuple(name for name in wanted if not any(name in source.components for source in listed))
        if listed and lacking:
            missing.append(Source(*place, lacking, listed[0].signed_by))
    return missing


def own_archives(sources: Sequence[Source]) -> list[tuple[str, str]]:
    """The sources whose Release file says that they are the distribution's own."""
    own = {(index.uri, index.suite) for index in apt.indexes() if index.origin in ("Debian", "Ubuntu")}
    return [(s.uri, s.suite) for s in sources if (re.sub(r"(?<=//)[^/]*@", "", s.uri), s.suite) in own]


def _key(url: str, fingerprint: str, fetch: Callable[[str], bytes]) -> str:
    present = peek(NVIDIA_KEY)
    if openpgp.fingerprints(present.encode()) == [fingerprint]:
        return present + "\n"
    data = fetch(url)
    found = openpgp.fingerprints(data)
    if found != [fingerprint]:
        raise NodeError(
            f"The repository's key should have the fingerprint {fingerprint}, but the file holds "
            f"{', '.join(found) or 'no key'}. For a mirror that signs anew, set ringup_nvidia_key_fingerprint.",
            finding="repo-key",
        )
    return openpgp.armour(openpgp.decode(data))


def ensure(
    url: str | None, key_url: str, fingerprint: str, components: Sequence[str], fetch: Callable[[str], bytes], dry: bool
) -> list[Change]:
    """`url` is None where NVIDIA's repository is not used."""
    site = site_sources()
    if components and not own_archives(site) and not dry:
        apt.update()
    lacking = "\n".join(source.stanza() for source in missing_components(site, own_archives(site), components))
    entries = [Entry(COMPONENTS_SOURCE, content=lacking, absent=not lacking)]
    # A second entry for a repository that the site has, with another key, would make apt refuse to work at all.
    if url and not any(source.uri == url.rstrip("/") for source in site):
        # First, so that no upgrade ever sees the repository without it.
        entries += _fence(url)
        if not dry:
            entries.append(Entry(NVIDIA_KEY, content=_key(key_url, fingerprint, fetch)))
        entries.append(Entry(NVIDIA_SOURCE, content=Source(url, "/", (), NVIDIA_KEY).stanza()))
    else:
        entries.append(Entry(NVIDIA_SOURCE, absent=True))
    changes = config_files.apply(entries, dry)
    if changes and not dry:
        complaints = apt.update()
        if url and os.path.exists(NVIDIA_SOURCE) and not _index_of(url):
            os.unlink(NVIDIA_SOURCE)
            raise NodeError(
                f"apt cannot use NVIDIA's repository, so it was taken out again: {complaints}", finding="repo-key"
            )
        if url and os.path.exists(NVIDIA_SOURCE):
            # Only now is it known what a mirror calls itself.
            changes += config_files.apply(_fence(url), dry)
    return changes


def _index_of(url: str) -> apt.Index | None:
    platform = "/".join(url.rstrip("/").split("/")[-2:])
    return next((index for index in apt.indexes() if index.uri.endswith(platform)), None)


def _fence(url: str) -> list[Entry]:
    """The repository has the names of the distribution's driver, at revisions that sort higher."""
    if not driver_packages.has_sites_driver(apt.installed()):
        return []
    index = _index_of(url)
    if index is None and os.path.exists(pins.FENCE):
        return []
    return [pins.fence(index)]


def exposes_driver(packages: Mapping[str, apt.Package]) -> bool:
    """Whether an upgrade could swap the site's driver for that of the repository which we added."""
    unfenced = os.path.exists(NVIDIA_SOURCE) and not os.path.exists(pins.FENCE)
    return unfenced and driver_packages.has_sites_driver(packages)
