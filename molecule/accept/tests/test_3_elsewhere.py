"""`accept` on clusters that the collection did not build."""

import pytest
from support import standin_gpus as gpus
from support.lab import address

SITE = "/usr/local/lib/python3.11/dist-packages"
INTO_WHEELS = f"""
mkdir -p {SITE}/nvidia/nccl/lib {SITE}/nvidia/cublas/lib {SITE}/nvidia_nccl_cu12-2.27.5.dist-info
printf 'Name: nvidia-nccl-cu12\\nVersion: 2.27.5\\n' > {SITE}/nvidia_nccl_cu12-2.27.5.dist-info/METADATA
mv /usr/lib/libnccl.so.2 {SITE}/nvidia/nccl/lib; mv /usr/lib/libcublas.so.12 {SITE}/nvidia/cublas/lib; ldconfig
"""


@pytest.fixture(scope="module")
def by_hand(cluster):
    """Open MPI from a package, one key on the head, and NVIDIA's libraries only in wheels."""
    cluster.play("remove").ended()
    key = cluster.node1.sh("ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519; cat .ssh/id_ed25519.pub", "admin")
    names = [node.name for node in cluster.nodes]
    for node in cluster.nodes:
        gpus.plug(node.name, gpus.L40S, gpus.L40S)
        node.sh(f"echo '{key}' >> .ssh/authorized_keys; mkdir -p .openmpi", "admin")
        node.sh("echo mpi_yield_when_idle=1 > .openmpi/mca-params.conf", "admin")
        node.sh("sed -i /^127.0.1.1/d /etc/hosts; " + "".join(f"echo {address(n)} {n} >> /etc/hosts; " for n in names))
        node.sh(INTO_WHEELS)
    cluster.node1.sh(f"ssh-keyscan {' '.join(names)} > .ssh/known_hosts", "admin")
    return cluster


def stages(played):
    return {one["name"]: one["status"] for one in played.report["stages"]}


def test_without_root_and_with_only_wheels_all_is_tested_but_the_log(by_hand):
    before = [node.snapshot() for node in by_hand.nodes]
    played = by_hand.play("accept", ansible_become_exe="false", ringup_network="10.213.3.0/24").ended()
    unfinished = {name: status for name, status in stages(played).items() if status not in ("pass", "absent")}
    assert unfinished == {"Passive checks": "skipped", "Training": "skipped"}, played.output
    assert [one["backend"] for one in played.report["allreduce"]] == ["mpi", "nccl"]
    assert "was not tested" not in played.output
    assert [node.snapshot() for node in by_hand.nodes] == before


def test_without_any_mpi_the_gpus_are_still_burnt_in(by_hand):
    for node in by_hand.nodes:
        node.sh("DEBIAN_FRONTEND=noninteractive apt-get -qy purge openmpi-bin")
    played = by_hand.play("accept", ringup_accept_minutes=0.1)
    print(played.output)
    assert [row["status"] for row in played.report["gpus"]] == ["pass"] * 8
    assert (played.report["verdict"], stages(played)["NCCL across all"]) == ("fail", "skipped")
