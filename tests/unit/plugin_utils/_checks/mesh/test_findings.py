import pytest
from support.observations import observed
from support.surveys import node, plan, who

from plugins.module_utils._checks.mesh.probe import Blocked, Login
from plugins.module_utils._checks.mesh.steps import Probe
from plugins.module_utils._launch.allreduce import Allreduce
from plugins.plugin_utils._checks.observations import Failure
from plugins.plugin_utils._diagnosis.blame import blame
from plugins.plugin_utils._diagnosis.findings import Finding
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._report.model import make_report, verdict
from plugins.plugin_utils._report.terminal import summary

NODES = [node(1), node(2), node(3)]


def seen(**parts):
    return observed(NODES, plan(*NODES), **parts)


@pytest.mark.parametrize(
    ("edges", "hosts"),
    [("ab cb", "b"), ("ba bc", "b"), ("ab", "b"), ("ab ba cb bc", "b"), ("ab cb db ad bd cd", "bd"), ("", "")],
)
def test_blame_falls_on_few_hosts(edges, hosts):
    assert sorted(blame(tuple(edge) for edge in edges.split())) == list(hosts)


def test_a_host_without_sshd_gets_one_finding():
    probe = Probe([Blocked("node2", "ssh", 12345, "connection refused")], [Login("node2", "", "Connection refused")])
    findings = diagnose(seen(port_holders={"node2": []}, probes={"node1": probe, "node3": probe}))
    assert who(findings) == [("ssh-port", ["node2"])]


def test_an_unreachable_host_is_not_also_firewalled():
    probes = {"node1": Probe([Blocked("node2", "mpi", 1024, "no answer")])}
    findings = diagnose(seen(failures={"node2": Failure("", "timed out", unreachable=True)}, probes=probes))
    assert who(findings) == [("node-unreachable", ["node2"])]


def test_a_skipped_or_incomplete_proof_is_never_a_pass():
    assert who(diagnose(seen())) == [("not-proven", [])]
    assert verdict([], []) == "warn"
    assert verdict([], [Allreduce("mpi", 3, [], False, 0.0, [])]) == "fail"
    assert verdict([], [Allreduce("mpi", 3, [], True, 0.0, [])]) == "pass"


def test_text_from_a_host_cannot_drive_the_terminal():
    report = make_report(None, [Finding("task-failed", "error", ["node1"], "\x1b[2Jgone\rVerdict: PASS", "")])
    assert summary(report) == "\nerror: task-failed on node1:  [2Jgone Verdict: PASS\n"
