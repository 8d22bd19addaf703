"""Whether every node would run the same code as this one."""

from __future__ import annotations

import glob
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..._diagnosis.findings import listing
from ..rank.readiness import which
from ..terminal import by_text

Found = Mapping[str, Any]
_PYTHON = re.compile(r"python[\d.]*(-\w+)?")
_RUNS_SCRIPTS = re.compile(rf"{_PYTHON.pattern}|torchrun|(ba|da|z)?sh")
_MOST_MODULES = 500
_PUSH = "Add --push."


class Subject(NamedTuple):
    """What is compared. Paths are as the command gives them."""

    folder: str
    program: str
    interpreter: str | None
    scripts: list[str]
    # Python's files beside the scripts, which they may import.
    modules: list[str]


def _shebang(path: str | None) -> list[str]:
    if path is None or not os.access(path, os.R_OK):
        return []
    with open(path, "rb") as source:
        line = source.readline(256)
    return os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []


def _scripts(command: Sequence[str]) -> list[str]:
    scripts = [word for word in command[1:] if word.endswith((".py", ".sh")) and os.path.isfile(word)]
    for word, following in zip(command, command[1:]):
        if word == "-m":
            stem = following.replace(".", "/")
            scripts += filter(os.path.isfile, (f"{stem}.py", f"{stem}/__main__.py"))
        elif _RUNS_SCRIPTS.fullmatch(os.path.basename(word)) and os.path.isfile(following):
            scripts.append(following)
    # This one counts although it is not here, since the nodes may have it.
    if _RUNS_SCRIPTS.fullmatch(os.path.basename(command[0])):
        scripts += [word for word in command[1:2] if word.endswith((".py", ".sh")) and not word.startswith("-")]
    return list(dict.fromkeys(scripts))


def _modules(folder: str) -> Iterator[str]:
    yield from sorted(filter(os.path.isfile, glob.glob(os.path.join(glob.escape(folder), "*.py"))))
    for mark in sorted(glob.glob(os.path.join(glob.escape(folder), "*", "__init__.py"))):
        if not os.path.islink(package := os.path.dirname(mark)):
            yield from _modules(package)


def subject_of(command: Sequence[str], path: str) -> Subject:
    scripts, shebang = _scripts(command), _shebang(which(command[0], path))
    named = [word for word in (*command, *shebang) if _PYTHON.fullmatch(os.path.basename(word))]
    interpreter = next((word for word in named if which(word, path) or word == command[0]), None)
    # A shell script, such as our torchrun, is likely to start the Python that comes first.
    if interpreter is None and (scripts or shebang) and which("python", path):
        interpreter = "python"
    folders = dict.fromkeys(os.path.dirname(one) for one in scripts if one.endswith(".py"))
    modules = [one for folder in folders for one in _modules(folder) if one not in scripts]
    return Subject(os.getcwd(), command[0], interpreter, scripts, modules[:_MOST_MODULES])


def _remedy(path: str, folder: str) -> str:
    if not os.path.relpath(os.path.join(folder, path), folder).startswith(".."):
        return _PUSH
    return f"Copy it with `ringup push --replace {shlex.quote(path)}`."


def _packages(theirs: Sequence[str], ours: Sequence[str], model: str) -> str:
    more, fewer = (sorted(set(one) - set(other)) for one, other in ((theirs, ours), (ours, theirs)))
    parts = [f"{verb} {listing(names)}" for verb, names in (("has", more), ("lacks", fewer)) if names]
    return f"{' and '.join(parts)}, unlike that of {model}"


def _interpreter(name: str, theirs: Found, ours: Found, model: str) -> Iterator[str]:
    if "fault" in theirs:
        yield f"{name} does not run: {theirs['fault']}. Make that environment anew there."
    elif "fault" in ours:
        return
    elif (theirs["version"], theirs["prefix"]) != (ours["version"], ours["prefix"]):
        yield (
            f"{name} is Python {theirs['version']} in {theirs['prefix']}, but on {model} it is {ours['version']} in "
            f"{ours['prefix']}. Make the same environment on all nodes."
        )
    elif theirs["packages"] != ours["packages"]:
        yield (
            f"the environment {ours['prefix']} {_packages(theirs['packages'], ours['packages'], model)}. "
            "Install the same on all nodes: `ringup run --per-node --no-check python -m pip install ...`."
        )


def _program(subject: Subject, theirs: Found, ours: Found, model: str) -> str | None:
    name, path = subject.program, ours["program"]
    if path is None:
        return None if theirs["program"] else f"{name} is not found, or cannot be run."
    environment = os.path.dirname(os.path.dirname(path))
    remedy = _remedy(path, subject.folder)
    if any(os.path.exists(f"{environment}/{mark}") for mark in ("pyvenv.cfg", "conda-meta")):
        remedy = f"Copy the environment with `ringup push {shlex.quote(environment)}`."
    if theirs["program"] is None:
        return f"{path} is missing, or cannot be run. {remedy}"
    if theirs["program"] != path:
        return f"{name} is {theirs['program']}, but on {model} it is {path}. {remedy}"
    if theirs["program_content"] != ours["program_content"]:
        return f"{path} differs: {theirs['program_content']}, but {ours['program_content']} on {model}. {remedy}"
    return None


def _differences(subject: Subject, theirs: Found, ours: Found, model: str) -> Iterator[str]:
    if fault := _program(subject, theirs, ours, model):
        yield fault
    elif theirs["interpreter"] and ours["interpreter"]:
        yield from _interpreter(str(subject.interpreter), theirs["interpreter"], ours["interpreter"], model)
    for path in subject.scripts:
        there, here = theirs["files"][path], ours["files"][path]
        if there is None:
            yield f"{path} is missing, or cannot be read. {_remedy(path, subject.folder) if here else ''}".strip()
        elif here and there != here:
            yield f"{path} differs: {there}, but {here} on {model}. {_remedy(path, subject.folder)}"


def _model(subject: Subject, found: Mapping[str, Found], here: str) -> str:
    """The caller's node, unless it lacks the program, a script or a working Python. Then the first that has them."""

    def has_all(one: Found) -> bool:
        runs = one.get("program") and "fault" not in (one["interpreter"] or {})
        return bool(runs) and all(one["files"][path] for path in subject.scripts)

    return next((host for host in (here, *found) if has_all(found[host])), here)


def judge(subject: Subject, found: Mapping[str, Found], hosts: Sequence[str], here: str) -> tuple[list[str], list[str]]:
    """The reasons not to start on `hosts`, and warnings. `found` also holds this node."""
    model, faults, warnings = _model(subject, found, here), [], []
    for host in hosts:
        theirs, ours = found[host], found[model]
        if "folder_fault" in theirs:
            faults.append(
                (host, f"the working folder {subject.folder} cannot be entered: {theirs['folder_fault']}. {_PUSH}")
            )
            continue
        faults += [(host, text) for text in _differences(subject, theirs, ours, model)]
        # One that is missing fails by itself, if it is imported at all.
        if odd := [path for path in subject.modules if theirs["files"][path] not in (None, ours["files"][path])]:
            warnings.append((host, f"beside the script, these differ from those on {model}: {listing(odd)}."))
    return by_text(faults), by_text(warnings)
