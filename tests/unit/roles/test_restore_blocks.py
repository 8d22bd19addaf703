import errno
import os

import pytest

from plugins.module_utils._base.files import with_block
from roles.plan.files.restore_blocks import restore

BLOCK = with_block("", "10.0.0.2 node1\n", "hosts", True).encode()
REWRITTEN = b"127.0.1.1 node1 # caf\xe9"


@pytest.fixture
def files(tmp_path):
    copy = tmp_path / "copy"
    copy.write_bytes(BLOCK)
    copy.chmod(0o644)
    return copy, tmp_path / "hosts"


def test_a_lost_block_goes_back_on_top_once_and_nothing_else_changes(files):
    copy, target = files
    target.write_bytes(REWRITTEN)
    target.chmod(0o664)
    restore(copy, target)
    restore(copy, target)
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (BLOCK + REWRITTEN, 0o664)
    assert sorted(target.parent.iterdir()) == [copy, target]


def test_a_missing_file_is_made_readable_for_all(files):
    copy, target = files
    restore(copy, target)
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (BLOCK, 0o644)


def test_a_block_that_is_there_is_left_even_if_it_differs(files):
    copy, target = files
    target.write_bytes(text := b"::1 localhost\n" + BLOCK.replace(b"node1", b"node9"))
    restore(copy, target)
    assert target.read_bytes() == text


def test_a_bind_mounted_file_is_written_in_place(files, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    copy, target = files
    target.write_bytes(REWRITTEN)
    monkeypatch.setattr(os, "replace", busy)
    restore(copy, target)
    assert (target.read_bytes(), sorted(target.parent.iterdir())) == (BLOCK + REWRITTEN, [copy, target])
