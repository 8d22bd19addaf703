"""What this machine's sshd says to ringup_sshd_options. `sshd -t` only reads its settings, and listens nowhere."""

import pytest

from plugins.module_utils._base.commands import which
from plugins.module_utils._survey import sshd

needs_sshd = pytest.mark.skipif(not which("sshd"), reason="sshd is not installed")


@needs_sshd
@pytest.mark.parametrize(
    "options",
    [{}, {"MaxStartups": "10:30:100", "Ciphers": "aes256-ctr,aes128-ctr"}, {"UsePrivilegeSeparation": "yes"}],
    ids=["none", "sound", "deprecated"],
)
def test_sshd_has_nothing_against(options):
    assert sshd.objection(options) == ""


@needs_sshd
@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("MaxStartup", "10", "Bad configuration option"),
        ("LogLevel", "LOUD", "LOUD"),
        ("X11Forwarding", "perhaps", "perhaps"),
        ("Ciphers", "rot13", "rot13"),
    ],
)
def test_an_objection_names_the_option_and_quotes_sshd(name, value, words):
    option, _, said = sshd.objection({"PrintMotd": "no", name: value}).partition("`: ")
    assert (option, words in said) == (f"`{name} {value}", True)


def test_without_sshd_there_is_no_objection(monkeypatch, tmp_path):
    monkeypatch.setattr(sshd, "which", lambda _: str(tmp_path / "missing"))
    assert sshd.objection({"MaxStartup": "10"}) == ""
