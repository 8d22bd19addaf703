import pytest
import yaml
from support.lab import ROOT
from support.surveys import refusal, settings, who

from plugins.plugin_utils._settings.settings import VARIABLES, Settings, check_shared, read_settings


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
        ("lab_release", 13, "13"),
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


def test_the_argument_specs_agree_with_the_code():
    documented = {}
    for path in ROOT.glob("roles/*/meta/argument_specs.yml"):
        documented.update(yaml.safe_load(path.read_text())["argument_specs"]["main"].get("options", {}))
    defaults = Settings()
    assert {name: option.get("default") for name, option in documented.items()} == {
        name: getattr(defaults, one.name) for name, one in VARIABLES.items()
    }
