"""Readers for the values that people give variables. Each returns the clean form, or says what it expects.

Whatever passes here is safe as one word of a command or one line of a configuration file.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Any
from urllib.parse import quote, unquote

from .._diagnosis.explain.xids import SITE_ACTIONS

Reader = Callable[[Any], Any]


def boolean(value: Any) -> bool:
    """Words such as "yes" are converted before they come here, by Ansible's parser in _ansible/variables.py."""
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def integer(lowest: int, highest: int) -> Reader:
    def read(value: Any) -> int:
        word = str(value).strip()
        if not (re.fullmatch(r"[0-9]{1,20}", word) and lowest <= int(word) <= highest):
            raise ValueError(f"a whole number from {lowest} to {highest}")
        return int(word)

    return read


def matching(pattern: str, expected: str) -> Reader:
    def read(value: Any) -> str:
        word = str(value).strip()
        if isinstance(value, bool) or not isinstance(value, (str, int, float)) or not re.fullmatch(pattern, word):
            raise ValueError(expected)
        return word

    return read


@dataclass(frozen=True)
class _OneOf:
    choices: tuple[str, ...]

    def __call__(self, value: Any) -> str:
        word = str(value).strip().lower()
        if word not in self.choices:
            raise ValueError(f"one of {', '.join(self.choices)}")
        return word


@dataclass(frozen=True)
class _ListOf:
    item: Reader

    def __call__(self, value: Any) -> list[Any]:
        if isinstance(value, str):
            # `-e name=[a,b]` and INI files hand a list over as text.
            inner = value.strip().removeprefix("[").removesuffix("]")
            value = [word for word in (part.strip().strip("'\"") for part in inner.split(",")) if word]
        if not isinstance(value, Sequence):
            raise ValueError("a list")
        try:
            return list(dict.fromkeys(self.item(one) for one in value))
        except ValueError as expected:
            raise ValueError(f"a list in which each item is {expected}") from None


def one_of(*choices: str) -> Reader:
    return _OneOf(choices)


def list_of(item: Reader) -> Reader:
    return _ListOf(item)


def one_or_more(item: Reader) -> Reader:
    """A list in which a single value is the only item, whatever commas it holds."""
    return lambda value: list_of(item)(value if isinstance(value, (list, tuple)) else [value])


def choices_of(reader: Reader) -> tuple[str, ...]:
    """The words that a reader allows as its value or as the items of its list. Empty if it has no fixed set."""
    if isinstance(reader, _ListOf):
        return choices_of(reader.item)
    return reader.choices if isinstance(reader, _OneOf) else ()


def subnet(value: Any) -> str:
    expected = "an IPv4 subnet with its prefix length, such as 10.0.0.0/24"
    try:
        network = ip_network(str(value).strip(), strict=False)
    except ValueError:
        raise ValueError(expected) from None
    if network.version != 4 or "/" not in str(value):
        raise ValueError(expected)
    return str(network)


def path(value: Any) -> str:
    found: str = matching(r"/[\w.+/-]*", "an absolute path of letters, digits and . _ + -")(value)
    return found.rstrip("/") or "/"


def positive_number(value: Any) -> float:
    expected = "a number above 0"
    number = float(matching(r"[0-9]{1,9}(\.[0-9]+)?(e-[0-9]+)?", expected)(value))
    if not number:
        raise ValueError(expected)
    return number


def number(lowest: float, highest: float) -> Reader:
    def read(value: Any) -> float:
        with contextlib.suppress(ValueError):
            if lowest <= (found := positive_number(value)) <= highest:
                return found
        raise ValueError(f"a number from {lowest:g} to {highest:g}")

    return read


def xid_actions(value: Any) -> dict[str, str]:
    expected = f"a mapping from the numbers of Xids to {', '.join(SITE_ACTIONS[:-1])} or {SITE_ACTIONS[-1]}"
    if not isinstance(value, Mapping):
        raise ValueError(expected)
    for name, action in value.items():
        if not re.fullmatch(r"[0-9]{1,6}", str(name)) or action not in SITE_ACTIONS:
            raise ValueError(f"{expected}; {name}: {action!r} is neither")
    return {str(int(name)): str(action) for name, action in value.items()}


