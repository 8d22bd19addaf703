"""A simulation of noisy all-reduces, for the search of `tune`. As a program, it prints the rates in docs/tuning.md.

Four bandwidths were measured, on two nodes that share one H100. All else here is assumed: the other settings'
bandwidths, the noise, and the seconds that a launch takes.
"""

import math
import random

from plugins.module_utils._launch.result import Problem
from plugins.plugin_utils._settings.settings import Settings
from plugins.plugin_utils._tuning.knobs import knobs_for
from plugins.plugin_utils._tuning.search import search

LARGEST = 2**27
SIZES = [*(16**power for power in range(1, 7)), LARGEST]
THREADS, SOCKETS, BUFFER = "NCCL_SOCKET_NTHREADS", "NCCL_NSOCKS_PERTHREAD", "NCCL_BUFFSIZE"
DEFAULT = 1.15
# GB/s, by whether there are four threads of two sockets, and a buffer of 32 MiB.
MEASURED = {(False, False): DEFAULT, (False, True): 1.11, (True, False): 1.71, (True, True): 3.23}


def flat(_):
    return DEFAULT


def like_two_nodes(seed):
    """Each seed draws what the unmeasured settings give: from 70% to 110% of the measured ones' bandwidth."""
    draw = random.Random(f"landscape {seed}").uniform
    threads = {level: draw(0.7, 1.1) for level in ("8x2", "4x4", "2x2")}
    half_buffer = draw(0.7, 1.1)

    def bandwidth(given):
        both = THREADS in given and BUFFER in given
        share = threads.get(f"{given.get(THREADS)}x{given.get(SOCKETS)}", 1)
        share *= half_buffer if both and given[BUFFER] != str(2**25) else 1
        return MEASURED[THREADS in given, BUFFER in given] * share

    return bandwidth


class Cluster:
    """`noise` is a run's relative deviation. One run in twenty is also disturbed, and takes 30% longer."""

    def __init__(self, seed, bandwidth, noise=0.03, drift=0.0, latency=lambda _: 1, fault=lambda _: None, start=None):
        self.bandwidth, self.noise, self.drift, self.latency, self.fault = bandwidth, noise, drift, latency, fault
        self.start, self.now, self.random = start or {}, 0.0, random.Random(seed)

    def measure(self, changes, patience):
        given = self.start | changes
        if kind := self.fault(given):
            self.now += patience if kind == "hang" and patience else 3
            return Problem(kind, ["node2"], f"a simulated {kind}")
        scale = math.exp(-self.drift * self.now) * (1.3 if self.random.random() < 0.05 else 1)
        times = {size: 200 * self.latency(given) * self.random.lognormvariate(0, 2 * self.noise) for size in SIZES}
        times[LARGEST] = LARGEST / self.bandwidth(given) / 1e3 * self.random.lognormvariate(0, self.noise)
        self.now += 3.5 + 8 * times[LARGEST] / 1e6
        return {size: time * scale for size, time in times.items()}

    def tune(self, transport="Socket", seconds=None):
        return search(knobs_for([transport]), self.measure, seconds or Settings().tune_seconds, lambda: self.now)

    def true_gain(self, outcome):
        return self.bandwidth(self.start | outcome.winner.changes) / self.bandwidth(self.start) if outcome.winner else 1


def false_accepts(seeds, **conditions):
    return sum(bool(Cluster(seed, flat, **conditions).tune().winner) for seed in range(seeds)) / seeds


def hits_and_rests(seeds, noise):
    """The share of searches that find 2.5 times the default, and of second searches that then say "no change"."""
    hits = rests = 0
    for seed in range(seeds):
        cluster = Cluster(seed, like_two_nodes(seed), noise)
        outcome = cluster.tune()
        if cluster.true_gain(outcome) >= 2.5:
            again = Cluster(seed + seeds, cluster.bandwidth, noise, start=outcome.winner.changes).tune()
            hits, rests = hits + 1, rests + (not again.winner and not again.cut_short)
    return hits / seeds, rests / hits


if __name__ == "__main__":
    for level in (0.01, 0.03, 0.1):
        rates = (false_accepts(2000, noise=level), *hits_and_rests(2000, level))
        print(f"| {level:.0%} | " + " | ".join(f"{rate:.2%}" for rate in rates) + " |")
