"""How the outcomes of a visit reach the diagnosis."""

from dataclasses import replace

import pytest
from support.clusters import cluster, planned_run
from support.phases import answer, asked
from support.surveys import node, who

from plugins.module_utils._checks.gpu_state.steps import GPU_STATE
from plugins.module_utils._checks.mesh.probe import Blocked
from plugins.module_utils._checks.mesh.steps import LISTEN, PROBE, Listening, Probe
from plugins.module_utils._checks.ports.steps import PORT, Holders
from plugins.module_utils._survey.facts import Listener, PciDevice
from plugins.plugin_utils._checks.check import Phase
from plugins.plugin_utils._checks.observations import Failure
from plugins.plugin_utils._checks.registry import Layer
from plugins.plugin_utils._diagnosis.findings import errors
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run.observing import end_early_probe, observations, orders_for

H100 = [PciDevice("0000:01:00.0", "10de", "2330", "030200")]
SSHD = Listener("0.0.0.0", 12345, 0, 700, "sshd")
HUNG = {"msg": "It answers, but did not finish within 180 s", "finding": "slow-node"}


def listen(run):
    answer(run, Phase.PREPARE, LISTEN, lambda *_: Listening({"mpi": 1024}))


def firewall_on_node2(_, request):
    return Probe([Blocked(peer.name, "mpi", 1024, "no answer") for peer in request.peers if peer.name == "node2"])


def faults(run):
    return sorted(who(errors(diagnose(observations(run)))))


def test_a_failed_step_does_not_hide_who_holds_the_port_of_that_host(tmp_path):
    run, nginx = planned_run(tmp_path, cluster(3)), replace(SSHD, process="nginx")
    answer(run, Phase.PREPARE, PORT, lambda host, _: Holders([nginx if host == "node2" else SSHD]))
    answer(run, Phase.PREPARE, LISTEN, lambda host, _: {"msg": "No port"} if host == "node2" else Listening({}))
    assert faults(run) == [("port-in-use", ["node2"]), ("task-failed", ["node2"])]
    assert run.takes_part("node2")


def test_a_hung_look_at_the_gpus_does_not_hide_the_firewall_of_that_host(tmp_path):
    run = planned_run(tmp_path, [node(1), node(2, pci=H100), node(3)], Mode.SITE)
    listen(run)
    answer(run, Phase.EXERCISE, PROBE, firewall_on_node2)
    answer(run, Phase.EXERCISE, GPU_STATE, lambda *_: HUNG)
    assert faults(run) == [("firewall", ["node2"]), ("slow-node", ["node2"])]


def test_all_hosts_get_the_requests_that_were_made_when_the_phase_began(tmp_path):
    run = planned_run(tmp_path, cluster(3))
    assert orders_for(run, "node1", Phase.PREPARE, forks=5)
    run.record_failure("node3", Failure("", "timed out", unreachable=True))
    assert [one.expected_peers for one in asked(run, Phase.PREPARE, LISTEN).values()] == [2, 2, 2]


def test_the_early_probe_asks_only_about_the_network(tmp_path):
    run = planned_run(tmp_path, [node(1, pci=H100), node(2, pci=H100)], Mode.SITE)
    listen(run)
    assert [one.step for one in orders_for(run, "node1", Phase.EXERCISE, 5, only=Layer.NETWORK)] == [PROBE.name]


@pytest.mark.parametrize(("probe", "broken"), [(lambda *_: Probe(), False), (firewall_on_node2, True)])
def test_of_the_early_probe_only_its_verdict_is_kept(tmp_path, probe, broken):
    run = planned_run(tmp_path, [node(number, pci=H100) for number in (1, 2, 3)], Mode.SITE)
    listen(run)
    answer(run, Phase.EXERCISE, PROBE, probe)
    assert (end_early_probe(run), faults(run)) == (broken, [])
    listen(run)
    assert len(asked(run, Phase.EXERCISE, PROBE)) == 3
    assert len(asked(run, Phase.EXERCISE, GPU_STATE)) == (0 if broken else 3)
