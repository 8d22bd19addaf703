"""With real agents, on loopback."""

import hashlib
import math
import os
import socket

import pytest

from plugins.module_utils._base import ports
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._transfer import agent, tree
from plugins.module_utils._transfer.cargo import Cargo

DATA = {"a": os.urandom(5 * 2**20), "empty": b""}


def cargo(folder, whole=False):
    made = Cargo(
        str(folder), {k: hashlib.sha256(v).hexdigest() for k, v in DATA.items()}, {k: len(v) for k, v in DATA.items()}
    )
    for name in made.lacking() if whole else ():
        made.take(name, [DATA[name]])
    return made


def agents(cargoes):
    return {name: ["127.0.0.1", agent.start(one, "127.0.0.1", "token", 20)] for name, one in cargoes.items()}


@pytest.fixture
def forked(monkeypatch):
    """The agents' process ids. Other tests have children too."""
    pids, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: pids.append(fork()) or pids[-1])
    return pids


def test_the_holders_double_and_the_agents_end(tmp_path, forked):
    cargoes = {str(n): cargo(tmp_path / str(n), whole=n == 0) for n in range(16)}
    places = agents(cargoes)
    told = tree.conduct(places, ["0"], "token")
    assert (told["problems"], [one.lacking() for one in cargoes.values()]) == ({}, [[]] * 16)
    assert list(told["served"].values()).count("0") <= 2 * math.log2(16)
    assert [os.waitpid(pid, 0)[1] for pid in forked] == [0] * 16
    assert all(ports.accepts(*place, 1) for place in places.values())


def test_a_broken_copy_is_never_used(tmp_path, forked):
    cargoes = {"source": cargo(tmp_path / "source", whole=True), "target": cargo(tmp_path / "target")}
    (tmp_path / "source/a").write_bytes(DATA["a"][::-1])
    places = agents(cargoes)
    for token, name in (("wrong", "a"), ("token", "../source/a")):
        with agent.call(places["source"], token, name=name) as connection:
            assert connection.recv(1, socket.MSG_WAITALL) == b""
    assert "did not arrive whole" in tree.conduct(places, ["source"], "token")["problems"]["target"]
    assert (os.listdir(tmp_path / "target"), cargoes["source"].lacking()) == ([], ["a"])
    assert [os.waitpid(pid, 0)[1] for pid in forked] == [0] * 2


def test_a_disk_that_is_too_small_is_named_first(tmp_path):
    with pytest.raises(NodeError, match="MiB free"):
        Cargo(str(tmp_path), {"a": "0"}, {"a": 2**60}).lacking()
