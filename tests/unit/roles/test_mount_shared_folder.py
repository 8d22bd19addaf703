"""The head is a listener on loopback, and mount and umount are stand-ins that only edit a copy of mountinfo."""

import socket
import subprocess

import pytest

from roles.shared_folder.files import mount_shared_folder as program


class Worker:
    def __init__(self, root, head):
        self.folder, self.table, self.head, self.calls = root / "shared", root / "mountinfo", head, []
        self.folder.mkdir()
        self.show()

    def show(self, source=None):
        self.table.write_text(f"2 1 0:9 / {self.folder if source else '/'} rw - nfs4 {source} rw\n")

    def run(self, argv, **_):
        self.calls.append(argv)
        self.show(argv[-2] if argv[0] == "mount" else None)
        return subprocess.CompletedProcess(argv, 0, "", "")


@pytest.fixture
def worker(tmp_path, monkeypatch):
    with socket.socket() as head:
        head.bind(("127.0.0.1", 0))
        made = Worker(tmp_path, head)
        monkeypatch.setattr(program, "PORT", head.getsockname()[1])
        monkeypatch.setattr(program, "MOUNTINFO", made.table)
        monkeypatch.setattr(program.subprocess, "run", made.run)
        yield made


def test_it_waits_for_the_head_and_for_files_to_go_and_tells_each_reason_once(worker, monkeypatch, capsys):
    stray = worker.folder / "stray"
    stray.touch()
    events = [lambda: None, worker.head.listen, lambda: None, stray.unlink]
    monkeypatch.setattr(program.time, "sleep", lambda _: events.pop(0)())
    program.mount("127.0.0.1", str(worker.folder))
    silent, filled, mounted = capsys.readouterr().out.splitlines()
    assert ("does not answer" in silent, "would hide" in filled, "is mounted" in mounted) == (True, True, True)
    assert (events, len(worker.calls), "hard" in worker.calls[0][4].split(",")) == ([], 1, True)
    program.unmount(str(worker.folder))
    assert not program.is_mounted(str(worker.folder))


def test_another_mount_is_neither_covered_nor_unmounted(worker):
    worker.head.listen()
    worker.show("files:/other")
    assert "files:/other is mounted" in program.attempt("127.0.0.1", str(worker.folder))
    program.unmount(str(worker.folder))
    assert worker.calls == []
