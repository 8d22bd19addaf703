import dataclasses
import json
import os
import shutil

import pytest
from support import slurm_jobs

from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._checks.running_jobs.model import Activity, Frame, NodeLook, PartLook, RankLook, Stack
from plugins.plugin_utils._command import records, remote
from plugins.plugin_utils._command.copying import outcome, rsync
from plugins.plugin_utils._command.remote import Answers
from plugins.plugin_utils._command.slurm import grant, presence
from plugins.plugin_utils._command.watch import ps

OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"


@pytest.fixture
def answer(slurm, capsys):
    def ask(line):
        status = slurm.ringup(f"{line} --json")
        return {"status": status, **json.loads(capsys.readouterr().out)}

    return ask


def found(told):
    return [(one["id"], one["hosts"]) for one in told["findings"]]


def test_commands_without_a_configuration_are_no_slurm(slurm, monkeypatch):
    monkeypatch.setattr(presence.presence, "conf_path", str)
    others = slurm.members._replace(has_our_slurm=False)
    assert (presence.has_slurm(others, {}), presence.has_slurm(others, {"SLURM_CONF": "/c"})) == (False, True)


def test_ps_needs_no_login(slurm, answer, capsys):
    slurm.add()
    slurm.add(6, user="bob", state="PENDING", reason="Resources", gres={}, command="/home/bob/a.sh")
    slurm.add(4, state="FAILED")
    told = answer("ps")
    assert [(one["id"], one["state"], one["nodes"]) for one in told["jobs"]] == [
        ("5", "running", {"node1": None, "node2": None}),
        ("6", "pending", {}),
    ]
    assert [[gpu["job"] for gpu in node["gpus"]] for node in told["nodes"]] == [["5", "5"], [None, "5"], [None, None]]
    assert (found(told), slurm.calls("srun")) == ([("drained", ["node3"])], [])
    slurm.ringup("ps")
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("(Resources)", "idle+drain (ringup: xid 79)", "0: free", "1: job 5")), shown


@pytest.fixture
def job_user(slurm, monkeypatch):
    """The nodes show one launch within job 5, and one outside Slurm."""
    usual = {"uri": None, "launcher": "ringup", "is_launched_here": True, "user": "alice", "started": 1.0, "pids": []}
    parts = [
        {**usual, "id": "node1-inside", "root": 1, "ranks": [2, 3], "command": ["python"], "slurm_job": "5"},
        {**usual, "id": "node1-direct", "root": 4, "ranks": [5], "command": ["sleep"], "slurm_job": None},
    ]
    states = {f"node{n}": {"parts": parts if n == 1 else [], "gpus": [], "gpu_fault": None} for n in (1, 2, 3)}
    monkeypatch.setattr(ps, "survey", lambda *_, **__: Answers(states, {}))
    slurm.members = slurm.members._replace(users=["alice"])
    slurm.add()


def test_a_job_user_sees_a_launch_within_a_job_once(job_user, answer):
    assert [(one["id"], one["nodes"], one["command"]) for one in answer("ps")["jobs"]] == [
        ("node1-direct", {"node1": 1}, ["sleep"]),
        ("5", {"node1": 2, "node2": 0}, ["python"]),
    ]


def test_a_controller_that_is_down_is_asked_once(slurm, job_user, capsys):
    (slurm.folder / "down").touch()
    assert slurm.ringup("ps") == 0
    out, err = capsys.readouterr()
    assert ("node1-direct" in out, err.count("warning"), len(slurm.calls("scontrol"))) == (True, 1, 1)
    slurm.members = slurm.members._replace(users=[])
    with pytest.raises(NodeError, match="Unable to contact"):
        slurm.ringup("ps")


def test_why_takes_the_users_latest_and_gives_the_reason_of_a_wait(slurm, answer):
    slurm.add()
    slurm.add(6, state="PENDING", reason="JobHeldUser", started="Unknown")
    slurm.add(7, user="bob")
    told = answer("why")
    assert (told["job"], told["state"], told["status"]) == ("6", "pending", 0)
    assert "`scontrol release 6`" in told["remark"]


@pytest.mark.parametrize("verb", ["why", "logs", "stop"])
@pytest.mark.parametrize(("job", "said"), [("5", "belongs to bob"), ("9", "knows no job 9"), ("x;y", "no job's id")])
def test_a_job_that_is_not_the_users_is_left_alone(slurm, verb, job, said):
    slurm.add(user="bob")
    with pytest.raises(NodeError, match=said):
        slurm.ringup(f"{verb} {job}")
    assert slurm.calls("scancel") + slurm.calls("srun") == []


@pytest.mark.parametrize(
    ("state", "findings"), [("FAILED", [("cuda-oom", [])]), ("CANCELLED", []), ("TIMEOUT", [("slurm-time-limit", [])])]
)
def test_the_output_is_evidence_unless_slurm_ended_the_job(slurm, answer, state, findings):
    (slurm.folder / "out").write_text(OUT_OF_MEMORY)
    slurm.add(state=state, exit_code="1:0", output=slurm.folder / "out")
    told = answer("why 5")
    assert (told["status"], found(told)) == (1, findings)
    assert f"{state}, with the exit code 1:0" in told["remark"]


