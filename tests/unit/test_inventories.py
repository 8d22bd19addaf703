"""Inventories as people write them, through Ansible's own parsers into the planner. No host is contacted."""

import codecs
import json
import os
import subprocess
import sys
from dataclasses import asdict

import pytest
from support import surveys
from support.lab import ROOT

from plugins.module_utils._base import paths
from plugins.module_utils._components import member_lists
from plugins.plugin_utils._components.ssh.plan import KNOWN_HOSTS

YAML = """\
cluster:
  hosts:
    node1:
    node2:
      ringup_slots: 4
    node3:
  vars:
    ringup_ssh_port: 2222
    ringup_network: 10.0.0.0/16
    ringup_users: [root]
    ringup_open_firewall: false
    ringup_frameworks: []
"""
INI = """\
[cluster]
node1
node2 ringup_slots=4
node3

[cluster:vars]
ringup_ssh_port=2222
ringup_network=10.0.0.0/16
ringup_users=root,
ringup_open_firewall=no
ringup_frameworks=[]
"""
AS_TEXT = {"2222": '"2222"', ": 4": ': "4"', "false": '"False"', "[root]": "root, root", "[]": '""'}
# The action that opens every playbook, and nothing after it.
TASK = {"ringup.cluster.begin": {"mode": "remove"}, "run_once": True}
BEGIN = [{"hosts": "all,localhost", "gather_facts": False, "tasks": [TASK]}]


def edited(text, changes):
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


def ansible(tool, folder, name, content, *arguments):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return subprocess.run(
        [sys.executable, "-m", "ansible", tool, "-i", name, *arguments],
        cwd=folder,
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def planned(folder, name, content):
    listed = json.loads(ansible("inventory", folder, name, content, "--list").stdout)
    nodes = []
    for number, host in enumerate(listed["cluster"]["hosts"], start=1):
        variables = {key.removeprefix("ringup_"): value for key, value in listed["_meta"]["hostvars"][host].items()}
        nodes.append(surveys.node(number, variables, name=host))
    return surveys.plan(*nodes)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    plan = planned(tmp_path_factory.mktemp("clean"), "hosts.yml", YAML)
    assert plan.shared_files[paths.HOSTFILE] == "node1 slots=1\nnode2 slots=4\nnode3 slots=1\n"
    return plan


@pytest.mark.parametrize(
    ("name", "content"),
    [
        pytest.param("hosts", INI, id="INI"),
        pytest.param("hosts", edited(INI, {"node1\n": "node[1:3]\n", "node3\n": ""}), id="a range"),
        pytest.param("hosts", INI.replace("\n", "\r\n"), id="INI with CRLF"),
        pytest.param("hosts", "\ufeff# Ours\n" + INI, id="a byte-order mark before a comment"),
        pytest.param("hosts.yml", "\ufeff" + YAML.replace("\n", "\r\n"), id="YAML with CRLF and a byte-order mark"),
        pytest.param("hosts.yml", edited(YAML, AS_TEXT), id="everything as text"),
        pytest.param("hosts.yml", edited(YAML, {"10.0.0.0/16": "10.0.0.2/16"}), id="a host's address as the subnet"),
        pytest.param("hosts", edited(INI, {"/16": "/255.255.0.0"}), id="a netmask"),
    ],
)
def test_another_form_gives_the_same_plan(tmp_path, clean, name, content):
    assert planned(tmp_path, name, content) == clean


@pytest.mark.parametrize("form", ["10.0.9.%d", "node%d.example.org", "NODE%d", "gpu_%d", "fd00::%d", "a,b*%d"])
def test_other_names_give_the_same_cluster(tmp_path, clean, form):
    plan = planned(tmp_path, "hosts.yml", edited(YAML, {f"node{n}:": f'"{form % n}":' for n in (1, 2, 3)}))
    for path in (paths.HOSTFILE, KNOWN_HOSTS, f"{paths.AUTHORIZED_KEYS}/root"):
        assert plan.shared_files[path] == clean.shared_files[path]
    assert member_lists.addresses(asdict(plan.roster)) == member_lists.addresses(asdict(clean.roster))
    is_a_new_name = form in ("node%d.example.org", "gpu_%d")
    assert member_lists.names(asdict(plan.roster))["10.0.0.2"] == (["node1", form % 1] if is_a_new_name else ["node1"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (codecs.BOM_UTF8 + INI.encode(), "starts with a byte-order mark"),
        (INI.encode("utf-16"), "starts with a byte-order mark"),
        (edited(INI, {"[cluster": "[Cluster"}), "no host in cluster"),
        (edited(INI, {"10.0.0.0/16": "fd00::/64"}), "Set it to an IPv4 subnet"),
        (edited(INI, {"slots=4": "slots=four"}), "node2: ringup_slots is 'four'"),
    ],
    ids=["UTF-8 with a mark", "UTF-16", "a capital in the group", "IPv6", "a word for a number"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, content, words):
    (tmp_path / "begin.yml").write_text(json.dumps(BEGIN))
    done = ansible("playbook", tmp_path, "hosts", content, "begin.yml", "--connection=local")
    assert (done.returncode, words in done.stdout) == (2, True), done.stdout + done.stderr
