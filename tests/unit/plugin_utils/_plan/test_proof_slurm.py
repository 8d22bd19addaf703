"""Whether a proof goes through Slurm, and as whom."""

from dataclasses import replace

import pytest
from support.slurm_clusters import bare, ours, theirs, with_slurm, with_variables
from support.surveys import node, plan, who

from plugins.module_utils._survey.slurm_facts import Slurm
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._plan.model import SlurmUse


def proof(*nodes):
    return plan(*nodes, mode=Mode.SMOKE).proof


def test_someone_elses_slurm_needs_no_logins():
    found = proof(node(1), theirs(2))
    assert (found.slurm, found.needs_logins) == (SlurmUse("root", is_ours=False), False)


def test_a_file_that_a_former_slurm_has_left_changes_nothing():
    found = proof(node(1, slurm=Slurm(conf="/etc/slurm/slurm.conf", fault="no answer in time")))
    assert (found.slurm, found.needs_logins) == (None, True)


def test_a_job_container_is_not_launched_through_slurm():
    one = theirs(1)
    assert proof(replace(one, survey=replace(one.survey, image_path="/usr/bin"))).slurm is None


@pytest.mark.parametrize(("more", "expected"), [({}, [("busy", ["node2"])]), ({"test_busy_gpus": True}, [])])
def test_a_launch_past_slurm_gives_way_to_its_jobs(more, expected):
    nodes = [theirs(number, through_queue=False, **more) for number in (1, 2)]
    made = plan(nodes[0], with_slurm(nodes[1], runs_jobs=True), mode=Mode.SMOKE)
    assert (made.proof.slurm, who(made.findings)) == (None, expected)


def test_ours_is_tested_as_the_user_of_the_last_site_without_any_variable():
    found = proof(*with_variables(ours(bare(1, user="alice"), bare(2, user="alice")), slurm=False))
    assert (found.slurm, found.user, found.managed) == (SlurmUse("alice", is_ours=True), "root", True)


def test_an_ordinary_user_is_not_expected_to_have_keys():
    nodes = with_variables(ours(bare(1), bare(2)), user="alice")
    found = proof(*(replace(one, survey=replace(one.survey, login_user="alice")) for one in nodes))
    assert (found.launch_user, found.needs_logins) == ("alice", False)
