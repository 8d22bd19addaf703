from xml.etree import ElementTree

import pytest
from support.reports import allreduce, empty, failing, finding, names, passing

from plugins.plugin_utils._report.junit import render


def suite(report):
    return ElementTree.fromstring(render(report).encode()).find("testsuite")


def cases(report, having="."):
    return {case.get("name"): case for case in suite(report).iter("testcase") if case.find(having) is not None}


def test_a_healthy_cluster_has_a_passing_case_for_each_node_and_allreduce():
    assert list(cases(passing())) == ["cluster", "node1", "node2", "node3", "mpi", "nccl"]
    assert not cases(passing(), "failure")
    assert "128 MiB" in cases(passing())["nccl"].findtext("system-out")


def test_errors_fail_their_hosts_and_warnings_are_output():
    failed = cases(failing(), "failure")
    assert list(failed) == ["node2", "lost", "horovod-pytorch"]
    assert failed["lost"].find("failure").get("message") == "error: node-unreachable on lost: Connection timed out."
    assert "Fix: Check that it is up." in failed["lost"].findtext("failure")
    assert "warning: slow-link" in cases(failing())["node3"].findtext("system-out")
    assert [suite(failing()).get(key) for key in ("tests", "failures", "skipped")] == ["8", "3", "0"]


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({"allreduce": [allreduce(wrong=2)]}, "mpi"),
        ({"allreduce": [allreduce(wrong=None), allreduce(complete=False)]}, "mpi (2)"),
        ({"findings": [finding(hosts=[])]}, "cluster"),
        ({}, "cluster"),
    ],
)
def test_there_is_a_failure_exactly_when_the_verdict_is_fail(changes, failed):
    assert list(cases(passing(verdict="fail", **changes), "failure")) == [failed]
    assert not cases(passing(verdict="warn", **changes), "failure")


def test_a_run_without_an_allreduce_shows_it_as_skipped():
    assert list(cases(empty("warn"), "skipped")) == ["all-reduce"]
    assert suite(empty("warn")).get("skipped") == "1"


def test_characters_that_xml_forbids_are_replaced():
    report = empty(findings=[finding(hosts=["a\x00<b>"], evidence="\x1b[0m \udc80 \uffff ]]> & é 🙂")])
    assert "\ufffd[0m \ufffd \ufffd ]]> & é 🙂" in cases(report)["a\ufffd<b>"].findtext("failure")


def test_size_is_linear_in_the_hosts_of_a_finding():
    half, whole = (empty(findings=[finding(hosts=names(n), evidence=" ".join(names(n)))]) for n in (500, 1000))
    assert len(render(whole)) < 2.1 * len(render(half))
    assert len(cases(whole, "failure")) == 1000
    assert whole["findings"][0]["evidence"] in suite(whole).findtext("system-out")
