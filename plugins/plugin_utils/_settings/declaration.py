"""How a dataclass field declares a `ringup_` variable.

The checks of an inventory, the roles' argument specs and docs/variables.md all follow from these declarations.
"""

from __future__ import annotations

import copy
from dataclasses import dataclass, field, fields
from typing import Any

from .validators import Reader


@dataclass(frozen=True)
class Variable:
    # The field's name, which is the variable's without its prefix.
    name: str
    # As an argument spec names them: str, int, float, bool, list or dict, and the type of a list's items.
    type: str
    elements: str | None
    default: Any
    reader: Reader
    role: str
    doc: str
    shared: bool
    secret: bool


def variable(default: Any, reader: Reader, *, role: str, doc: str, shared: bool = False, secret: bool = False) -> Any:
    """A field that a variable sets. `role` is the role that documents it, and `doc` may hold Ansible's markup.

    A shared variable must have one value in the whole cluster. No message shows the value of a secret one.
    """
    metadata = {"default": default, "reader": reader, "role": role, "doc": doc, "shared": shared, "secret": secret}
    return field(default_factory=lambda: copy.copy(default), metadata=metadata)


def variables_of(settings_class: type, prefix: str) -> dict[str, Variable]:
    """The variables that a dataclass declares, by their full names."""
    found = {}
    for one in fields(settings_class):
        if one.metadata:
            # The annotation stays text, such as "list[str]", since Python 3.9 cannot evaluate "int | None".
            kind, _, inner = str(one.type).removesuffix(" | None").partition("[")
            elements = inner.removesuffix("]") if kind == "list" else None
            found[prefix + one.name] = Variable(one.name, kind, elements, **one.metadata)
    return found
