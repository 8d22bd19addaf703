"""The search, on a simulation."""

import itertools

import pytest
from support import simulated_nccl as simulated
from support.simulated_nccl import BUFFER, SOCKETS, THREADS, Cluster, flat, like_two_nodes

from plugins.plugin_utils._tuning.evidence import weigh
from plugins.plugin_utils._tuning.knobs import KNOBS, knobs_for, names_in
from plugins.plugin_utils._tuning.order import next_choice, variables_of

SEEDS = range(100)


@pytest.mark.parametrize("conditions", [{"noise": 0.03}, {"noise": 0.1}, {"noise": 0.25}, {"drift": 0.005}])
def test_noise_and_drift_are_not_taken_for_a_gain(conditions):
    assert simulated.false_accepts(300, **conditions) <= 0.01


@pytest.mark.parametrize(("noise", "least"), [(0.03, 0.95), (0.1, 0.8)])
def test_the_gain_is_found_and_a_second_search_rests(noise, least):
    hits, rests = simulated.hits_and_rests(200, noise)
    assert min(hits, rests) >= least


def test_settings_that_each_do_harm_alone_are_found_together():
    def bandwidth(given):
        return 2 if {THREADS, BUFFER} <= set(given) else 0.8 if given else 1

    assert all((one := Cluster(seed, bandwidth)).true_gain(one.tune()) == 2 for seed in SEEDS)


@pytest.mark.parametrize("transport", list(KNOBS))
def test_with_time_enough_any_single_good_combination_is_found(transport):
    knobs = KNOBS[transport]
    for choice in filter(any, itertools.product(*(range(len(knob) + 1) for knob in knobs))):
        good = variables_of(knobs, choice)
        outcome = Cluster(0, lambda given, good=good: 2 if given == good else 1).tune(transport, 900)
        assert (outcome.winner.changes, outcome.tried) == (good, outcome.possible)


def test_a_gain_that_slows_small_messages_gives_way_to_a_lesser_one():
    def latency(given):
        return 2 if BUFFER in given else 1

    winners = [Cluster(seed, like_two_nodes(seed), latency=latency).tune(seconds=300).winner for seed in SEEDS]
    assert not any(BUFFER in one.changes for one in winners if one)
    assert sum(map(bool, winners)) >= 95


@pytest.mark.parametrize("kind", ["hang", "exit", "wrong"])
def test_a_candidate_that_fails_is_dropped_and_the_search_goes_on(kind):
    def fault(given):
        return kind if given.get(BUFFER) == str(2**25) else None

    outcome = Cluster(0, like_two_nodes(0), fault=fault).tune()
    failed = [tuple(one.changes.items()) for one in outcome.trials if one.problem]
    assert 1 <= len(failed) == len(set(failed)) <= 2
    assert outcome.winner.changes[BUFFER] == str(2**24)


def test_a_finalist_that_fails_once_cannot_win():
    runs = itertools.count()
    best = Cluster(0, like_two_nodes(0)).tune().winner.changes
    cluster = Cluster(0, like_two_nodes(0), fault=lambda given: "wrong" if given == best and next(runs) == 2 else None)
    assert cluster.tune().winner.changes != best


def test_a_baseline_that_fails_ends_the_search():
    runs = itertools.count()
    outcome = Cluster(
        0, like_two_nodes(0), fault=lambda given: "exit" if not given and next(runs) == 3 else None
    ).tune()
    assert (outcome.winner, outcome.broken_baseline.kind, len(outcome.trials)) == (None, "exit", 7)


@pytest.mark.parametrize("seconds", [60, 140, 600])
def test_runs_alternate_within_the_budget(seconds):
    for seed in range(20):
        cluster = Cluster(seed, like_two_nodes(seed))
        changed = [bool(one.changes) for one in cluster.tune(seconds=seconds).trials]
        assert changed == [False, *[True, False] * (len(changed) // 2)]
        assert len(changed) > 1
        assert cluster.now <= seconds + 1


def test_too_short_a_budget_is_not_called_no_change():
    assert (Cluster(0, flat).tune(seconds=15).cut_short, Cluster(0, flat).tune().cut_short) == (True, False)


@pytest.mark.parametrize(
    ("gains", "slowdown", "accepted"),
    [
        ([1.2, 1.21, 1.19, 1.2], 1.2, True),
        ([1.2, 1.21, 1.19, 1.2], 1.3, False),
        ([1.6, 0.9, 1.5, 1.0], 1, False),
        ([1.03] * 10, 1, False),
        ([3, 3], 1, False),
    ],
)
def test_what_counts_as_a_gain(gains, slowdown, accepted):
    pairs = [({16: 1, 256: 1, 2**27: gain}, {16: 1, 256: slowdown, 2**27: 1}) for gain in gains]
    assert weigh(pairs).convincing == accepted


@pytest.mark.parametrize(
    ("transports", "prefixes"),
    [(["Socket"], {"SOCKET", "NSOCKS"}), (["IB", "IBext_v8"], {"IB", "CROSS"}), (["IB", None], set()), ([], set())],
)
def test_the_transport_decides_what_is_searched(transports, prefixes):
    assert {name.split("_")[1] for name in names_in(knobs_for(transports))} == {"BUFFSIZE", *prefixes}


def test_every_candidate_comes_once_and_within_nccls_limits():
    knobs, merits = KNOBS["Socket"], {}
    while choice := next_choice(knobs, merits):
        merits[choice] = None
        threads, sockets = (int(variables_of(knobs, choice).get(name, 1)) for name in (THREADS, SOCKETS))
        assert threads <= 16
        assert threads * sockets <= 64
    assert len(merits) == 14


@pytest.mark.parametrize("names", [["NCCL RDMA Plugin v11"], ["IBext_v8", "NCCL RDMA Plugin v9", "IB"], ["gIB"]])
def test_the_plugins_for_rdma_get_the_settings_for_rdma(names):
    assert knobs_for(names) == KNOBS["IB"]
    assert names_in(knobs_for([*names, "Socket"])) == {BUFFER}
