"""ringup_sshd_options."""

import pytest
from support.surveys import node, plan, refusal, target_of, who

from plugins.module_utils._base import paths
from plugins.module_utils._survey.facts import Listener, OtherSshd, Ssh
from plugins.plugin_utils._components.registry import named
from plugins.plugin_utils._plan.mode import Mode

OPTIONS = {"sshd_options": {"MaxStartups": 64, "UsePAM": False}}
LOGIN = {"authorizedkeysfile": [".ssh/authorized_keys"], "permitrootlogin": ["yes"], "pubkeyauthentication": ["yes"]}
SITES = Ssh([Listener("0.0.0.0", 22, 0, 700, "sshd")], other=OtherSshd(["ssh-ed25519 SITE"], {"root": LOGIN}))


def sshd_config(variables):
    host = node(1, variables)
    [entry] = [one for one in named("ssh").files(target_of(host, plan(host))) if one.path == paths.SSHD_CONFIG]
    return [line for line in entry.content.splitlines() if line and not line.startswith("#")]


def test_the_options_come_first_since_sshd_keeps_the_first_value():
    # Of MaxStartups alone it keeps the last, so ours must go.
    ours = [line for line in sshd_config({}) if line != "MaxStartups 1024"]
    assert sshd_config(OPTIONS) == ["MaxStartups 64", "UsePAM no", *ours]


def test_the_options_are_refused_where_jobs_use_the_sites_sshd():
    assert not plan(node(1, {"ssh_port": 22}, ssh=SITES)).nodes["node1"].changes.ssh.own_sshd
    given = {**OPTIONS, "ssh_port": 22}
    [finding] = refusal(plan, node(1, given), node(2, given, ssh=SITES)).findings
    assert who([finding]) == [("bad-variable", ["node2"])]
    assert "the site's sshd on port 22" in finding.evidence


def test_what_a_nodes_sshd_objects_to_is_refused_in_its_words():
    objecting = node(2, OPTIONS, ssh=Ssh(objection="`UsePAM no`: Bad configuration option: UsePAM"))
    [finding] = refusal(plan, node(1, OPTIONS), objecting).findings
    assert who([finding]) == [("bad-variable", ["node2"])]
    assert "Bad configuration option: UsePAM" in finding.evidence


@pytest.mark.parametrize("mode", [Mode.SMOKE, Mode.DOCTOR])
def test_a_run_that_changes_nothing_is_not_refused_for_them(mode):
    assert list(plan(node(1, {**OPTIONS, "ssh_port": 22}, ssh=SITES), mode=mode).nodes) == ["node1"]
