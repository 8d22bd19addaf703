import pytest
from support.standin_repository import Signer

from plugins.module_utils._checks.gpu_state import state
from plugins.module_utils._components.frameworks import compiler_log
from plugins.module_utils._components.gpu import apt_sources, resolution
from plugins.module_utils._components.gpu.apt_sources import Source
from plugins.module_utils._platform.debian import kernel, openpgp
from plugins.module_utils._platform.debian.apt import Offer


def test_a_fingerprint_is_the_one_that_gpg_gives(tmp_path):
    one, other = Signer(tmp_path / "a"), Signer(tmp_path / "b")
    packets = openpgp.decode(one.public_key.replace("\n", "\r\n").encode())
    assert openpgp.fingerprints(packets) == [one.fingerprint]
    assert openpgp.fingerprints((one.public_key + other.public_key).encode()) == [one.fingerprint, other.fingerprint]
    assert openpgp.fingerprints(b"<html>Log in to the proxy</html>") == []


def test_nothing_but_the_checked_key_is_kept(tmp_path):
    ours, other = (Signer(tmp_path / name).public_key.encode() for name in "ab")
    packets = openpgp.decode(ours)
    with_header = ours.replace(b"-----\n", b"-----\nVersion: GnuPG v2.0.22 (GNU/Linux)\n", 1)
    for ordinary in (ours, with_header, packets):
        assert openpgp.checked_part(ordinary) == ordinary
    assert openpgp.checked_part(b"a remark\n" + ours.replace(b"\n", b"\r\n")) == ours
    assert openpgp.checked_part(ours + other.replace(b"PUBLIC KEY BLOCK", b"MESSAGE")) == ours
    # Data after the padding, which some decoders read and others ignore.
    assert openpgp.checked_part(ours.replace(b"\n-----END", b"\nQQ==\nQUFB\n-----END")) == b""
    compressed_packet = b"\xc8\x01\x00"
    assert openpgp.checked_part(packets + compressed_packet) == b""
    assert openpgp.checked_part(openpgp.decode(other) + ours) == b""


def test_both_forms_of_sources_are_read():
    expected = [Source("http://m.example/d", "s", ("main", "contrib"), "/k")]
    assert (
        apt_sources.parse("# deb x y\ndeb [arch=a signed-by=/k] http://m.example/d/ s main contrib # z", False)
        == expected
    )
    stanza = (
        "Types: deb deb-src\nURIs: http://m.example/d\n# remark\nSuites: s\nComponents: main contrib\nSigned-By: /k\n"
    )
    assert apt_sources.parse(f"{stanza}\n{stanza}Enabled: no\n", True) == expected


def test_only_missing_components_are_added_and_with_the_same_key():
    sources = [Source("u", "s", ("main", "contrib"), "/k"), Source("other", "s", ("main",), "")]
    assert apt_sources.missing_components(sources, [("u", "s")], ["contrib", "non-free"]) == [
        Source("u", "s", ("non-free",), "/k")
    ]


@pytest.mark.parametrize(("branch", "versions"), [(580, ["580.95.05", "580.9.1"]), (595, []), (58, [])])
def test_the_driver_waits_for_fabric_manager(branch, versions):
    offers = [Offer("dkms", one, "") for one in ("595.1-1", "580.105.08-1", "580.95.05-2", "580.9.1-1")]
    offers += [Offer("fm", one, "") for one in ("1:580.95.05-1", "580.9.1-1")]
    assert resolution.complete_versions(offers, ["dkms", "fm"], branch) == versions


@pytest.mark.parametrize(
    "line",
    ["a.c:1:2: error: too few arguments", "a.c:1:2: fatal error: b.h: No such file", "ERROR: modpost: GPL-only symbol"],
)
def test_the_first_error_of_a_build(line):
    log = f"cc -Werror=format -c nv-error.c\na.c:1: warning: error_code unused\n{line}\nmake: *** [Makefile:9] Error 2"
    assert compiler_log.first_error(log) == line


def test_headers_follow_the_kernels_flavour(monkeypatch):
    monkeypatch.setattr(kernel, "is_own", lambda: True)
    monkeypatch.setattr(kernel, "running", lambda: "0.8.0-45-generic")
    installed = ["linux-image-0.8.0-45-generic", "linux-image-generic-hwe-22.04", "linux-image-unsigned-0.8.0-1"]
    assert kernel.header_packages(installed, "Ubuntu", "x86_64") == [
        "linux-headers-0.8.0-45-generic",
        "linux-headers-generic-hwe-22.04",
    ]


def test_a_gpu_is_busy_by_a_process_or_by_its_memory():
    table = "GPU-a, H100, 4\nGPU-b, H100, 500\nGPU-c, H100, 40000\nGPU-d, GB10, [N/A]"
    assert [gpu.busy for gpu in state.parse_gpus(table, "GPU-b\n")] == [False, True, True, False]