def expectations(value: Any) -> dict[str, float]:
    readers = {"gpus": integer(0, 1024), "rdma_ports": integer(0, 1024), "rdma_gbits": positive_number}
    expected = "a mapping of gpus, rdma_ports or rdma_gbits to numbers"
    if not isinstance(value, Mapping):
        raise ValueError(expected)
    found = {}
    for name, given in value.items():
        if name not in readers:
            raise ValueError(f"{expected}; {name!r} is no such name")
        try:
            found[name] = readers[name](given)
        except ValueError as number:
            raise ValueError(f"a mapping in which {name} is {number}") from None
    return found


def nccl_version(value: Any) -> str:
    expected = 'a version in quotes, such as "2.27" or "2.27.5"'
    # YAML reads 2.30 as the number 2.3.
    version: str = matching(
        r"2\.[0-9]{2}(\.[0-9]+)?" if isinstance(value, float) else r"2\.[0-9]+(\.[0-9]+)?", expected
    )(value)
    return version


def parameters(value: Any) -> dict[str, str | None]:
    """`name=value` lines of a configuration file. Null stands for no line."""
    expected = "a mapping from names to values of one line each"
    if not isinstance(value, Mapping):
        raise ValueError(expected)
    lines: dict[str, str | None] = {}
    for name, given in value.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(name)):
            raise ValueError(f"{expected}; {name!r} is no such name")
        given = int(given) if isinstance(given, bool) else given
        lines[str(name)] = None if given is None else matching(r"[ -~]{0,1023}", expected)(given)
    return lines


text = matching(r"[^\x00-\x1f\x7f]+", "one line of text")
word = matching(r"[A-Za-z0-9][A-Za-z0-9_.-]*", "a name of letters, digits and . _ -")
image = matching(r"\w[\w./:@-]*", "the name of an image")
volume = matching(r"[\w/][\w./+-]*:/[\w./+-]*(:[\w,]+)?", "SOURCE:/PATH or SOURCE:/PATH:OPTIONS")
user = matching(r"[A-Za-z0-9_][A-Za-z0-9_.@-]*", "a user name")
user_or_group = matching(r"@?[A-Za-z0-9_][A-Za-z0-9_.@-]*", "a user name, or @ and a group name")
url = matching(r"(https?|file)://[!-~]+", "a URL that starts with https://, http:// or file://")
release = matching(r"[0-9]+\.[0-9]+\.[0-9]+(\+[a-z0-9]+)?", "a full version, such as 2.13.0")
# apt-get reads a leading hyphen as an option, and a trailing one as a request to remove the package.
package = matching(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+.]", "the name of a Debian package, such as libhdf5-dev")
_requirement = matching(r"[A-Za-z0-9][\w.\[\],<>=!~*+ -]*", "a requirement such as scipy>=1.13")


def requirements(value: Any) -> list[str]:
    """Text is split only at a comma before a name, so that "scipy>=1.13,<2" and "ray[data,tune]" stay whole."""
    is_plain_text = isinstance(value, str) and not value.strip().startswith("[")
    parts = re.split(r",\s*(?=[A-Za-z0-9])(?![^\[]*\])", value) if is_plain_text else value
    found: list[str] = list_of(_requirement)(parts)
    return found


def proxy(value: Any) -> str:
    """With its login percent-encoded. One that is not validly encoded is taken as it stands."""
    match = re.fullmatch(r"(?:http://)?(?:([^:]+):(.*)@)?([\w.-]+)(?::([0-9]{1,5}))?/?", str(value).strip())
    if not match or re.match(r"(?!http://)\w+://", match.string) or int(match[4] or 0) > 65535:
        raise ValueError("http://HOST:PORT or http://USER:PASSWORD@HOST:PORT")
    parts = [part or "" for part in match.group(1, 2)]
    encoded = all(re.fullmatch(r"(?:[\w.~!$&'()*+,;=:-]|%[0-9A-Fa-f]{2})*", part, re.ASCII) for part in parts)
    login = ":".join(quote(unquote(part) if encoded else part, safe="") for part in parts) + "@" if match[1] else ""
    return f"http://{login}{match[3]}:{match[4] or 80}"
