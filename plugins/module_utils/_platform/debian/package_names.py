"""The names of the distribution's packages that the components install. The GPU stack has tables of its own."""

from __future__ import annotations

import re

SSH = ["openssh-server", "openssh-client"]
MPI = ["openmpi-bin"]
MPI_HEADERS = ["libopenmpi-dev"]
VERBS = ["rdma-core", "libibverbs1", "ibverbs-providers", "ibverbs-utils", "librdmacm1"]
RDMA_TESTS = ["perftest", "ibverbs-providers", "ibverbs-utils"]
VIRTUAL_ENVIRONMENTS = ["python3-venv"]
EXAMPLE_DATA = ["dataset-fashion-mnist"]
COPYING = ["rsync"]
CONNECTIONS = ["iproute2"]
COMPILERS = ["g++", "make", "python3-dev"]
HOROVOD_BUILD = [*COMPILERS, "cmake", "patch"]
CONTAINER_HOST = ["openssh-client"]
CONTAINER_GPUS = ["nvidia-container-toolkit"]
ENGINES = {"podman": ["podman", "crun"], "docker": ["docker.io"]}
# Only the package of the execution daemon tells a node who its master is.
GRIDENGINE = ["gridengine-client", "gridengine-exec"]
GRIDENGINE_MASTER = ["gridengine-master"]
# mount.nfs reads /etc/protocols, which its package does not ask for.
NFS_CLIENT = ["nfs-common", "netbase"]
NFS_SERVER = ["nfs-kernel-server"]
# Debian 12's plugin for PMIx opens the unversioned libpmix.so.
SLURM = ["munge", "slurm-client", "slurmd", "libpmix-dev", "dbus"]
SLURM_CONTROLLER = ["slurmctld"]
MODULE_COMMAND = ["environment-modules"]

# Those whose versions a survey reports. A missing one costs a visit, not a wrong result.
SURVEYED = re.compile(
    r"openssh-|openmpi-|libopenmpi|rdma-core|libibverbs|ibverbs-|librdmacm|python3-venv|openjdk-|dataset-"
    r"|nvidia-container-|nfs-|slurm|munge|libpmix|environment-modules"
    r"|(dbus|netbase|perftest|podman|rsync|iproute2|g\+\+|make|python3-dev)$"
)
