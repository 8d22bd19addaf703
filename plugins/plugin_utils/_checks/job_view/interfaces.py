"""Which interfaces Open MPI, NCCL and Gloo would take on each node, and whether peers can reach those."""

from __future__ import annotations

import contextlib
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Address, IPv4Network

from ....module_utils._checks.job_view.model import JobView
from ....module_utils._survey.facts import Interface
from ..._diagnosis.advice import site_or
from ..._diagnosis.findings import Finding, drift, error, listing, warning
from ..._plan.model import Plan
from ..._plan.network import address_of, selector, subnet_of, usable_interfaces
from ..launches.results import sweeps
from ..observations import Observations
from .mca import conflicts, may_avoid_tcp
from .results import examined

_MPI_EXCLUDES = "127.0.0.1/8,sppp"


def nccl_choice(setting: str, interfaces: Sequence[Interface]) -> list[Interface]:
    """As NCCL matches NCCL_SOCKET_IFNAME, and falls back without it."""

    def matching(rule: str) -> list[Interface]:
        negated, exact = rule.startswith("^"), rule.removeprefix("^").startswith("=")
        names = tuple(filter(None, rule.removeprefix("^").removeprefix("=").split(",")))
        return [one for one in interfaces if (one.name in names if exact else one.name.startswith(names)) != negated]

    if len(setting) > 1:
        return matching(setting)
    return next(filter(None, map(matching, ("ib", "^docker,lo,virbr", "docker", "lo", "virbr"))), [])


def mpi_choice(view: JobView, interfaces: Sequence[Interface]) -> list[Interface]:
    def named(rule: str, interface: Interface) -> bool:
        for entry in rule.split(","):
            # Open MPI's mask for 32 bits overflows to none, so such a range holds every address.
            if entry == interface.name or entry.endswith("/32"):
                return True
            with contextlib.suppress(ValueError):
                if IPv4Address(address_of(interface)) in IPv4Network(entry, strict=False):
                    return True
        return False

    if include := view.mpi_parameters.get("btl_tcp_if_include"):
        return [one for one in interfaces if named(include, one)]
    return [one for one in interfaces if not named(view.mpi_parameters.get("btl_tcp_if_exclude", _MPI_EXCLUDES), one)]


def _matches_nothing(host: str, setting: str, fix: str) -> Finding:
    return error("nic-names-differ", [host], f"{setting} matches none of its interfaces.", fix)


def _mpi(seen: Observations, plan: Plan, sound: dict[str, list[Interface]]) -> Iterator[Finding]:
    holders = Counter(address_of(one) for host in plan.nodes for one in seen.nodes[host].survey.interfaces)
    for host, view in examined(seen).views.items():
        if not view.mpi_parameters:
            continue
        chosen, survey = mpi_choice(view, seen.nodes[host].survey.interfaces), seen.nodes[host].survey
        script = f"/^btl_tcp_if_/d;$a btl_tcp_if_include = {selector(seen.nodes[host], _own(seen, plan, host))}"
        line = shlex.join(["sed", "-i", script, f"{survey.mpi.sysconfdir}/openmpi-mca-params.conf"])
        fix = f"Name the cluster's network, in no user's file or variable but here: `{line}`"
        fix = "Run site, and take btl_tcp_if_include out of the job user's own settings." if plan.proof.managed else fix
        setting = f"btl_tcp_if_include = {view.mpi_parameters.get('btl_tcp_if_include')}"
        place = view.mpi_places.get("btl_tcp_if_include")
        if place:
            setting += f" in {place}"
        if not chosen:
            yield _matches_nothing(host, setting, fix)
        elif bad := [one for one in chosen if one not in sound[host]]:
            # A launch that names the network does not use these interfaces.
            spared = plan.proof.network or may_avoid_tcp(seen, host)
            make = error if any(holders[address_of(one)] > 1 for one in bad) and not spared else warning
            evidence = (
                f"Open MPI would offer peers the address of {listing([one.name for one in bad])}, which leads nowhere."
            )
            yield make("mpi-virtual-nic", [host], evidence + (f" It follows {setting}." if place else ""), fix)


def _nccl(seen: Observations, plan: Plan, sound: dict[str, list[Interface]]) -> Iterator[Finding]:
    subnets = []
    for host, view in examined(seen).views.items():
        node, interfaces = plan.nodes[host], seen.nodes[host].survey.interfaces
        value, place = view.settings.get("NCCL_SOCKET_IFNAME", ["", "/etc/nccl.conf"])
        fix = f"Set NCCL_SOCKET_IFNAME=={node.interface} in {place}, above any other such line."
        fix = "Run site." if plan.proof.managed and place == "/etc/nccl.conf" else fix
        gloo = view.setting("GLOO_SOCKET_IFNAME")
        if gloo and not set(gloo.split(",")) <= {one.name for one in interfaces}:
            yield _matches_nothing(host, f"GLOO_SOCKET_IFNAME={gloo}", f"Set it to {node.interface} there.")
        if not (node.gpus or (value and not plan.has_gpus)):
            continue
        chosen = nccl_choice(value, interfaces)
        if not chosen:
            yield _matches_nothing(host, f"NCCL_SOCKET_IFNAME={value}", fix)
        elif bad := [one.name for one in chosen if one not in sound[host]]:
            # Only the first carries the start-up. The others carry data, unless RDMA does.
            make = error if chosen[0].name in bad else warning
            yield make("nccl-wrong-nic", [host], f"NCCL would use {listing(bad)}, which peers cannot reach.", fix)
        else:
            subnets.append((host, subnet_of(chosen[0])))
    routed = any(one.allreduce.backend == "nccl" and one.allreduce.complete for one in sweeps(seen))
    if not routed and len({subnet_of(_own(seen, plan, host)) for host in plan.nodes}) == 1:
        fix = site_or(plan, "name each node's interface on one network in its /etc/nccl.conf.")
        yield from drift("nccl-wrong-nic", "The network that NCCL would use", subnets, fix)


def _own(seen: Observations, plan: Plan, host: str) -> Interface:
    return next(one for one in seen.nodes[host].survey.interfaces if address_of(one) == plan.nodes[host].address)


def mtu_of(seen: Observations, plan: Plan, host: str) -> int:
    return _own(seen, plan, host).mtu


def interface_findings(seen: Observations, plan: Plan) -> Iterator[Finding]:
    yield from conflicts(seen, plan)
    if len(seen.members) < 2 or not examined(seen).views:
        return
    usable = usable_interfaces([seen.nodes[host] for host in plan.nodes])
    sound = {host: [_own(seen, plan, host), *usable[host]] for host in plan.nodes}
    yield from _mpi(seen, plan, sound)
    yield from _nccl(seen, plan, sound)
    mtus = [(host, mtu_of(seen, plan, host)) for host in plan.nodes]
    usual = Counter(mtu for _, mtu in mtus).most_common(1)[0][0]
    odd = next((plan.nodes[host].interface for host, mtu in mtus if mtu != usual), "")
    fix = f"Run `ip link set {shlex.quote(odd)} mtu {usual}` there, and make that last in its network settings."
    yield from drift("mtu-mismatch", "The MTU of the cluster's interface", mtus, fix)
