"""Grid Engine: who is master, which nodes execute with how many slots, and the queue with its parallel environments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ....module_utils._base import paths
from ....module_utils._schedulers.gridengine.cell import DISTRIBUTIONS_ROOT
from ..._diagnosis.findings import Finding, by_value, error, odd_ones, spread, warning
from ..._plan.model import GridEnginePlan, LimitsPlan, Node, Request
from ..._plan.roster import Member
from .. import host_settings

# Grid Engine runs no job for the system's accounts.
_FIRST_ORDINARY_UID = 1000
# Their gridengine-master crashes while it makes the cell, and leaves dpkg half configured: Launchpad bug 1774302.
_BROKEN_MASTER = {("Ubuntu", "22.04"), ("Ubuntu", "24.04")}


def slots(members: Sequence[Member]) -> dict[str, int]:
    """One for each GPU. A cluster without any takes its declared slots for devices."""
    with_gpus = {member.hostname: min(member.slots, len(member.gpus)) for member in members if member.gpus}
    return with_gpus or {member.hostname: member.slots for member in members}


def _whole_node(members: Sequence[Member]) -> int:
    return Counter(slots(members).values()).most_common(1)[0][0]


def _masters(nodes: Sequence[Node]) -> dict[str, list[str]]:
    named = ((node.name, node.survey.gridengine.master.partition(".")[0].lower()) for node in nodes)
    return by_value((name, master) for name, master in named if master)


def check(request: Request) -> Iterator[Finding]:
    given, nodes, masters = request.settings, request.nodes, _masters(request.nodes)
    if not given.gridengine:
        return
    if given.container:
        fix = "Unset one of ringup_gridengine and ringup_container."
        yield error("bad-variable", [node.name for node in nodes], "Grid Engine starts its jobs on the host.", fix)
    if len(masters) > 1:
        yield error("gridengine", odd_ones(masters), f"The masters differ: {spread(masters)}.", "Put all in one cell.")
    lacking = [node.name for node in nodes if not node.survey.gridengine.master]
    if lacking and nodes[0].name != request.members[0]:
        yield error(
            "gridengine", request.members[:1], "It adds new nodes to the queue, but takes no part.", "Include it."
        )
    if lacking and given.gridengine_root != DISTRIBUTIONS_ROOT:
        evidence = f"There is no cell {given.gridengine_cell} in {given.gridengine_root}."
        yield error("gridengine", lacking, evidence, "Install it there, or correct ringup_gridengine_root.")
    head, platform = nodes[0].name, nodes[0].survey.platform
    makes_cell = not masters and head == request.members[0] and given.gridengine_root == DISTRIBUTIONS_ROOT
    if makes_cell and (platform.distribution, platform.version) in _BROKEN_MASTER:
        evidence = (
            f"Ubuntu {platform.version}'s gridengine-master crashes while it makes a cell (Launchpad bug 1774302)."
        )
        fix = "Set up a master there yourself, and site will use its cell. Or use Debian, or unset ringup_gridengine."
        yield error("gridengine", [head], evidence, fix)


def _unit_limits(limits: LimitsPlan) -> str:
    memlock = "infinity" if limits.memlock_kib is None else f"{limits.memlock_kib}K"
    return f"# Written by ringup.cluster.\n[Service]\nLimitNOFILE={limits.nofile}\nLimitMEMLOCK={memlock}\n"


def node_plans(request: Request, members: Sequence[Member]) -> dict[str, GridEnginePlan]:
    given = request.settings
    if not given.gridengine:
        return {}
    counts, hostnames = slots(members), {member.name: member.hostname for member in members}
    existing = next(filter(None, (node.survey.gridengine.master for node in request.nodes)), None)
    master, plans = existing or members[0].hostname, {}
    for node in request.nodes:
        count, is_master = (
            counts.get(hostnames[node.name], 0),
            master.partition(".")[0].lower() == hostnames[node.name].lower(),
        )
        daemons, packages = [], []
        if given.gridengine_root == DISTRIBUTIONS_ROOT:
            # Only the package of the execution daemon tells a node who its master is.
            packages += ["gridengine-client", "gridengine-exec"]
            if is_master:
                daemons.append("master")
                packages.append("gridengine-master")
            if count:
                daemons.append("exec")
        if not node.survey.gridengine.has_module_command:
            packages.append("environment-modules")
        locks = "".join(f"f {paths.GPU_LOCKS}/{name} 0666 root root\n" for name in ("turn", *range(count)))
        limits = host_settings.limits(node)[0]
        files = [{"path": paths.GPU_LOCK_RULES, "content": f"d {paths.GPU_LOCKS} 0755 root root\n{locks}"}]
        if "exec" in daemons:
            files.append({"path": paths.GRIDENGINE_LIMITS, "content": _unit_limits(limits)})
        plans[node.name] = GridEnginePlan(
            root=given.gridengine_root,
            cell=given.gridengine_cell,
            master=master,
            makes_cell=is_master and not existing,
            configures=node.name == request.members[0],
            daemons=daemons,
            packages=packages,
            files=files,
            limits=limits,
            whole_node=_whole_node(members),
        )
    return plans


def objects(members: Sequence[Member]) -> dict[str, Any]:
    """For the head. A node with another number of GPUs than most has no part in gpufull."""
    counts, whole, hostnames = slots(members), _whole_node(members), {m.name: m.hostname for m in members}
    odd = {host: count for host, count in counts.items() if count != whole}
    tight = {"slots": "999999", "control_slaves": "TRUE", "job_is_first_task": "FALSE", "accounting_summary": "FALSE"}
    rules = {"gpu": "$fill_up", "gpusingle": "$pe_slots", "gpufull": str(whole)}
    return {
        "members": list(hostnames.values()),
        "environments": {name: {**tight, "allocation_rule": rule} for name, rule in rules.items()},
        "queue": {
            "hostlist": " ".join(counts),
            "slots": ",".join([str(whole), *(f"[{host}={count}]" for host, count in odd.items())]),
            "pe_list": ",".join(["gpu gpusingle gpufull", *(f"[{host}=gpu gpusingle]" for host in odd)]),
            # Parallel jobs only, so that the cell's other jobs take no GPU's slot.
            "qtype": "NONE",
            "load_thresholds": "NONE",
            "terminate_method": "/opt/ringup/libexec/end-job",
            # A login shell, which knows `module`.
            "shell": "/bin/bash",
            "shell_start_mode": "posix_compliant",
        },
    }


def submitter(nodes: Sequence[Node], users: Sequence[str]) -> str | None:
    """The first job user, or else Ansible's own, who is an ordinary user on all nodes."""
    for name in (*users, nodes[0].survey.login_user):
        accounts = [node.survey.accounts.get(name) for node in nodes]
        if all(account and account.uid >= _FIRST_ORDINARY_UID for account in accounts):
            return name
    return None


def in_the_way(nodes: Sequence[Node]) -> list[Finding]:
    """For a launch that does not go through the queue."""
    busy = [node.name for node in nodes if node.survey.gridengine.runs_jobs and not node.settings.test_busy_gpus]
    fix = "Set ringup_gridengine and an ordinary ringup_user to test through the queue, or ringup_test_busy_gpus."
    return [warning("busy", busy, "Grid Engine runs jobs there, so nothing was launched.", fix)] if busy else []
