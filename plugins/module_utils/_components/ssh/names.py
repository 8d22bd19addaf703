"""The members' names in /etc/hosts."""

from __future__ import annotations

import contextlib
import ctypes
import re
import socket
from collections.abc import Callable, Mapping, Sequence
from ipaddress import ip_address

from ..._base import paths
from ..._base.files import peek, read, split_block
from ..._base.parallel import within
from .. import config_files

HOSTS = paths.HOSTS
_LOOKUP_SECONDS = 10
_TRY_AGAIN = 2

# From names to addresses, and from addresses to names. A question without a clear answer is left out.
Resolver = Callable[[Sequence[str]], Mapping[str, Sequence[str]]]


def canonical_name(hostname: str) -> str:
    """What `hostname -f` prints."""

    def lookup(name: str) -> str:
        with contextlib.suppress(OSError, UnicodeError):
            return socket.gethostbyname_ex(name)[0]
        return name

    name = within(3, lookup, [hostname]).get(hostname, hostname)
    return name if name.lower().split(".")[0] == hostname.lower().split(".")[0] else hostname


def _ask(question: str) -> list[str] | None:
    try:
        return [socket.gethostbyaddr(question)[0]] if _is_real(question) else socket.gethostbyname_ex(question)[2]
    except (OSError, UnicodeError) as error:
        return None if getattr(error, "errno", None) in (socket.EAI_AGAIN, _TRY_AGAIN) else []


def ask_directories(questions: Sequence[str]) -> dict[str, list[str]]:
    """Ask DNS and the like. The hosts file, where our own block would answer, is switched off for this process."""
    configured = re.search(r"^hosts:(.*)", peek("/etc/nsswitch.conf"), re.MULTILINE)
    services = [
        one for one in (configured[1].split() if configured else ["dns"]) if one in ("dns", "nis", "ldap", "sss")
    ]
    getattr(ctypes.CDLL(None), "__nss_configure_lookup")(b"hosts", " ".join(services or ["dns"]).encode())
    return {asked: answer for asked, answer in within(_LOOKUP_SECONDS, _ask, questions).items() if answer is not None}


def parse_hosts(text: str) -> dict[str, list[str]]:
    """The addresses of each name, and the names of each address, in the file's order."""
    found: dict[str, list[str]] = {}
    for line in text.splitlines():
        words = line.split("#")[0].split()
        for name in words[1:]:
            found.setdefault(name.lower(), []).append(words[0])
            found.setdefault(words[0], []).append(name)
    return found


def _is_real(address: str) -> bool:
    try:
        return not ip_address(address).is_loopback
    except ValueError:
        return False


def hosts_block(members: Mapping[str, Sequence[str]], text: str, resolver: Resolver = ask_directories) -> str:
    """Our lines for the hosts file `text`, given each member's address and names, the canonical name first.

    A name that has another real address keeps it, and an address keeps its name: NFS and Kerberos depend on both.
    """
    before, block, after = split_block(text, HOSTS)
    site, ours = parse_hosts(before + after), parse_hosts(block or "")
    questions = [one.lower() for address, names in members.items() for one in (address, *names)]
    known = {**resolver([one for one in questions if one not in site]), **site}

    def is_free(name: str, address: str) -> bool:
        if name not in known:
            # While DNS does not answer, an earlier decision stands.
            return name in ours or address not in ours
        # systemd-resolved answers from the hosts file, and so with our own earlier line.
        return all(one == address or one in ours.get(name, ()) or not _is_real(one) for one in known[name])

    # An address that passes from one member to another does not take the old name along.
    owners = {name.lower(): address for address, names in members.items() for name in names}
    lines = []
    for address, names in members.items():
        free = [name for name in names if is_free(name.lower(), address)]
        if free and free[0] != names[0]:
            # Mapping the short name without the canonical one would change what `hostname -f` prints.
            free = [name for name in free if name.lower() not in site]
        reverse = next(iter(known.get(address, ours.get(address, ()))), "")
        lasting = address in site or owners.get(reverse.lower(), address) == address
        if free and lasting and reverse.lower() != free[0].lower() and re.fullmatch(r"[\w.-]+", reverse):
            lines.append(f"{address} {reverse}\n")
        if free:
            lines.append(f"{address} {' '.join(free)}\n")
    return "".join(lines)


def apply(members: Mapping[str, Sequence[str]], check_mode: bool) -> list[config_files.Change]:
    block = hosts_block(members, read(HOSTS) or "")
    return config_files.apply([config_files.Entry(HOSTS, block=block, first=True, keep_copy=True)], check_mode)
