import itertools
import random
import secrets

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._base import run_processes
from plugins.module_utils._checks.link_speed import conduct, search


@settings(derandomize=True, deadline=None)
@given(st.integers(2, 40))
def test_every_pair_meets_once_in_the_fewest_rounds(count):
    names = [f"n{number}" for number in range(count)]
    rounds = search.all_rounds(names)
    assert len(rounds) == count - 1 + count % 2
    assert sorted(tuple(sorted(pair)) for one in rounds for pair in one) == sorted(
        itertools.combinations(sorted(names), 2)
    )
    for pairs in [*rounds, *search.triage_rounds(names), *search.into_rounds(itertools.combinations(names, 2))]:
        assert len({name for pair in pairs for name in pair}) == 2 * len(pairs)
    assert {name for one in search.triage_rounds(names) for pair in one for name in pair} == set(names)


def test_a_passing_dip_accuses_nobody():
    dice, dipped = random.Random(1), set()

    def measure(pairs):
        dips = {pair for pair in pairs if pair not in dipped and dice.random() < 0.2}
        dipped.update(dips)
        return {pair: 1.0 if pair in dips else 10.0 for pair in pairs}

    found = search.search(list("abcdefgh"), measure)
    assert (bool(dipped), any(one.slow for one in found.speeds)) == (True, False)


@pytest.mark.parametrize("count", [17, 1024])
def test_a_large_cluster_takes_few_rounds(count):
    calls = []
    found = search.search([str(n) for n in range(count)], lambda pairs: calls.append(1) or dict.fromkeys(pairs, 1.0))
    assert (len(calls), found.sampled, len(found.speeds) <= 2 * count) == (4, True, True)


def test_real_agents_measure_and_end():
    run_id = secrets.token_hex(8)
    agents = {name: ("127.0.0.1", conduct.start("127.0.0.1", run_id, 30)) for name in "ab"}
    assert conduct.conduct(agents, "anotherrun").speeds == []
    found = conduct.conduct(agents, run_id)
    assert [(one.source, one.gbs > 0) for one in found.speeds] == [("a", True), ("b", True)]
    assert run_processes.processes(run_id) == []
