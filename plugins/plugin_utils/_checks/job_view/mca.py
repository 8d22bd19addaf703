"""Open MPI's parameters that contradict each other on a node, or in which a node differs from its peers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ....module_utils._checks.job_view.model import ENVIRONMENT, JobView
from ..._diagnosis.findings import Finding, error, warning
from ..._diagnosis.messages import recognise
from ..._plan.model import Plan
from ..launches.results import launched, sweeps
from ..observations import Observations
from .results import examined

ODD_SETTING = "mpi-settings"
_LISTS = ("btl_tcp_if", "oob_tcp_if", "prte_if")
_SYSTEM_FILE = "/openmpi-mca-params.conf"
_CONNECTS = "connects"


def allows(view: JobView, framework: str, component: str) -> bool:
    """As Open MPI reads a selection such as `pml = ^ucx` or `btl = self,tcp`."""
    selection = view.mpi_parameters.get(framework, "").replace(" ", "")
    return not selection or (component in selection.removeprefix("^").split(",")) != selection.startswith("^")


def uses_ucx(seen: Observations, host: str) -> bool:
    view, machine = examined(seen).views[host], examined(seen).machines.get(host)
    return bool(machine and machine.rdma_ports) and view.mpi_has_ucx and allows(view, "pml", "ucx")


def may_avoid_tcp(seen: Observations, host: str) -> bool:
    return uses_ucx(seen, host) or not allows(examined(seen).views[host], "btl", "tcp")


def _is_set(view: JobView, name: str) -> bool:
    """The library objects even to an empty list. The launcher takes that for none."""
    return name in view.mpi_places and (name.startswith("btl") or bool(view.mpi_parameters.get(name)))


def _setting(view: JobView, name: str) -> str:
    return f"{name} = {view.mpi_parameters.get(name, '')} in {view.mpi_places[name]}"


def _removal(view: JobView, name: str) -> str:
    if view.mpi_places[name] != ENVIRONMENT:
        return f"Remove {name} from {view.mpi_places[name]} there"
    project = "PRTE" if name.startswith("prte") else "OMPI"
    return f"Take {project}_MCA_{name} out of {view.user}'s start-up files or /etc/environment there"


def conflicts(seen: Observations, plan: Plan) -> Iterator[Finding]:
    """Open MPI gives up a transport for which it has both a list to include and a list to exclude."""
    passed = {
        host
        for one in sweeps(seen)
        if one.allreduce.backend == "mpi" and one.allreduce.complete
        for host in one.allreduce.hosts
    }
    for host, view in examined(seen).job_views.items():
        for include, exclude in ((f"{stem}_include", f"{stem}_exclude") for stem in _LISTS):
            if not (_is_set(view, exclude) and (_is_set(view, include) or plan.proof.network)):
                continue
            if _is_set(view, include):
                other, fix = _setting(view, include), f"{_removal(view, exclude)}."
            else:
                other, fix = (
                    f"the {include} that ringup_network sets",
                    f"{_removal(view, exclude)}, or unset ringup_network.",
                )
            spared = include.startswith("btl") and (len(seen.members) == 1 or may_avoid_tcp(seen, host))
            evidence = f"{_setting(view, exclude)} conflicts with {other}: Open MPI takes only one of the two."
            yield (warning if spared or host in passed else error)("mpi-virtual-nic", [host], evidence, fix)


def _effect(seen: Observations, host: str, name: str) -> str:
    """What must be the same on all nodes. Two spellings of one selection are no difference."""
    view = examined(seen).views[host]
    if name == "btl":
        connects = uses_ucx(seen, host) or (allows(view, name, "self") and allows(view, name, "tcp"))
        return _CONNECTS if connects else "cut off"
    if name == "pml":
        return "ucx" if uses_ucx(seen, host) else "ob1" if allows(view, name, "ob1") else "another"
    is_forced = view.mpi_parameters.get("coll_tuned_use_dynamic_rules") == "true"
    return view.mpi_parameters.get(name, "ignore") if is_forced else "ignore"


def _odd_hosts(seen: Observations, hosts: Sequence[str], name: str) -> list[str]:
    """Those that set `name`, and differ by it from all the nodes where no user does, or else from most nodes."""
    effects = {host: _effect(seen, host, name) for host in hosts}
    places = {host: examined(seen).views[host].mpi_places.get(name, "") for host in hosts}
    plain = {effects[host] for host in hosts if not places[host] or places[host].endswith(_SYSTEM_FILE)}
    commonest, count = Counter(effects.values()).most_common(1)[0]
    if len(plain) != 1 and 2 * count <= len(hosts):
        return []
    usual = plain.pop() if len(plain) == 1 else commonest
    return [host for host in hosts if places[host] and effects[host] not in (usual, _CONNECTS)]


def odd_settings(seen: Observations, others: Sequence[Finding]) -> Iterator[Finding]:
    """Nodes may differ for good reasons. So this is told only of a failed launch that nothing else explains."""
    result = next((one for one in sweeps(seen) if one.problem), None)
    if not (result and result.problem and result.problem.kind in ("hang", "exit")) or recognise(result.output):
        return
    views = examined(seen).job_views
    in_launch = launched(seen) or list(views)
    if any(one.severity == "error" and set(one.hosts) & set(in_launch) for one in others):
        return
    hosts = [host for host in in_launch if host in views and views[host].mpi_parameters]
    names = {name for host in hosts for name in examined(seen).views[host].mpi_places}
    for name in sorted(name for name in names if name in ("btl", "pml") or name.endswith("_algorithm")):
        for host in _odd_hosts(seen, hosts, name):
            view = examined(seen).views[host]
            evidence = f"The launch failed, and it differs from its peers by {_setting(view, name)}."
            yield error(ODD_SETTING, [host], evidence, f"{_removal(view, name)}, or set it alike on all nodes.")
