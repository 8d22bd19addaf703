"""Who tries a small launch, and whom a failed login or launch is laid to."""

import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.clusters import cluster, planned_run, with_hostfile
from support.launches import HOSTS, beats, daemon_lost, event, killed, output
from support.observations import observed
from support.phases import asked
from support.surveys import node, plan, who

from plugins.module_utils._checks.launch_trial.steps import TRIAL, TrialRequest
from plugins.module_utils._checks.launch_trial.trial import SettingsFault, Trial
from plugins.module_utils._checks.mesh.probe import HANGS, Login
from plugins.module_utils._checks.mesh.steps import Probe
from plugins.module_utils._launch.result import judge
from plugins.plugin_utils._checks.check import Phase
from plugins.plugin_utils._checks.launch_trial.findings import stopping_faults
from plugins.plugin_utils._checks.observations import Failure
from plugins.plugin_utils._diagnosis.blame import blame, common_hosts
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._report.model import make_report
from plugins.plugin_utils._run.observing import observations
from plugins.plugin_utils._run.run import Run

ALL = ["node1", "node2", "node3"]
FAILED = "it ended with status 1"
NO_DAEMON = "it ended with status 127\nbash: line 1: orted: command not found"
DENIED = "ann@node2: Permission denied (publickey)."


def shares(run):
    return asked(run, Phase.RETRY, TRIAL)


@pytest.mark.parametrize("count", [1, 2, 8])
def test_in_a_small_cluster_each_node_launches_on_all(tmp_path, count):
    names = [f"node{n + 1}" for n in range(count)]
    found = shares(planned_run(tmp_path, cluster(count)))
    assert [one.targets.everyone for one in found.values()] == [names] * count
    assert [len(one.targets.neighbours) for one in found.values()] == [min(count - 1, 2)] * count


@pytest.mark.parametrize("count", [9, 40])
def test_a_nodes_share_does_not_grow_and_each_is_called_by_two(tmp_path, count):
    found = shares(planned_run(tmp_path, cluster(count)))
    assert {(one.targets.everyone, len(one.targets.neighbours)) for one in found.values()} == {(None, 2)}
    assert sorted(name for one in found.values() for name in one.targets.neighbours) == sorted([*found] * 2)


@pytest.mark.parametrize("why", ["--limit", "lost", "joining"])
def test_no_plain_launch_is_tried_while_the_hostfile_and_the_run_differ(tmp_path, why):
    if why == "joining":
        run = planned_run(tmp_path, [*cluster(2), node(3)], Mode.SITE)
    else:
        run = planned_run(tmp_path, cluster(3)[: 2 if why == "--limit" else 3], members=ALL)
    if why == "lost":
        run.record_failure("node3", Failure("", "timed out", unreachable=True))
    targets = shares(run)["node1"].targets
    assert (targets.everyone, "node3" in targets.neighbours) == (None, why == "joining")
    assert ("node3" in shares(run)) == (why == "joining")


def test_on_a_foreign_cluster_only_the_heads_shell_is_looked_at(tmp_path):
    found = shares(planned_run(tmp_path, [node(1), node(2)]))
    assert found == {"node1": TrialRequest(["root"], None, 20)}


@pytest.mark.parametrize(("count", "stated"), [(16, []), (17, ["16 of the 17"]), (60, ["16 of the 60"])])
def test_a_large_group_is_sampled_and_the_sample_is_stated(tmp_path, count, stated):
    run = planned_run(tmp_path, cluster(2, [f"user{n}" for n in range(1, count)]))
    users, same = (one.users for one in shares(run).values())
    assert (users, users[0], len(set(users))) == (same, "root", 16)
    told = [one.evidence for one in diagnose(observations(run)) if one.id == "sampled"]
    assert told == [f"{start} job users were tried: {', '.join(users)}." for start in stated]


def test_each_run_draws_other_users(tmp_path, monkeypatch):
    nodes, drawn = cluster(1, [f"user{n}" for n in range(40)]), []
    for run_id in "ab":
        monkeypatch.setattr(Run, "id", run_id)
        drawn.append(shares(planned_run(tmp_path, nodes))["node1"].users)
    assert drawn[0] != drawn[1]


