"""Which host a failed all-reduce is laid to."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.launches import HOSTS, beats, daemon_lost, event, killed, output

from plugins.module_utils._launch.lost_ranks import Death, died, frozen
from plugins.module_utils._launch.rank.pattern import MOST_COUNTED
from plugins.module_utils._launch.result import Host, judge, judge_nccl_tests

NAMES = st.from_regex(r"[a-z0-9][a-z0-9.-]{0,20}", fullmatch=True)
ALL = [host.name for host in HOSTS]
GAVE_UP = "NCCL did not finish within 100 s"


def problem_of(text, backend="mpi", status=1, timeout=None, hosts=HOSTS):
    problem = judge(backend, hosts, text, status, timeout).problem
    return problem.kind, problem.hosts


@given(node=NAMES, signal=st.integers(1, 64), width=st.integers(25, 120), noise=st.text(max_size=30))
def test_a_death_is_read_wherever_mpirun_breaks_the_line(node, signal, width, noise):
    text = textwrap.fill(killed(node, signal), width, break_long_words=False, break_on_hyphens=False)
    # SIGALRM is the ranks' own deadline, which ends the innocent too.
    expected = None if signal == 14 else Death(node, f"rank 1 died of signal {signal}", signal)
    assert died(f"{noise}\n{text}\n{noise}") == expected


@given(node=NAMES, runtime=st.sampled_from(["ORTE", "PRTE"]))
def test_a_lost_daemon_is_the_remote_one_and_not_the_heads(node, runtime):
    assert died(daemon_lost(node, runtime)) == Death(node, "mpirun lost its daemon", None)


@pytest.mark.parametrize(
    ("said", "from_outside"),
    [
        (killed("node2", 9), True),
        (daemon_lost("node2"), True),
        (killed("node2", 6), False),
        (killed("node1", 14) + daemon_lost("node2"), False),
    ],
    ids=["killed", "node lost", "aborted", "node lost at the deadline"],
)
def test_only_a_kill_or_a_lost_node_comes_from_outside(said, from_outside):
    assert died(said).from_outside is from_outside


@given(st.text())
def test_other_text_accuses_nobody(text):
    assert died(text) is None


@given(rounds=st.lists(st.permutations(ALL), max_size=8), last=st.integers(0, 3))
def test_ranks_that_beat_in_any_order_are_not_frozen(rounds, last):
    events = [event("started", host) for host in ALL] + [one for hosts in rounds for one in beats(hosts, 1)]
    assert frozen(events + beats(ALL[:last], 1)) == []


@given(silent=st.sets(st.sampled_from(ALL), max_size=2), before=st.integers(0, 4), after=st.integers(0, 6))
def test_exactly_those_that_miss_three_beats_are_frozen(silent, before, after):
    events = [event("started", host) for host in ALL] + beats(ALL, before)
    found = frozen(events + beats([host for host in ALL if host not in silent], after))
    assert set(found) <= silent
    assert after < 3 or set(found) == silent
    assert after > 1 or not found


@pytest.mark.parametrize("ending", ["done", "error"])
def test_a_rank_that_has_ended_is_not_frozen(ending):
    assert frozen([event("started", "node1"), event(ending, "node2"), *beats(["node1"], 5)]) == []


def test_one_frozen_rank_among_living_ones_names_its_host():
    assert frozen([event("started", "node2", pid=8), *beats(ALL, 4)]) == ["node2"]


@pytest.mark.parametrize("said", [killed("node2"), killed("NODE2.cluster"), daemon_lost("node2")])
def test_a_death_outranks_what_the_survivors_say(said):
    noticed = event("error", "node1", text="NCCL: remote process exited or there was a network error")
    assert problem_of(said + output(noticed), "nccl") == ("died", ["node2"])


def test_mpiruns_name_for_a_node_becomes_the_inventorys():
    hosts = [Host("head", "10.0.0.2", "node1", 1), Host("worker", "10.0.0.3", "node2", 1)]
    assert problem_of(daemon_lost("10.0.0.3"), hosts=hosts) == ("died", ["worker"])
    assert problem_of(daemon_lost("stranger"), hosts=hosts) == ("died", [])


def test_a_ranks_own_error_outranks_the_deaths_that_follow():
    cause = event("error", "node3", text="CUDA: out of memory")
    assert problem_of(killed("node1", 6) + output(cause), "nccl") == ("error", ["node3"])


def test_a_frozen_host_is_named_and_those_that_waited_are_not():
    waiting = ["node1", "node3"]
    gave_up = [event("error", host, text=GAVE_UP) for host in waiting]
    assert problem_of(output(*beats(waiting, 4)), status=-9, timeout=120) == ("froze", ["node2"])
    assert problem_of(output(*beats(waiting, 4), *gave_up), "nccl") == ("froze", ["node2"])


def test_a_hang_of_living_ranks_names_nobody():
    assert problem_of(output(*beats(ALL, 9)), status=-9, timeout=120) == ("hang", [])
    assert problem_of(output(*beats(ALL, 9), event("error", "node1", text=GAVE_UP)), "nccl") == ("error", [])


def test_a_death_under_nccl_tests_names_its_host():
    problem = judge_nccl_tests(HOSTS, killed("node3"), 137, None).problem
    assert (problem.kind, problem.hosts) == ("died", ["node3"])


@pytest.mark.parametrize(("count", "start"), [(MOST_COUNTED - 1, ""), (MOST_COUNTED, "at least ")])
def test_a_count_that_was_cut_short_says_so(count, start):
    wrong = {"event": "wrong", "rank": 1, "bytes": 4096, "count": count}
    assert judge("mpi", HOSTS, output(wrong), 1, None).problem.detail.startswith(f"{start}{count} elements")


def test_a_failed_run_keeps_each_hosts_warnings_once_and_within_bounds():
    flood = [event("warning", "node1", text=f"retry {n}") for n in range(100)]
    result = judge("nccl", HOSTS, output(*flood, *[event("warning", "node3", text="no route")] * 2), -9, 120)
    assert result.nccl_warnings == {"node1": [f"retry {n}" for n in range(8)], "node3": ["no route"]}


def test_a_run_that_finished_passes_whatever_was_said_on_the_way():
    row = {"event": "row", "bytes": 4096, "seconds": 0.001}
    events = [event("warning", "node1", text="no RDMA"), *beats(["node1"], 5), row]
    result = judge("nccl", HOSTS, output(*events, *(event("done", host) for host in ALL)), 0, None)
    assert (result.problem, result.nccl_warnings, result.allreduce.complete) == (None, {}, True)


GLOO = "RuntimeError: [gloo/transport/tcp/"
# As PyTorch 2.13 says them over Gloo, shortened. The last two are NCCL's, and were not seen in a run.
LOST_PEER = [
    f"{GLOO}pair.cc:553] Connection closed by peer [10.0.0.2]:14254",
    f"{GLOO}pair.cc:537] Read error [10.0.0.2]:30603: Connection reset by peer",
    f"{GLOO}unbound_buffer.cc:78] Timed out waiting 14678ms for recv operation to complete",
    "DistNetworkError: Failed to recv, got 0 bytes. Connection was likely closed.",
    "DistStoreError: wait timeout after 14712ms, keys: /0//cpu//0/1",
    "DistBackendError: Watchdog caught collective operation timeout: ran for 20001 milliseconds before timing out.",
    "DistBackendError: ncclRemoteError: A call failed possibly due to a network error",
]


@pytest.mark.parametrize("text", LOST_PEER)
def test_a_rank_of_pytorch_that_lost_its_peer_is_never_accused(text):
    noticed = event("error", "node1", text=text)
    assert problem_of(output(noticed), "torch-gloo") == ("error", [])
    assert problem_of(killed("node2", 11) + output(noticed), "torch-gloo") == ("died", ["node2"])
    assert problem_of(output(*beats(["node1", "node3"], 4), noticed), "torch-gloo") == ("froze", ["node2"])


def test_an_interface_that_gloo_cannot_find_is_that_hosts_own_fault():
    own = event("error", "node2", text=f"{GLOO}device.cc:84] ifa != nullptr. Unable to find address for: eth9")
    assert problem_of(output(event("error", "node1", text=LOST_PEER[3]), own), "torch-gloo") == ("error", ["node2"])


def test_a_stopped_rank_that_mpirun_wakes_at_the_end_is_still_named():
    errors = [event("error", "node1", text=LOST_PEER[2]), event("error", "node2", text=LOST_PEER[0])]
    assert problem_of(output(*beats(["node1", "node3"], 4), *errors), "torch-gloo") == ("froze", ["node2"])
