"""With real sockets and processes, on loopback."""

import os
import secrets
import socket
import subprocess
import time

import pytest

from plugins.module_utils._base import commands, ports, run_processes
from plugins.module_utils._checks.mesh import logins
from plugins.module_utils._checks.mesh import probe as mesh


def gone(run_id, seconds):
    deadline = time.monotonic() + seconds
    while run_processes.processes(run_id) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not run_processes.processes(run_id)


@pytest.mark.parametrize(("address", "family"), [("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)])
def test_the_holder_of_a_port_is_found(address, family):
    with socket.create_server((address, 0), family=family) as server:
        port = server.getsockname()[1]
        assert [(one.address, one.pid, one.command) for one in ports.listeners(port)] == [(address, os.getpid(), None)]
        assert ports.listeners(port, "127.0.0.2") == []
    assert ports.listeners(port) == []


@pytest.mark.parametrize(
    ("bound", "wanted", "conflict"),
    [("::", "10.0.0.1", True), ("0.0.0.0", "::1", False), ("::ffff:10.0.0.1", "10.0.0.1", True), ("::1", "::2", False)],
)
def test_which_sockets_are_in_the_way(bound, wanted, conflict):
    assert ports.conflicts(bound, wanted) is conflict


def test_a_listener_ends_when_its_peers_have_called():
    run_id = secrets.token_hex(8)
    peer = mesh.Peer("a", "127.0.0.1", mesh.listen("127.0.0.1", run_id, 20000, 1, 30))
    assert {one.reason for one in mesh.probe([peer], None, "anotherrun", 5)} == {"something else answers"}
    assert mesh.probe([peer], None, run_id, 5) == []
    assert gone(run_id, 5)
    assert [one.reason for one in mesh.probe([peer], None, run_id, 5)] == ["connection refused"] * 2


def test_a_listener_that_nobody_calls_ends_too():
    run_id = secrets.token_hex(8)
    mesh.listen("127.0.0.1", run_id, 20000, 1, 1)
    assert run_processes.processes(run_id)
    assert gone(run_id, 5)


def test_only_the_runs_own_processes_are_ended():
    run_id = secrets.token_hex(8)
    ours, other = (
        subprocess.Popen(["sleep", "30"], env=run_processes.environment(tag)) for tag in (run_id, run_id + "0")
    )
    try:
        time.sleep(0.1)
        assert run_processes.end(run_id) == [ours.pid]
        assert (ours.wait(5), other.poll()) == (-9, None)
    finally:
        other.kill()
        other.wait()


def test_a_child_that_keeps_the_output_open_does_not_hold_a_command_up():
    start = time.monotonic()
    assert commands.run(["sh", "-c", "printf 'a\\0b'; sleep 3 &"]).stdout == "ab"
    assert commands.run(["sleep", "30"], timeout=0.2).timed_out
    assert time.monotonic() - start < 2.5


IN = "echo ringup-logged-in"


@pytest.mark.parametrize(
    ("first", "second", "to_itself", "expected"),
    [
        ("sleep 60", IN, IN, mesh.Login("b", "b1")),
        ("echo Connection timed out during banner exchange >&2; false", IN, IN, mesh.Login("b", "b1")),
        ("sleep 60", "sleep 60", IN, mesh.Login("b", "", mesh.HANGS)),
        ("sleep 60", "sleep 60", "sleep 60", mesh.Login("b", "", mesh.HANGS, slow_here=True)),
        ("echo Permission denied >&2; false", IN, IN, mesh.Login("b", "", "Permission denied")),
        (
            "echo debug1: Server accepts key >&2; echo Expired >&2; false",
            IN,
            IN,
            mesh.Login("b", "", "Expired", refused=True),
        ),
        ("true", IN, IN, mesh.Login("b", "", "the login ended without running its command")),
    ],
)
def test_only_a_late_login_is_tried_again(monkeypatch, first, second, to_itself, expected):
    stand_ins = iter((first, second))

    def ssh(name, *_):
        return ["sh", "-c", next(stand_ins) if name == "b1" else to_itself]

    monkeypatch.setattr(logins.job_user, "ssh", ssh)
    monkeypatch.setattr(logins, "_spoiling_settings", lambda *_: "")
    monkeypatch.setattr(logins, "run", lambda argv, _: commands.run(argv, 1))
    assert logins.log_in({"b": ["b1"]}, None, None, 1) == [expected]
