"""Open MPI: which one, its parameters, and what the launcher adds for job users."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._base import paths
from ....module_utils._base.commands import SYSTEM_PATH
from ....module_utils._components.config_files import Entry
from ....module_utils._components.openmpi.footprint import FOOTPRINT
from ....module_utils._launch import mpi_prefix
from ....module_utils._launch.hwloc import LAUNCH_AGENTS, WITHOUT_GL
from ....module_utils._platform.debian import package_names
from ..._diagnosis.findings import Finding, by_value, error, odd_ones, spread
from ..._plan.model import Changes, Node
from ..._plan.network import common_selector, selector
from ..._plan.platforms import release_of
from ..._plan.roster import Roster
from ..component import Cluster, Component, Draft, SharedFile, Stage, Target
from ..gpu.plan import cuda_bin
from ..limits.plan import limits_of
from ..role_files import ROSTER, program, render
from ..slurm import record as slurm_record
from .model import MpiPlan

_LAUNCHER_PARAMETERS = ("prte_", "plm_", "oob_", "ras_", "rmaps_", "routed_")
# By whether it is Open MPI 5.
_INCLUDES = {False: ("btl_tcp_if_include", "oob_tcp_if_include"), True: ("btl_tcp_if_include", "prte_if_include")}
_EXCLUDES = ("btl_tcp_if_exclude", "oob_tcp_if_exclude", "prte_if_exclude")


def series(node: Node) -> str:
    """The first two parts of the version that the node has or will have; empty if its prefix holds none."""
    release = release_of(node.survey.platform)
    version = node.survey.mpi.version if node.settings.mpi_prefix or not release else release.open_mpi
    return ".".join(version.split(".")[:2])


def check(nodes: Sequence[Node]) -> Iterator[Finding]:
    for node in nodes:
        prefix = node.settings.mpi_prefix
        if series(node).split(".")[0] not in ("4", "5"):
            evidence = f"{prefix} holds no Open MPI 4 or 5 with a working bin/mpirun and bin/ompi_info."
            yield error("remote-path", [node.name], evidence, "Install it there, or correct ringup_mpi_prefix.")
        for name in _EXCLUDES:
            dropped = node.settings.mpi_params.get(name.replace("exclude", "include"), "") is None
            if name in node.survey.mpi.site_parameters and not dropped:
                evidence = f"A file in {node.survey.mpi.sysconfdir} sets {name}, and Open MPI aborts on both lists."
                fix = f"Remove that line, or set {name.replace('exclude', 'include')} to null in ringup_mpi_params."
                yield error("mpi-virtual-nic", [node.name], evidence, fix)
    versions = by_value((node.name, series(node)) for node in nodes if series(node))
    if len(versions) > 1:
        fix = "Use one release of one distribution, or put one build on all nodes and set ringup_mpi_prefix."
        yield error("mpi-version-mismatch", odd_ones(versions), f"Open MPI would differ: {spread(versions)}.", fix)


def _lines(parameters: Mapping[str, str]) -> str:
    return "".join(f"{name} = {value}\n" for name, value in parameters.items())


def _parameters(node: Node, own: str, common: str) -> tuple[dict[str, str], dict[str, str]]:
    """Those of the library, and those of Open MPI 5's launcher, which reads only its own."""
    five = series(node).startswith("5")
    chosen: dict[str, str | None] = dict.fromkeys(_INCLUDES[five], own)
    if five:
        # Open MPI 5's mpirun hands its own list to every daemon.
        chosen["prte_if_include"] = common
    if node.survey.platform.container and not five:
        # A container may not read another process's memory, and every large message would print an error.
        chosen["btl_vader_single_copy_mechanism"] = "none"
    parameters = {name: value for name, value in {**chosen, **node.settings.mpi_params}.items() if value is not None}
    launcher = {name: value for name, value in parameters.items() if five and name.startswith(_LAUNCHER_PARAMETERS)}
    return {name: value for name, value in parameters.items() if name not in launcher}, launcher


def overridden(node: Node) -> Iterator[Finding]:
    for name in _INCLUDES[series(node).startswith("5")]:
        site = node.survey.mpi.site_parameters.get(name)
        if site and name not in node.settings.mpi_params:
            evidence = f"The site's {name} = {site} stays in its file, but the cluster's network wins."
            fix = f"To let it count, set {name} to null in ringup_mpi_params."
            yield Finding("mpi-virtual-nic", "info", [node.name], evidence, fix)


def _job_folders(node: Node, cuda: str | None) -> list[str]:
    folders = [paths.JOB_BIN]
    if node.settings.mpi_prefix:
        folders.append(f"{node.settings.mpi_prefix}/bin")
    if cuda:
        folders.append(cuda)
    # An image's own programs, which a login through sshd would lose.
    own = [one for one in node.survey.image_path.split(":") if re.fullmatch(r"/[\w./+-]+", one)]
    return folders + [one for one in own if one not in (*folders, *SYSTEM_PATH.split(":"))]


