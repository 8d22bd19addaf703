"""The search for the node that spoils the ring, on simulated clusters."""

import math
import random

import pytest

from plugins.module_utils._checks.collectives.steps import Rate, Trial
from plugins.module_utils._launch.rank.collectives import partners
from plugins.plugin_utils._checks.collectives.search import ALL, INSIDE, PAIRS, replay

FAILS = object()


def searched(count, speed_of, builds=None, seed=0, plateau=True):
    """`speed_of` gets a group's numbers. Each measurement varies a little. Returns the search and its rounds."""
    chance, done = random.Random(seed), []
    builds = builds or {str(number): "H100" for number in range(count)}

    def trial(group):
        speed = speed_of({int(name) for name in group})
        if speed is FAILS:
            return Trial(group, 8 * len(group), failure=FAILS)
        rate = Rate(2**30, speed * chance.uniform(0.95, 1.05), plateau)
        return Trial(group, 8 * len(group), dict.fromkeys(("all-reduce", "all-gather"), rate))

    while (found := replay(builds, done))[1]:
        names = [name for group in found[1].groups for name in group]
        assert len(names) == len(set(names))
        done.append(list(map(trial, found[1].groups)))
    return found[0], len(done)


def faults(search):
    return sorted((fault.stage, [int(host) for host in fault.hosts]) for fault in search.faults)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 64, 1000])
def test_a_sound_cluster_takes_five_rounds_at_most(count):
    search, rounds = searched(count, lambda group: 470 if len(group) == 1 else 380 if len(group) == 2 else 300)
    assert (faults(search), search.passing, rounds <= 5) == ([], [], True)
    assert max(len(trial.hosts) for trials in search.trials.values() for trial in trials) == count


@pytest.mark.parametrize("bad", [FAILS, 100])
@pytest.mark.parametrize(("least", "stage"), [(1, INSIDE), (2, PAIRS), (3, ALL)])
@pytest.mark.parametrize("count", [4, 5, 6, 7, 16, 129, 1000])
def test_one_node_is_found_in_rounds_that_grow_with_the_logarithm(count, least, stage, bad):
    for culprit in range(count) if count < 8 else random.Random(count).sample(range(count), 2):
        search, rounds = searched(
            count, lambda group, one=culprit: bad if one in group and len(group) >= least else 380
        )
        assert faults(search) == [(stage, [culprit])]
        assert rounds <= 16 + math.log2(count)


@pytest.mark.parametrize("seed", range(40))
def test_several_nodes_are_found_and_no_sound_one_is_ever_named(seed):
    chance = random.Random(seed)
    count = chance.randrange(3, 40)
    culprits = {one: chance.randint(1, 3) for one in chance.sample(range(count), chance.randint(1, 3))}
    search, _ = searched(
        count, lambda group: 100 if any(len(group) >= culprits.get(one, 99) for one in group) else 380, seed=seed
    )
    named = {host for _, hosts in faults(search) for host in hosts}
    assert named <= culprits.keys()
    assert named == culprits.keys() or count < 12


@pytest.mark.parametrize(
    ("speed_of", "stage"),
    [
        pytest.param(lambda group: FAILS, INSIDE, id="nothing starts"),
        pytest.param(lambda group: FAILS if len(group) > 1 else 380, PAIRS, id="no two nodes meet"),
        pytest.param(lambda group: 100 if group >= {6, 7} else 380, PAIRS, id="one link is slow"),
        pytest.param(lambda group: FAILS if len(group) > 20 else 380, ALL, id="the size is to blame"),
        pytest.param(lambda group: FAILS if len(group) > 31 else 380, ALL, id="only the whole is too large"),
        pytest.param(lambda group: 100 if len(group) > 2 else 380, ALL, id="every ring is slow"),
        pytest.param(lambda g: 100 if len(g) > 2 and min(g) < 16 <= max(g) else 380, ALL, id="the spine is slow"),
    ],
)
def test_a_fault_of_the_whole_names_no_node(speed_of, stage):
    search, rounds = searched(32, speed_of)
    assert (faults(search), rounds < 45) == ([(stage, [])], True)


def test_of_two_nodes_neither_is_blamed_for_their_pair():
    assert faults(searched(2, lambda group: FAILS if len(group) == 2 else 380)[0]) == [(PAIRS, [])]


def test_one_bad_measurement_accuses_nobody():
    for unlucky in range(9):
        calls = iter(range(1000))
        search, _ = searched(4, lambda _, calls=calls, unlucky=unlucky: 50 if next(calls) == unlucky else 380)
        assert (faults(search), len(search.passing)) == ([], 1)


def test_an_older_model_is_not_held_to_the_newer_ones_speed():
    builds = {str(number): "V100" if number % 3 == 0 else "H100" for number in range(9)}
    assert faults(searched(9, lambda group: 40 if any(one % 3 == 0 for one in group) else 380, builds)[0]) == []


def test_a_whole_that_has_not_reached_its_plateau_is_not_judged():
    search, _ = searched(64, lambda group: 380 if len(group) <= 2 else 90, plateau=False)
    assert (faults(search), search.is_unjudged) == ([], True)


@pytest.mark.parametrize("often", [0.7, 0.9])
def test_a_fault_that_comes_and_goes_falls_on_no_other_node(often):
    named = []
    for seed in range(100):
        chance = random.Random(seed)

        def speed_of(group, chance=chance):
            return FAILS if 5 in group and len(group) > 2 and chance.random() < often else 380

        named += [host for _, hosts in faults(searched(8, speed_of)[0]) for host in hosts]
    assert set(named) == {5}


def test_a_node_of_another_build_does_not_hide_a_slow_ring():
    builds = {str(number): "H200" if number == 7 else "H100" for number in range(8)}
    assert faults(searched(8, lambda group: 190 if 2 in group and len(group) > 2 else 370, builds)[0]) == [(ALL, [2])]


def test_a_slow_all_to_all_alone_shows():
    def trial(name):
        rates = {"all-reduce": Rate(2**30, 470, True), "all-to-all": Rate(2**30, 1 if name == "b" else 300, True)}
        return Trial([name], 8, rates)

    (fault,) = replay(dict.fromkeys("abc", "H100"), [list(map(trial, "abc")), [trial("b")]])[0].faults
    assert (fault.hosts, fault.shortfall) == (["b"], "1 GB/s in its all-to-all, against 300 for like nodes")


@pytest.mark.parametrize("ranks", [1, 8, 1024, 1025, 8000])
def test_an_all_to_alls_partners_choose_each_other_and_are_not_too_many(ranks):
    for rank in {0, ranks // 3, ranks - 1}:
        assert all(rank in partners(peer, ranks) for peer in partners(rank, ranks))
        assert min(ranks, 512) <= len(partners(rank, ranks)) <= 1024
