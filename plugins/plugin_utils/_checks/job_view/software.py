"""Programs, libraries and settings that a node lacks, or in which it differs from the others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ....module_utils._checks.gpu_state.steps import GPU_STATE
from ....module_utils._checks.job_view.model import JobView, Library, Python
from ....module_utils._launch.rank.libmpi import SONAME as LIBMPI
from ..._diagnosis.advice import site_or
from ..._diagnosis.findings import Finding, Severity, by_value, drift, error, listing, warning
from ..._diagnosis.messages import recognise
from ..._plan.mode import Mode
from ..._plan.model import Plan
from ..launches.results import sweeps
from ..observations import Observations
from .interfaces import interface_findings
from .logins import login_findings
from .mca import ODD_SETTING, odd_settings
from .results import examined

LIBNCCL, LIBCUDA, LIBVERBS = "libnccl.so.2", "libcuda.so.1", "libibverbs.so.1"
# A launcher may make up for these by its prefix, and they fail at once where it does not. So a launch decides.
# An odd setting is likewise a fault only by the launch that failed, which it then explains.
SUSPICIONS = ("remote-path", "lib-path", ODD_SETTING)
KEY_PACKAGES = ("horovod", "torch", "tensorflow", "tensorflow-cpu", "mpi4py")
_FRAMEWORK_PACKAGES = {"pytorch": ("torch",), "tensorflow": ("tensorflow", "tensorflow-cpu")}
_OWN_SETTINGS = ("SOCKET_IFNAME", "IB_HCA", "IB_GID_INDEX", "HOSTID", "TOPO_FILE", "CONF_FILE", "DEBUG_FILE")
_MUST_AGREE = ("IB_DISABLE", "NET", "ALGO", "PROTO", "BUFFSIZE", "SOCKET_FAMILY", "SOCKET_NTHREADS", "NSOCKS_PERTHREAD")


def _suspicion(finding: Finding, backend: str, seen: Observations, managed: bool) -> Finding:
    result = next((one for one in sweeps(seen) if one.allreduce.backend == backend), None)
    severity: Severity = "error" if managed else "warning"
    if result and result.allreduce.complete and finding.hosts[0] in result.allreduce.hosts:
        severity = "warning" if managed else "info"
    elif result and result.problem and result.problem.kind in ("hang", "exit", "error"):
        told = recognise(result.output)
        severity = severity if told and told[0] not in SUSPICIONS else "error"
    return replace(finding, severity=severity)


def _has_open_mpi(view: JobView) -> bool:
    return view.mpi_version.startswith("Open MPI ") and view.has_daemon


def uses_another_mpi(seen: Observations, plan: Plan) -> bool:
    """On all nodes alike, which is its owner's choice and no fault."""
    versions = [view.mpi_version for view in examined(seen).job_views.values()]
    return (
        not plan.proof.managed and bool(versions) and all(one and not one.startswith("Open MPI ") for one in versions)
    )


def has_only_pythons_nccl(view: JobView) -> bool:
    """A framework from pip finds the NCCL that came with it, without the loader's help."""
    bundled = any(name.startswith("nvidia-nccl") for one in view.pythons.values() for name in one.packages)
    return bundled and not view.configured_nofile and bool(view.libraries.get(LIBNCCL, Library()).error)


