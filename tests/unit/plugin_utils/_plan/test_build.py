import json
from dataclasses import replace

import pytest
from support.surveys import node, plan, provisioned, refusal, who

from plugins.module_utils._base import paths
from plugins.module_utils._survey.facts import (
    Account,
    Firewall,
    Limits,
    Listener,
    Mpi,
    OtherSshd,
    PciDevice,
    Platform,
    Ssh,
)
from plugins.plugin_utils._components.ssh.plan import KNOWN_HOSTS
from plugins.plugin_utils._plan.mode import Mode

ALL = ["node1", "node2", "node3"]


def with_user(number, uid=1000, home_id="", **facts):
    base = node(number, **facts)
    alice = Account("alice", uid, "/home/alice", groups=["staff"], home_id=home_id, public_key="ssh-ed25519 A")
    return replace(base, survey=replace(base.survey, accounts={**base.survey.accounts, "alice": alice}))


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([node(1), node(2, platform=Platform("Rocky", "9.4", "x86_64"))], ("unsupported-platform", ["node2"])),
        ([node(1, platform=Platform("Ubuntu", "20.04", "x86_64"))], ("unsupported-platform", ["node1"])),
        ([node(1, platform=Platform("Debian", "12", "riscv64"))], ("unsupported-platform", ["node1"])),
        ([node(1), node(1, name="twin")], ("duplicate-node", ["node1", "twin"])),
        ([node(1, hostname="gpu.a.example"), node(2, hostname="GPU.b.example")], ("hostname-collision", ALL[:2])),
        ([node(1, hostname="node2"), node(2, hostname="other")], ("hostname-collision", ALL[:2])),
        ([node(1), node(2, hostname="localhost")], ("hostname-collision", ["node2"])),
        ([node(1), node(2, hostname="a\nb")], ("hostname-collision", ["node2"])),
        ([with_user(1, variables={"user": "alice"}), node(2)], ("job-user", ["node2"])),
        ([with_user(1, 7, variables={"user": "alice"}), with_user(2), with_user(3)], ("job-user", ["node1"])),
        ([node(1, {"users": "@staff"})], ("job-user", ["node1"])),
        ([node(1), node(2), node(3, platform=Platform("Debian", "13", "x86_64"))], ("mpi-version-mismatch", ["node3"])),
        ([node(1, mpi=Mpi(site_parameters={"btl_tcp_if_exclude": "lo"}))], ("mpi-virtual-nic", ["node1"])),
        ([node(1, ssh=Ssh([Listener("::", 12345, 33, 812, "nginx")]))], ("port-in-use", ["node1"])),
    ],
)
def test_what_cannot_be_a_cluster_is_refused(nodes, expected):
    assert who(refusal(plan, *nodes).findings) == [expected]


def test_proving_takes_any_linux_and_the_login_user():
    rocky = with_user(1, platform=Platform("Rocky", "9.4", "x86_64"), login_user="alice")
    made = plan(rocky, mode=Mode.SMOKE)
    assert (made.proof.user, made.proof.managed) == ("alice", False)
    assert (made.nodes["node1"].escalate, made.nodes["node1"].ssh_port) == (False, None)


def test_slots_are_the_gpus_unless_given():
    pci = [PciDevice("a", "10de", "2330", "030200"), PciDevice("b", "10de", "22ba", "040300")] * 2
    made = plan(node(1, pci=pci), node(2, {"slots": 5}, pci=pci), node(3, hostname="three.example"))
    assert made.shared_files[paths.HOSTFILE] == "node1 slots=2\nnode2 slots=5\nthree slots=1\n"


@pytest.mark.parametrize(
    ("release", "files"),
    [(("Debian", "12"), 1), (("Ubuntu", "22.04"), 1), (("Ubuntu", "24.04"), 1), (("Debian", "13"), 2)],
)
def test_launcher_parameters_go_where_that_open_mpi_reads_them(release, files):
    made = plan(node(1, platform=Platform(*release, "aarch64"))).nodes["node1"].changes.mpi.parameters
    assert len(made) == files
    assert ("prte" if files == 2 else "oob_tcp") + "_if_include = 10.0.0.0/16" in list(made.values())[-1]


@pytest.mark.parametrize(("variables", "severity"), [({}, "info"), ({"nofile": 65536}, "warning")])
def test_nofile_is_lowered_to_what_the_host_allows(variables, severity):
    made = plan(node(1, variables, limits=Limits(20000)))
    assert made.nodes["node1"].changes.limits.nofile == 20000
    assert [(one.id, one.severity) for one in made.findings] == [("nofile", severity)]


def test_nccl_conf_can_override_and_drop():
    def conf(lines):
        return plan(node(1, {"nccl_conf": lines})).nodes["node1"].changes.nccl_conf

    assert conf({"NCCL_SOCKET_IFNAME": "ib"}) == "NCCL_SOCKET_IFNAME=ib\n"
    assert conf({"NCCL_SOCKET_IFNAME": None, "NCCL_DEBUG": "INFO"}) == "NCCL_DEBUG=INFO\n"


def test_a_firewall_without_consent_gives_the_exact_rule():
    made = plan(node(1, firewall=Firewall("ufw")), node(2))
    assert not made.nodes["node1"].changes.firewall.add
    assert made.findings[0].fix.endswith("ufw prepend allow from 10.0.0.3 to 10.0.0.2 proto tcp")