def _plan(node: Node, cluster: Cluster, common: str) -> MpiPlan:
    interface = cluster.interface(node)
    prefix, found, five = node.settings.mpi_prefix, node.survey.mpi, series(node).startswith("5")
    if five:
        hostfile, binding = "PRTE_MCA_prte_default_hostfile", "PRTE_MCA_hwloc_default_binding_policy"
    else:
        hostfile, binding = "OMPI_MCA_orte_default_hostfile", "OMPI_MCA_hwloc_base_binding_policy"
    # A rank that is bound to one core starves its own data loaders.
    defaults = {hostfile: paths.HOSTFILE, binding: "none", **mpi_prefix.passed_on(found.companions)}
    chosen = {*node.settings.mpi_params, *found.site_parameters}
    # Gloo would announce the address of the host's name, and Debian maps that to 127.0.1.1.
    variables = {"GLOO_SOCKET_IFNAME": interface.name}
    environment = {**variables, **{k: v for k, v in defaults.items() if k.split("_MCA_")[1] not in chosen}}
    daemons = {name: daemon for name, daemon in LAUNCH_AGENTS.items() if name.split("_MCA_")[1] not in chosen}
    # In its own files each node names its own subnet or interface, since Open MPI complains of one that it is not on.
    main, launcher = _parameters(node, common if found.shared else selector(node, interface), common)
    files = {"openmpi-mca-params.conf": main}
    if five:
        files["prte-mca-params.conf"] = launcher
    if found.shared:
        files = {}
        environment.update({f"OMPI_MCA_{name}": value for name, value in main.items()})
        environment.update({f"PRTE_MCA_{name}": value for name, value in launcher.items()})
    folders = _job_folders(node, cuda_bin(node, cluster.stack))
    return MpiPlan(
        from_distribution=prefix is None,
        parameters={f"{found.sysconfdir}/{name}": _lines(of) for name, of in files.items()},
        links=found.free_names,
        job_folders=folders,
        job_path=":".join([*folders, SYSTEM_PATH]),
        job_variables={**variables, **WITHOUT_GL},
        login_variables={**WITHOUT_GL, **found.variables},
        launcher={
            "format": paths.LAUNCHER_FORMAT,
            "users": list(cluster.users),
            "prefix": prefix,
            "libdir": found.libdir if prefix else None,
            "companions": found.companions,
            "variables": found.variables,
            "nofile": limits_of(node).nofile,
            "folders": folders,
            # The site's sshd does not give a login our PATH.
            "forward_path": node.survey.ssh.other is not None,
            # Where no sshd sets a daemon's variables, the command that starts it does.
            "daemons": daemons if node.survey.ssh.other or found.variables else {},
            "hostfile": paths.HOSTFILE,
            "environment": environment,
            **({"for_everyone": True} if slurm_record.KEY in cluster.roster.stack else {}),
        },
    )


def hostfile(roster: Roster, without: Sequence[str]) -> str:
    """horovodrun's parser breaks on a comment, a blank line or a second key."""
    left_out = set(without)
    return "".join(f"{one.hostname} slots={one.slots}\n" for one in roster.members if one.name not in left_out)


class OpenMpi(Component[MpiPlan]):
    name, stage, footprint = "mpi", Stage.APPLY, FOOTPRINT

    def refusals(self, draft: Draft) -> Iterator[Finding]:
        # The host of a job container needs no Open MPI.
        in_containers = draft.request.settings.container
        return check([node for node in draft.request.nodes if node.survey.image_path or not in_containers])

    def plan(self, cluster: Cluster) -> dict[str, MpiPlan]:
        common = common_selector(cluster.request.nodes, cluster.network, cluster.roster.members)
        return {node.name: _plan(node, cluster, common) for node in cluster.request.nodes}

    def remarks(self, cluster: Cluster) -> list[Finding]:
        return [finding for node in cluster.request.nodes for finding in overridden(node)]

    def shared_files(self, cluster: Cluster) -> dict[str, str]:
        return {paths.HOSTFILE: hostfile(cluster.roster, without=cluster.joining)}

    def packages(self, changes: Changes) -> list[str]:
        return package_names.MPI if changes.mpi.from_distribution else []

    def files(self, target: Target) -> list[Entry]:
        plan = target.changes.mpi
        return [
            *(Entry(path, block=block) for path, block in plan.parameters.items()),
            SharedFile(paths.HOSTFILE),
            Entry(paths.LAUNCHER_STATE, content=json.dumps(plan.launcher, indent=4, sort_keys=True) + "\n"),
            program(f"{paths.LIBEXEC}/rank_python.py", "openmpi", "rank_python.py", "0644"),
            program(f"{paths.JOB_BIN}/mpirun", "openmpi", "launcher.py"),
            Entry(f"{paths.JOB_BIN}/mpiexec", link="mpirun"),
            program(f"{paths.SAME_PYTHON}/python", "openmpi", "same_python.sh"),
            Entry(f"{paths.SAME_PYTHON}/python3", link="python"),
            Entry(paths.PROFILE, content=render("openmpi", "profile.sh.j2", users=target.plan.users, mpi=plan)),
            ROSTER,
            *(Entry(f"/usr/local/bin/{name}", link=f"{paths.JOB_BIN}/{name}") for name in plan.links),
        ]
