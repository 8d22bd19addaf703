"""What a job's login gives its processes: limits, shared memory, names and a quiet shell."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ....module_utils._checks.job_view.model import JobView
from ..._diagnosis.advice import limit_fix
from ..._diagnosis.findings import Finding, error, listing, warning
from ..._diagnosis.masking import masked
from ..._fabric.rails import wants_rdma
from ..._plan.model import Plan
from ..observations import Observations
from .results import examined

_MIB = 2**20
# NCCL raises its own limit to the hard one. Open MPI takes a few files for each peer, within the soft one.
_AMPLE_HARD_NOFILE = 4096


def _nofile(host: str, view: JobView, plan: Plan, ranks: int) -> Iterator[Finding]:
    (soft, hard), needed = view.nofile, 256 + 2 * ranks
    fix = limit_fix(plan, "nofile", "65536")
    if 0 <= soft < needed:
        yield error("nofile", [host], f"A job may open {soft} files there, and {ranks} ranks may need {needed}.", fix)
    elif view.configured_nofile and 0 <= soft < view.configured_nofile:
        yield warning("nofile", [host], f"A job may open {soft} files there, not {view.configured_nofile}.", fix)
    elif 0 <= hard < _AMPLE_HARD_NOFILE:
        yield warning("nofile", [host], f"A job may open at most {hard} files there.", fix)


def _shared_memory(host: str, view: JobView, gpus: int) -> Iterator[Finding]:
    shm, enlarge = view.shm, "Run `mount -o remount,size=50% /dev/shm`, or start the container with --shm-size=1g."
    if not shm.writable:
        yield error("shm-unusable", [host], f"{view.user} cannot write to /dev/shm.", "Run `chmod 1777 /dev/shm`.")
    elif shm.free < 32 * _MIB <= shm.size:
        evidence = f"/dev/shm is full: less than 32 of its {shm.size // _MIB} MiB are free."
        yield error("shm-unusable", [host], evidence, "Delete what no job uses; `ls -lS /dev/shm` lists the largest.")
    elif shm.size < 32 * _MIB or (gpus and shm.size < 256 * _MIB):
        yield error("shm-unusable", [host], f"/dev/shm holds only {shm.size // _MIB} MiB.", enlarge)


def _names(host: str, view: JobView, plan: Plan, unresolved: list[str]) -> Iterator[Finding]:
    own, managed = plan.nodes[host].hostname, plan.proof.managed
    fix = "Run site." if managed else "Give each member a line `ADDRESS NAME` at the top of /etc/hosts there."
    # On our clusters only job users are told Gloo's interface, so another user's login says nothing of theirs.
    is_job = view.user in plan.nodes[host].users
    # Our Slurm tells it to each task, which a login does not show.
    is_told = view.setting("GLOO_SOCKET_IFNAME") or (plan.proof.slurm and plan.proof.slurm.is_ours)
    if own in view.loopback and (is_job if managed else not is_told):
        evidence = "Its own name resolves to a loopback address, which Gloo would announce to its peers."
        yield warning("hostname-loopback", [host], evidence, fix)
    if others := [name for name in view.loopback if name != own]:
        evidence = f"{listing(others)} resolves to a loopback address there, and so is taken for that node itself."
        yield error("hostname-loopback", [host], evidence, fix)
    if view.unresolved:
        evidence = f"Not all members' names resolve there, among them {listing(unresolved, 3)}."
        yield warning("name-resolution", [host], evidence, fix)
    if view.proxied:
        evidence = (
            f"Jobs have a proxy, and no_proxy lacks {listing(view.proxied)}: gRPC and HTTP between nodes would hang."
        )
        yield warning("proxy", [host], evidence, "Add every member's name and address to no_proxy.")


def _account(host: str, view: JobView, seen: Observations, plan: Plan) -> Iterator[Finding]:
    if view.noise.strip():
        evidence = f"A non-interactive login prints {masked(view.noise.strip())[:80]!r}, which breaks scp and rsync."
        yield warning("shell-noise", [host], evidence, "Put `[[ $- == *i* ]] || return` above that line in ~/.bashrc.")
    # Outside a container, root may lock memory beyond its limit.
    limited = view.user != "root" or seen.nodes[host].survey.platform.container
    machine = examined(seen).machines.get(host)
    if limited and view.memlock >= 0 and machine and machine.rdma_ports and wants_rdma(seen.nodes[host]):
        evidence = f"It has an active RDMA port, but a job may lock only {view.memlock // 1024} KiB."
        make = error if view.memlock < 1024 * _MIB else warning
        yield make("memlock", [host], evidence, limit_fix(plan, "memlock", "unlimited"))
    copies = view.mpi_parameters.get("btl_vader_single_copy_mechanism")
    if copies == "cma" and not view.reads_other_processes and plan.nodes[host].slots > 1:
        path = shlex.quote(f"{seen.nodes[host].survey.mpi.sysconfdir}/openmpi-mca-params.conf")
        fix = f"Run `echo 'btl_vader_single_copy_mechanism = none' >> {path}` there."
        yield warning("cma-denied", [host], "Its ranks may not read each other's memory, as Open MPI will try to.", fix)
    if not view.may_run_as_root and host == next(iter(plan.nodes)):
        fix = "Launch as an ordinary user, or pass --allow-run-as-root."
        yield Finding(
            "run-as-root", "info", [host], "The job user is root, for whom a plain mpirun refuses to start.", fix
        )


def _displays(host: str, view: JobView, seen: Observations, plan: Plan) -> Iterator[Finding]:
    if not view.blocking_displays:
        return
    evidence = f"mpirun hangs there, waiting for an X display to answer: {listing(view.blocking_displays, 3)}."
    fix = "Move it off ports 6000 to 6009, or put HWLOC_COMPONENTS=-gl in /etc/environment there."
    if plan.proof.managed:
        fix = "Run site, and add -gl to any HWLOC_COMPONENTS that the job user sets."
    # Our launches on a cluster that is not ours go around this fault, so it explains no failure of theirs.
    yield (error if seen.doctor or plan.proof.managed else warning)("port-in-use", [host], evidence, fix)


def login_findings(seen: Observations, plan: Plan) -> Iterator[Finding]:
    ranks = sum(node.slots for node in plan.nodes.values())
    for host, text in examined(seen).errors.items():
        if host in seen.failures:
            continue
        fix = "Make `ssh NODE python3 -V` work promptly for the job user; look for a hung mount or profile."
        yield warning("not-proven", [host], f"It could not be examined as a job finds it: {text}.", fix)
    unresolved = sorted({name for view in examined(seen).views.values() for name in view.unresolved})
    for host, view in examined(seen).views.items():
        yield from _shared_memory(host, view, plan.nodes[host].gpus)
        if len(seen.members) > 1:
            yield from _names(host, view, plan, unresolved)
    for host, view in examined(seen).job_views.items():
        yield from _nofile(host, view, plan, ranks)
        yield from _account(host, view, seen, plan)
        yield from _displays(host, view, seen, plan)
