"""Who is in the hostfile: what the survey sees, what a proof says of it, and when a new node enters."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.clusters import cluster, hostfile_of, planned_run, with_hostfile
from support.phases import record
from support.surveys import node, plan, who

from plugins.module_utils._base import paths
from plugins.module_utils._checks.launch_trial.steps import TRIAL, Trials
from plugins.module_utils._checks.launch_trial.trial import Trial
from plugins.module_utils._checks.mesh.probe import Blocked
from plugins.module_utils._checks.mesh.steps import PROBE, Probe
from plugins.module_utils._survey.facts import Account, Hostfile
from plugins.module_utils._survey.hostfile import compare, hostfile
from plugins.plugin_utils._checks.observations import Failure
from plugins.plugin_utils._diagnosis.findings import error, warning
from plugins.plugin_utils._diagnosis.precedence import diagnose, held_back
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run.after_proof import grown_hostfile
from plugins.plugin_utils._run.observing import observations
from plugins.plugin_utils._run.planning import SHARED_FILES
from plugins.plugin_utils._run.run import PLAN

ROSTER = {"members": [{"name": f"n{n}", "hostname": f"node{n}", "slots": 1} for n in range(1, 13)]}


@given(
    listed=st.lists(st.integers(1, 14), unique=True),
    gap=st.sampled_from([" ", "\t", "   "]),
    end=st.sampled_from(["\n", "\r\n", " # rack 2\n", "\n\n# node1 slots=1\n"]),
)
def test_only_the_members_count_and_not_the_order_or_the_layout(listed, gap, end):
    found = compare("".join(f"node{n}{gap}slots=1{end}" for n in listed), ROSTER)
    assert found.unlisted == [f"n{n}" for n in range(1, 13) if n not in listed]
    assert found.foreign == [f"node{n} slots=1" for n in listed if n > 12]


@given(st.lists(st.text(max_size=9), max_size=20))
def test_any_other_text_lists_no_member_and_is_told_in_a_few_lines(lines):
    found = compare("\n".join(lines), ROSTER)
    assert len(found.unlisted) == 12
    assert len(found.foreign) <= 8


def test_a_missing_hostfile_is_not_an_empty_one(tmp_path):
    assert hostfile(str(tmp_path / "hostfile"), {}) == Hostfile(exists=False)
    (tmp_path / "hostfile").touch()
    assert hostfile(str(tmp_path / "hostfile"), {}) == Hostfile(exists=True)


def faults(nodes, **options):
    return plan(*nodes, mode=Mode.SMOKE, **options).hostfile_faults


@pytest.mark.parametrize("count", [1, 2, 3])
def test_whole_hostfiles_have_no_fault(count):
    assert faults(cluster(count)) == []
    assert faults(cluster(count)[-1:], members=[f"node{n + 1}" for n in range(count)]) == []


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        (None, "is missing"),
        (hostfile_of(1, 2), "lacks the line of node3"),
        (hostfile_of(1, 2) + "node3 slots=4", "lacks the line of node3"),
        (hostfile_of(1, 2, 3, 9), "holds `node9 slots=1`"),
    ],
)
def test_an_edited_hostfile_is_the_fault_of_the_node_that_holds_it(text, evidence):
    first, second, third = cluster(3)
    [finding] = faults([first, with_hostfile(second, text), third])
    assert (finding.severity, finding.hosts) == ("error", ["node2"])
    assert evidence in finding.evidence
    assert finding.fix.startswith("Run site")


def test_a_member_that_was_held_back_is_named_and_the_others_are_not():
    assert who(faults(cluster(3, listed=[1, 2]))) == [("slots", ["node3"])]


def test_a_member_held_back_outside_the_limit_hides_no_foreign_line():
    first, second, _ = cluster(3, listed=[1, 2])
    nodes = [first, with_hostfile(second, hostfile_of(1, 2, 9))]
    assert who(faults(nodes, members=["node1", "node2", "node3"])) == [("slots", ["node2"])]


def test_a_member_with_other_slots_everywhere_is_not_said_to_be_left_out():
    [finding] = faults([with_hostfile(one, hostfile_of(1) + "node2 slots=4") for one in cluster(2)])
    assert finding.hosts == ["node2"]
    assert "with its slots" in finding.evidence


def test_a_cluster_that_someone_else_built_needs_no_hostfile():
    assert faults([node(1), node(2)]) == []


def site(folder, nodes, **options):
    return planned_run(folder, nodes, Mode.SITE, **options)


def grown(run):
    return grown_hostfile(run, "node1")


def test_a_first_install_and_a_repeated_one_hold_nobody_back(tmp_path):
    for nodes in ([node(1), node(2)], cluster(2)):
        run = site(tmp_path, nodes)
        assert (run[SHARED_FILES][paths.HOSTFILE], grown(run)) == (hostfile_of(1, 2), None)


def test_a_role_used_alone_lists_a_new_node_at_once():
    assert plan(*cluster(2), node(3)).shared_files[paths.HOSTFILE] == hostfile_of(1, 2, 3)


@pytest.mark.parametrize("how", ["added", "reinstalled", "renamed", "held back"])
def test_a_new_node_stays_out_until_the_proof(tmp_path, how):
    *old, third = cluster(3)
    nodes = {
        "added": [*cluster(2), node(3)],
        "reinstalled": [*old, node(3)],
        "renamed": [*old, replace(third, survey=replace(third.survey, hostname="gpu3", fqdn="gpu3"))],
        "held back": cluster(3, listed=[1, 2]),
    }
    run = site(tmp_path, nodes[how])
    assert (run[PLAN].need().joining, run[SHARED_FILES][paths.HOSTFILE]) == (["node3"], hostfile_of(1, 2))


def test_a_node_that_missed_the_change_does_not_let_in_one_that_was_held_back(tmp_path):
    first, _, third = cluster(3, listed=[1, 2])
    missed = cluster(2)[1]
    missed = replace(missed, survey=replace(missed.survey, roster={**missed.survey.roster, "generation": 0}))
    assert site(tmp_path, [first, missed, third])[PLAN].need().joining == ["node3"]


def tried(run, **trials):
    record(run, TRIAL, {name: Trials({"root": trials.get(name, Trial())}) for name in run[PLAN].need().nodes})
    return run


def test_a_sound_new_node_enters_and_a_faulty_one_waits(tmp_path):
    run = tried(site(tmp_path, [*cluster(2), node(3), node(4)]), node3=Trial(error="x", error_alone="it ended"))
    assert grown(run) == hostfile_of(1, 2, 4)
    found = [one for one in diagnose(observations(run)) if one.id != "no-gpu"]
    assert who(found) == [("smoke-failed", ["node3"]), ("stale", ["node3"])]


def test_nothing_is_written_when_all_new_nodes_wait(tmp_path):
    run = site(tmp_path, [*cluster(2), node(3)])
    run.record_failure("node3", Failure("Install Open MPI", "apt failed"))
    assert grown(run) is None


def test_a_held_back_node_outside_the_limit_stays_out(tmp_path):
    run = tried(site(tmp_path, cluster(3, listed=[1, 2])[:2], members=["node1", "node2", "node3"]))
    assert (run[SHARED_FILES][paths.HOSTFILE], grown(run)) == (hostfile_of(1, 2), None)


@pytest.mark.parametrize(
    ("finding", "waiting"),
    [
        (error("smoke-failed", [], "", ""), ["node3", "node4"]),
        (error("firewall", ["node4"], "", ""), ["node4"]),
        (warning("reboot-pending", ["node3"], "", ""), ["node3"]),
        (warning("nofile", ["node3"], "", ""), []),
        (error("node-unreachable", ["node2"], "", ""), []),
    ],
)
def test_which_findings_hold_a_node_back(tmp_path, finding, waiting):
    seen = observations(tried(site(tmp_path, [*cluster(2), node(3), node(4)])))
    assert held_back(seen, seen.plan, [finding]) == waiting


def test_new_nodes_that_an_old_one_shuts_out_wait(tmp_path):
    run = tried(site(tmp_path, [*cluster(1), node(2), node(3)]))
    record(run, PROBE, dict.fromkeys(["node2", "node3"], Probe([Blocked("node1", "mpi", 1024, "no answer")])))
    assert grown(run) is None


def test_without_a_proof_a_new_node_enters_only_if_it_has_its_keys(tmp_path):
    keyless = node(3, accounts={"root": Account("root", 0, "/root")})
    assert grown(site(tmp_path / "a", [*cluster(2), keyless])) is None
    assert "node3" in grown(site(tmp_path / "b", [*cluster(2), node(3)]))


def test_a_member_that_a_limited_run_cannot_add_is_not_called_unsound(tmp_path):
    second = with_hostfile(cluster(3)[1], hostfile_of(1, 2))
    run = tried(site(tmp_path, [second], members=["node1", "node2", "node3"]))
    [finding] = [one for one in diagnose(observations(run)) if one.hosts == ["node3"]]
    assert finding.fix == "Run site without --limit."
