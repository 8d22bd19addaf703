"""The files behind `module load horovod`, which a scheduler's users expect."""

from __future__ import annotations

from .._base import files, paths
from .._launch import mpi_prefix
from . import config_files
from .config_files import Entry
from .frameworks import activation

_MODULE = """#%Module1.0
# Written by ringup.cluster.
module-whatis "Horovod for {name}"
conflict horovod
prepend-path PATH /opt/ringup/{name}
# Two jobs on one node would bind their ranks to the same cores.
setenv OMPI_MCA_hwloc_base_binding_policy none
setenv PRTE_MCA_hwloc_default_binding_policy none
"""
_PROFILE = f"""# Written by ringup.cluster.
case ":${{MODULEPATH:-}}:" in
*:{paths.MODULE_FILES}:*) ;;
*) export MODULEPATH="${{MODULEPATH:+$MODULEPATH:}}{paths.MODULE_FILES}" ;;
esac
"""


def mpi_lines(prefix: str) -> str:
    folders = [f"{prefix}/lib", *mpi_prefix.companions(prefix)]
    lines = [f"prepend-path PATH {prefix}/bin", f"prepend-path LD_LIBRARY_PATH {':'.join(folders)}"]
    lines += [f"setenv {name} {value}" for name, value in mpi_prefix.variables(prefix).items()]
    return "".join(f"{line}\n" for line in lines)


def write(prefix: str | None, check_mode: bool) -> list[str]:
    """Write a module file for each framework, in Tcl, which Environment Modules and Lmod both read."""
    names = list(activation.installed())
    mpi = mpi_lines(prefix) if prefix else ""
    entries = [
        Entry(f"{paths.MODULE_FILES}/horovod/{name}", content=_MODULE.format(name=name) + mpi, program=True)
        for name in names
    ]
    if default := files.read_state(paths.FRAMEWORKS_STATE, paths.FRAMEWORKS_FORMAT).get("default"):
        entries.append(
            Entry(
                f"{paths.MODULE_FILES}/horovod/.version",
                content=f'#%Module1.0\nset ModulesVersion "{default}"\n',
                program=True,
            )
        )
    entries += [
        Entry(f"{paths.MODULE_FILES}/horovod", only=[*names, ".version"]),
        Entry(paths.MODULES_PROFILE, content=_PROFILE, program=True),
    ]
    return [f"write {change.path}" for change in config_files.apply(entries, check_mode)]
