"""The tests build on each other, in order."""

import contextlib

import pytest
from support.lab import address

LISTINGS = ("ufw show added", "firewall-cmd --list-rich-rules; firewall-cmd --permanent --list-rich-rules")


def rules(lab):
    return [node.sh(listing) for node, listing in zip(lab.nodes, LISTINGS, strict=False)]


def test_without_consent_nothing_is_opened_and_the_rule_is_given(lab):
    before = rules(lab)
    played = lab.play("site")
    assert sorted(played.found()) == [("firewall", ["node1"]), ("firewall", ["node2"])], played.output
    assert rules(lab) == before
    fixes = {one["hosts"][0]: one["fix"] for one in played.report["findings"] if one["id"] == "firewall"}
    lab.node1.sh(fixes["node1"].partition("as root: ")[2])
    played = lab.play("run_smoke").failed(("firewall", ["node2"]))
    assert f'source address="{address("node3")}"' in played.finding("firewall")["fix"]
    lab.node1.sh(f"ufw delete allow from {address('node3')} to {address('node1')} proto tcp")


def test_check_mode_only_shows_the_rules(lab):
    before = rules(lab)
    played = lab.play("site", "--check", "--diff", ringup_open_firewall=True)
    assert f"+allow from {address('node3')} to {address('node1')} proto tcp" in played.output
    assert rules(lab) == before


def test_with_consent_the_members_get_through(lab):
    lab.play("site", ringup_open_firewall=True).passed()
    again, visits = lab.visits("site", ringup_open_firewall=True)
    assert (set(again.passed().changed.values()), visits["node2"]) == ({0}, 3)
    assert all(address("node3") in listing for listing in rules(lab))
    assert not lab.node3.host.exists("ufw")


def test_a_limited_run_withdraws_nothing(lab):
    before = rules(lab)
    assert lab.play("site", "--limit=node1,node2", ringup_open_firewall=True).status == 0
    assert rules(lab) == before


def test_a_member_that_leaves_loses_its_rules_and_its_key(lab):
    lab.play("site", ringup_hosts="node1,node2").passed()
    assert not any(address("node3") in listing for listing in rules(lab))
    assert "node3" not in lab.node1.sh("cat /etc/hosts /etc/ringup/hostfile /etc/ringup/ssh/authorized_keys/root")


def test_a_rule_of_the_sites_own_is_never_withdrawn(lab):
    lab.play("site", ringup_open_firewall=True, ringup_hosts="node1").passed()
    assert address("node2") in rules(lab)[0]


@pytest.mark.parametrize("switched_off", [False, True])
def test_remove_withdraws_our_rules_and_keeps_the_sites(lab, switched_off):
    lab.play("site", ringup_open_firewall=True).passed()
    with contextlib.ExitStack() as stack:
        if switched_off:
            stack.enter_context(lab.node1.broken("ufw disable", "ufw --force enable"))
            stack.enter_context(lab.node2.broken("systemctl stop firewalld", "systemctl start firewalld"))
        lab.assert_remove_leaves_no_trace()
    assert [address(name) in rules(lab)[0] for name in ("node2", "node3")] == [True, False]
    assert rules(lab)[1] == ""
