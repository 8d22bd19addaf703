"""Which groups of nodes run NCCL's collectives in which round, and what follows from how they did.

First each node alone, then the pairs of neighbours in the ring, then all. If only the whole does badly, the search
finds a large group that does well, and adds half of the remaining suspects to it in each round.
"""

from __future__ import annotations

import statistics
from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from ....module_utils._checks.collectives.steps import Trial
from ....module_utils._checks.link_speed.search import into_rounds
from ....module_utils._launch.rank.collectives import ALL_TO_ALL
from ..._diagnosis.blame import ends_at_fault

INSIDE, PAIRS, ALL = "NCCL inside each node", "NCCL in pairs", "NCCL across all"
# Like groups differ by little. A large ring loses more, to the switches between its nodes.
_OF_PEERS, _OF_PAIRS = 0.75, 0.7
# An all-to-all varies more, and among many nodes it has other limits than in a pair.
_OF_PEERS_ALL_TO_ALL = 0.5
# A fault that comes and goes must not fall on whichever node was last added.
_CONFIRMATIONS = 3
_OF_CONTROL = 0.85
# With more than these, it is the switches between two parts of the cluster that are slow, and not the nodes.
_MOST_CULPRITS = 3
_MOST_TRIOS = 6


@dataclass(frozen=True)
class Round:
    stage: str
    purpose: str
    groups: list[list[str]]


@dataclass(frozen=True)
class Fault:
    stage: str
    # Empty where the trials point to no node.
    hosts: list[str]
    # The last that went badly, and how slow that was.
    trial: Trial
    shortfall: str
    # How the trials tie it to the hosts, or what is known without that.
    how: str


Measure = Callable[[Trial], float]
Rounds = Generator[Round, list[Trial], None]
Trials = Generator[Round, list[Trial], list[Trial]]


def speed(trial: Trial) -> float:
    """The least of the ring's operations. Between two nodes an all-reduce can outrun the links, by a tree."""
    return min((rate.busbw for operation, rate in trial.rates.items() if operation != ALL_TO_ALL), default=0.0)


def all_to_all(trial: Trial) -> float:
    return trial.rates[ALL_TO_ALL].busbw if ALL_TO_ALL in trial.rates else 0.0


def is_on_plateau(trial: Trial) -> bool:
    return all(rate.plateau for operation, rate in trial.rates.items() if operation != ALL_TO_ALL)


