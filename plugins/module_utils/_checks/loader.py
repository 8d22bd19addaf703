"""Finding a step on a node. Only its own check's code is loaded, since a node compiles that anew for each visit."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from .step import Step

if TYPE_CHECKING:
    # Ansible sends a node only the code that some import names.
    from .burn_in import steps as burn_in  # noqa: F401
    from .collectives import steps as collectives  # noqa: F401
    from .gpu_state import steps as gpu_state  # noqa: F401
    from .health import steps as health  # noqa: F401
    from .job_view import steps as job_view  # noqa: F401
    from .launch_trial import steps as launch_trial  # noqa: F401
    from .launches import steps as launches  # noqa: F401
    from .link_speed import steps as link_speed  # noqa: F401
    from .mesh import steps as mesh  # noqa: F401
    from .ports import steps as ports  # noqa: F401
    from .rdma import steps as rdma  # noqa: F401
    from .running_jobs import steps as running_jobs  # noqa: F401
    from .shared_folder import steps as shared_folder  # noqa: F401
    from .slurm import steps as slurm  # noqa: F401


def load(name: str) -> Step[Any, Any]:
    """`mesh.probe` is the step of that name in mesh/steps.py."""
    module = importlib.import_module(f"..{name.partition('.')[0]}.steps", __name__)
    return next(one for one in vars(module).values() if isinstance(one, Step) and one.name == name)
