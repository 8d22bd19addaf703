"""Grid Engine: who is master, which nodes execute with how many slots, and the queue with its parallel environments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from ....module_utils._base import paths
from ....module_utils._components.config_files import Entry
from ....module_utils._components.gridengine.footprint import FOOTPRINT
from ....module_utils._platform.debian import package_names
from ....module_utils._schedulers.gridengine.cell import DISTRIBUTIONS_ROOT
from ..._diagnosis.findings import Finding, by_value, error, odd_ones, spread
from ..._plan.model import Changes, Node, Place, Request
from ..._plan.roster import Member
from ..component import Cluster, Component, Draft, Stage, Target
from ..limits.plan import limits_of
from ..role_files import program, render
from .model import GridEnginePlan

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


def node_plans(request: Request, members: Sequence[Member]) -> dict[str, GridEnginePlan]:
    given = request.settings
    if not given.gridengine:
        return {}
    counts, hostnames = slots(members), {member.name: member.hostname for member in members}
    existing = next(filter(None, (node.survey.gridengine.master for node in request.nodes)), None)
    master, plans = existing or members[0].hostname, {}
    for node in request.nodes:
        count = counts.get(hostnames[node.name], 0)
        is_master = master.partition(".")[0].lower() == hostnames[node.name].lower()
        daemons, packages = [], []
        if given.gridengine_root == DISTRIBUTIONS_ROOT:
            packages += package_names.GRIDENGINE
            if is_master:
                daemons.append("master")
                packages += package_names.GRIDENGINE_MASTER
            if count:
                daemons.append("exec")
        if not node.survey.gridengine.has_module_command:
            packages += package_names.MODULE_COMMAND
        plans[node.name] = GridEnginePlan(
            root=given.gridengine_root,
            cell=given.gridengine_cell,
            master=master,
            makes_cell=is_master and not existing,
            configures=node.name == request.members[0],
            daemons=daemons,
            packages=packages,
            slots=count,
            limits=limits_of(node),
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


class GridEngine(Component[GridEnginePlan]):
    name, stage, footprint = "gridengine", Stage.SCHEDULER, FOOTPRINT
    modules: ClassVar[Mapping[str, Place]] = {"gridengine": "host"}

    def refusals(self, draft: Draft) -> Iterator[Finding]:
        return check(draft.request)

    def plan(self, cluster: Cluster) -> dict[str, GridEnginePlan]:
        return node_plans(cluster.request, cluster.roster.members)

    def bundled_packages(self, changes: Changes) -> list[str]:
        """Its module installs them, since debconf must be answered first."""
        return changes.gridengine.packages if changes.gridengine else []

    def files(self, target: Target) -> list[Entry]:
        plan = target.changes.gridengine
        if plan is None:
            return []
        locks = render("gridengine", "locks.conf.j2", folder=paths.GPU_LOCKS, slots=plan.slots)
        entries = [Entry(paths.GPU_LOCK_RULES, content=locks)]
        if "exec" in plan.daemons:
            limits = render("gridengine", "limits.conf.j2", limits=plan.limits)
            entries.append(Entry(paths.GRIDENGINE_LIMITS, content=limits))
        return [
            *entries,
            program(f"{paths.OPT}/libexec/claim-gpus", "gridengine", "claim_gpus.py"),
            program(f"{paths.OPT}/libexec/end-job", "gridengine", "end_job.py"),
            program(paths.CUDA_WRAPPER, "gridengine", "cuda-wrapper.sh"),
        ]

    def has_other_work(self, target: Target) -> bool:
        return target.changes.gridengine is not None
