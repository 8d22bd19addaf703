"""A node's share of the probes does not grow with the cluster."""

from collections import Counter

import pytest
from support.clusters import planned_run
from support.phases import answer, asked
from support.surveys import node, who

from plugins.module_utils._checks.mesh.probe import Blocked
from plugins.module_utils._checks.mesh.steps import LISTEN, PROBE, Listening, Probe
from plugins.plugin_utils._checks.check import Phase
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run.observing import observations


def listening(folder, count):
    nodes = [node(number) for number in range(1, count + 1)]
    run = planned_run(folder, nodes, Mode.SITE)
    answer(run, Phase.PREPARE, LISTEN, lambda *_: Listening({"mpi": 1024}))
    return run, [one.name for one in nodes]


@pytest.mark.parametrize(("count", "peers"), [(2, 1), (64, 63), (65, 8), (130, 8)])
def test_each_listener_gets_the_probes_that_it_waits_for(tmp_path, count, peers):
    run, names = listening(tmp_path, count)
    visits = Counter(peer.name for one in asked(run, Phase.EXERCISE, PROBE).values() for peer in one.peers)
    expected = {host: one.expected_peers for host, one in asked(run, Phase.PREPARE, LISTEN).items()}
    assert visits == expected == dict.fromkeys(names, peers)


@pytest.mark.parametrize("at_fault", [["node9"], ["node9", "node10"], None])
def test_a_sample_finds_the_firewalls_and_says_that_it_is_one(tmp_path, at_fault):
    run, names = listening(tmp_path, 70)

    def probe(_, request):
        return Probe([Blocked(one.name, "mpi", 1, "x") for one in request.peers if one.name in (at_fault or names)])

    answer(run, Phase.EXERCISE, PROBE, probe)
    found = who(diagnose(observations(run)))
    expected = sorted([name] for name in at_fault) if at_fault else [names]
    assert (sorted(hosts for kind, hosts in found if kind == "firewall"), ("sampled", []) in found) == (expected, True)
