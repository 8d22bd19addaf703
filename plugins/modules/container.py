#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Build, copy and run the container that holds the job stack."""

from __future__ import annotations

DOCUMENTATION = r"""
module: container
short_description: Build, copy and run the container that holds the job stack
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  step:
    description: What to do. The action of this name has steps of its own, which call these.
    type: str
    choices: [prepare, look, pull, begin, finish, save, load, discard, run, retire]
    required: true
  engine:
    description: V(podman) or V(docker).
    type: str
    default: podman
  image:
    description: The image that the step concerns.
    type: str
  gpus:
    description: The container is to have GPUs.
    type: bool
    default: false
  is_own_release:
    description: The base is to be made from the host's package sources.
    type: bool
    default: false
  service:
    description: The job container.
    type: dict
  may_restart:
    description: Consent to end running jobs.
    type: bool
    default: false
  first:
    description: Start the work, unless it runs already. Otherwise only wait for it.
    type: bool
    default: false
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Build, copy and run the container that holds the job stack
  ringup.cluster.container:
    step: run
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import background, paths
from ..module_utils._base.errors import done, run_module
from ..module_utils._components.container import build, readiness, service
from ..module_utils._components.container.engine import Engine, discard


def work(module: AnsibleModule) -> dict[str, Any]:
    given, step = module.params, module.params["step"]
    engine, image = Engine(given["engine"]), given["image"]
    if step == "prepare":
        return done(readiness.prepare(engine, given["gpus"], module.check_mode))
    if step == "look":
        return {"id": engine.image_id(image)}
    if step == "retire":
        return done(service.retire(given["may_restart"], module.check_mode))
    if step == "run":
        steps, pending = service.ensure(service.Service(**given["service"]), module.check_mode)
        return {**done(steps), "pending": bool(pending), "reason": pending}
    if module.check_mode:
        return {"changed": True}
    long_steps: dict[str, background.Work] = {
        "pull": lambda: engine.pull(image),
        "begin": lambda: build.begin(engine, image, given["is_own_release"]),
        "finish": lambda: build.finish(engine, image),
        "save": lambda: engine.save(image),
        "load": engine.load,
        "discard": discard,
    }
    return background.attend(f"{paths.CACHE}/container/{step}", long_steps[step], given["first"])


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {
                "type": "str",
                "choices": ["prepare", "look", "pull", "begin", "finish", "save", "load", "discard", "run", "retire"],
                "required": True,
            },
            "engine": {"type": "str", "default": "podman"},
            "image": {"type": "str"},
            "gpus": {"type": "bool", "default": False},
            "is_own_release": {"type": "bool", "default": False},
            "service": {"type": "dict"},
            "may_restart": {"type": "bool", "default": False},
            "first": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
