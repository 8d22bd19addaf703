"""The `ringup_` variables of a host. After a change here, `make docs` rewrites the argument specs and the manual.

This package imports nothing of Ansible and runs on Python 3.9, so that code on the nodes can use it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._diagnosis.findings import by_value, error, odd_ones, refuse_if, spread
from . import validators
from .declaration import Variable, variable, variables_of
from .slurm_options import read_job_options, read_partitions, read_slurm_settings
from .sshd_options import RESERVED, read_sshd_options

PREFIX = "ringup_"


@dataclass(frozen=True)
class Settings:
    hosts: str = variable(
        "cluster",
        validators.text,
        role="plan",
        shared=True,
        doc="The pattern that defines the members. The first is the head. Give it with C(-e).",
    )
    user: str = variable(
        "root",
        validators.user,
        role="plan",
        shared=True,
        doc="The job user who runs the smoke test. Left unset, C(run_smoke) takes the one that C(site) was given, or "
        "else the login user.",
    )
    users: list[str] = variable(
        [],
        validators.list_of(validators.user_or_group),
        role="plan",
        shared=True,
        doc="More job users, or C(@groups). They are looked up, never created.",
    )
    network: str | None = variable(
        None,
        validators.subnet,
        role="plan",
        shared=True,
        doc="The cluster's subnet, as CIDR. For routed nodes, a range that holds one address of each. By default, the "
        "fastest network that all nodes share. The choice stands until this variable changes it.",
    )
    slots: int | None = variable(
        None,
        validators.integer(1, 4096),
        role="plan",
        doc="The number of ranks on this host. By default its number of GPUs, or else 1.",
    )
    serial: str | None = variable(
        None,
        validators.matching(r"[1-9][0-9]*%?", "a number of nodes, or a percentage"),
        role="plan",
        doc="How many nodes C(site) changes at a time, as a number or a percentage. By default all. Where the "
        "members' values differ, the smallest counts.",
    )
    reboot: bool = variable(False, validators.boolean, role="plan", doc="Consent to reboot a node.")
    restart: bool = variable(
        False, validators.boolean, role="plan", doc="Consent to restart or remove a service under running jobs."
    )
    replace_driver: bool = variable(
        False, validators.boolean, role="plan", doc="Consent to replace an installed NVIDIA driver."
    )

    ssh_port: int = variable(
        12345,
        validators.integer(1, 65535),
        role="ssh",
        shared=True,
        doc="The port for logins between nodes. If the site's own sshd holds it, jobs use that one, and the keys go "
        "into the users' homes.",
    )
    rotate_keys: bool = variable(
        False,
        validators.boolean,
        role="ssh",
        shared=True,
        doc="Replace every key of the jobs in this run. Give it with C(-e), and with all nodes up.",
    )
    sshd_options: dict[str, str] = variable(
        {},
        read_sshd_options,
        role="ssh",
        doc="More settings for the job sshd, from keyword to value. They come before ours, and so override a setting "
        "such as C(MaxStartups) or C(DisableForwarding). YAML's true and false become V(yes) and V(no). These "
        f"keywords are refused: {', '.join(RESERVED)}.",
    )

    open_firewall: bool = variable(
        False,
        validators.boolean,
        role="firewall",
        doc="Consent to add the rules. Those of a member that has left are withdrawn without it.",
    )

    nofile: int = variable(
        1048576,
        validators.integer(1024, 2**31 - 64),
        role="limits",
        doc="The open-file limit. It is lowered, with a warning, to what the host allows.",
    )

    system_packages: list[str] = variable(
        [],
        validators.list_of(validators.package),
        role="system_packages",
        shared=True,
        doc="The names of the packages, such as V(libhdf5-dev), without a version or an architecture.",
    )

    mpi_prefix: str | None = variable(
        None,
        validators.path,
        role="openmpi",
        shared=True,
        doc="The prefix of an Open MPI 4 or 5 that is on all nodes. By default the distribution's is installed. The "
        "site's own is taken instead where a package blocks the distribution's, or where a job user's login would "
        "mix the two.",
    )
    mpi_params: dict[str, str | None] = variable(
        {},
        validators.parameters,
        role="openmpi",
        doc="Extra or overriding MCA parameters. A null value drops one of ours.",
    )

    use_gpus: bool = variable(
        True, validators.boolean, role="gpu_sources", doc="Set it to false to treat this host as one without a GPU."
    )
    gpu_source: str = variable(
        "auto",
        validators.one_of("auto", "nvidia", "distribution"),
        role="gpu_sources",
        shared=True,
        doc="Whose packages to use, NVIDIA's or the distribution's own. V(auto) takes the first that fits, and the "
        "other source's driver where the first has no complete one.",
    )
    nvidia_repository: str | None = variable(
        None,
        validators.url,
        role="gpu_sources",
        doc="The URL of a mirror of NVIDIA's repository, above folders such as C(ubuntu2404/x86_64).",
    )
    nvidia_key_url: str | None = variable(
        None,
        validators.url,
        role="gpu_sources",
        doc="The URL of the repository's key. By default NVIDIA's file name, within the repository.",
    )
    nvidia_key_fingerprint: str | None = variable(
        None,
        validators.matching("[0-9A-Fa-f]{40}", "40 hexadecimal digits"),
        role="gpu_sources",
        doc="The fingerprint that the key must have, for a mirror that signs anew. By default NVIDIA's.",
    )

    driver_branch: int | None = variable(
        None,
        validators.integer(300, 999),
        role="nvidia_driver",
        shared=True,
        doc="The driver's branch, such as V(580). By default one that fits each host's GPUs and the cluster's CUDA.",
    )
    driver_modules: str | None = variable(
        None,
        validators.one_of("open", "proprietary"),
        role="nvidia_driver",
        shared=True,
        doc="The kernel modules. By default open, where the GPUs allow it.",
    )

    cuda_version: str | None = variable(
        None,
        validators.matching(r"\d\d(\.\d+)?", "a version such as 12.9"),
        role="cuda",
        shared=True,
        doc="Such as V(12) or V(12.9). By default one that fits all GPUs, and follows an installed toolkit or a kept "
        "driver. The choice stands until this variable changes it.",
    )
    cuda_toolkit: bool = variable(
        True,
        validators.boolean,
        role="cuda",
        doc="Set it to false to leave the toolkit out. NCCL and the smoke test do not need it.",
    )

    nccl_version: str | None = variable(
        None,
        validators.nccl_version,
        role="nccl",
        shared=True,
        doc='Such as V("2.27") or V("2.27.5"). By default the installed one, or the newest that is offered for the '
        "cluster's CUDA.",
    )
    pip_index_url: str | None = variable(
        None,
        validators.url,
        role="nccl",
        doc="The index for the frameworks, and for NVIDIA's wheel where apt has no NCCL. By default the node's own "
        "pip settings decide.",
    )
    nccl_conf: dict[str, str | None] = variable(
        {},
        validators.parameters,
        role="nccl",
        doc="Extra or overriding lines of /etc/nccl.conf. A null value drops one of ours.",
    )

    frameworks: list[str] = variable(
        ["pytorch"],
        validators.list_of(validators.one_of("pytorch", "tensorflow")),
        role="horovod",
        shared=True,
        doc="The frameworks to install. The first gives C(python) and C(horovodrun). An empty list means none, and "
        "leaves alone what is installed.",
    )
    horovod: bool = variable(
        True,
        validators.boolean,
        role="horovod",
        shared=True,
        doc="Set it to false to install the frameworks alone. Nothing is compiled then.",
    )
    build_tools: bool = variable(
        True,
        validators.boolean,
        role="job_tools",
        shared=True,
        doc="Install compilers and the headers of Python and Open MPI on every node, for C(mpicc) and "
        "C(torch.compile). Left unset, it is true only where there is a framework.",
    )
    pytorch_version: str | None = variable(
        None,
        validators.release,
        role="horovod",
        shared=True,
        doc="Such as V(2.10.0) or V(2.10.0+cu126). By default one that supports the cluster's GPUs.",
    )
    tensorflow_version: str | None = variable(
        None,
        validators.release,
        role="horovod",
        shared=True,
        doc="Such as V(2.21.0). By default the one that the patches are tested with.",
    )
    pip_packages: list[str] = variable(
        [],
        validators.requirements,
        role="horovod",
        shared=True,
        doc="More requirements for each environment. Their programs are on a job's PATH.",
    )
    spark: bool = variable(
        False,
        validators.boolean,
        role="horovod",
        shared=True,
        doc="Add pyspark to PyTorch's environment, and install Java.",
    )
    example_data: bool = variable(
        False,
        validators.boolean,
        role="horovod",
        doc="Install the distribution's Fashion-MNIST, which one example trains on.",
    )
    cache_dir: str = variable(
        "~/.cache/ringup/horovod",
        validators.text,
        role="horovod",
        shared=True,
        doc="The controller's folder for wheels. It may be deleted at any time.",
    )

    proxy: str | None = variable(
        None,
        validators.proxy,
        role="proxy",
        secret=True,
        doc="Such as V(http://user:password@proxy.example:3128). Keep one with a password in a vault, and not on the "
        "command line.",
    )
    proxy_ca: str | None = variable(
        None,
        validators.text,
        role="proxy",
        doc="A PEM file on the controller with the CA certificate of a proxy that opens TLS.",
    )
    proxy_login_for_jobs: bool = variable(
        False, validators.boolean, role="proxy", doc="Give jobs the proxy's user name and password too."
    )
    no_proxy: list[str] = variable(
        [],
        validators.list_of(validators.matching(r"[\w.*:/-]+", "a host, domain or subnet")),
        role="proxy",
        doc="More hosts that are reached directly, such as a mirror on site.",
    )

    bundle: str | None = variable(
        None,
        validators.text,
        role="offline",
        shared=True,
        doc="A bundle on the controller. The playbook C(bundle) writes it, by default as ringup-bundle.tar, and "
        "C(site) installs from it.",
    )

    container: str | None = variable(
        None,
        validators.one_of("podman", "docker"),
        role="container",
        shared=True,
        doc="The engine that runs the job stack in a container. The host then keeps only the driver, the engine and "
        "the container toolkit.",
    )
    container_base: str | None = variable(
        None,
        validators.image,
        role="container",
        shared=True,
        doc="The Debian or Ubuntu image to build on. By default the builder's own release, made from its package "
        "sources.",
    )
    container_image: str | None = variable(
        None,
        validators.image,
        role="container",
        shared=True,
        doc="A ready image, which one node has or can pull. Nothing is built or installed into it.",
    )
    container_volumes: list[str] = variable(
        [],
        validators.list_of(validators.volume),
        role="container",
        doc="More volumes, as V(SOURCE:/PATH). The job users' homes are always there.",
    )

    gridengine: bool = variable(
        False,
        validators.boolean,
        role="gridengine",
        shared=True,
        doc="Set up the queue, C(cuda-wrapper.sh) and the module files.",
    )
    gridengine_root: str = variable(
        "/var/lib/gridengine",
        validators.path,
        role="gridengine",
        shared=True,
        doc="SGE_ROOT. Under any but the distribution's, nothing of Grid Engine is installed or started.",
    )
    gridengine_cell: str = variable("default", validators.word, role="gridengine", shared=True, doc="SGE_CELL.")

    slurm: bool = variable(
        False,
        validators.boolean,
        role="slurm",
        shared=True,
        doc="Set up Slurm, with the head as its controller. Only root then has keys for the job sshd, and every user "
        "with an account can submit jobs. Unsetting it leaves Slurm as it is.",
    )
    slurm_settings: dict[str, str | None] = variable(
        {},
        read_slurm_settings,
        role="slurm",
        shared=True,
        doc="Extra or overriding lines of slurm.conf. A null value drops one of ours.",
    )
    slurm_partitions: dict[str, dict[str, str]] = variable(
        {},
        read_partitions,
        role="slurm",
        shared=True,
        doc="More partitions, from the name to its settings, such as C(Nodes) and C(MaxTime). Those under V(main) "
        "change our own partition, which holds all nodes.",
    )
    shared_folder: str | None = variable(
        None,
        validators.path,
        role="shared_folder",
        shared=True,
        doc="A folder that the head exports over NFS to the members alone, at the same path.",
    )
    health_interval: int | None = variable(
        None,
        validators.integer(10, 65533),
        role="health",
        shared=True,
        doc="Seconds between a node's own checks. With our Slurm, it also checks before and after each job.",
    )
    drain: bool = variable(
        False,
        validators.boolean,
        role="health",
        shared=True,
        doc="Consent to take a node with an error out of Slurm's service, and to put it back once it has stayed "
        "healthy. It needs C(ringup_health_interval).",
    )
    drain_ceiling: int = variable(
        20,
        validators.integer(1, 100),
        role="health",
        shared=True,
        doc="The most nodes that may be drained by our checks at one time, in percent of the members. It is rounded "
        "down, but one node may always be.",
    )
    metrics_dir: str | None = variable(
        None,
        validators.path,
        role="health",
        doc="The folder of node_exporter's textfile collector, for the results of those checks. It needs "
        "C(ringup_health_interval).",
    )
    timeout: int = variable(60, validators.integer(5, 86400), role="smoke", shared=True, doc="Seconds for one launch.")
    max_bytes: int = variable(
        256 * 2**20,
        validators.integer(16, 2**32),
        role="smoke",
        shared=True,
        doc="The largest message of the sweep. It stops earlier where memory or the deadline would not allow it.",
    )
    report_dir: str = variable(
        "reports/latest",
        validators.text,
        role="smoke",
        shared=True,
        doc="Where the playbooks write the report, relative to where the command was run.",
    )
    job_files: list[str] = variable(
        [],
        validators.list_of(validators.path),
        role="smoke",
        shared=True,
        doc="Programs and data that C(doctor) expects at the same path, and with the same content, on every node.",
    )
    through_queue: bool = variable(
        True,
        validators.boolean,
        role="smoke",
        shared=True,
        doc="Where the nodes belong to a Slurm, or the role C(gridengine) has made its queue, launch as its jobs, so "
        "as to trample no other job.",
    )
    queue_wait: int = variable(
        300,
        validators.integer(5, 7 * 86400),
        role="smoke",
        shared=True,
        doc="Seconds that such a job waits for its slots, before the cluster is reported as busy.",
    )
    slurm_job_options: list[str] = variable(
        [],
        read_job_options,
        role="smoke",
        shared=True,
        doc="More options for such a job in Slurm, where the site demands them, such as V(--account=ops) or "
        "V(--reservation=repairs).",
    )
    min_busbw: float | None = variable(
        None,
        validators.positive_number,
        role="smoke",
        shared=True,
        doc="Fail below this bus bandwidth, in GB/s, at the largest size. It applies to NCCL where there are GPUs, "
        "and else to MPI.",
    )
    expect: dict[str, float] = variable(
        {},
        validators.expectations,
        role="smoke",
        doc="The least that a node must have: C(gpus), C(rdma_ports) that are active on the rails, and C(rdma_gbits) "
        "on each of those. With C(rdma_ports) at V(0), its RDMA adapters are left aside.",
    )
    xid_actions: dict[str, str] = variable(
        {},
        validators.xid_actions,
        role="smoke",
        doc="What an Xid or an SXid calls for, by its number, in place of our table: V(ignore), V(warn), V(reset), "
        "V(reboot) or V(replace). C(site) stores it on the nodes for C(ringup health), with C(ringup_expect).",
    )
    accept_minutes: float = variable(
        10,
        validators.number(0.05, 10080),
        role="smoke",
        shared=True,
        doc="The length of the burn-in of C(accept).",
    )
    accept_dcgm_level: int = variable(
        2,
        validators.integer(0, 4),
        role="smoke",
        shared=True,
        doc="The level of C(dcgmi diag) in C(accept), where DCGM is installed. Level 1 takes seconds, 2 about two "
        "minutes, 3 a quarter of an hour and 4 over two hours. V(0) leaves it out.",
    )
    deadline_factor: int = variable(
        1,
        validators.integer(1, 100),
        role="smoke",
        shared=True,
        doc="Stretches the deadlines of the survey and the checks, for nodes that are slow by nature, as emulated ones "
        "are. C(ringup_timeout) stays as it is set.",
    )
    test_busy_gpus: bool = variable(
        False,
        validators.boolean,
        role="smoke",
        doc="Consent to test GPUs that are in use, and the links and rails of a node that runs jobs.",
    )
    benchmark_max_bytes: int = variable(
        8 * 2**30, validators.integer(16, 2**37), role="smoke", shared=True, doc="The largest message of C(benchmark)."
    )
    benchmark_timeout: int = variable(
        600, validators.integer(5, 86400), role="smoke", shared=True, doc="Seconds for one long sweep of C(benchmark)."
    )
    nccl_tests: str | None = variable(
        None,
        validators.path,
        role="smoke",
        shared=True,
        doc="The path of your own C(all_reduce_perf) on the head. C(benchmark) copies it to that path on the GPU "
        "nodes and runs it.",
    )

    tune_seconds: int = variable(
        140, validators.integer(10, 86400), role="tune", shared=True, doc="Seconds for the search, after the proof."
    )
    tune_bytes: int = variable(
        128 * 2**20,
        validators.integer(2**20, 2**32),
        role="tune",
        shared=True,
        doc="The size of message to speed up. It is lowered to the largest that the proof reached.",
    )

    log: list[str] = variable(
        [],
        validators.one_or_more(validators.text),
        role="explain",
        doc="A log, a folder of logs, or a list of those, relative to where the command was run. Text is one path, and "
        "is not split at commas. V(/dev/stdin) reads a pipe.",
    )

    remove_packages: bool = variable(
        False,
        validators.boolean,
        role="remove",
        doc="Also purge the packages that the collection installed, as far as nothing else has come to need them.",
    )

    # The names above that the user set. The others hold defaults.
    given: list[str] = field(default_factory=list)


VARIABLES = variables_of(Settings, PREFIX)


def smallest_batch(settings: Mapping[str, Settings]) -> str:
    """The most careful of the members' values of ringup_serial."""

    def size(batch: str) -> float:
        return int(batch[:-1]) * len(settings) / 100 if batch.endswith("%") else int(batch)

    return min((one.serial for one in settings.values() if one.serial), key=size, default="100%")


def check_shared(settings: Mapping[str, object], declared: Mapping[str, Variable] = VARIABLES) -> None:
    """Refuse each shared variable that differs between the hosts' settings."""
    problems = []
    for name, one in declared.items():
        if one.shared:
            groups = by_value((host, getattr(own, one.name)) for host, own in settings.items())
            if len(groups) > 1:
                evidence = f"{name} must be the same on all nodes, but is {spread(groups)}."
                problems.append(error("bad-variable", odd_ones(groups), evidence, "Set it once, for the group."))
    refuse_if(problems)