def test_an_earlier_jobs_file_is_not_read(slurm, answer):
    (slurm.folder / "out").write_text(OUT_OF_MEMORY)
    os.utime(slurm.folder / "out", (0, 0))
    slurm.add(state="FAILED", output=slurm.folder / "out")
    told = answer("why 5")
    assert (found(told), "`srun -w s1 cat " in told["remark"]) == ([], True)


def test_a_failed_launch_counts_although_the_script_ended_well(slurm, answer):
    finding = {"id": "host-oom", "severity": "error", "hosts": ["node2"], "evidence": "", "fix": "", "ranks": [2]}
    slurm.add(state="COMPLETED")
    assert answer("why 5")["state"] == "succeeded"
    records.Record("node1-abcdef", ["x"], ["node2"], "5").close(137, "rank 2 was killed.", [finding])
    told = answer("why node1-abcdef")
    assert (told["job"], told["state"], told["findings"]) == ("5", "failed", [finding])


@pytest.mark.parametrize(("output", "state"), [(OUT_OF_MEMORY, "failed"), ("epoch 9\n", "unknown")])
def test_a_failed_step_is_no_success(slurm, answer, output, state):
    (slurm.folder / "out").write_text(output)
    slurm.add(state="COMPLETED", steps_exit_code="1:0", output=slurm.folder / "out")
    assert answer("why 5")["state"] == state


def test_a_forgotten_job_comes_from_the_log(slurm, answer, capsys):
    (slurm.folder / "log").write_text(slurm_jobs.logged(3, folder=slurm.folder))
    (slurm.folder / "slurm-3.out").write_text(OUT_OF_MEMORY)
    assert found(answer("why")) == [("cuda-oom", [])]
    assert (slurm.ringup("logs"), capsys.readouterr().out) == (0, OUT_OF_MEMORY)


@pytest.mark.parametrize(
    ("state", "findings"),
    [("MIXED", [("not-proven", [])]), ("MIXED+NOT_RESPONDING", [("node-unreachable", ["node2"])])],
)
def test_a_node_that_srun_does_not_reach_is_named_only_on_slurms_word(slurm, answer, monkeypatch, state, findings):
    stack = Stack([Frame("all_reduce", "/env/torch/distributed/distributed_c10d.py", 9), Frame("main", "t.py", 3)])
    rank = RankLook(2, 0, 2, ["S", "S"], stacks=[stack, stack], activity=Activity())
    part = {"id": "5.0", "uri": None, "user": "alice", "root": 1, "slurm_job": "5"}
    look = dataclasses.asdict(NodeLook("node1", [PartLook(part, [rank], ["node2"])]))
    (slurm.folder / "ringup").write_text(f"#!/bin/sh\necho '{remote.MARK}{json.dumps(look)}'\n")
    (slurm.folder / "ringup").chmod(0o755)
    monkeypatch.setattr(remote.paths, "COMMAND", str(slurm.folder / "ringup"))
    (slurm.folder / "busy").touch()
    slurm.set_nodes(slurm_jobs.node(1), slurm_jobs.node(2, state))
    slurm.add()
    assert found(answer("why 5")) == findings


def test_stop_cancels_but_never_goes_on_to_an_older_job(slurm):
    slurm.add()
    slurm.add(6)
    assert (slurm.ringup("stop"), slurm.calls("scancel")) == (0, ["6"])
    with pytest.raises(NodeError, match="Name the one to stop: 5"):
        slurm.ringup("stop")


@pytest.mark.skipif(not shutil.which("rsync"), reason="needs rsync")
def test_rsync_goes_through_a_step_that_takes_nothing_from_the_callers_job(slurm, monkeypatch):
    monkeypatch.setenv("SLURM_GPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_CONF", "/c")
    slurm.add()
    there, here = slurm.folder / "a $b", slurm.folder / "here"
    there.mkdir()
    here.mkdir()
    (there / "f").write_bytes(bytes(range(256)))
    remote.use(grant.own_steps(slurm.members, {"SLURM_JOB_ID": "5"}))
    transfer = rsync.Transfer("node2", False, str(there), [str(there / "f")], str(here))
    assert rsync.run([transfer], outcome.Report()) == [transfer]
    assert (here / "f").read_bytes() == bytes(range(256))
    assert slurm.calls("srun")[0].startswith("--jobid=5 --nodelist=s2 ")
    assert (slurm.folder / "srun-variables").read_text() == "SLURM_CONF=/c\n"


@pytest.mark.parametrize(
    ("line", "env", "said"),
    [
        ("push a", {}, "Only a job reaches"),
        ("pull --nodes node3 a", {"SLURM_JOB_ID": "5"}, "node3 is no node of job 5"),
    ],
)
def test_copies_stay_within_the_job(slurm, line, env, said):
    slurm.add()
    with pytest.raises(NodeError, match=said):
        slurm.ringup(line, env)
