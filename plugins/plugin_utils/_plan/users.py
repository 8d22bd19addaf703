"""Who runs jobs."""

from __future__ import annotations

from collections.abc import Sequence

from .._diagnosis.findings import error, refuse_if
from .._settings import validators
from .._settings.settings import Settings
from .model import Node


def _is_safe(name: str) -> bool:
    try:
        return bool(validators.user(name) == name)
    except ValueError:
        return False


def job_users(nodes: Sequence[Node], settings: Settings) -> list[str]:
    """The smoke test's user, then the others in order of name, with each group replaced by its members."""
    others, problems = set(), []
    for entry in settings.users:
        if not entry.startswith("@"):
            others.add(entry)
            continue
        group = entry[1:]
        missing = [node.name for node in nodes if group not in node.survey.group_members]
        if missing:
            fix = "Create it, or take it out of ringup_users."
            problems.append(error("job-user", missing, f"The group {group} does not exist.", fix))
        members = {name for node in nodes for name in node.survey.group_members.get(group, ())}
        others |= members
        for name in sorted(members):
            outside = [n.name for n in nodes if name not in n.survey.group_members.get(group, [name])]
            if outside:
                fix = f"Add the user there: usermod --append --groups {group} {name}."
                problems.append(error("job-user", outside, f"{name} is in the group {group} only on other nodes.", fix))
            if not _is_safe(name):
                evidence = f"The group {group} holds {name!r}, a name that sshd's settings cannot express."
                problems.append(error("job-user", [nodes[0].name], evidence, "List the other members by name."))
    refuse_if(problems)
    return [settings.user, *sorted(others - {settings.user})]
