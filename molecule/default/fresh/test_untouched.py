"""On nodes that nothing has provisioned yet. None of this may change them."""

import socket
import subprocess

import pytest
from support.lab import NAMES, ROOT, login_address


@pytest.fixture(autouse=True)
def _unchanged(lab):
    before = [node.snapshot() for node in lab.nodes]
    yield
    assert [node.snapshot() for node in lab.nodes] == before


def test_the_image_holds_nothing_that_the_roles_install(lab):
    assert not lab.node1.host.package("openmpi-bin").is_installed
    assert not lab.node1.host.file("/etc/ringup").exists


@pytest.mark.slow
def test_check_mode_shows_the_changes(lab):
    played = lab.play("site", "--check", "--diff")
    assert played.status == 0, played.output
    assert all(played.changed[name] >= 8 for name in NAMES)
    for shown in ("+NCCL_SOCKET_IFNAME==fabric0", "+node2 slots=2", "install openmpi-bin", "nothing is proven"):
        assert shown in played.output
    assert played.report is None
    summary = played.output.partition("Would change:")[2]
    assert "openmpi on node1, node2, node3\n    install openmpi-bin\n" in summary
    assert "write /opt/ringup/bin/mpirun" in played.output
    assert "+import " not in played.output


@pytest.mark.parametrize(
    ("variables", "finding", "words"),
    [
        ({"ringup_hosts": "nobody"}, ("empty-group", []), "no host in nobody"),
        ({"ringup_ssh_prot": 2222}, ("bad-variable", NAMES), "Did you mean ringup_ssh_port?"),
        ({"ringup_users": ["ghost"]}, ("job-user", NAMES), "ghost does not exist"),
        ({"ringup_sshd_options": {"MaxSesions": 4}}, ("bad-variable", NAMES), "does not take `MaxSesions 4`"),
    ],
)
def test_bad_input_is_refused(lab, variables, finding, words):
    assert lab.play("site", **variables).failed(finding).output.count(words) == 1


def test_one_machine_listed_twice_is_refused(lab):
    again = lab.file("again.yml", {"cluster": {"hosts": {"twin": {"ansible_port": 22312}}}})
    inventory = [ROOT / "molecule/shared/inventory", again]
    lab.play("site", inventory=inventory, ringup_lab_node=False).failed(("duplicate-node", ["node2", "twin"]))


def test_a_held_port_is_refused_with_its_holder(lab):
    hold = "systemd-run --unit holder python3 -m http.server 12345 --bind :: && sleep 1"
    with lab.node2.broken(hold, "systemctl stop holder"):
        pid = lab.node2.sh("systemctl show --value -p MainPID holder")
        played = lab.play("site").failed(("port-in-use", ["node2"]))
    assert f"node2: Port 12345 is held by python3 (pid {pid})" in played.output


def test_the_lab_refuses_a_subnet_that_is_routed_already(lab):
    played = lab.play("lab_up", ringup_lab_name="molecule-clash")
    assert played.status != 0
    assert "overlaps this machine's route to 10.213.2.0/24" in played.output


CONNECT = "python3 -c 'import socket; socket.create_connection((\"%s\", %d), 3)'"


def test_the_edge_shields_the_host(lab):
    with socket.create_server(("10.213.2.1", 0)) as server:
        assert "No route to host" in lab.node1.attempt(CONNECT % server.getsockname()).stderr
    lab.node1.sh(CONNECT % (login_address("node2"), 22))


@pytest.mark.parametrize("network", ["10.213.250", "169.254.213"], ids=["private", "link-local"])
def test_the_edge_lets_out_only_what_it_lists(lab, network):
    """The outside is a network namespace of this test, so a leak would reach nothing else."""

    def host(script):
        subprocess.run(["sh", "-ec", script], check=True)

    element = f"element inet ringup-lab-molecule downloads {{ {network}.2 . 80 }}"
    host("ip netns add ringup-outside")
    try:
        host(f"""ip link add ringup-out type veth peer name eth0 netns ringup-outside
            ip address add {network}.1/30 dev ringup-out; ip link set ringup-out up
            ip -n ringup-outside address add {network}.2/30 dev eth0; ip -n ringup-outside link set eth0 up""")
        assert "No route to host" in lab.node1.attempt(CONNECT % (f"{network}.2", 80)).stderr
        host(f"nft add {element}")
        # Nothing listens there, so a refusal shows that the packet arrived.
        assert "Connection refused" in lab.node1.attempt(CONNECT % (f"{network}.2", 80)).stderr
    finally:
        host(f"nft delete {element} || true; ip link delete ringup-out || true; ip netns delete ringup-outside")
