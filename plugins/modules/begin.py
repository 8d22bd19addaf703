#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Check the inventory and start a run."""

from __future__ import annotations

DOCUMENTATION = r"""
module: begin
short_description: Check the inventory and start a run
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - It is an action, and runs on the controller.
options:
  mode:
    description: The playbook.
    type: str
    choices: [site, run_smoke, benchmark, tune, doctor, accept, bundle, remove]
    required: true
attributes:
  check_mode:
    description: Writes no report.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Check the inventory and start a run
  ringup.cluster.begin:
    mode: site
  run_once: true
"""

RETURN = r"""

"""
