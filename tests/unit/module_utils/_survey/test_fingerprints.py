import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st
from support import node_root

from plugins.module_utils._base import files, paths
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.config_files import Entry, apply
from plugins.module_utils._survey.fingerprints import digest, fingerprints, matches

TEXTS = st.sampled_from(["", "\n", "A=1", "A=1\n", "A=1\n\n", " A=1\n", "B=caf\udce9\r\n"])
WHOLE = st.sampled_from([paths.ROSTER, paths.CONTAINER_RUN, f"{paths.AUTHORIZED_KEYS}/a", f"{paths.JOB_BIN}/b"])
LINKS = st.sampled_from(["/usr/local/bin/mpirun", f"{paths.JOB_BIN}/mpiexec", paths.RESTORE_ENABLED])
PARAMETERS = "/site/openmpi-mca-params.conf"
ENTRIES = st.one_of(
    st.builds(Entry, WHOLE, content=TEXTS, mode=st.sampled_from([None, "0644", "755"])),
    st.builds(Entry, WHOLE | LINKS, absent=st.just(True)),
    st.builds(Entry, LINKS, link=st.sampled_from(["x", "y"])),
    st.builds(Entry, st.just(paths.AUTHORIZED_KEYS), only=st.lists(st.sampled_from("ab"))),
    st.builds(Entry, st.just(paths.NCCL_CONF), block=TEXTS, first=st.booleans(), keep_copy=st.booleans()),
    st.builds(Entry, st.just(PARAMETERS), block=TEXTS, first=st.booleans()),
)
LINES = st.sampled_from([f"{files.BEGIN}\n", f"{files.END}\n", f"{files.END} \n", "A=1\n", "\n", "site\n"])
SITE_TEXTS = st.builds(
    lambda lines, last: "".join(lines) + last, st.lists(LINES, max_size=4), st.sampled_from(["", "x"])
)


@pytest.fixture
def root(tmp_path, monkeypatch):
    node_root.move_to(tmp_path, monkeypatch)
    return tmp_path


@seed(1)
@settings(max_examples=300)
@given(SITE_TEXTS, st.lists(ENTRIES, min_size=1, max_size=6))
@example(f"site\n{files.BEGIN}\nA=1\n{files.END}\n", [Entry(paths.NCCL_CONF, block="A=1", first=True)])
@example(f"{files.BEGIN}\nA=1\n{files.END}\n", [Entry(paths.NCCL_CONF, block="A=1", keep_copy=True)])
@example(f"{files.BEGIN}\n{files.END}\n", [Entry(paths.NCCL_CONF, block="")])
@example(f"{files.BEGIN}\nA=1\n", [Entry(paths.NCCL_CONF, block="A=1")])
def test_a_match_means_no_change_and_what_was_applied_matches(site_text, entries):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as monkeypatch:
        node_root.move_to(folder, monkeypatch)
        located = [folder + PARAMETERS]
        for path in (paths.NCCL_CONF, *located):
            files.write(path, site_text)
        entries = [Entry(**{**vars(entry), "path": folder + entry.path}) for entry in entries]
        for entry in entries * 2:
            matched = matches(entry, fingerprints(located))
            try:
                changes = apply([entry], check_mode=False)
            except NodeError:
                assert not matched
                continue
            assert matched == (changes == [])
            assert matches(entry, fingerprints(located))


def test_a_digest_stands_in_for_the_content(root):
    for path in (paths.CONTAINER_ROSTER, f"{paths.EXAMPLES}/train.py", paths.CUDA_WRAPPER, paths.GPU_LOCK_RULES):
        files.write(path, "text")
        assert matches(Entry(path), fingerprints(), digest(b"text"))
        assert not matches(Entry(path), fingerprints(), digest(b"other"))


def test_what_is_unknown_matches_nothing(root):
    for entry in (
        Entry(paths.AUTHORIZED_KEYS, only=[]),
        Entry(paths.NCCL_CONF, block=""),
        Entry(paths.LIMITS, absent=True),
    ):
        assert matches(entry, fingerprints())
        assert not matches(entry, {})
        assert not matches(entry, {**fingerprints(), entry.path: ""})
    assert not matches(Entry(f"{root}{PARAMETERS}", block=""), fingerprints())


def test_no_secret_is_fingerprinted(root):
    secrets = [paths.HOST_KEY, paths.user_key("a"), paths.PROXY_STATE, paths.PROXY_APT, f"{paths.PROXY_JOB_FILES}/a"]
    secrets += [paths.NVIDIA_SOURCE, paths.COMPONENTS_SOURCE, f"{paths.CONTAINER_ETC}/ssh/host_key"]
    secrets += [f"{paths.CONTAINER_BUILD_SETTINGS}/pip.conf"]
    before = fingerprints()
    for path in secrets:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text("secret")
    assert fingerprints() == before
