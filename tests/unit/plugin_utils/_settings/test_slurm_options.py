"""What a user gives stays one value of one keyword."""

import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils._settings.slurm_options import RESERVED, read_job_options, read_partitions
from plugins.plugin_utils._settings.slurm_options import read_slurm_settings as read_settings

TEXT = st.one_of(st.text(max_size=6), st.text("aN1 =#\\\n\"',[]-", max_size=8))
VALUES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), TEXT),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
MAPPINGS = st.dictionaries(st.sampled_from(["Nodes", "MaxTime", "KillWait"]) | TEXT, VALUES, max_size=2)


def is_one_setting(keyword, value):
    return bool(re.fullmatch(r"\w+=[^\s#\\\"']+", f"{keyword}={value}"))


@given(MAPPINGS | VALUES)
def test_settings_are_refused_or_safe_and_read_the_same_again(value):
    try:
        clean = read_settings(value)
    except ValueError:
        return
    assert all(is_one_setting(*pair) for pair in clean.items())
    assert read_settings(clean) == clean


@given(st.dictionaries(st.just("long") | TEXT, MAPPINGS | VALUES, max_size=2))
def test_partitions_are_refused_or_safe_and_read_the_same_again(value):
    try:
        clean = read_partitions(value)
    except ValueError:
        return
    assert all(is_one_setting("PartitionName", name) for name in clean)
    assert all(is_one_setting(*pair) for settings in clean.values() for pair in settings.items())
    assert read_partitions(clean) == clean


@given(TEXT.map("--".__add__))
def test_a_job_option_is_refused_or_one_long_option(text):
    clean = []
    with contextlib.suppress(ValueError):
        clean = read_job_options([text])
    assert all(re.fullmatch(r"--[a-z]\S*", one) for one in clean)


def test_yamls_own_types_become_slurms():
    written = {"DisableRootJobs": True, "KillWait": 60, "DebugFlags": ["Gres", "Steps"], "MpiDefault": None}
    expected = {"DisableRootJobs": "YES", "KillWait": "60", "DebugFlags": "Gres,Steps", "MpiDefault": None}
    assert read_settings(written) == expected
    assert read_partitions({2024: None, "a": {"Nodes": ["x", "y[1-2]"]}}) == {"2024": {}, "a": {"Nodes": "x,y[1-2]"}}


@pytest.mark.parametrize("keyword", dict.fromkeys([*RESERVED, "SelectType"]))
def test_a_keyword_that_would_cut_nodes_off_or_lose_the_queue_is_refused_in_any_case(keyword):
    with pytest.raises(ValueError, match=f"without {keyword.upper()}: "):
        read_settings({keyword.upper(): "x"})


def test_a_time_that_yaml_has_made_a_number_is_refused():
    with pytest.raises(ValueError, match="MaxTime needs quotes"):
        read_partitions({"long": {"MaxTime": 43200}})


@pytest.mark.parametrize("nodes", ["gpu[8-1]", "a,gpu[1-2,9-3]", ",", "gpu[1-", "gpu[]", "gpu[1-4000000000]"])
def test_a_list_of_nodes_that_names_none_or_too_many_is_refused(nodes):
    with pytest.raises(ValueError, match="Nodes needs names"):
        read_partitions({"long": {"nodes": nodes}})


@pytest.mark.parametrize("option", ["--nodelist=a", "--nodes=1", "--job-name=x", "--no-shell", "-A", "--account ops"])
def test_a_job_option_cannot_choose_the_nodes_or_hide_the_job(option):
    with pytest.raises(ValueError, match="one long option"):
        read_job_options([option])


def test_a_job_option_keeps_its_commas():
    assert read_job_options(["--partition=a,b", "--account=ops"]) == ["--partition=a,b", "--account=ops"]
