import time

from plugins.module_utils._base import disks

STANDIN_STAT = """#!/bin/sh
case $5 in
/dead) exec sleep 60 ;;
/roomy) echo 4096 1000000 500000 1000 10 ;;
/no-inodes) echo 4096 1000000 500000 1000 0 ;;
*) echo 4096 1000000 3 1000 10 ;;
esac
"""


def test_file_servers_are_asked_by_other_processes_and_a_dead_one_is_passed_over(tmp_path, monkeypatch):
    (tmp_path / "stat").write_text(STANDIN_STAT)
    (tmp_path / "stat").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    points = {"/dead": "rw", "/roomy": "rw", "/no-inodes": "rw", "/full": "rw", "/read-only": "ro"}
    table = "".join(f"2 1 0:9 / {point} {how} - nfs4 files:{point} rw\n" for point, how in points.items())
    monkeypatch.setattr(disks.files, "peek", lambda _: table)
    monkeypatch.setattr(disks, "_is_full", None)
    monkeypatch.setattr(disks, "_SECONDS", 2)
    start = time.monotonic()
    assert disks.full() == ["/full", "/no-inodes"]
    assert time.monotonic() - start < 20


def test_the_real_stat_gives_the_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(disks, "_SECONDS", 20)
    monkeypatch.setattr(disks, "_has_no_room", lambda size, blocks, free, *_: size >= 512 and blocks >= free > 0)
    assert disks._is_full_on_server(str(tmp_path))
