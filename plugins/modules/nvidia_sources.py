#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Add the apt sources of the GPU stack."""

from __future__ import annotations

DOCUMENTATION = r"""
module: nvidia_sources
short_description: Add the apt sources of the GPU stack
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - Beside a driver of the site's, the repository's own driver is pinned out.
  - A repository that apt cannot use is taken out again.
options:
  url:
    description: NVIDIA's repository for this platform, if it is used.
    type: str
  key_url:
    description: Where its key is.
    type: str
    default: ""
  fingerprint:
    description: The fingerprint that the key must have.
    type: str
    default: ""
  components:
    description: The parts of the distribution's archive that are needed.
    type: list
    elements: str
    default: []
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Names what is done.
    support: full
"""

EXAMPLES = r"""
- name: Add the apt sources of the GPU stack
  ringup.cluster.nvidia_sources:
    components: [contrib, non-free]
"""

RETURN = r"""
"""

import os
from http.client import HTTPException
from typing import Any
from urllib.parse import unquote, urlsplit

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils._base.errors import NodeError, run_module
from ..module_utils._components import config_files
from ..module_utils._components.gpu import apt_sources
from ..module_utils._components.proxy import downloads


def _fetch(url: str) -> bytes:
    os.environ.update(downloads.variables())
    parts = urlsplit(url)
    plain = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    login = {"url_username": unquote(parts.username or ""), "url_password": unquote(parts.password or "")}
    try:
        return bytes(open_url(plain, timeout=60, **(login if parts.username else {})).read(2**20))
    except (OSError, HTTPException) as error:
        fix = "Check the node's way out, or name a mirror in ringup_nvidia_repository."
        raise NodeError(f"{plain} cannot be fetched: {error}. {fix}", finding="repo-key") from None


def work(module: AnsibleModule) -> dict[str, Any]:
    return config_files.result(apt_sources.ensure(**module.params, fetch=_fetch, dry=module.check_mode), module._diff)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "url": {"type": "str"},
            "key_url": {"type": "str", "default": "", "no_log": False},
            "fingerprint": {"type": "str", "default": ""},
            "components": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
