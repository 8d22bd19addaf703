"""Reading a host's `ringup_` variables into settings, or refusing them with every fault at once."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from .._diagnosis.findings import Finding, error, refuse_if
from .._settings.declaration import Variable
from .._settings.settings import PREFIX, VARIABLES, Settings

# Returns the value of a variable, given its name. Raises ValueError for one that cannot be evaluated.
ValueOf = Callable[[str], Any]

# Both match more than the right spelling, so that RINGUP_USER and ringup-slots are refused and not passed over.
_OUR_NAME = re.compile(r"ringup[_-]", re.IGNORECASE)
_LAB_NAME = re.compile(r"ringup[_-]+lab[_-]", re.IGNORECASE)


def read_boolean(value: Any) -> bool:
    try:
        return bool(boolean(str(value)))
    except TypeError:
        raise ValueError("true or false") from None


def evaluator(source: Mapping[str, Any], template: Callable[[Any], Any]) -> ValueOf:
    def value_of(name: str) -> Any:
        try:
            return template(source[name])
        except AnsibleError as problem:
            raise ValueError(problem.message) from None

    return value_of


def is_lab_variable(name: str) -> bool:
    return bool(_LAB_NAME.match(name))


def read_settings(host: str, names: Iterable[str], value_of: ValueOf) -> Settings:
    """Read a host's settings, given the names of all its variables. The lab's action checks the lab's variables."""
    ours = [name for name in names if _OUR_NAME.match(name) and not is_lab_variable(name)]
    values = read_variables(host, ours, value_of, VARIABLES)
    return Settings(**values, given=list(values))


def read_variables(
    host: str, names: Iterable[str], value_of: ValueOf, declared: Mapping[str, Variable]
) -> dict[str, Any]:
    """The clean value of each variable that is set, by its field's name. Every name must be a declared one."""
    values = {}
    problems = []
    for name in sorted(names):
        if name not in declared:
            problems.append(_unknown(host, name, declared))
            continue
        variable = declared[name]
        try:
            value = value_of(name)
        except ValueError as reason:
            problems.append(_not_evaluated(host, name, variable, reason))
            continue
        if value == "" and variable.type == "list":
            # This is how `-e name=` gives an empty list.
            value = []
        if value is None or value == "":
            continue
        try:
            values[variable.name] = variable.reader(read_boolean(value) if variable.type == "bool" else value)
        except ValueError as expected:
            shown = "not valid" if variable.secret else re.sub(r"(?<=://)[^/]*@", "…@", repr(value))
            problems.append(error("bad-variable", [host], f"{name} is {shown}.", f"Set it to {expected}."))
    refuse_if(problems)
    return values


def _unknown(host: str, name: str, declared: Iterable[str]) -> Finding:
    stem = re.sub(r"^ringup[_-]*", "", name.lower())
    stems = [known.removeprefix(PREFIX) for known in declared]
    near = difflib.get_close_matches(stem, stems, n=1, cutoff=0.7) or [one for one in stems if stem in one.split("_")]
    fix = f"Did you mean {PREFIX}{near[0]}?" if near else "Remove it; docs/variables.md lists the variables."
    return error("bad-variable", [host], f"{name} is not a variable of ringup.cluster.", fix)


def _not_evaluated(host: str, name: str, variable: Variable, reason: ValueError) -> Finding:
    if variable.secret:
        # Ansible's reason may quote the value.
        fix = "Mark a password that holds braces as !unsafe."
        return error("bad-variable", [host], f"{name} cannot be evaluated.", fix)
    return error("bad-variable", [host], f"{name} cannot be evaluated: {reason}.", "Correct it.")