def seen(nodes=None, mode=Mode.SMOKE, **parts):
    nodes = nodes or cluster(3, ["ann"])
    return observed(nodes, plan(*nodes, mode=mode), **parts)


def tried(nodes=None, mode=Mode.SMOKE, root=None, ann=None, **parts):
    """`root` and `ann` hold those users' trials by host. All others have worked."""
    nodes, by_user = nodes or cluster(3, ["ann"]), {"root": root or {}, "ann": ann or {}}
    trials = {one.name: {user: own.get(one.name, Trial()) for user, own in by_user.items()} for one in nodes}
    return seen(nodes, mode, trials=trials, trial_users=list(by_user), **parts)


def findings(found):
    return diagnose(found, proof_expected=False)


def failing_with(*peers, text=FAILED, **login):
    logins = [Login(peer, "" if login else peer, **login) for peer in peers]
    return Trial(error=text, errors_with=dict.fromkeys(peers, text), logins=logins)


def into(host, **how):
    return {name: failing_with(host, **how) for name in ALL if name != host}


def own_settings(works_without):
    return Trial(settings_fault=SettingsFault(FAILED, ["/home/ann/.openmpi/mca-params.conf"], works_without))


def test_good_trials_give_no_finding():
    assert findings(tried()) == []


@pytest.mark.parametrize("user", ["root", "ann"])
@pytest.mark.parametrize(
    ("kind", "trials"),
    [
        ("job-user", {**into("node2", error=DENIED), "node2": Trial(error="no such user", no_account=True)}),
        ("mpi-flavour-mix", {"node2": Trial("/opt/conda/bin/mpirun", error=FAILED, works_in_script=True)}),
        ("mpi-flavour-mix", {"node2": Trial("/opt/conda/bin/mpirun", lacks_hostfile=True)}),
        ("mpi-settings", {"node1": own_settings(False), "node2": own_settings(True)}),
        ("name-resolution", {"node2": replace(failing_with("node1"), unresolved=["node1"])}),
        ("smoke-failed", {"node2": Trial(error=FAILED, works_in_script=True)}),
        ("smoke-failed", {**into("node2"), "node2": replace(failing_with("node1", "node3"), error_alone=FAILED)}),
        ("slots", {"node2": Trial(error="it ran on node2", misplaced=True)}),
        ("remote-path", into("node2", text=NO_DAEMON)),
        ("ssh-key-missing", into("node2", error=DENIED)),
        ("ssh-key-missing", {"node2": failing_with("node1", "node3", error=DENIED)}),
        ("login-refused", into("node2", error="Your account has expired", refused=True)),
        ("ssh-config", {"node2": failing_with("node1", "node3", error=DENIED, settings="~/.ssh/config")}),
        ("login-hangs", into("node2", error=HANGS)),
        ("login-hangs", {"node2": failing_with("node1", "node3", error=HANGS, slow_here=True)}),
    ],
)
def test_each_cause_gives_one_error_on_its_host(user, kind, trials):
    [finding] = findings(tried(**{user: trials}))
    assert (finding.id, finding.severity, finding.hosts) == (kind, "error", ["node2"])


def test_what_stops_every_user_on_a_node_is_one_fault():
    trials = into("node2", text=NO_DAEMON)
    assert who(findings(tried(root=trials, ann=trials))) == [("remote-path", ["node2"])]


def test_a_missing_hostfile_is_not_also_a_failed_launch():
    first, second, third = cluster(3, ["ann"])
    trials = {"node2": Trial(error=FAILED, error_alone=FAILED)}
    found = tried([first, with_hostfile(second, None), third], root=trials, ann=trials)
    assert who(findings(found)) == [("slots", ["node2"])]


def test_a_failure_that_no_pair_shows_fails_the_run_and_names_nobody():
    [finding] = findings(tried(root={"node1": Trial(error=FAILED)}))
    assert (finding.severity, finding.hosts) == ("error", [])


def test_one_failed_pair_leaves_both_in_question():
    found = tried(cluster(2, ["ann"]), root={"node1": failing_with("node2")})
    assert who(findings(found)) == [("smoke-failed", ["node1", "node2"])]


