import pytest
from support import native
from support import standin_gpus as gpus
from support.lab import Node

SETTINGS = "STANDIN_MEMORY=4194304\nSTANDIN_MBS=50\nSTANDIN_BUS_MBS=4\n"


@pytest.fixture(scope="session")
def cluster(lab, tmp_path_factory):
    """Two stand-in GPUs in each node, and a file in place of the kernel's log."""
    folder = tmp_path_factory.mktemp("libraries")
    libraries = [*native.standin_gpu_libraries(folder), native.standin_cublas(folder)]
    lab.node4 = Node("node4", lab.folder)
    lab.nodes.append(lab.node4)
    for node in lab.nodes:
        gpus.plug(node.name, gpus.L40S, gpus.L40S)
        gpus.write(node.name, "module/nvidia/version", "580.95.05")
        for library in libraries:
            node.put(library, "/usr/lib")
        node.write("/usr/bin/nvidia-smi", gpus.NVIDIA_SMI.replace("VERSION", "580.95.05"))
        node.write("/etc/standin.conf", SETTINGS)
        node.sh("echo '5,0,0,-;Linux version 6.1.0' > /dev/kmsg; chmod 600 /dev/kmsg")
        node.sh("chmod +x /usr/bin/nvidia-smi; ldconfig")
    lab.play("site", "--skip-tags=packages").passed()
    return lab
