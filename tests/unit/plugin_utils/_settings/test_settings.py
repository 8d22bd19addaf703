import ast
import subprocess
import sys

import pytest
from support.lab import ROOT
from support.surveys import refusal, settings, who

from plugins.plugin_utils._ansible.variables import read_settings
from plugins.plugin_utils._settings.settings import check_shared


@pytest.mark.parametrize(
    ("name", "given", "clean"),
    [
        ("ssh_port", " 2222 ", 2222),
        ("open_firewall", "Yes", True),
        ("open_firewall", 0, False),
        ("users", "alice, @staff,", ["alice", "@staff"]),
        ("users", "['alice', 'bob']", ["alice", "bob"]),
        ("users", "", []),
        ("network", "10.1.2.3/16", "10.1.0.0/16"),
        ("network", None, None),
        ("system_packages", "g++, libhdf5-dev,python3.11, 7zip", ["g++", "libhdf5-dev", "python3.11", "7zip"]),
        ("sshd_options", {"DisableForwarding": False, "UseDNS": True}, {"DisableForwarding": "no", "UseDNS": "yes"}),
        (
            "sshd_options",
            {"MaxStartups": 64, "AcceptEnv": "LANG LC_*"},
            {"MaxStartups": "64", "AcceptEnv": "LANG LC_*"},
        ),
        ("pip_packages", "", []),
        ("accept_minutes", "0.5", 0.5),
        ("xid_actions", {94: "reset", "013": "ignore"}, {"94": "reset", "13": "ignore"}),
        ("mpi_prefix", "/opt/mpi/", "/opt/mpi"),
        ("nccl_conf", {"A": True, "B": 4, "C": None}, {"A": "1", "B": "4", "C": None}),
    ],
)
def test_values_as_people_write_them(name, given, clean):
    assert getattr(settings(**{name: given}), name) == clean


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("ssh_port", 70000),
        ("ssh_port", True),
        ("slots", 0),
        *(("accept_minutes", value) for value in (0, -1, "10m", True, 10**6)),
        *(("xid_actions", value) for value in ({94: "restart"}, {"Xid 94": "reset"}, {94: ["reset"]}, [94])),
        ("slots", 1.5),
        ("open_firewall", "maybe"),
        ("user", "alice bob"),
        ("user", "-oProxyCommand=x"),
        ("users", {"alice": 1}),
        ("users", ["a\nPermitRootLogin yes"]),
        ("network", "10.0.0.1"),
        ("network", "fd00::/64"),
        ("nccl_conf", {"A": "1\nB=2"}),
        ("nccl_conf", {"A=1 B": "2"}),
        ("nccl_conf", "A=1"),
        ("mpi_prefix", "/opt/a b"),
        ("open_firewall", [True]),
        ("open_firewall", 2),
        *(
            ("system_packages", [name])
            for name in ("-y", "vim-", "a", "Vim", "vim=2", "vim/sid", "vim:i386", "a b", "lib*")
        ),
        *(("sshd_options", {"Banner": value}) for value in ("a\nPort 22", "", " ", None, ["a"])),
        *(("sshd_options", {keyword: "a"}) for keyword in ("Port 22", " Port", "Port=22", "Banner\n", "", True)),
        ("sshd_options", "MaxStartups=10"),
    ],
)
def test_a_wrong_value_is_refused_with_host_and_name(name, given):
    assert str(refusal(settings, "node7", **{name: given})).startswith(f"node7: ringup_{name} is ")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("ringup_netwrok", "network"), ("RINGUP_USER", "user"), ("ringup_port", "ssh_port"), ("ringup-slots", "slots")],
)
def test_a_misspelt_name_gets_the_near_one(typed, meant):
    assert f"Did you mean ringup_{meant}?" in str(refusal(read_settings, "node1", [typed], lambda _: 1))


def test_all_faults_are_told_at_once():
    assert len(refusal(settings, slots="x", zzz=1).findings) == 2


def test_a_shared_variable_that_differs_names_the_odd_host():
    hosts = {"a": settings(), "b": settings(ssh_port=22), "c": settings(slots=4)}
    assert who(refusal(check_shared, hosts).findings) == [("bad-variable", ["b"])]


@pytest.mark.parametrize("word", ["true", "True", " YES ", "on", "y", "t", "1", 1, True])
def test_spellings_of_true(word):
    assert settings(reboot=word).reboot is True


@pytest.mark.parametrize("word", ["false", "False", " NO ", "off", "n", "f", "0", 0, False])
def test_spellings_of_false(word):
    assert settings(use_gpus=word).use_gpus is False


def test_a_variable_that_is_set_to_its_default_counts_as_given():
    assert settings(ssh_port=12345, slots="", network=None, frameworks="").given == ["frameworks", "ssh_port"]


@pytest.mark.parametrize("spell", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    "keyword",
    [
        "Port",
        "ListenAddress",
        "AddressFamily",
        "HostKey",
        "PidFile",
        "AuthorizedKeysFile",
        "AllowUsers",
        "AuthenticationMethods",
        "PubkeyAuthentication",
        "SetEnv",
        "Subsystem",
        "Match",
        "Include",
    ],
)
def test_an_sshd_keyword_that_jobs_depend_on_is_refused_with_the_reason(keyword, spell):
    [finding] = refusal(settings, sshd_options={spell(keyword): "a"}).findings
    assert finding.fix.startswith(f"Set it to a mapping without {spell(keyword)}: ")


def test_sshd_options_may_differ_between_hosts_and_system_packages_may_not():
    hosts = {"a": settings(), "b": settings(sshd_options={"UseDNS": False}), "c": settings(system_packages=["vim"])}
    assert who(refusal(check_shared, hosts).findings) == [("bad-variable", ["c"])]


def test_no_message_shows_a_proxys_password():
    def unevaluable(name):
        raise ValueError("hunter2")

    assert "hunter2" not in str(refusal(settings, proxy="ann:hunter2@a b"))
    assert "hunter2" not in str(refusal(read_settings, "node1", ["ringup_proxy"], unevaluable))


def test_the_settings_need_only_the_standard_library_of_a_node():
    for path in ROOT.glob("plugins/plugin_utils/_settings/*.py"):
        ast.parse(path.read_text(), feature_version=(3, 9))
    # -S hides site-packages, and Ansible with it.
    subprocess.run([sys.executable, "-S", "-c", "import plugins.plugin_utils._settings.settings"], cwd=ROOT, check=True)
