#!/bin/sh
# Written by ringup.cluster. On a rank of mpirun, it starts the Python that the caller has under this name.
# The launcher joins these lines with semicolons, so each must be a whole command.
if [ "${0##*/}" = python ]; then real=$OMPI_RINGUP_PYTHON wanted=$OMPI_RINGUP_PYTHON_IS; else real=$OMPI_RINGUP_PYTHON3 wanted=$OMPI_RINGUP_PYTHON3_IS; fi
# `conda activate` in a rank's own script replaces an entry of PATH that lies behind this folder.
[ -z "$OMPI_RINGUP_CONDA" ] || [ "${CONDA_PREFIX:-$OMPI_RINGUP_CONDA}" = "$OMPI_RINGUP_CONDA" ] || real=$CONDA_PREFIX/bin/${0##*/} wanted=
[ -n "$real" ] || { echo "${0##*/}: not found" >&2; exit 127; }
[ -x "$real" ] || { echo "$(uname -n): $real is missing. Make that environment on every node, or deactivate it." >&2; exit 127; }
[ -z "$wanted" ] || found=$("$real" -c "import sys; print(sys.version.split()[0], 'in', sys.prefix)" </dev/null)
[ -z "$wanted" ] || [ "$found" = "$wanted" ] || echo "$(uname -n): $real is Python $found, but beside mpirun it is $wanted. Make them the same." >&2
case $real in /opt/ringup/* | /usr/bin/* | /bin/*) ;; *) [ -z "$wanted" ] || [ "$found" = "$wanted" ] || exit 126 ;; esac
exec "$real" "$@"