def test_another_mpirun_that_works_is_a_warning():
    [finding] = findings(tried(ann={"node3": Trial("/opt/conda/bin/mpirun", "/home/ann/.bashrc:9")}))
    assert (finding.severity, finding.hosts) == ("warning", ["node3"])
    assert "/home/ann/.bashrc:9" in finding.evidence


def test_only_the_first_users_scripts_can_stop_the_all_reduce():
    alone, prompt = Trial(error=FAILED, error_alone=FAILED), Trial(error=FAILED, works_in_script=True)
    found = tried(root={"node1": prompt, "node2": alone}, ann={"node3": alone})
    assert who(stopping_faults(found, found.plan)) == [("smoke-failed", ["node2"])]


def test_a_user_who_was_not_tried_is_not_proven():
    found = tried()
    del found.of(TRIAL)["node2"].by_user["ann"]
    [finding] = findings(found)
    assert (finding.id, finding.severity, finding.hosts) == ("not-proven", "warning", ["node2"])


@pytest.mark.parametrize(
    ("trials", "site_mends"),
    [
        (into("node2", error=DENIED), True),
        (into("node2", error="Host key verification failed."), True),
        ({"node2": Trial(error=FAILED, unresolved=["node1"])}, True),
        (into("node2", error="Your account has expired", refused=True), False),
        (into("node2", error=HANGS), False),
        ({"node2": failing_with("node1", error=DENIED, settings="~/.ssh/config")}, False),
        ({"node2": failing_with("node1", "node3", error="Bad configuration option: usekeychain")}, False),
        ({"node2": Trial(error="no such user", no_account=True)}, False),
    ],
)
@pytest.mark.parametrize("mode", [Mode.SMOKE, Mode.ROLE])
def test_site_is_advised_only_where_it_helps_and_never_by_itself(trials, site_mends, mode):
    [finding] = [one for one in findings(tried(mode=mode, ann=trials)) if one.severity == "error"]
    assert ("Run site" in finding.fix) == (site_mends and mode is Mode.SMOKE)


def test_on_a_foreign_cluster_workers_need_no_keys_and_site_is_not_advised():
    probes = {name: Probe(logins=[Login("node2", "", DENIED)]) for name in ("node1", "node3")}
    [finding] = [one for one in findings(seen([node(1), node(2), node(3)], probes=probes)) if one.severity == "error"]
    assert finding.hosts == ["node2"]
    assert "site" not in finding.fix


def test_a_caller_that_hangs_with_hosts_that_answer_others_is_the_slow_one():
    def probe(me):
        return Probe(logins=[Login(to, "", HANGS) if me == "node2" else Login(to, to) for to in ALL if to != me])

    assert who(findings(seen(probes={name: probe(name) for name in ALL}))) == [("login-hangs", ["node2"])]


