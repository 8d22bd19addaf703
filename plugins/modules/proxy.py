#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Try a proxy, and set this node to use it."""

from __future__ import annotations

DOCUMENTATION = r"""
module: proxy
short_description: Try a proxy, and set this node to use it
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  url:
    description: The proxy, with its password. Without it, our settings are removed.
    type: str
  authority:
    description: The proxy's CA certificate.
    type: str
  bypass:
    description: The hosts that are reached directly, besides the members.
    type: list
    elements: str
    default: []
  members:
    description: The members' names and addresses. By default, from the node's roster.
    type: list
    elements: str
  wanted:
    description: URLs that the install will fetch.
    type: list
    elements: str
    default: []
  users:
    description: The job users.
    type: list
    elements: str
    default: []
  jobs_get:
    description: Whether jobs get the proxy with its login, without, or not at all.
    type: str
    choices: [login, proxy, nothing]
    default: proxy
attributes:
  check_mode:
    description: Tries the proxy, and reports what would change.
    support: full
  diff_mode:
    description: Names the files, and never shows their text.
    support: partial
"""

EXAMPLES = r"""
- name: Try a proxy, and set this node to use it
  ringup.cluster.proxy:
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import done, run_module
from ..module_utils._components import member_lists
from ..module_utils._components.proxy import settings
from ..module_utils._components.proxy.check import check


def work(module: AnsibleModule) -> dict[str, Any]:
    given, url = module.params, module.params["url"]
    members = given["members"]
    if members is None:
        members = member_lists.bypass(member_lists.stored_roster())
    bypass = [*given["bypass"], *members]
    if url:
        check(url, given["authority"], given["wanted"], bypass)
    own = {"login": url, "proxy": url and settings.without_login(url), "nothing": None}[given["jobs_get"]]
    jobs = dict.fromkeys(given["users"], own)
    changed = settings.apply(url, given["authority"], bypass, jobs, module.check_mode)
    return done([f"write or remove {path}" for path in changed])


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "url": {"type": "str", "no_log": True},
            "authority": {"type": "str"},
            "bypass": {"type": "list", "elements": "str", "default": [], "no_log": False},
            "members": {"type": "list", "elements": "str"},
            "wanted": {"type": "list", "elements": "str", "default": [], "no_log": True},
            "users": {"type": "list", "elements": "str", "default": []},
            "jobs_get": {"type": "str", "choices": ["login", "proxy", "nothing"], "default": "proxy"},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
