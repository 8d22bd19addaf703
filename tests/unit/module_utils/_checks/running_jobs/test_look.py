"""Stacks and counters of real processes."""

import os
import random
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from plugins.module_utils._base import process_tree
from plugins.module_utils._checks.running_jobs import activity, sockets, stacks
from plugins.module_utils._checks.running_jobs.look import look_at_nccl
from plugins.module_utils._checks.running_jobs.model import NcclRequest
from plugins.plugin_utils._command.rank.variables import with_stack_hook

PROGRAM = """
import ctypes, time
def work():
    print(flush=True)
    while True: {}
work()
"""


@contextmanager
def process(folder, line, first="", options=()):
    (folder / "train.py").write_text(first + PROGRAM.format(line))
    command, env = [sys.executable, *options, "train.py"], with_stack_hook(os.environ)
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(0.1)
            yield child.pid
            assert child.poll() is None
        finally:
            child.kill()


@pytest.mark.parametrize(
    ("line", "runs_python"),
    [
        ("time.sleep(600)", True),
        # Like a collective, it goes back to waiting after a signal.
        ("lock = ctypes.create_string_buffer(64); [ctypes.CDLL(None).pthread_mutex_lock(lock) for _ in (1, 2)]", False),
    ],
)
def test_a_rank_tells_its_own_stack_from_python_and_from_within_c(tmp_path, line, runs_python):
    with process(tmp_path, line) as pid:
        hook = stacks.Hook.of(pid)
        first, second = hook.stack(), hook.stack()
    assert first == second
    assert [(one.function, one.line) for one in first.frames[-2:]] == [("work", 5), ("<module>", 6)]
    assert hook.has_run_python is runs_python


def test_a_stopped_rank_gets_no_signal(tmp_path):
    with process(tmp_path, "pass") as pid:
        os.kill(pid, signal.SIGSTOP)
        os.waitpid(pid, os.WUNTRACED)
        with pytest.raises(stacks.NoStackError, match=stacks.STOPPED):
            stacks.Hook.of(pid).stack()
        assert b"ShdPnd:\t0000000000000000" in process_tree.read(pid, "status")


@pytest.mark.parametrize("name", ["SIGURG", "SIGWINCH"])
def test_a_program_that_takes_one_of_the_signals_is_not_asked(tmp_path, name):
    with process(tmp_path, "time.sleep(600)", f"import signal; signal.signal(signal.{name}, exit)") as pid:
        assert stacks.Hook.of(pid) is None


def test_a_python_without_memfd_create_tells_its_stack_too(tmp_path):
    without = "import os, site; vars(os).pop('memfd_create', None); site.main()"
    with process(tmp_path, "time.sleep(600)", without, ["-S"]) as pid:
        assert stacks.Hook.of(pid).stack().frames[0].function == "work"


@pytest.mark.parametrize(("holder", "is_asked"), [(os.getpid(), True), (os.getppid(), False)], ids=["own", "other"])
def test_nccls_port_is_asked_only_if_the_jobs_own_ranks_hold_it(tmp_path, monkeypatch, holder, is_asked):
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("NCCL_RAS_ADDR", f"127.0.0.1:{server.getsockname()[1]}")
        with process(tmp_path, "time.sleep(600)") as pid:
            look_at_nccl(NcclRequest([pid, holder]))
        assert bool(select.select([server], [], [], 0)[0]) is is_asked


@pytest.mark.parametrize(
    ("line", "computes", "growing"),
    [
        ("time.sleep(0.01)", False, ""),
        ("pass", True, ""),
        ("out = open('part.pt', 'wb', 0); [(out.write(b'x'), time.sleep(0.05)) for _ in range(999)]", False, "part.pt"),
        ("out = open('train.log', 'wb', 0); [(out.write(b'x'), time.sleep(0.05)) for _ in range(999)]", False, ""),
    ],
)
def test_the_counters_tell_work_from_polling_and_a_checkpoint_from_a_log(tmp_path, line, computes, growing):
    with process(tmp_path, line) as pid:
        first = activity.counters(pid, [], [])
        time.sleep(0.6)
        found = activity.between(first, activity.counters(pid, [], []))
    assert (found.main_cpu > 0.05, os.path.basename(found.growing_file)) == (computes, growing)


def test_the_bytes_of_a_real_connection_are_counted():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
        server.accept()[0] as accepted,
    ):
        client.sendall(bytes(5000))
        accepted.recv(5000, socket.MSG_WAITALL)
        ends = "{}:{} {}:{}".format(*accepted.getsockname(), *accepted.getpeername())
        (found,) = (one for one in sockets.connections() if one.ends == ends)
    assert (found.peer, found.pids, found.bytes) == ("127.0.0.1", {os.getpid()}, 5000)


@pytest.mark.parametrize("seed", range(10))
def test_any_list_of_connections_is_read_whole(seed):
    chance = random.Random(seed)
    peers = {"10.213.3.12": "10.213.3.12", "[::ffff:10.213.3.13]": "10.213.3.13", "[::1]": "::1"}
    rows = [(chance.choice(list(peers)), chance.randrange(1, 10**6), chance.randrange(2**40)) for _ in range(20)]
    row = '0      0      127.0.0.1:22 {}:4000 users:(("python",pid={},fd=3))\n\t cubic bytes_sent:9 bytes_acked:{}\n'
    found = sockets.parse("".join(row.format(*one) for one in rows))
    assert [one[1:] for one in found] == [(peers[peer], {pid}, count) for peer, pid, count in rows]
