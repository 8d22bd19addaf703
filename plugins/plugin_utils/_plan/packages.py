"""The distribution's packages that the roles install, and that a bundle therefore holds."""

from __future__ import annotations

SSH = ["openssh-server", "openssh-client"]
MPI = ["openmpi-bin"]
VERBS = ["rdma-core", "libibverbs1", "ibverbs-providers", "ibverbs-utils", "librdmacm1"]
