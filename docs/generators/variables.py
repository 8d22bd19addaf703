"""docs/variables.md, from the declarations of the variables."""

from __future__ import annotations

import json
import re

from plugins.plugin_utils._settings.declaration import Variable

from .argument_specs import description
from .roles import ROLES, variables_of_role

_INTRODUCTION = """\
# Variables

Only the list of hosts is required. A variable marked as shared must have the same value on all nodes. Null leaves a
variable unset, and so does empty text, except that it makes a list empty.

`make docs` writes this page and the roles' argument specs. The variables are declared in
`plugins/plugin_utils/_settings/settings.py` and `plugins/plugin_utils/_lab/settings.py`, and the roles are described in
`docs/generators/roles.py`."""


def _markdown(text: str) -> str:
    return re.sub(r"\b[COV]\((.*?)\)", r"`\1`", text).replace("|", "\\|")


def _default(value: object) -> str:
    if value is None:
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _row(name: str, variable: Variable) -> str:
    shared = "yes" if variable.shared else ""
    meaning = _markdown(" ".join(description(variable)))
    return f"| `{name}` | {variable.type} | {_default(variable.default)} | {shared} | {meaning} |"


def page() -> str:
    lines = [_INTRODUCTION]
    for role, entry_points in ROLES.items():
        main = entry_points["main"]
        lines += ["", f"## Role `{role}`", "", f"{main.summary}. {_markdown(main.description)}"]
        if variables := variables_of_role(role):
            lines += ["", "| Variable | Type | Default | Shared | Meaning |", "|---|---|---|---|---|"]
            lines += [_row(name, variable) for name, variable in variables.items()]
    return "\n".join(lines) + "\n"
