"""The same launches through each scheduler, with stand-ins for mpirun and Grid Engine's commands."""

import os
import secrets
import socket
import sys
from unittest.mock import ANY

import pytest

from plugins.module_utils._base import hangup, job_user, paths, run_processes
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._launch.launch import Launch, launched
from plugins.module_utils._schedulers.base import Host, Job
from plugins.module_utils._schedulers.choice import choose_scheduler
from plugins.module_utils._schedulers.gridengine import cell as cell_module

HERE = Host("head", "127.0.0.1", os.uname().nodename, 2)
QUEUED = Host("head", "127.0.0.1", "localhost", 2)


def stand_in(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture(autouse=True)
def keep_pytests_signal_handlers(monkeypatch):
    monkeypatch.setattr(hangup, "watch", lambda: None)


@pytest.fixture
def run_id():
    name = secrets.token_hex(8)
    yield name
    run_processes.end(name)


@pytest.fixture
def queue(tmp_path):
    """A cell whose qrsh runs the job at once. Its commands log their arguments."""
    tmp_path.chmod(0o755)
    stand_in(tmp_path / "util/arch", "echo arch")
    stand_in(tmp_path / "bin/arch/qrsh", f'echo "qrsh $*" >> {tmp_path}/calls; exec sh -s')
    stand_in(tmp_path / "bin/arch/qdel", f'echo "qdel $*" >> {tmp_path}/calls')
    stand_in(tmp_path / "bin/arch/qstat", "true")
    (tmp_path / "default/common").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as daemon:
        (tmp_path / "default/common/settings.sh").write_text(f"SGE_EXECD_PORT={daemon.getsockname()[1]}\n")
        yield {"root": str(tmp_path), "cell": "default", "wait": 1}


def calls(tmp_path):
    return (tmp_path / "calls").read_text().splitlines()


@pytest.mark.parametrize("queued", [False, True], ids=["direct", "Grid Engine"])
def test_a_job_gets_its_variables_and_returns_its_output_and_status(queued, queue, run_id):
    scheduler = choose_scheduler(queue if queued else None, sys.executable, None)
    job = Job(run_id, job_user.lookup(None), [HERE], ["sh", "-c", 'echo "$WORD"; exit 3'], {"WORD": "a $b"})
    outcome = scheduler.run(job, 20)
    assert (outcome.stdout.splitlines()[-1], outcome.status, outcome.timed_out) == ("a $b", 3, False)


def test_only_a_cell_with_a_shepherd_runs_jobs(queue, tmp_path, monkeypatch):
    scheduler = choose_scheduler(queue, sys.executable, None)
    files = {f"{tmp_path}/default/common/act_qmaster": "head"}
    monkeypatch.setattr(cell_module.files, "peek", lambda path: files.get(path, ""))
    assert not scheduler.runs_jobs()
    files[f"/proc/{os.getpid()}/comm"] = "sge_shepherd"
    assert scheduler.runs_jobs()
    assert not choose_scheduler(None, sys.executable, None).runs_jobs()


def test_a_direct_launch_gives_mpirun_a_hostfile_and_removes_it(tmp_path, run_id):
    mpirun = stand_in(tmp_path / "bin/mpirun", 'cat "$2"; echo "$*"')
    *_, hosts, arguments = launched(Launch([HERE], run_id, 20, mpirun=mpirun), ["rank"]).stdout.splitlines()
    flag, hostfile, *rest = arguments.split()
    assert (hosts, flag, rest) == ("127.0.0.1 slots=2", "--hostfile", ["--bind-to", "none", "rank"])
    assert not os.path.exists(hostfile)


def test_a_direct_launch_that_hangs_leaves_no_process(tmp_path, run_id):
    mpirun = stand_in(tmp_path / "bin/mpirun", "setsid sleep 60 & echo started; sleep 60")
    outcome = launched(Launch([HERE], run_id, 3, mpirun=mpirun), ["rank"])
    assert (outcome.timed_out, "started" in outcome.stdout, run_processes.processes(run_id)) == (True, True, [])


def test_a_queued_launch_asks_for_its_slots_and_wraps_each_rank(queue, tmp_path, run_id):
    outcome = launched(Launch([QUEUED], run_id, 20, mpirun="echo", queue=queue), ["--tag-output", "rank", "-b"])
    assert outcome.stdout.strip() == f"-np 2 --bind-to none --tag-output {paths.CUDA_WRAPPER} rank -b"
    assert calls(tmp_path) == [f"qrsh -now no -N ringup-{run_id} -pe gpu 2 -l h_rt=60 -q ringup.q@localhost bash -ls"]


@pytest.mark.parametrize(("status", "timed_out"), [(1, False), (137, True)])
def test_a_queued_launch_that_fails_is_deleted(queue, tmp_path, run_id, status, timed_out):
    mpirun = stand_in(tmp_path / "bin/mpirun", f"exit {status}")
    outcome = launched(Launch([QUEUED], run_id, 20, mpirun=mpirun, queue=queue), ["rank"])
    assert (outcome.status, outcome.timed_out) == (status, timed_out)
    assert calls(tmp_path)[1:] == [f"qdel ringup-{run_id}"]


@pytest.mark.parametrize(
    ("qrsh", "qstat", "message", "result"),
    [
        ("sleep 60", "true", "did not grant all slots within 1 s", {"finding": "busy", "fix": ANY}),
        ("echo no PE; exit 1", "true", "take the job: no PE", {"finding": "gridengine", "hosts_at_fault": []}),
        (
            "exit 1",
            "echo ringup.q@localhost.lan; echo ringup.q@other",
            "takes no job on localhost. Run site",
            {"finding": "gridengine", "hosts_at_fault": ["localhost"]},
        ),
    ],
    ids=["busy", "refused", "broken host"],
)
def test_a_job_that_never_starts_is_withdrawn_and_explained(queue, tmp_path, run_id, qrsh, qstat, message, result):
    stand_in(tmp_path / "bin/arch/qrsh", qrsh)
    stand_in(tmp_path / "bin/arch/qstat", qstat)
    with pytest.raises(NodeError, match=message) as raised:
        launched(Launch([QUEUED], run_id, 20, queue=queue), ["rank"])
    assert raised.value.result == result
    user = job_user.lookup(None).pw_name
    assert calls(tmp_path) == [f"qdel ringup-{run_id}", f"qdel -f -u {user} ringup-{run_id}"]