def _mpi(seen: Observations, plan: Plan) -> Iterator[Finding]:
    managed, views = plan.proof.managed, {} if uses_another_mpi(seen, plan) else examined(seen).job_views
    for host, view in views.items():
        if view.mpi_version and not view.mpi_version.startswith("Open MPI "):
            evidence = f"{view.mpirun} is not Open MPI's ({view.mpi_version}), so each rank would be a world of one."
            fix = "Put Open MPI's folder first on the job user's PATH there, or set ringup_mpi_prefix."
            fix = "Run site, and see that no start-up file puts another MPI first on PATH." if managed else fix
            yield error("mpi-flavour-mix", [host], evidence, fix)
        elif not _has_open_mpi(view):
            lacking = "Open MPI's daemon" if view.mpi_version else "working mpirun"
            evidence = f"A job's login finds no {lacking} on its PATH, {view.path}."
            fix = "Install Open MPI there, and set PATH at the top of ~/.bashrc; or set ringup_mpi_prefix."
            fix = "Run site, and see that ~/.bashrc does not replace PATH." if managed else fix
            if plan.proof.library_folders:
                prefix = plan.proof.library_folders[0].removesuffix("/lib")
                evidence = f"A job's login finds no {lacking} in {prefix}/bin."
                fix = "Install that Open MPI there, or set ringup_mpi_prefix to one that all nodes have."
            yield _suspicion(error("remote-path", [host], evidence, fix), "mpi", seen, managed)
    versions = [(host, view.mpi_version.split()[-1]) for host, view in views.items() if _has_open_mpi(view)]
    series = {version.rpartition(".")[0] for _, version in versions}
    fix = "Put one build first on PATH everywhere; `type -a mpirun` lists them."
    yield from drift("mpi-version-mismatch", "Open MPI", versions, fix, grave=len(series) > 1)


def _libraries(seen: Observations, plan: Plan) -> Iterator[Finding]:
    versions = []
    for host, view in examined(seen).job_views.items():
        wanted = {LIBMPI: "mpi"} if _has_open_mpi(view) else {}
        # `accept` tests that one.
        if has_only_pythons_nccl(view) and seen.mode is not Mode.ACCEPT:
            fix = "Put that package's lib folder in a file in /etc/ld.so.conf.d, and run `ldconfig`."
            yield warning("not-proven", [host], "Its only NCCL is inside a Python package, and was not tested.", fix)
        elif host in seen.of(GPU_STATE) and seen.of(GPU_STATE)[host].gpus and not has_only_pythons_nccl(view):
            wanted[LIBNCCL] = "nccl"
        for name, backend in wanted.items():
            if name in view.libraries and (reason := view.libraries[name].error):
                fix = site_or(plan, "name its folder in a file in /etc/ld.so.conf.d and run `ldconfig`.")
                finding = error("lib-path", [host], f"A job cannot load {name}: {reason}.", fix)
                yield _suspicion(finding, backend, seen, plan.proof.managed)
        nccl, cuda = view.libraries.get(LIBNCCL), view.libraries.get(LIBCUDA)
        if nccl and nccl.version:
            versions.append((host, nccl.version))
        if nccl and cuda and nccl.cuda and cuda.cuda and int(float(nccl.cuda)) > int(float(cuda.cuda)):
            evidence = f"Its NCCL is built for CUDA {nccl.cuda}, and its driver runs at most CUDA {cuda.cuda}."
            fix = site_or(plan, f"install an NCCL whose version ends in +cuda{cuda.cuda.split('.')[0]}.x.")
            yield error("driver-too-old", [host], evidence, fix)
    yield from drift("nccl-version-mismatch", "NCCL", versions, site_or(plan, "install one version on all nodes."))


def _settings(views: Mapping[str, JobView]) -> Iterator[Finding]:
    """One finding, however many lines differ."""
    names = {name for view in views.values() for name in view.settings if name[5:] not in _OWN_SETTINGS}
    names = {name for name in names if len({view.setting(name) for view in views.values()}) > 1}

    def said(view: JobView) -> str:
        lines = ["{}={} ({})".format(name, *view.settings[name]) for name in sorted(names & view.settings.keys())]
        return listing(lines, 4) or "nothing"

    fix = "Remove the odd lines, and put what all nodes need in ringup_nccl_conf or in every /etc/nccl.conf."
    values = [(host, said(view)) for host, view in views.items()]
    grave = any(name[5:] in _MUST_AGREE for name in names)
    yield from drift("env-not-forwarded", "What NCCL is set to", values, fix, grave)


