"""The real steps, in a temporary folder that stands in for the shared one. A test replaces the results of faults."""

import os
import pwd
import time
from dataclasses import replace

import pytest
from support.clusters import hostfile_of, planned_run, with_hostfile
from support.phases import answer, asked
from support.surveys import node, plan, provisioned

from plugins.module_utils._checks.shared_folder.steps import LOOK, PREFIX, READ, TIDY, WRITE, Attempt, Mounted, Visit
from plugins.module_utils._components.shared_folder.record import Record
from plugins.module_utils._survey.shared_folder import FolderFacts
from plugins.plugin_utils._checks.check import Phase
from plugins.plugin_utils._checks.observations import Failure
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._run.observing import observations
from plugins.plugin_utils._run.run import PLAN

NAMES, ME = ["node1", "node2", "node3"], pwd.getpwuid(os.geteuid()).pw_name
CLIENTS = ["10.0.0.2/32", "10.0.0.3/32", "10.0.0.4/32"]
UNMOUNTED, READ_ONLY = Mounted(ME, is_mounted=False), Mounted(ME, is_read_only=True)
SILENT = Attempt("no answer", timed_out=True)


def error_on(*hosts):
    return ("shared-folder", "error", list(hosts))


def unproven(*hosts):
    return ("not-proven", "warning", list(hosts))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "shared").mkdir()
    return tmp_path / "shared"


@pytest.fixture
def prove(tmp_path, folder):
    def run_proof(looks=(), reads=(), taking_part=NAMES, members=NAMES, down=(), **served):
        nodes = [node(number, {"shared_folder": "/data/shared"}) for number in (1, 2, 3)]
        made = plan(*nodes)
        for at, one in enumerate(nodes):
            facts = FolderFacts(record=Record(made.nodes[one.name].changes.shared_folder.share))
            set_up = provisioned(replace(one, survey=replace(one.survey, shared_folder=facts)), made)
            nodes[at] = with_hostfile(set_up, hostfile_of(1, 2, 3))
        run = planned_run(tmp_path, [one for one in nodes if one.name in taking_part], members=members)
        run[PLAN].put(replace(run[PLAN].need(), stack={"shared_folder": str(folder)}))
        for host in down:
            run.record_failure(host, Failure("Survey", "no route", unreachable=True))

        def write(_, visit):
            done = WRITE.run(
                replace(visit, folder=f"{folder}/no", proof=f"{folder}/no/x") if "written" in served else visit
            )
            return replace(done, **{"listens": True, "in_grace": False, "clients": CLIENTS, **served})

        answer(run, Phase.PREPARE, WRITE, write)
        answer(run, Phase.PREPARE, LOOK, lambda host, _: dict(looks).get(host, Mounted(ME)))
        answer(run, Phase.EXERCISE, READ, lambda host, visit: dict(reads).get(host) or READ.run(visit))
        found = [one for one in diagnose(observations(run), proof_expected=False) if one.id != "stale"]
        if any(one.severity == "error" for one in found):
            answer(run, Phase.CLEAN_UP, TIDY, lambda _, visit: TIDY.run(visit))
        elif not found:
            assert asked(run, Phase.CLEAN_UP, TIDY) == {}
        assert list(folder.iterdir()) == []
        return [(one.id, one.severity, one.hosts) for one in found]

    return run_proof


def test_a_sound_cluster_passes_whoever_is_listed_first(prove):
    assert prove() == prove(members=NAMES[::-1]) == prove(clients=None) == []


@pytest.mark.parametrize(
    ("kind", "fault"),
    [("looks", UNMOUNTED), ("looks", READ_ONLY), ("reads", SILENT), ("reads", Attempt("Stale file handle"))],
)
def test_a_worker_is_named_unless_all_fail_alike(prove, kind, fault):
    assert prove(**{kind: {"node3": fault}}) == [error_on("node3")]
    assert prove(**{kind: {"node2": fault, "node3": fault}}) == [error_on()]


def test_different_faults_on_all_workers_may_still_be_the_heads(prove):
    assert prove(looks={"node2": UNMOUNTED}, reads={"node3": SILENT}) == [error_on(), error_on()]
    assert prove(looks={"node2": READ_ONLY}, reads={"node3": SILENT}) == [error_on("node2"), error_on()]


def test_the_heads_faults_name_the_head(prove):
    assert prove(looks={"node2": UNMOUNTED}, listens=False) == [error_on("node1")]
    assert prove(looks={"node2": UNMOUNTED}, clients=[]) == [error_on("node1")]
    assert prove(looks={"node3": UNMOUNTED}, clients=CLIENTS[:2]) == [error_on("node1")]
    assert prove(written=Attempt("No space left on device")) == [error_on("node1")]


def test_without_the_head_no_worker_is_named(prove):
    without = {"taking_part": NAMES[1:], "looks": {"node2": UNMOUNTED}}
    assert prove(**without, down=["node1"]) == [("node-unreachable", "error", ["node1"]), unproven()]
    assert prove(**without) == [error_on(), unproven()]


def test_what_cannot_be_tested_is_no_pass(prove):
    assert prove(in_grace=True) == prove(squashes_user=True) == [unproven()]
    assert prove(written=Attempt("Permission denied")) == [unproven()]
    assert prove(looks={"node2": Mounted("someone-else")}) == [unproven("node2")]


def test_another_text_a_missing_file_and_a_read_that_hangs(folder):
    visit = Visit(str(folder), f"{folder}/proof", ME, "this run", 20, ["0"])
    assert WRITE.run(replace(visit, text="another run")).written == Attempt()
    assert READ.run(visit) == Attempt("the file holds another text")
    assert READ.run(visit) == Attempt("No such file or directory")
    os.mkdir(visit.proof)
    os.mkfifo(f"{visit.proof}/0")
    assert READ.run(replace(visit, seconds=1)) == SILENT


def test_only_old_leftovers_of_ours_are_swept(folder):
    old, young, users = (folder / f"{PREFIX}{end}" for end in ("a" * 16, "b" * 16, "notes"))
    for one in (old, young, users):
        one.mkdir()
        os.utime(one, (0, time.time() - (60 if one is young else 7200)))
    WRITE.run(Visit(str(folder), f"{folder}/proof", ME, "run", 20))
    assert [one.exists() for one in (old, young, users)] == [False, True, True]
