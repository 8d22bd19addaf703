"""On bare nodes, and so before the other files. The tests build on each other, in order."""

import re

import pytest
from support.lab import NAMES

MEMBERS = {"ringup_hosts": ",".join(NAMES)}


@pytest.fixture(scope="module")
def before(lab):
    """node1 has the packages, and settings, of the site's own."""
    lab.node1.install("openmpi-bin", "rsync")
    lab.node1.sh("echo '# A line of our own.' > /etc/nccl.conf")
    for node in lab.nodes:
        node.sh("echo kept > /root/data")
    return {node.name: (node.state(), node.packages()) for node in lab.nodes}


def test_on_bare_nodes_there_is_nothing_to_remove(lab, before):
    assert lab.play("remove", ringup_remove_packages=True, **MEMBERS).ended().changed == dict.fromkeys(NAMES, 0)


def test_a_held_apt_lock_is_waited_for(lab, before):
    hold = "import fcntl, sys, time; files = [open(p, 'w') for p in sys.argv[1:]]; "
    hold += "[fcntl.lockf(one, fcntl.LOCK_EX) for one in files]; time.sleep(25)"
    lab.node2.sh(f'systemd-run python3 -c "{hold}" /var/lib/dpkg/lock-frontend /var/lib/apt/lists/lock; sleep 0.5')
    assert "Could not get lock" in lab.node2.attempt("apt-get update").stderr
    lab.play("site", **MEMBERS).passed()


def test_check_mode_and_a_running_job_leave_everything(lab):
    provisioned = [node.state() for node in lab.nodes]
    assert "purge " in lab.play("remove", "--check", "--diff", ringup_remove_packages=True, **MEMBERS).ended().output
    with lab.node2.broken("systemd-run --collect --unit job mpirun -H node2 sleep 300", "systemctl stop job"):
        played = lab.play("remove", **MEMBERS)
    assert (played.status, "node2: Jobs run there: mpirun" in played.output) == (2, True), played.output
    assert [sorted(node.state() ^ state) for node, state in zip(lab.nodes, provisioned, strict=True)] == [[]] * 3


def test_remove_restores_the_settings_the_units_and_the_listeners(lab, before):
    packages = lab.node2.packages()
    lab.play("remove", **MEMBERS).ended()
    assert sorted(lab.node1.state() ^ before["node1"][0]) == []
    assert (lab.node2.packages(), lab.node2.traces()) == (packages, ["/var/lib/ringup"])
    assert lab.play("remove", **MEMBERS).ended().changed == dict.fromkeys(NAMES, 0)


def test_on_request_the_packages_go_but_not_those_that_the_site_has_or_needs(lab, before):
    lab.node3.install("hwloc-nox")
    lab.assert_remove_leaves_no_trace(**MEMBERS)
    assert [node.packages() for node in lab.nodes[:2]] == [before[name][1] for name in NAMES[:2]]
    # Debian never deletes a group that a package has made.
    assert [line for line in lab.node2.state() ^ before["node2"][0] if not re.search("/etc/g(roup|shadow)", line)] == []
    assert (lab.node3.host.exists("mpirun"), "Machine" in lab.node3.sh("lstopo-no-graphics")) == (False, True)
