import os

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from plugins.module_utils._base import files
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.config_files import Entry, apply


@seed(1)
@given(st.text("ab =#\r\t\n"), st.booleans())
def test_a_block_is_idempotent_and_leaves_no_trace(text, first):
    once = files.with_block(text, "A=1", "f", first)
    assert files.with_block(once, "A=1", "f", first) == once
    assert files.with_block(once, "", "f") == text


def test_a_block_does_not_join_a_last_line_without_newline():
    assert files.with_block("pml = ^ucx", "a = 1", "f").splitlines()[:2] == ["pml = ^ucx", files.BEGIN]


def test_a_damaged_block_is_not_guessed_at():
    with pytest.raises(NodeError, match="/etc/x has a damaged"):
        files.with_block(f"{files.BEGIN}\nA=1\nthe site's line\n", "A=2", "/etc/x")


def test_a_file_of_others_keeps_its_bytes_mode_and_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"caf\xe9\r\n")
    real.chmod(0o640)
    link.symlink_to(real)
    apply([Entry(str(link), block="A=1")], check_mode=False)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert real.read_bytes().startswith(b"caf\xe9\r\n# BEGIN")


def test_a_file_that_fails_validation_changes_nothing(tmp_path):
    (tmp_path / "conf").write_text("good")
    with pytest.raises(NodeError):
        apply([Entry(str(tmp_path / "conf"), content="bad", validate="grep -q good %s")], check_mode=False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"conf": "good"}


def test_check_mode_predicts_what_is_then_done(tmp_path):
    (tmp_path / "old").touch()
    entries = [
        Entry(str(tmp_path), only=["d", "l"]),
        Entry(f"{tmp_path}/d/e/f", content="x"),
        Entry(f"{tmp_path}/l", link="d"),
    ]
    predicted = apply(entries, check_mode=True)
    assert os.listdir(tmp_path) == ["old"]
    assert apply(entries, check_mode=False) == predicted
    assert (len(predicted), apply(entries, check_mode=False)) == (3, [])


@pytest.mark.parametrize(("text", "words"), [('{"format": 2}', "later ringup"), ("{", "damaged"), ("[]", "damaged")])
def test_state_that_cannot_be_read_is_not_taken_for_none(tmp_path, text, words):
    (tmp_path / "state").write_text(text)
    with pytest.raises(NodeError, match=words):
        files.read_state(str(tmp_path / "state"), 1)
