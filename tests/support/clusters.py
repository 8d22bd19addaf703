"""Clusters that site has provisioned, as the next run surveys them. No address or name here is ever contacted."""

from dataclasses import replace

from support.surveys import node, plan, provisioned

from plugins.module_utils._base import paths
from plugins.module_utils._survey.facts import Account, Hostfile
from plugins.module_utils._survey.hostfile import compare
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run.planning import plan_run
from plugins.plugin_utils._run.run import SETTINGS, Run


def with_hostfile(one, text):
    found = Hostfile() if text is None else compare(text, one.survey.roster)
    return replace(one, survey=replace(one.survey, hostfile=found))


def hostfile_of(*numbers):
    return "".join(f"node{number} slots=1\n" for number in numbers)


def cluster(count, users=(), listed=None):
    """`listed` are the numbers of the nodes in every hostfile, if those are not all."""
    accounts = {
        name: Account(name, uid, f"/home/{name}", public_key=f"ssh-ed25519 KEY{uid}")
        for uid, name in enumerate(users, 1000)
    }
    accounts["root"] = node(1).survey.accounts["root"]
    nodes = [node(number, {"users": list(users)}, accounts=accounts) for number in range(1, count + 1)]
    made = plan(*nodes)
    text = hostfile_of(*listed) if listed else made.shared_files[paths.HOSTFILE]
    return [with_hostfile(provisioned(one, made), text) for one in nodes]


def planned_run(folder, nodes, mode=Mode.SMOKE, members=None, report_dir=None):
    """A run that has surveyed these nodes. Of `members`, the others are down or outside --limit."""
    run, members = Run(folder / "store"), members or [one.name for one in nodes]
    run.begin(mode, members, report_dir)
    for one in nodes:
        run[SETTINGS].put(one.name, one.settings)
        run.record_survey(one.name, one.survey)
    plan_run(run, members, "cluster", dict.fromkeys(members, nodes[0].settings))
    return run
