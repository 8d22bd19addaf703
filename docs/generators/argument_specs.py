"""A role's meta/argument_specs.yml, from the declarations of its variables."""

from __future__ import annotations

from typing import Any

import yaml

from plugins.plugin_utils._settings.declaration import Variable
from plugins.plugin_utils._settings.validators import choices_of

from .roles import ROLES, variables_of_role

_HEADER = "---\n# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.\n"


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        """Indent a list below its key, as ansible-lint demands."""
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def description(variable: Variable) -> list[str]:
    """The choices go here and not under `choices`, which Ansible compares letter for letter.

    That would refuse values that work: "Podman", "pytorch, tensorflow", and null or empty text for "not set".
    """
    choices = ", ".join(f"V({choice})" for choice in choices_of(variable.reader))
    if not choices:
        return [variable.doc]
    return [variable.doc, f"Any of {choices}." if variable.type == "list" else f"One of {choices}."]


def _option(variable: Variable) -> dict[str, Any]:
    paragraphs = description(variable)
    if variable.shared:
        paragraphs.append("It must be the same on all nodes.")
    option: dict[str, Any] = {"description": paragraphs, "type": variable.type}
    if variable.elements:
        option["elements"] = variable.elements
    if variable.default is not None:
        option["default"] = variable.default
    return option


def text(role: str) -> str:
    options = {name: _option(variable) for name, variable in variables_of_role(role).items()}
    specs = {
        name: {"short_description": entry.summary, "description": [entry.description], "options": options}
        for name, entry in ROLES[role].items()
    }
    return _HEADER + yaml.dump({"argument_specs": specs}, Dumper=_Dumper, sort_keys=False, width=110)
