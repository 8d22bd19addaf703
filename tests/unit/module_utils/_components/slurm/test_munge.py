"""The one key: made once, copied byte for byte, and given back."""

import base64
import os
import pathlib
import pwd

import pytest

from plugins.module_utils._base import paths
from plugins.module_utils._base.commands import Outcome
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.slurm import munge

EVERY_BYTE = bytes(range(256)) + b"\r\n\xc3\xa9\xed\xb2\x80 "


@pytest.fixture
def key(slurm, monkeypatch):
    monkeypatch.setattr(pwd, "getpwnam", lambda _: pwd.getpwuid(os.geteuid()))
    answers(monkeypatch, Outcome(0, f"Welcome\n@key={base64.b64encode(EVERY_BYTE).decode()}\n", ""))
    path = pathlib.Path(paths.MUNGE_KEY)
    path.parent.mkdir(parents=True)
    path.write_bytes(b"\xff the package's key")
    return path


def answers(monkeypatch, outcome):
    """A stand-in for ssh and systemctl."""
    monkeypatch.setattr(munge, "run", lambda *_, **__: outcome)


def test_the_head_makes_its_key_once(key):
    assert munge.make_key() == ["set the munge key"]
    made = key.read_bytes()
    assert (munge.make_key(), key.read_bytes(), len(made), key.stat().st_mode & 0o777) == ([], made, 128, 0o600)


def test_a_worker_gets_every_byte_and_remove_gives_its_first_key_back(key):
    before = key.read_bytes()
    munge.make_key()
    assert (munge.fetch_key("node1"), munge.fetch_key("node1")) == (["set the munge key"], [])
    assert key.read_bytes() == EVERY_BYTE
    munge.restore_key(False)
    assert (key.read_bytes(), list(key.parent.iterdir())) == (before, [key])


def test_a_node_that_had_no_key_keeps_none(key):
    key.unlink()
    munge.fetch_key("node1")
    munge.restore_key(False)
    assert list(key.parent.iterdir()) == []


def test_a_broken_fetch_shows_no_key_accuses_nobody_and_changes_nothing(key, monkeypatch):
    before = key.read_bytes()
    answers(monkeypatch, Outcome(255, "@key=c2VjcmV0", "Connection reset by peer\n"))
    with pytest.raises(NodeError, match=r"from node1: Connection reset by peer$") as caught:
        munge.fetch_key("node1")
    assert (caught.value.result["hosts_at_fault"], key.read_bytes()) == ([], before)
