"""Clusters that site has provisioned, as the next run surveys them. No address or name here is ever contacted."""

from dataclasses import asdict, replace

from support.surveys import node, plan, provisioned

from plugins.module_utils._survey.facts import Account, Hostfile
from plugins.module_utils._survey.hostfile import compare
from plugins.plugin_utils._run.run import Run
from plugins.plugin_utils._run.store import Store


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
    text = hostfile_of(*listed) if listed else made.shared["hostfile"]
    return [with_hostfile(provisioned(one, made), text) for one in nodes]


def planned_run(folder, nodes, purpose="prove", members=None):
    """A run that has surveyed these nodes. Of `members`, the others are down or outside --limit."""
    run, members = Run(Store(folder / "store")), members or [one.name for one in nodes]
    run.begin(purpose, members, None)
    for one in nodes:
        run.record_settings(one.name, one.settings)
        run.record_survey(one.name, asdict(one.survey))
    run.make_plan(members, "cluster", dict.fromkeys(members, nodes[0].settings))
    return run