def test_a_shared_prefix_is_not_written_to():
    made = plan(node(1, {"mpi_prefix": "/sw/mpi"}, mpi=Mpi("5.0.7", shared=True))).nodes["node1"].changes.mpi
    assert made.parameters == {}
    assert made.launcher["environment"]["PRTE_MCA_prte_if_include"] == "10.0.0.0/16"


class TestRoster:
    @pytest.fixture
    def first(self):
        return plan(node(1), node(2), node(3))

    def test_a_run_on_one_node_keeps_all(self, first):
        again = plan(provisioned(node(2), first), members=ALL)
        assert (again.shared_files, again.findings) == (first.shared_files, [])

    def test_a_member_that_leaves_the_inventory_is_dropped(self, first):
        again = plan(provisioned(node(1), first), members=ALL[:2])
        assert "USER3" not in again.shared_files[f"{paths.AUTHORIZED_KEYS}/root"]
        assert json.loads(again.shared_files[paths.ROSTER])["generation"] == 2
        assert who(again.findings) == [("stale", ["node2"])]

    def test_the_newest_roster_counts_and_a_node_behind_is_stale(self, first):
        second = plan(provisioned(node(3, {"slots": 8}), first), members=ALL)
        old, new = provisioned(node(1), first), provisioned(node(2), second)
        assert "node3 slots=8" in plan(old, new, members=ALL).shared_files[paths.HOSTFILE]
        assert who(plan(old, new, members=ALL, mode=Mode.SMOKE).findings) == [("stale", ["node1"])]

    def test_a_roster_from_another_cluster_does_not_count(self, first):
        foreign = provisioned(node(4), plan(node(4), node(9)))
        foreign.survey.roster["generation"] = 99
        made = plan(provisioned(node(1), first), foreign, members=[*ALL, "node4"])
        assert made.shared_files[paths.HOSTFILE].split()[::2] == [*ALL, "node4"]

    def test_members_that_joined_through_different_nodes_are_all_kept(self, first):
        four = plan(provisioned(node(1), first), node(4), members=[*ALL, "node4"])
        everyone = [*ALL, "node4", "node5"]
        five = plan(provisioned(node(2), first), node(5), members=everyone)
        made = plan(provisioned(node(1), four), provisioned(node(2), five), members=everyone)
        assert made.shared_files[paths.HOSTFILE].split()[::2] == everyone

    def test_a_node_that_rejoins_brings_no_old_key_back(self, first):
        rekeyed = provisioned(node(2, ssh=Ssh(host_key="ssh-ed25519 NEW")), first)
        second = plan(provisioned(node(1), first), rekeyed)
        made = plan(provisioned(node(1), second), provisioned(node(3), first), members=ALL)
        assert ("NEW" in made.shared_files[KNOWN_HOSTS], "HOST2" in made.shared_files[KNOWN_HOSTS]) == (True, False)

    def test_members_that_nobody_knows_are_reported_and_keep_their_rules(self):
        made = plan(node(1, firewall=Firewall("ufw", has_our_rules=True)), members=ALL)
        assert (who(made.findings), made.unknown) == ([("stale", ALL[1:])], ALL[1:])
        assert not made.nodes["node1"].changes.firewall.withdraw


class TestTheSitesSshd:
    """As on Ubuntu 24.04, where pid 1 holds the port."""

    def nodes(self, home_ids=("a", "b"), **settings):
        sshd = OtherSshd(["ssh-ed25519 SITE"], {"alice": {"authorizedkeysfile": [".ssh/authorized_keys"], **settings}})
        facts = {
            "platform": Platform("Ubuntu", "24.04", "x86_64"),
            "ssh": Ssh([Listener("::", 22, 0, 1, "systemd")], other=sshd),
            "variables": {"user": "alice", "ssh_port": 22},
        }
        return [with_user(number, home_id=home, **facts) for number, home in enumerate(home_ids, start=1)]

    def test_it_is_used_and_a_shared_home_is_written_once(self):
        made = plan(*self.nodes(("nfs", "nfs", "own")))
        plans = [one.changes.ssh for one in made.nodes.values()]
        assert [(one.own_sshd, one.writes_for) for one in plans] == [
            (False, ["alice"]),
            (False, []),
            (False, ["alice"]),
        ]
        assert plans[0].key_files == {"alice": "/home/alice/.ssh/authorized_keys"}
        assert made.shared_files[KNOWN_HOSTS].startswith("10.0.0.2 ssh-ed25519 SITE\n")

    @pytest.mark.parametrize(
        ("setting", "value"),
        [
            ("PubkeyAuthentication", "no"),
            ("AllowUsers", "bob"),
            ("DenyUsers", "al*"),
            ("AllowGroups", "wheel"),
            ("DenyGroups", "staff"),
            ("AuthenticationMethods", "publickey,password"),
            ("AuthorizedKeysFile", "/etc/ssh/keys/%u"),
        ],
    )
    def test_a_setting_that_forbids_the_login_is_named(self, setting, value):
        assert f"by its {setting}." in str(refusal(plan, *self.nodes(**{setting.lower(): [value]})))
