"""The apt sources that the GPU stack comes from: NVIDIA's repository, and the distribution's non-free parts."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..._base import files, paths
from ..._base.errors import NodeError
from ..._platform.debian import apt, openpgp
from .. import config_files, guard
from ..config_files import Change, Entry
from . import driver_packages, pins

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
    lists = [_SOURCES_LIST, *sorted(glob.glob(f"{folder}/*.list") + glob.glob(f"{folder}/*.sources"))]
    ours = (paths.NVIDIA_SOURCE, paths.COMPONENTS_SOURCE)
    return [
        source for path in lists if path not in ours for source in parse(files.peek(path), path.endswith(".sources"))
    ]


def missing_components(
    sources: Sequence[Source], archives: Iterable[tuple[str, str]], wanted: Sequence[str]
) -> list[Source]:
    """Sources for the components that each (uri, suite) lacks. apt demands that they repeat its Signed-By."""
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


def _key_path(key: bytes) -> str:
    return paths.NVIDIA_BINARY_KEY if openpgp.is_binary(key) else paths.NVIDIA_ARMOURED_KEY


def _stored_key(fingerprint: str) -> bytes:
    """The key that an earlier run stored, or nothing if there is none with this fingerprint."""
    for path in (paths.NVIDIA_ARMOURED_KEY, paths.NVIDIA_BINARY_KEY):
        key = openpgp.checked_part((files.read(path) or "").encode(errors="surrogateescape"))
        if openpgp.fingerprints(key) == [fingerprint]:
            return key
    return b""


def _fetched_key(url: str, fingerprint: str, fetch: Callable[[str], bytes]) -> bytes:
    key = openpgp.checked_part(fetch(url))
    found = openpgp.fingerprints(key)
    if found != [fingerprint]:
        raise NodeError(
            f"The repository's key should have the fingerprint {fingerprint}, but the file holds "
            f"{', '.join(found) or 'no key'}. For a mirror that signs anew, set ringup_nvidia_key_fingerprint.",
            finding="repo-key",
        )
    return key


def _repository(url: str, key_url: str, fingerprint: str, fetch: Callable[[str], bytes], dry: bool) -> list[Entry]:
    """The entries for NVIDIA's repository and its key. Check mode fetches nothing, and so leaves the key out."""
    key = _stored_key(fingerprint)
    if not key and not dry:
        key = _fetched_key(key_url, fingerprint, fetch)
    path = _key_path(key)
    source = Entry(paths.NVIDIA_SOURCE, content=Source(url, "/", (), path).stanza())
    if dry:
        return [source]
    (unused,) = {paths.NVIDIA_ARMOURED_KEY, paths.NVIDIA_BINARY_KEY} - {path}
    # files.write turns the escaped bytes of a binary key back into themselves.
    content = key.decode(errors="surrogateescape")
    return [Entry(path, content=content, program=True), source, Entry(unused, absent=True, program=True)]


def ensure(
    url: str | None, key_url: str, fingerprint: str, components: Sequence[str], fetch: Callable[[str], bytes], dry: bool
) -> list[Change]:
    """`url` is None where NVIDIA's repository is not used."""
    site = site_sources()
    if components and not own_archives(site) and not dry:
        apt.update()
    lacking = "\n".join(source.stanza() for source in missing_components(site, own_archives(site), components))
    entries = [Entry(paths.COMPONENTS_SOURCE, content=lacking, absent=not lacking)]
    # A second entry for a repository that the site has, with another key, would make apt refuse to work at all.
    if url and not any(source.uri == url.rstrip("/") for source in site):
        # The fence is written first, so that no upgrade ever sees the repository without it.
        entries += _fence(url)
        entries += _repository(url, key_url, fingerprint, fetch, dry)
    else:
        entries.append(Entry(paths.NVIDIA_SOURCE, absent=True))
    changes = config_files.apply(entries, dry)
    if changes and not dry:
        complaints = apt.update()
        if url and os.path.exists(paths.NVIDIA_SOURCE) and not _index_of(url):
            guard.remove(paths.NVIDIA_SOURCE)
            raise NodeError(
                f"apt cannot use NVIDIA's repository, so it was taken out again: {complaints}", finding="repo-key"
            )
        if url and os.path.exists(paths.NVIDIA_SOURCE):
            # The fence names the repository's origin, which is known only once apt has fetched its list.
            changes += config_files.apply(_fence(url), dry)
    return changes


def _index_of(url: str) -> apt.Index | None:
    platform = "/".join(url.rstrip("/").split("/")[-2:])
    return next((index for index in apt.indexes() if index.uri.endswith(platform)), None)


def _fence(url: str) -> list[Entry]:
    """The pin that protects a site's driver: NVIDIA's repository has the same package names at higher revisions."""
    if not driver_packages.has_sites_driver(apt.installed()):
        return []
    index = _index_of(url)
    if index is None and os.path.exists(paths.DRIVER_FENCE):
        return []
    return [pins.fence(index)]


def exposes_driver(packages: Mapping[str, apt.Package]) -> bool:
    """Whether an upgrade could swap the site's driver for that of the repository which we added."""
    unfenced = os.path.exists(paths.NVIDIA_SOURCE) and not os.path.exists(paths.DRIVER_FENCE)
    return unfenced and driver_packages.has_sites_driver(packages)
