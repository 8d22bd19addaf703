"""The steps that deliver large files, on nodes that only keep the names of what they have."""

import pytest
from support.clusters import planned_run
from support.stand_in_task import StandInTask
from support.surveys import node

from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._transfer.cargo import Cargo
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run import transfers

ALL = ["node1", "node2", "node3"]
FILES = ["a.whl", "b.whl"]
CARGO = Cargo("/var/cache/ringup/wheels", dict.fromkeys(FILES, "checksum"), dict.fromkeys(FILES, 2**20))
SOURCES = {name: f"/cache/{name}" for name in FILES}


class Nodes:
    def __init__(self, folder, has=None, cut_off=(), full=()):
        self.run = planned_run(folder, [node(number) for number in (1, 2, 3)], Mode.SITE)
        self.has, self.cut_off, self.full = {host: set((has or {}).get(host, ())) for host in ALL}, cut_off, full
        self.tasks = {host: StandInTask(self.run, host, self._module_on(host)) for host in ALL}

    def _module_on(self, host):
        def module(_, options):
            if options["step"] == "conduct":
                return self._conduct(options["places"], options["holders"])
            if options["step"] == "empty_inbox" and host not in self.full:
                self.has[host].update(self.tasks[host].sent)
            return {"lacking": [name for name in FILES if name not in self.has[host]], "inbox": "/inbox", "port": 4000}

        return module

    def _conduct(self, places, holders):
        waiting = [host for host in places if host not in holders]
        served = [host for host in waiting if holders and host not in self.cut_off]
        for host in served:
            self.has[host].update(FILES)
        return {"served": served, "problems": {host: "no answer" for host in waiting if host not in served}}

    def order(self, hosts=ALL, holder=None, sources=SOURCES):
        for host in hosts:
            transfers.order(self.run, host, transfers.Transfer(CARGO, sources, holder))
        return self

    def play(self, batch=ALL, steps=tuple(transfers.STEPS)):
        for step in steps:
            for host in batch:
                self.tasks[host].batch = batch
                transfers.STEPS[step](self.tasks[host])
        return self

    def from_controller(self):
        return {host: task.sent for host, task in self.tasks.items() if task.sent}

    def complete(self):
        return [host for host in ALL if self.has[host] == set(FILES)]


def test_the_controller_serves_one_node_and_that_serves_the_others(tmp_path):
    nodes = Nodes(tmp_path, has={"node1": ["a.whl"]}).order().play()
    assert (nodes.from_controller(), nodes.complete()) == ({"node1": ["b.whl"]}, ALL)
    assert nodes.run[transfers.AWAITED].names() == []


def test_the_controller_sends_nothing_if_a_node_has_it_all(tmp_path):
    nodes = Nodes(tmp_path, has={"node2": FILES}).order(holder="node2").play()
    assert (nodes.from_controller(), nodes.complete()) == ({}, ALL)


def test_a_lone_node_opens_no_port_and_the_others_get_no_visit(tmp_path):
    nodes = Nodes(tmp_path).order(["node2"]).play()
    assert nodes.from_controller() == {"node2": FILES}
    assert {host for host, task in nodes.tasks.items() if task.calls} == {"node2"}
    assert "listen" not in nodes.tasks["node2"].calls


def test_each_batch_has_a_tree_of_its_own(tmp_path):
    nodes = Nodes(tmp_path).order().play(ALL[:1]).play(ALL[1:])
    assert (list(nodes.from_controller()), nodes.complete()) == (["node1", "node2"], ALL)


def test_a_node_that_no_peer_reaches_is_served_by_the_controller_with_a_warning(tmp_path):
    nodes = Nodes(tmp_path, cut_off=["node3"]).order().play()
    assert (list(nodes.from_controller()), nodes.complete()) == (["node1", "node3"], ALL)
    assert nodes.tasks["node3"].warned == ["node3 is served by the controller, and not by a peer: no answer"]


def test_the_others_are_served_though_the_first_node_drops_out(tmp_path):
    nodes = Nodes(tmp_path).order().play(steps=["seed"]).play(ALL[1:], ["listen", "conduct", "receive"])
    assert nodes.complete() == ALL
    assert "the node that was to serve it has failed" in nodes.tasks["node2"].warned[0]


def test_a_file_that_only_peers_have_cannot_come_from_the_controller(tmp_path):
    nodes = Nodes(tmp_path, has={"node1": FILES}, cut_off=["node3"]).order(holder="node1", sources={})
    with pytest.raises(NodeError, match=r"a\.whl did not come from a peer: no answer"):
        nodes.play()


def test_a_file_that_does_not_arrive_is_an_error(tmp_path):
    with pytest.raises(NodeError, match=r"a\.whl did not arrive\. Check the free space"):
        Nodes(tmp_path, full=["node1"]).order().play()
