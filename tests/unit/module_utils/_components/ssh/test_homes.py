import contextlib
import errno
import os
import pwd

import pytest

from plugins.module_utils._base import files, paths
from plugins.module_utils._components.ssh import homes


def test_keys_of_unknown_members_stay_in_a_shared_home():
    old = 'from="10.0.0.1" OLD\nfrom="10.0.0.11" OTHER\nfrom="10.0.0.2" LEFT\n'
    merged = homes.merged_block(old, 'from="10.0.0.1" NEW\n', ["10.0.0.1", "10.0.0.2"])
    assert merged.split()[1::2] == ["NEW", "OTHER"]


@pytest.fixture
def keys(tmp_path, monkeypatch):
    """An authorized_keys that holds only our block, and that the node's state lists."""
    path = tmp_path / "authorized_keys"
    path.write_text(files.with_block("", 'from="10.0.0.1" KEY', "f"))
    monkeypatch.setattr(paths, "HOMES_STATE", str(tmp_path / "state"))
    monkeypatch.setattr(homes, "_acting_as", contextlib.nullcontext)
    user = pwd.getpwuid(os.getuid()).pw_name
    files.write_state(paths.HOMES_STATE, paths.HOMES_FORMAT, files={user: str(path)}, addresses=["10.0.0.1"])
    return path


def test_another_node_may_delete_the_shared_file_first(keys, monkeypatch):
    unlink = os.unlink

    def too_late(path):
        unlink(path)
        unlink(path)

    monkeypatch.setattr(os, "unlink", too_late)
    assert [change.path for change in homes.leave(None, False)] == [str(keys)]
    assert not keys.exists()


@pytest.mark.parametrize(("number", "withdrawn"), [(errno.ESTALE, True), (errno.EIO, False)])
def test_a_file_that_another_node_replaced_during_the_read_is_read_again(keys, monkeypatch, number, withdrawn):
    """A stand-in for NFS, which gives ESTALE for an open file that another client has replaced."""
    read, errors = files.read, [OSError(number, os.strerror(number))]

    def fails_once(path):
        if path == str(keys) and errors:
            raise errors.pop()
        return read(path)

    monkeypatch.setattr(files, "read", fails_once)
    with contextlib.nullcontext() if withdrawn else pytest.raises(OSError, match=os.strerror(number)):
        homes.leave(None, False)
    assert keys.exists() != withdrawn
