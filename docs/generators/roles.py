"""What each role is for. Its variables are declared in `Settings` or `LabSettings`, which name the role."""

from __future__ import annotations

from dataclasses import dataclass

from plugins.plugin_utils._lab.settings import LAB_VARIABLES
from plugins.plugin_utils._settings.declaration import Variable
from plugins.plugin_utils._settings.settings import VARIABLES

ALL_VARIABLES = {**VARIABLES, **LAB_VARIABLES}


@dataclass(frozen=True)
class EntryPoint:
    """A file in a role's tasks/ that users may run. It takes all the role's variables."""

    summary: str
    description: str


# In the order of docs/variables.md.
ROLES = {
    "plan": {
        "main": EntryPoint(
            "Survey the nodes and make the plan",
            "Every other role that works on the cluster imports this one first, so its variables apply to all. It "
            "changes nothing. It refuses a request that cannot be met, for all hosts, before any other role starts.",
        )
    },
    "container": {
        "main": EntryPoint(
            "The job stack in a container on each node",
            "Installs the engine, gets one image onto every node and runs it as a service. The roles after it then "
            "work inside that container.",
        )
    },
    "cuda": {
        "main": EntryPoint(
            "One CUDA toolkit for the cluster",
            "Installs the compiler, libraries and command-line tools, without a driver or desktop programs.",
        )
    },
    "explain": {
        "main": EntryPoint(
            "Find the cause of a failure in a log",
            "Reads a job's logs on the controller, writes the report to C(ringup_report_dir), and fails if they show "
            "an error or if nothing could be read.",
        )
    },
    "firewall": {
        "main": EntryPoint(
            "Rules that let the members reach each other",
            "Where ufw or firewalld is on, allows all TCP from each member's cluster address. It never switches a "
            "firewall on.",
        )
    },
    "gpu_sources": {
        "main": EntryPoint(
            "The apt sources of the GPU stack",
            "The roles C(nvidia_driver), C(cuda) and C(nccl) run it by themselves. Hosts without a GPU skip all four.",
        )
    },
    "gridengine": {
        "main": EntryPoint(
            "A Grid Engine queue with one slot for each GPU",
            "Installs the distribution's Grid Engine, or adds to a cell that the head belongs to. Other queues are "
            "left alone.",
        )
    },
    "health": {
        "main": EntryPoint(
            "Each node's own checks, with draining and metrics",
            "Runs C(ringup health) as our Slurm's health check and around its jobs, or else from a systemd timer. It "
            "builds on the role C(job_tools).",
        )
    },
    "horovod": {
        "main": EntryPoint(
            "PyTorch or TensorFlow, with or without Horovod, the same on every node",
            "Downloads and compiles once for each kind of node, through a cache on the controller. It includes the "
            "role C(openmpi).",
        )
    },
    "job_tools": {
        "main": EntryPoint(
            "The command ringup, rsync, iproute2, compilers and perftest",
            "Installs what those who train need on every node, and perftest beside an RDMA adapter. C(ringup) builds "
            "on the roles C(ssh) and C(openmpi).",
        )
    },
    "lab": {
        "main": EntryPoint(
            "A cluster of containers or virtual machines on this machine",
            "Makes a podman container for each host that has O(ringup_lab_node). It needs root or sudo on this "
            "machine.",
        )
    },
    "limits": {
        "main": EntryPoint(
            "Open-file and locked-memory limits for job users", "Locked memory is unlimited where the host allows it."
        )
    },
    "nccl": {
        "main": EntryPoint(
            "One NCCL for the cluster, and its settings",
            "Installs NCCL and, beside an RDMA adapter, the verbs libraries. Writes a marked block at the top of "
            "/etc/nccl.conf with this node's own interface. The site's lines stay below it.",
        )
    },
    "nvidia_driver": {
        "main": EntryPoint(
            "The NVIDIA driver that fits each host",
            "Installs headers, the compute-only driver, the persistence daemon and, with an NVSwitch, Fabric Manager, "
            "and holds them at one version. A driver that is new enough is kept.",
        )
    },
    "offline": {
        "main": EntryPoint(
            "Install from a bundle, with no way out",
            "Delivers the packages of a bundle, and makes them the only source for the roles after it.",
        )
    },
    "openmpi": {
        "main": EntryPoint(
            "Open MPI, its parameters, the hostfile and the job environment",
            "Afterwards a job user's C(mpirun) needs no flags.",
        )
    },
    "proxy": {
        "main": EntryPoint(
            "A proxy for downloads and jobs",
            "Tries the proxy, and then sets apt, pip, the downloads and the job environment to use it. Traffic "
            "between members bypasses it.",
        )
    },
    "remove": {
        "main": EntryPoint(
            "Take away what the collection added",
            "It refuses while jobs run, unless C(ringup_restart) consents. Users' data stays.",
        )
    },
    "shared_folder": {
        "main": EntryPoint(
            "One folder of the head, on all nodes",
            "Exports it over NFS to the members alone. It never hides a folder that holds files.",
        )
    },
    "slurm": {
        "main": EntryPoint(
            "Slurm, from the distribution's packages",
            "The head is the controller, and all members run jobs. It never overwrites a configuration that is not "
            "ours, and ends no job.",
        )
    },
    "smoke": {
        "main": EntryPoint(
            "Prove the cluster with a real all-reduce",
            "Checks each node's health, probes the ports and logins between the nodes, runs the all-reduce, and fails "
            "if the verdict is C(fail).",
        )
    },
    "ssh": {
        "main": EntryPoint(
            "SSH between all nodes, and names that resolve",
            "Gives each job user a key on each node, and runs an sshd for jobs on the cluster address. The "
            "administrator's sshd is never edited.",
        ),
        "keys": EntryPoint(
            "Only make this node's keys", "Run it on all nodes before a play that applies the role in batches."
        ),
    },
    "system_packages": {
        "main": EntryPoint(
            "More of the distribution's packages, wherever jobs run",
            "Installs them on each node, or in the job container's image. A bundle holds them too.",
        )
    },
    "tune": {
        "main": EntryPoint(
            "Search for faster NCCL settings",
            "Proves the cluster, measures candidates against the present settings, and writes the winner to "
            "C(ringup_report_dir). It changes no node. The variables of the role C(smoke) apply too.",
        )
    },
}


def variables_of_role(role: str) -> dict[str, Variable]:
    return {name: variable for name, variable in ALL_VARIABLES.items() if variable.role == role}