def _horovod_fault(python: Python) -> str:
    built = python.horovod_built_for
    if built is None:
        return ""
    have = {name: next(filter(None, map(python.packages.get, of)), "") for name, of in _FRAMEWORK_PACKAGES.items()}
    for name, version in have.items():
        if version and name in built and str(built[name]).partition("+")[0] != version.partition("+")[0]:
            return f"was compiled against {name} {built[name]}, but {version} is installed"
    present = [name for name, version in have.items() if version]
    return f"was compiled without {present[0]}" if present and not built.keys() & present else ""


def _pythons(command: str, pythons: Mapping[str, Python | None], managed: bool) -> Iterator[Finding]:
    found = [one for one in pythons.values() if one]
    if not any(one.virtual or one.packages.keys() & KEY_PACKAGES for one in found):
        return
    fix = "Install one environment at one path on all nodes, and call its interpreter by that path."
    fix = "Remove the environment's folder there, and run site." if managed else fix
    faults = {host: fault for host, one in pythons.items() if one and (fault := _horovod_fault(one))}
    for host, fault in faults.items():
        again = "Run `pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation horovod`."
        yield error("horovod-build", [host], f"Horovod {fault}.", fix if managed else again)
    # A system's Python has packages for many purposes, and only those of training need to agree.
    names = {name for one in found for name in one.packages if one.virtual or name in (*KEY_PACKAGES, "numpy")}
    names = {name for name in names if len({one.packages.get(name) for one in found}) > 1}
    apart = len({one.prefix for one in found}) > 1
    shown = sorted(names, key=lambda name: (name not in KEY_PACKAGES, name))

    def said(one: Python | None) -> str:
        if one is None:
            return "none"
        packages = [f"{name} {one.packages[name]}" if name in one.packages else f"no {name}" for name in shown]
        return f"{one.prefix} ({one.version})" + ("" if apart or not packages else f" with {listing(packages, 4)}")

    values = [(host, said(one)) for host, one in pythons.items() if host not in faults]
    grave = len(found) < len(pythons) or bool(names & set(KEY_PACKAGES) and not apart)
    yield from drift("python-env-differs", f"`{command}` in a job's login", values, fix, grave)


def _files(seen: Observations) -> Iterator[Finding]:
    views = examined(seen).job_views
    for path in seen.settings.job_files:
        files = {host: view.files[path] for host, view in views.items() if path in view.files}
        fix = "Copy it to every node, or put it on a shared file system."
        for reason, hosts in by_value((host, one.error) for host, one in files.items() if one.error).items():
            yield error("script-missing", hosts, f"A job cannot read {path}: {reason}.", fix)
        yield from drift("script-missing", path, ((h, one.digest) for h, one in files.items() if not one.error), fix)
    for host, view in views.items():
        program = view.files.get(seen.settings.nccl_tests or "")
        if program and program.uses_mpi is False:
            evidence = f"{seen.settings.nccl_tests} is built without MPI, so each node would test only itself."
            yield warning("no-mpi-build", [host], evidence, "Build it anew: `make clean && make MPI=1`.")


def _installed(seen: Observations, plan: Plan) -> Iterator[Finding]:
    yield from _mpi(seen, plan)
    yield from _libraries(seen, plan)
    yield from _settings(
        {host: view for host, view in examined(seen).views.items() if plan.nodes[host].gpus or not plan.has_gpus}
    )
    yield from _files(seen)
    # A broken PATH hides Python too, and is one fault.
    views = {host: view for host, view in examined(seen).job_views.items() if view.mpirun}
    # `accept` asks python3 only whether it has PyTorch. The system's may differ from node to node.
    for command in dict.fromkeys(name for view in views.values() for name in view.pythons if name != "python3"):
        yield from _pythons(
            command, {host: view.pythons.get(command) for host, view in views.items()}, plan.proof.managed
        )


def software_findings(seen: Observations, plan: Plan) -> Iterator[Finding]:
    found = list(_installed(seen, plan))
    yield from found
    if any(one.problem for one in sweeps(seen)):
        yield from odd_settings(seen, [*found, *interface_findings(seen, plan), *login_findings(seen, plan)])
