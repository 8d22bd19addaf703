"""The reports are stand-ins, in the forms that DCGM's source writes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._checks.burn_in.dcgm import parse
from plugins.module_utils._checks.burn_in.model import Dcgm, DcgmProblem


def output(top, category, *results, **more):
    tests = [{"name": "memory", "results": list(results), **more}]
    return json.dumps({top: {"test_categories": [{"category": category, "tests": tests}]}}, indent=1)


def entity(number, status, **more):
    return {"entity_group": "GPU", "entity_id": number, "status": status, **more}


FOUR, THREE = "DCGM Diagnostic", "DCGM GPU Diagnostic"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (output(FOUR, "Hardware", entity(0, "Pass"), entity(1, "Fail", warnings=[{"warning": "Bad"}])), (False, [1])),
        (output(THREE, "Hardware", {"gpu_id": "1", "status": "Fail", "warnings": "Bad"}), (False, [1])),
        (output(THREE, "Deployment", {"gpu_ids": "0,1", "status": "FAIL", "warnings": ["Bad"]}), (True, [0, 1])),
        (
            output(FOUR, "Hardware", entity(0, "Pass"), test_summary={"status": "Fail", "warnings": ["Bad"]}),
            (False, []),
        ),
    ],
)
def test_a_failure_in_each_form(text, problem):
    assert parse(text) == Dcgm(problems=[DcgmProblem("memory", "Fail", *problem, "Bad")])


def test_a_pass_after_a_line_of_text():
    assert parse("Successfully ran diagnostic for group.\n" + output(FOUR, "Hardware", entity(0, "Pass"))).passed


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps({FOUR: {"runtime_error": "Unable to connect to host engine"}}), "Unable to connect"),
        (output(FOUR, "Hardware", entity(0, "Skip")), "it ran no test"),
        ("Error: Unable to connect", "Unable to connect"),
        ("", "it printed nothing"),
    ],
)
def test_what_did_not_run_is_no_pass(text, words):
    with pytest.raises(ValueError, match=words):
        parse(text)


@given(st.integers(0, len(output(FOUR, "Hardware", entity(0, "Pass"))) - 1))
def test_no_part_of_a_report_passes(length):
    with pytest.raises(ValueError, match=r"."):
        parse(output(FOUR, "Hardware", entity(0, "Pass"))[:length])
