"""Ansible checks a role's variables against its spec before our readers see them. The two must agree."""

import shutil
import subprocess
import sys

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from support.lab import ROOT
from support.surveys import refusal

from docs.generators.roles import ALL_VARIABLES
from plugins.plugin_utils._ansible.variables import read_variables
from plugins.plugin_utils._diagnosis.findings import RefusedError
from plugins.plugin_utils._settings.validators import choices_of

OPTIONS = {
    name: option
    for path in ROOT.glob("roles/*/meta/argument_specs.yml")
    for name, option in yaml.safe_load(path.read_text())["argument_specs"]["main"]["options"].items()
}
WORDS = ["ab", "AB", "/opt/a", "a:/b", "10.0.0.0/23", "http://a:1", "2.13.0", "2.27", "12", "25%", "A" * 40]
WORDS += ["--account=ops"]
# For each type, values of which every variable of that type takes at least one.
SAMPLES = {
    "bool": [True, False, "yes", "Off", "t", 0, "1"],
    "int": [2, 8, "8", 580, " 580 ", 2048, 2**20],
    "float": [1.5, "1.5", 2],
    "str": [*WORDS, 12, 12.9],
    "list": [*([word] for word in WORDS), *WORDS, "", []],
    "dict": [{}, {"Name": "value"}, {"Name": 4}, {"gpus": "8"}, {94: "reset"}, {"long": {"MaxTime": "60"}}],
}
# A spec turns anything into a str, so it can refuse only for the other types.
WRONG = {
    "bool": ["maybe", 2, ["yes"]],
    "int": ["many", 1.5, {"a": 1}],
    "float": ["fast", [1.5]],
    "list": [{"a": 1}],
    "dict": ["text", ["a"], 4],
}


def by_spec(name, value):
    return ArgumentSpecValidator({name: OPTIONS[name]}).validate({name: value})


def by_reader(name, value):
    return read_variables("node1", [name], lambda _: value, ALL_VARIABLES)


def samples(variable):
    choices = choices_of(variable.reader)
    found = [*SAMPLES[variable.type], *choices, *(choice.upper() for choice in choices)]
    if variable.type == "list":
        found += [list(choices), ", ".join(choices)]
    if variable.type == "str":
        found += ["", None]
    return found


def test_the_specs_hold_every_variable_with_its_default():
    defaults = {name: variable.default for name, variable in ALL_VARIABLES.items()}
    assert {name: option.get("default") for name, option in OPTIONS.items()} == defaults


@pytest.mark.parametrize("name", ALL_VARIABLES)
def test_the_spec_takes_what_the_reader_takes_and_keeps_its_meaning(name):
    taken = []
    for value in samples(ALL_VARIABLES[name]):
        try:
            clean = by_reader(name, value)
        except RefusedError:
            continue
        result = by_spec(name, value)
        assert result.error_messages == [], value
        if value:
            assert by_reader(name, result.validated_parameters[name]) == clean
            taken.append(value)
    assert taken


@pytest.mark.parametrize("name", [name for name, variable in ALL_VARIABLES.items() if variable.type in WRONG])
def test_both_refuse_a_value_of_another_type(name):
    for value in WRONG[ALL_VARIABLES[name].type]:
        assert by_spec(name, value).error_messages, value
        refusal(by_reader, name, value)


@pytest.mark.parametrize("name", ALL_VARIABLES)
def test_the_default_is_a_clean_value_and_the_choices_are_documented(name):
    variable = ALL_VARIABLES[name]
    assert by_reader(name, variable.default).get(variable.name) == variable.default
    assert all(f"V({choice})" in " ".join(OPTIONS[name]["description"]) for choice in choices_of(variable.reader))


def test_the_check_names_a_stale_spec_and_an_undescribed_role(tmp_path):
    for folder in ("docs", "roles"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "plugins").symlink_to(ROOT / "plugins")

    def generate(*arguments):
        done = subprocess.run(
            [sys.executable, tmp_path / "docs/generate.py", *arguments], capture_output=True, text=True
        )
        return done.returncode, done.stderr.strip()

    (tmp_path / "roles/ssh/meta/argument_specs.yml").write_text("---\n")
    assert generate("--check") == (1, "Out of date: roles/ssh/meta/argument_specs.yml. Run `make docs`.")
    assert generate() == generate("--check") == (0, "")
    (tmp_path / "roles/new/meta").mkdir(parents=True)
    assert generate("--check") == (1, "docs/generators/roles.py does not describe new. Add an entry to ROLES.")
