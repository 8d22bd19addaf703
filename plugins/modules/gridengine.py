#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Install Grid Engine, and keep our queue in its cell."""

from __future__ import annotations

DOCUMENTATION = r"""
module: gridengine
short_description: Install Grid Engine, and keep our queue in its cell
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  step:
    description: What to do.
    type: str
    choices: [install, configure, start]
    required: true
  plan:
    description: This node's part.
    type: dict
    required: true
  objects:
    description: The hosts, the parallel environments and the queue.
    type: dict
    default: {}
  check:
    description: The script that checks submissions.
    type: str
  mpi_prefix:
    description: Where an existing Open MPI lies.
    type: str
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Install Grid Engine, and keep our queue in its cell
  ringup.cluster.gridengine:
    step: install
    plan: "{{ _ringup.changes.gridengine }}"
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import done, run_module
from ..module_utils._components import module_files
from ..module_utils._components.gridengine import node, objects
from ..module_utils._schedulers.gridengine.cell import QUEUE, Cell


def work(module: AnsibleModule) -> dict[str, Any]:
    step, plan, dry = module.params["step"], module.params["plan"], module.check_mode
    cell = Cell(plan["root"], plan["cell"])
    if step == "install":
        steps = node.install(cell, plan["master"], plan["packages"], plan["makes_cell"], dry)
        if "master" in plan["daemons"]:
            steps += node.start("master", dry)
        return done(steps)
    if step == "start":
        if not (dry or QUEUE in cell.queues()):
            return {"skipped": True, "msg": "The head has not made the queue."}
        steps = node.check_submissions(cell, module.params["check"], dry)
        steps += node.raise_limits(**plan["limits"], check_mode=dry)
        steps += node.make_locks(dry)
        steps += module_files.write(module.params["mpi_prefix"], dry)
        if "exec" in plan["daemons"]:
            steps += node.start("exec", dry)
        return done(steps)
    if dry and not cell.attempt("-sh").ok:
        return done(["add the queue"])
    node.await_master(cell)
    wanted, editor = module.params["objects"], objects.Editor(cell, dry)
    editor.refuse_taken(wanted["environments"])
    if node.is_own_cell():
        editor.own_cell(wanted["members"])
    objects.configure(editor, **wanted)
    return done(editor.done)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["install", "configure", "start"], "required": True},
            "plan": {"type": "dict", "required": True},
            "objects": {"type": "dict", "default": {}},
            "check": {"type": "str"},
            "mpi_prefix": {"type": "str"},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
