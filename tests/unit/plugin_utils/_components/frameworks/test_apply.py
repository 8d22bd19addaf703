"""The steps that build and install the frameworks, on nodes that only say what they would have made."""

import hashlib

import pytest
from support.clusters import planned_run
from support.stand_in_task import StandInTask
from support.surveys import node, plan

from plugins.module_utils._survey.facts import Environment, Settled
from plugins.plugin_utils._components.frameworks import apply
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run.task import EndedError
from plugins.plugin_utils._run.transfers import AWAITED

TORCH, HOROVOD = "torch-2.13.0-py3-none-any.whl", "horovod-0.28.1-py3-none-any.whl"
BYTECODE = "bytecode.zip"
OLD = {"pytorch": Environment("an earlier recipe", "/old", ["torch==2.12.0"])}
NEW = {"pytorch": {"path": "/new"}}


def wheels(*names):
    return {name: hashlib.sha256(name.encode()).hexdigest() for name in names}


def module(_, options):
    step = options.get("step")
    if step == "stage":
        assert options["wheels"] == wheels(
            TORCH, *([HOROVOD] if "source" in options["recipe"]["target"] else []), BYTECODE
        )
        return {"environment": NEW["pytorch"]}
    if step == "activate":
        return {"activated": options["staged"]}
    return {"wheels": wheels({"compile": HOROVOD, "bytecode": BYTECODE}.get(step, TORCH))}


def tasks(folder, variables=None, check_mode=False, **facts):
    """Those of two nodes, of which the first builds. The controller's cache outlasts the run."""
    given = {"frameworks": ["pytorch"], "cache_dir": str(folder / "cache"), **(variables or {})}
    run = planned_run(folder, [node(number, given, **facts) for number in (1, 2)], Mode.SITE)
    return [StandInTask(run, host, module, check_mode=check_mode) for host in ("node1", "node2")]


def play(hosts, *steps):
    """The results of the last step."""
    for step in steps or apply.STEPS:
        results = [apply.STEPS[step](task) for task in hosts]
    return results


def test_one_node_builds_and_all_install(tmp_path):
    builder, other = both = tasks(tmp_path)
    assert play(both) == [{"activated": NEW}] * 2
    assert builder.calls == ["download", "packages", "compile", "bytecode", "stage", "activate"]
    assert other.calls == ["stage", "activate"]
    assert builder.ringup[AWAITED].names() == ["node1", "node2"]


@pytest.mark.parametrize(
    ("variables", "calls"),
    [({}, ["stage", "activate"]), ({"pip_packages": ["six"]}, ["download", "bytecode", "stage", "activate"])],
    ids=["another cluster", "another package"],
)
def test_the_cache_saves_compiling_again(tmp_path, variables, calls):
    play(tasks(tmp_path))
    play(again := tasks(tmp_path, variables))
    assert again[0].calls == calls


def test_without_horovod_nothing_is_compiled(tmp_path):
    play(both := tasks(tmp_path, {"horovod": False}))
    assert both[0].calls == ["download", "bytecode", "stage", "activate"]


def test_check_mode_tells_the_work_and_does_none(tmp_path):
    both = tasks(tmp_path, check_mode=True)
    assert [one["changed"] for one in play(both, "build")] == [True, False]
    assert [one["done"] for one in play(both, "order", "stage")] == [["install torch==2.13.0+cpu with Horovod"]] * 2
    assert ([task.calls for task in both], both[0].ringup[AWAITED].names()) == ([[], []], [])


def test_nodes_that_have_their_environment_get_no_visit(tmp_path):
    [wanted] = plan(node(1, {"frameworks": ["pytorch"]})).nodes["node1"].changes.horovod.frameworks
    have = {"pytorch": Environment(wanted.recipe.key, "/env", ["torch==2.13.0"])}
    play(both := tasks(tmp_path, environments=have, settled=Settled(default_framework="pytorch")))
    assert [task.calls for task in both] == [[], []]


def test_a_node_whose_builder_has_failed_ends_without_a_failure_of_its_own(tmp_path):
    with pytest.raises(EndedError) as ended:
        play(tasks(tmp_path)[1:])
    assert ended.value.result["skipped"]


@pytest.mark.parametrize(("in_use", "activated"), [(OLD, {}), ({}, NEW)], ids=["an upgrade", "a first install"])
def test_while_a_node_lags_no_environment_in_use_is_replaced(tmp_path, in_use, activated):
    assert play(tasks(tmp_path, environments=in_use)[:1]) == [{"activated": activated}]


def test_a_node_of_a_later_batch_does_not_lag(tmp_path):
    first, _ = tasks(tmp_path, environments=OLD)
    first.batch = ["node1"]
    assert play([first]) == [{"activated": NEW}]