EDGES = st.sets(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef")).filter(lambda e: e[0] != e[1]))


@given(edges=EDGES, likelier=st.sets(st.sampled_from("abcdef")))
def test_each_failed_pair_is_laid_to_exactly_one_of_its_hosts(edges, likelier):
    blamed = blame(edges, likelier)
    assert sorted(edge for own in blamed.values() for edge in own) == sorted(edges)
    assert all(own and all(host in edge for edge in own) for host, own in blamed.items())


@pytest.mark.parametrize(("edges", "hosts"), [("ab cb", "b"), ("ab ba", "ab"), ("ab cd", ""), ("", "")])
def test_the_host_that_all_pairs_share(edges, hosts):
    assert common_hosts(tuple(edge) for edge in edges.split()) == list(hosts)


def test_blame_is_quick_among_thousands():
    edges = [(f"n{n}", f"n{(n + step) % 4000}") for n in range(4000) for step in range(1, 9)]
    start = time.process_time()
    assert sum(map(len, blame(edges).values())) == len(edges)
    assert time.process_time() - start < 2


def launched(text, backend="mpi", status=1, timeout=None, **parts):
    return seen(sweeps=[judge(backend, HOSTS, text, status, timeout)], launched=ALL, **parts)


@pytest.mark.parametrize(
    ("text", "timeout", "hosts"),
    [
        (killed("node2") + output(), None, ["node2"]),
        (daemon_lost("node3") + output(), None, ["node3"]),
        (output(*beats(["node1", "node2"], 5)), 120, ["node3"]),
        (output(*beats(["node2", "node3"], 5)), 120, ["node1"]),
        ("ssh: connect to host node3 port 12345: Connection refused", None, ["node3"]),
        (output(*beats(ALL, 5)), 120, []),
        ("", 120, []),
        ("[node1:04711] something unheard of", None, []),
        ("node1: bash: line 1: orted: command not found", None, []),
    ],
    ids=lambda value: "" if isinstance(value, str) else None,
)
def test_a_failed_launch_is_one_error_and_the_head_is_no_fallback(text, timeout, hosts):
    assert [(one.severity, one.hosts) for one in findings(launched(text, timeout=timeout))] == [("error", hosts)]


def test_a_node_lost_under_the_launch_is_told_once():
    failures = {"node3": Failure("", "timed out", unreachable=True)}
    found = launched(daemon_lost("node3") + output(), failures=failures)
    assert who(findings(found)) == [("node-unreachable", ["node3"])]


@pytest.mark.parametrize("gave_up", [False, True])
def test_a_failed_nccl_run_keeps_all_warnings_and_is_no_hang_of_mpirun(gave_up):
    text = "socketStartConnect: Connect to 10.0.0.4<40111> failed : Software caused connection abort"
    warnings = {"node1": [text, "second"], "node2": [text], "node3": ["third"]}
    events = [event("warning", host, text=one) for host, texts in warnings.items() for one in texts]
    if gave_up:
        events.append(event("error", "node1", text="NCCL did not finish within 107 s"))
    found = launched(output(*events), "nccl", timeout=None if gave_up else 120)
    [finding] = findings(found)
    assert finding.hosts == ["node3"]
    assert finding.evidence.startswith("nccl: NCCL did not finish")
    assert f"NCCL warned on node1, node2: {text}" in finding.evidence
    assert "mpirun" not in finding.evidence
    report = make_report(found, [finding])
    assert (report.verdict, report.allreduce[0]["warnings"]) == ("fail", warnings)


def test_no_plain_launch_is_tried_while_a_member_is_in_no_hostfile(tmp_path):
    run = planned_run(tmp_path, cluster(3, listed=[1, 2]))
    assert shares(run)["node1"].targets.everyone is None


def test_where_only_the_head_is_heard_the_workers_are_not_accused():
    assert who(findings(launched(output(*beats(["node1"], 5)), timeout=120))) == [("smoke-failed", [])]


def test_a_daemon_that_dies_of_a_known_cause_is_told_as_that():
    said = "[node2:00811] [[64112,0],1] ORTE_ERROR_LOG: Data unpack would read past end of buffer in file nidmap.c\n"
    assert who(findings(launched(said + daemon_lost("node2")))) == [("mpi-version-mismatch", ["node2"])]


def test_a_user_whose_logins_fail_everywhere_is_not_the_fault_of_some_hosts():
    trials = {me: failing_with(*(to for to in ALL if to != me), error=DENIED) for me in ALL}
    assert who(findings(tried(ann=trials))) == [("ssh-key-missing", ALL)]


def test_a_missing_daemon_is_not_the_callers_fault_even_among_two():
    found = tried(cluster(2, ["ann"]), root={"node1": failing_with("node2", text=NO_DAEMON)})
    assert who(findings(found)) == [("remote-path", ["node2"])]


def test_settings_in_a_shared_home_fail_the_run_with_their_file_and_no_host():
    [finding] = findings(tried(ann=dict.fromkeys(ALL, own_settings(False))))
    assert (finding.id, finding.severity, finding.hosts) == ("mpi-settings", "error", [])
    assert "/home/ann/.openmpi/mca-params.conf" in finding.fix


def test_an_all_reduce_that_the_first_users_settings_break_is_no_second_fault():
    found = tried(root={"node1": own_settings(True)}, sweeps=[judge("mpi", HOSTS, "", 1, None)], launched=ALL)
    assert who(findings(found)) == [("mpi-settings", ["node1"])]


@pytest.mark.parametrize("said", ["unhandled system error", "Software caused connection abort"])
def test_what_a_survivor_says_does_not_outweigh_a_killed_rank(said):
    text = output(event("error", "node1", text=said)) + killed("node3")
    assert who(findings(launched(text, "nccl"))) == [("smoke-failed", ["node3"])]
