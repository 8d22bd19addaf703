"""The tests build on each other, in order. alice and bob have accounts, and no SSH key."""

import pytest
from support import native
from support import standin_gpus as gpus
from support.slurm import Slurm, add_users

DRIVER = "580.95.05"
DROP_INS = "/run/systemd/system/slurmctld.service.d"
# As in a large cluster, the new controller asks the nodes for their GPUs before the play's next task reaches them.
SLOW_START = f"mkdir -p {DROP_INS}; printf '[Service]\\nExecStartPost=/bin/sleep 10\\n' > {DROP_INS}/slow.conf"


@pytest.fixture(scope="session")
def slurm(lab):
    add_users(lab)
    return Slurm(lab)


@pytest.fixture(scope="session")
def site(lab, slurm, cache):
    return lambda *arguments, **variables: lab.play("site", *arguments, ringup_cache_dir=str(cache), **variables)


@pytest.fixture(scope="session")
def configure(site):
    """`site` for nodes with stand-in GPUs. It leaves the installed PyTorch, which is for CPUs, as it is."""
    return lambda *arguments, **variables: site("--skip-tags=packages,smoke", *arguments, **variables).ended()


@pytest.fixture(scope="session")
def cluster(lab, configure, tmp_path_factory):
    """Two stand-in GPUs in each node. Slurm takes only devices for them, so they are links to two others."""
    folder = tmp_path_factory.mktemp("libraries")
    libraries = [*native.standin_gpu_libraries(folder), native.standin_cublas(folder)]
    for node in lab.nodes:
        gpus.plug(node.name, gpus.L40S, gpus.L40S)
        gpus.write(node.name, "module/nvidia/version", DRIVER)
        for library in libraries:
            node.put(library, "/usr/lib")
        node.write("/usr/bin/nvidia-smi", gpus.NVIDIA_SMI.replace("VERSION", DRIVER))
        node.write("/etc/standin.conf", "STANDIN_MEMORY=4194304\nSTANDIN_MBS=50\nSTANDIN_BUS_MBS=4\n")
        node.sh("echo '5,0,0,-;Linux version 6.1.0' > /dev/kmsg; chmod 600 /dev/kmsg")
        node.sh("chmod +x /usr/bin/nvidia-smi; ldconfig; ln -sf zero /dev/nvidia0; ln -sf full /dev/nvidia1")
    with lab.node1.broken(SLOW_START, f"rm -r {DROP_INS}; systemctl daemon-reload"):
        configure()
    return lab


@pytest.fixture
def empty_queue_afterwards(slurm):
    yield
    slurm.cancel_all()
