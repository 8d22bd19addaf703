"""The decision on one file, over random histories of edits, pushes and pulls among stand-in nodes."""

import random

import pytest

from plugins.plugin_utils._command.copying import versions
from plugins.plugin_utils._command.copying.entries import FILE, Entry

HOSTS = ["a", "b", "c", "d"]


class Copies(dict):
    """Each host's copy of the file."""

    def edit(self, host, content):
        parents = [self[host].history] if host in self else []
        self[host] = Entry(FILE, digest=content, history=versions.derive(content, *parents))

    def of(self, hosts):
        return {host: self[host] for host in hosts if host in self}

    def push(self, source, hosts, replace=False):
        self[source] = ours = versions.for_push(self[source], self.of(hosts), replace)
        for host in hosts:
            if replace or host not in self or self[host].digest == ours.digest or versions.supersedes(ours, self[host]):
                self[host] = ours

    def pull(self, target, hosts):
        if target in self:
            self[target] = versions.with_equals(self[target], self.of(hosts))
        news, is_undisputed = versions.for_pull(self.get(target), self.of(hosts))
        if is_undisputed:
            self[target] = self[news[0][0]]._replace(history=versions.joined(self.of(news[0])))

    def contents(self):
        return {host: entry.digest for host, entry in self.items()}


@pytest.mark.parametrize("seed", range(5))
def test_a_version_is_only_replaced_by_one_that_was_made_from_it(seed):
    chance = random.Random(seed)
    for _ in range(100):
        copies, made_from = Copies(), {}
        for step in map(str, range(40)):
            host, *others = chance.sample(HOSTS, chance.randint(2, 4))
            action = chance.choice(["edit", "edit", "push", "push", "pull", "pull", "lose the ledger"])
            before = copies.contents()
            if action == "edit" or host not in copies:
                made_from[step] = {step} | made_from.get(before.get(host), set())
                copies.edit(host, step)
            elif action == "lose the ledger":
                copies.edit(host, copies.pop(host).digest)
            else:
                getattr(copies, action)(host, others)
            assert all(content in made_from[copies[one].digest] for one, content in before.items())


@pytest.mark.parametrize("seed", range(5))
def test_those_who_take_turns_never_conflict_even_when_they_undo_edits(seed):
    chance = random.Random(seed)
    copies = Copies()
    copies.edit("a", "first")
    latest = "first"
    for _ in range(60):
        host, *others = chance.sample(HOSTS, 4)
        copies.pull(host, others)
        assert copies[host].digest == latest
        latest = chance.choice([content for content in "xyz" if content != latest])
        copies.edit(host, latest)
        reached = others[: chance.randint(0, 3)]
        copies.push(host, reached)
        assert {copies[one].digest for one in (host, *reached)} == {latest}


def test_more_edits_do_not_win_over_fewer_that_were_made_apart():
    copies = Copies()
    copies.edit("a", "first")
    copies.push("a", ["b", "c", "d"])
    copies.edit("c", "c's")
    copies.push("c", ["d"])
    for content in ("second", "third", "fourth"):
        copies.edit("a", content)
        copies.push("a", ["b", "c", "d"])
    assert copies.contents() == {"a": "fourth", "b": "fourth", "c": "c's", "d": "c's"}


def test_a_node_that_missed_a_replace_does_not_undo_it():
    copies = Copies()
    copies.edit("a", "good")
    copies.push("a", ["b", "c"])
    copies.edit("b", "bad")
    copies.push("b", ["c"])
    copies.push("a", ["b"], replace=True)
    copies.pull("a", ["b", "c"])
    assert copies["a"].digest == "good"
