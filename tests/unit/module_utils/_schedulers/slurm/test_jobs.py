import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import slurm_jobs

from plugins.module_utils._base import paths
from plugins.module_utils._schedulers.slurm import host_lists, jobs, past_jobs

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
FREE_TEXT = st.lists(st.sampled_from(["a", " ", "=", "|", "UserId=root(0)", "JobState=FAILED", "é"])).map("".join)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("gpu[08-10,12],head", "gpu08 gpu09 gpu10 gpu12 head"),
        ("r[1-2]n[9-10]-ib", "r1n9-ib r1n10-ib r2n9-ib r2n10-ib"),
        ("(null)", ""),
        ("", ""),
    ],
)
def test_a_host_list_is_spelled_out(text, names):
    assert host_lists.names(text) == names.split()


@quick
@given(st.lists(st.tuples(st.integers(0, 120), st.integers(0, 4)), min_size=1, max_size=4), st.integers(1, 4))
def test_any_ranges_give_their_names_in_order(ranges, width):
    text = ",".join(f"{first:0{width}}-{first + more:0{width}}" for first, more in ranges)
    names = [f"n{number:0{width}}" for first, more in ranges for number in range(first, first + more + 1)]
    assert host_lists.names(f"a,n[{text}],b") == ["a", *names, "b"]


def test_repeated_counts_are_spelled_out():
    assert host_lists.counts("2(x3),1") == [2, 2, 2, 1]


@pytest.mark.parametrize(
    ("gres", "count", "indices"),
    [
        ("gpu:2(IDX:0,3)", 2, [0, 3]),
        ("gpu:h100:2(IDX:0-1),gpu:l4:1(IDX:5),nic:1(IDX:2)", 3, [0, 1, 5]),
        ("gpu(CNT:2)", 2, []),
        ("shard:2(2/4,0/4)", 0, []),
        ("", 0, []),
    ],
)
def test_each_node_has_its_gpus(gres, count, indices):
    (job,) = jobs.parse(slurm_jobs.job(gres={"s[1-2]": gres, "s3": "gpu:1(IDX:7)"}))
    assert [job.gpu_count(node) for node in job.nodes] == [count, count, 1]
    assert job.gpu_indices("s2") == indices


@pytest.mark.parametrize(
    ("array", "shown"),
    [
        (" ArrayJobId=3 ArrayTaskId=2", "3_2"),
        (" ArrayJobId=3 ArrayTaskId=4-9%2 ArrayTaskThrottle=2", "3_[4-9%2]"),
        (" HetJobId=4 HetJobOffset=1", "4+1"),
    ],
)
def test_ids_are_those_of_squeue(array, shown):
    (job,) = jobs.parse(slurm_jobs.job(array=array))
    assert (job.number, job.id, bool(jobs.ID.fullmatch(job.id))) == ("5", shown, True)


@quick
@given(FREE_TEXT)
def test_a_name_or_a_path_changes_no_other_field(text):
    first, second = jobs.parse(slurm_jobs.job(name=text, output=f"/{text}") + slurm_jobs.job(6, batch=0))
    assert (first.name, first.stdout, first.user, first.state) == (text, f"/{text}", "alice", "RUNNING")
    assert (second.id, second.stdout) == ("6", "")
    past = past_jobs.parse_logged(slurm_jobs.logged(7, "TIMEOUT", name=text, folder=f"/{text}"))
    assert (past.user, past.state, past.exit_code, past.stdout) == ("alice", "TIMEOUT", "1:0", f"/{text}/slurm-7.out")


def test_an_empty_queue_has_no_job():
    assert jobs.parse("No jobs in the system\n") == []


def test_the_log_gives_the_last_run_of_a_job_and_a_users_latest(tmp_path, monkeypatch):
    lines = [slurm_jobs.logged(1, "NODE_FAIL"), slurm_jobs.logged(1), slurm_jobs.logged(11, user="bob"), "JobId=1 cut"]
    (tmp_path / "log").write_text("".join(lines))
    monkeypatch.setattr(paths, "SLURM_JOB_LOG", str(tmp_path / "log"))
    assert (past_jobs.find("1").state, past_jobs.latest_of("alice").id) == ("FAILED", "1")


def test_a_line_of_sacct():
    job = past_jobs.parse_accounted("9|7_2|bob|CANCELLED by 1002|0:15|0:0|2020-03-04T10:00:00|None|None assigned|/a|b")
    assert (job.id, job.state, job.started, job.nodes, job.stdout) == ("7_2", "CANCELLED", 0, [], "/a|b/slurm-7_2.out")
