"""pip's settings, as far as something other than pip must know them."""

from __future__ import annotations

import configparser
import contextlib
import os
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

FILES = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf", "/root/.config/pip/pip.conf")


def of_root() -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    with contextlib.suppress(configparser.Error, UnicodeError):
        parser.read(FILES)
    return dict(parser["global"]) if "global" in parser else {}


def local_paths(settings: Mapping[str, str]) -> list[str]:
    """The local folders and files that the settings take packages from."""
    paths = set()
    for key, value in settings.items():
        if key not in ("find-links", "index-url", "extra-index-url", "constraint"):
            continue
        for word in value.split():
            path = urlsplit(word).path if word.startswith("file:") else word
            if os.path.isabs(path) and os.path.exists(path):
                # A local index links to files that lie beside its simple/ folder.
                paths.add(re.sub(r"(?<=.)/simple/?$", "", path))
    return sorted(paths)
