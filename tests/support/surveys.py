"""Surveys written for tests. No address or name here is ever contacted."""

import json
from dataclasses import replace

import pytest

from plugins.module_utils._base import paths
from plugins.module_utils._survey.facts import Account, Interface, Platform, Route, Ssh, Survey
from plugins.plugin_utils._ansible.variables import read_settings
from plugins.plugin_utils._components.component import Target
from plugins.plugin_utils._diagnosis.findings import RefusedError
from plugins.plugin_utils._plan.build import make_plan
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._plan.model import Node, Request

DEBIAN_12 = Platform("Debian", "12", "x86_64", "6.1.0-40-amd64")


def settings(host="node1", **variables):
    named = {f"ringup_{name}": value for name, value in variables.items()}
    return read_settings(host, named, named.__getitem__)


def node(number, variables=None, name=None, **facts):
    own = f"node{number}"
    survey = Survey(
        hostname=own,
        identity=f"boot-{number}",
        platform=DEBIAN_12,
        interfaces=[
            Interface("lo", "127.0.0.1/8"),
            Interface("eth0", f"10.0.{number // 250}.{number % 250 + 1}/16", 10000),
        ],
        routes=[Route("0.0.0.0/0", "eth0")],
        fqdn=facts.get("hostname", own),
        memory_available=64 * 2**30,
        accounts={"root": Account("root", 0, "/root", groups=["root"], public_key=f"ssh-ed25519 USER{number}")},
        ssh=Ssh(host_key=f"ssh-ed25519 HOST{number}"),
    )
    return Node(name or own, replace(survey, **facts), settings(own, **{"frameworks": [], **(variables or {})}))


def plan(*nodes, members=None, mode=Mode.ROLE, **more):
    """The plan, without the remark on hosts that have no GPU."""
    made = make_plan(
        Request(mode, members or [one.name for one in nodes], list(nodes), nodes[0].settings, "controller/1", **more)
    )
    return replace(made, findings=[one for one in made.findings if one.id != "no-gpu"])


def provisioned(one, made):
    """The node as it is surveyed after the plan was applied to it."""
    roster = json.loads(made.shared_files[paths.ROSTER])
    ssh = replace(one.survey.ssh, installed=one.survey.ssh.other is None)
    return replace(one, survey=replace(one.survey, ssh=ssh, roster=roster, roster_digest=roster["digest"]))


def target_of(one, made):
    """The node as a role finds it on a first install."""
    own = made.nodes[one.name]
    return Target(own, own.changes, one.survey, has_roster=False, roster=lambda: made.roster)


def refusal(call, *arguments, **options):
    with pytest.raises(RefusedError) as caught:
        call(*arguments, **options)
    assert all(finding.fix for finding in caught.value.findings)
    return caught.value


def who(findings):
    return [(finding.id, finding.hosts) for finding in findings]