@dataclass
class Search:
    # Each node's build. Only like nodes are held to one speed.
    builds: Mapping[str, Hashable]
    faults: list[Fault] = field(default_factory=list)
    # Every trial so far, by stage.
    trials: dict[str, list[Trial]] = field(default_factory=dict)
    # Those that went badly without a fault to account for them, as when they did well the next time.
    passing: list[Trial] = field(default_factory=list)
    # The whole was slower than the pairs, but at sizes too small to show its speed.
    is_unjudged: bool = False
    # By the measure, and then by the number of nodes, one or two, and their builds.
    _usual: dict[Measure, dict[tuple[int, frozenset[Hashable]], float]] = field(default_factory=dict)

    def _kind(self, hosts: Sequence[str]) -> tuple[int, frozenset[Hashable]]:
        return min(len(hosts), 2), frozenset(self.builds[host] for host in hosts)

    def _usual_for(self, trial: Trial, measure: Measure) -> float:
        """That of like nodes or pairs. A larger group is held to the slowest kind of pair that it has."""
        known, (count, builds) = self._usual.get(measure, {}), self._kind(trial.hosts)
        if len(trial.hosts) <= 2:
            return known.get((count, builds), 0.0)
        return min((usual for (size, own), usual in known.items() if size == 2 and own <= builds), default=0.0)

    def _shortfall(self, trial: Trial) -> str:
        """Empty unless it is slow."""
        limits: dict[Measure, float] = {speed: _OF_PAIRS}
        if len(trial.hosts) <= 2:
            limits = {speed: _OF_PEERS, all_to_all: _OF_PEERS_ALL_TO_ALL}
        for measure, share in limits.items():
            if measure(trial) < share * (usual := self._usual_for(trial, measure)):
                what = " in its all-to-all" if measure is all_to_all else ""
                peers = "nodes" if len(trial.hosts) == 1 else "pairs"
                return f"{measure(trial):.3g} GB/s{what}, against {usual:.3g} for like {peers}"
        return ""

    def is_bad(self, trial: Trial) -> bool:
        return bool(trial.failure or (self._shortfall(trial) and (len(trial.hosts) <= 2 or is_on_plateau(trial))))

    def _is_good(self, trial: Trial) -> bool:
        """One that is slow off its plateau is neither good nor bad."""
        return not (trial.failure or self._shortfall(trial))

    def _learn_usual(self, trials: Sequence[Trial]) -> None:
        """The median of each node's best. Of three nodes, one slow one spoils most pairs, but not most nodes."""
        for measure in (speed, all_to_all):
            best: dict[tuple[int, frozenset[Hashable]], dict[str, float]] = {}
            for trial in (trial for trial in trials if not trial.failure):
                own = best.setdefault(self._kind(trial.hosts), {})
                own.update({host: max(measure(trial), own.get(host, 0.0)) for host in trial.hosts})
            medians = {kind: statistics.median_high(own.values()) for kind, own in best.items()}
            self._usual.setdefault(measure, {}).update(medians)

    def _try(self, stage: str, purpose: str, groups: Sequence[Sequence[str]]) -> Trials:
        trials = (yield Round(stage, purpose, [list(group) for group in groups])) if groups else []
        self.trials.setdefault(stage, []).extend(trials)
        return trials

    def _blame(self, stage: str, hosts: list[str], trial: Trial, how: str) -> None:
        self.faults.append(Fault(stage, hosts, trial, self._shortfall(trial), how))

    def _alone(self, names: list[str]) -> Rounds:
        first = yield from self._try(INSIDE, "", [[name] for name in names])
        self._learn_usual(first)
        doubtful = list(filter(self.is_bad, first))
        second = yield from self._try(INSIDE, "once more", [trial.hosts for trial in doubtful])
        self.passing += [one for one, again in zip(doubtful, second) if not self.is_bad(again)]
        bad = list(filter(self.is_bad, second))
        if len(bad) == len(names) > 1:
            self._blame(INSIDE, [], bad[0], "on every node alike")
        else:
            for trial in bad:
                self._blame(INSIDE, trial.hosts, trial, "twice")

    def _try_pairs(self, purpose: str, rounds: Sequence[Sequence[tuple[str, str]]]) -> Trials:
        trials: list[Trial] = []
        for pairs in rounds:
            trials += yield from self._try(PAIRS, purpose, pairs)
        return trials

    def _in_pairs(self, names: list[str]) -> Rounds:
        ring = list(zip(names, [*names[1:], names[0]] if len(names) > 2 else names[1:]))
        # Every second pair first, since those share no node.
        ring = [*ring[::2], *ring[1::2]]
        first = yield from self._try_pairs("", into_rounds(ring))
        self._learn_usual(first)
        doubtful = {(trial.hosts[0], trial.hosts[1]): trial for trial in first if self.is_bad(trial)}
        sound = {host for trial in first if not self.is_bad(trial) for host in trial.hosts}
        # Both neighbours of a sound node may be faulty. Those next to a doubtful pair are no fresh partners.
        beside = {host for pair in doubtful for host in pair}
        partners = zip((name for name in names if name not in sound), (name for name in names if name not in beside))
        again = [pair for pair in ring if pair in doubtful]
        second = yield from self._try_pairs("once more", [*into_rounds(again), list(partners)])
        last = {(trial.hosts[0], trial.hosts[1]): trial for trial in [*first, *second]}
        self.passing += [trial for pair, trial in doubtful.items() if not self.is_bad(last[pair])]
        bad = [pair for pair, trial in last.items() if self.is_bad(trial)]
        at_fault, left = ends_at_fault(last, bad)
        for host, pairs in at_fault.items():
            peers = sum(host in pair for pair in bad)
            witness = pairs[0] if pairs else next(pair for pair in bad if host in pair)
            self._blame(PAIRS, [host], last[witness], f"with each of its {peers} partners")
        if left:
            named = "; ".join(" with ".join(pair) for pair in left[:4]) + ("; and more" if left[4:] else "")
            self._blame(PAIRS, [], last[left[0]], f"twice, in {len(left)} of {len(last)} pairs ({named})")

    def _good_part(self, names: list[str]) -> Generator[Round, list[Trial], list[str]]:
        """As large a part as halving finds, or none. A pair would prove nothing, since all pairs have done well."""
        size = len(names) // 2
        while size > 2:
            parts = [names[at : at + size] for at in range(0, len(names) - size + 1, size)]
            trials = yield from self._try(ALL, f"in parts of {size} nodes", parts)
            if good := [trial.hosts for trial in trials if self._is_good(trial)]:
                return good[0]
            size //= 2
        # A small cluster has no disjoint parts of three.
        for at in range(min(len(names), _MOST_TRIOS) if len(names) > 3 else 0):
            trio = [*names, *names][at : at + 3]
            if (yield from self._goes_well("on three nodes", trio)):
                return trio
        return []

    def _try_group(self, purpose: str, group: list[str]) -> Generator[Round, list[Trial], Trial]:
        # In the ring's own order, as a job would have them.
        wanted = set(group)
        (trial,) = yield from self._try(ALL, purpose, [[name for name in self.builds if name in wanted]])
        return trial

    def _goes_well(self, purpose: str, group: list[str]) -> Generator[Round, list[Trial], bool]:
        return self._is_good((yield from self._try_group(purpose, group)))

    def _spoils(self, name: str, good: list[str]) -> Generator[Round, list[Trial], bool]:
        """By turns with the good group. It takes a sound node's place, so that the group's size is not to blame."""
        for _ in range(_CONFIRMATIONS):
            control = yield from self._try_group(f"without {name}", good)
            if not self._is_good(control):
                return False
            trial = yield from self._try_group(f"with {name} in another's place", [*good[1:], name])
            if not (trial.failure or (self.is_bad(trial) and speed(trial) < _OF_CONTROL * speed(control))):
                return False
        return True

    def _narrow_down(self, names: list[str], whole: Trial) -> Rounds:
        good = list((yield from self._good_part(names)))
        if not good:
            self._blame(ALL, [], whole, "twice, and no part larger than a pair did well")
            return
        culprits: list[str] = []
        while rest := [name for name in names if name not in {*good, *culprits}]:
            if culprits and (yield from self._goes_well(f"without {', '.join(culprits)}", good + rest)):
                good += rest
                break
            if len(culprits) == _MOST_CULPRITS:
                self._blame(ALL, [], whole, f"twice, though {len(good)} of the nodes do well together")
                return
            while len(rest) > 1:
                half = rest[: len(rest) // 2]
                if (yield from self._goes_well(f"with {len(half)} of {len(rest)} suspects", good + half)):
                    good, rest = good + half, rest[len(half) :]
                else:
                    rest = half
            culprits += rest
        confirmed = False
        for name in culprits:
            if (yield from self._spoils(name, good)):
                confirmed = True
                how = f"whenever it takes part, though {len(good)} other nodes do well together"
                self._blame(ALL, [name], self.trials[ALL][-1], how)
        if not confirmed:
            self._blame(ALL, [], whole, f"twice, though {len(good)} of the nodes do well together")

    def _together(self, names: list[str]) -> Rounds:
        (whole,) = yield from self._try(ALL, "", [names])
        self.is_unjudged = not self.is_bad(whole) and not self._is_good(whole)
        if not self.is_bad(whole):
            return
        (again,) = yield from self._try(ALL, "once more", [names])
        if self.is_bad(again):
            yield from self._narrow_down(names, again)
        else:
            self.passing.append(whole)

    def sound(self) -> list[str]:
        """None after a fault that no node accounts for, which larger groups would only repeat."""
        accused = {host for fault in self.faults for host in fault.hosts}
        is_stopped = any(not fault.hosts for fault in self.faults)
        return [] if is_stopped else [name for name in self.builds if name not in accused]

    def rounds(self) -> Rounds:
        yield from self._alone(self.sound())
        if len(self.sound()) > 1:
            first = {build: at for at, build in reversed(list(enumerate(self.builds.values())))}
            yield from self._in_pairs(sorted(self.sound(), key=lambda name: first[self.builds[name]]))
        if len(self.sound()) > 2:
            yield from self._together(self.sound())


def replay(builds: Mapping[str, Hashable], done: Sequence[list[Trial]]) -> tuple[Search, Round | None]:
    """The search after these rounds, and its next round if it has one."""
    search = Search(builds)
    rounds = search.rounds()
    try:
        due = next(rounds)
        for trials in done:
            due = rounds.send(trials)
    except StopIteration:
        return search, None
    return search, due
