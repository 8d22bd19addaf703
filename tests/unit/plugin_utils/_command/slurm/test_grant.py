import pytest

from plugins.module_utils._base.errors import NodeError
from plugins.plugin_utils._command import arguments
from plugins.plugin_utils._command.run.placement import place

NO_GPUS = {"s[1-2]": ""}
TWO_EACH = {"s[1-2]": "gpu:2(IDX:0-1)"}
IN_A_STEP = "STEP_ID=0 STEP_NUM_TASKS={0} NTASKS={0}"


def environment(variables):
    return {"PATH": "/bin", **dict(f"SLURM_{one}".split("=", 1) for one in f"JOB_ID=5 {variables}".split())}


def placed(slurm, line, env):
    return place(slurm.members, arguments.order_of(arguments.parse(["run", *line.split()])), env)


@pytest.mark.parametrize(
    ("line", "variables", "fields", "slots"),
    [
        ("x", "TASKS_PER_NODE=1(x2)", {}, [2, 1]),
        ("x", "TASKS_PER_NODE=2(x2)", {"gres": NO_GPUS}, [1, 1]),
        ("x", "NTASKS=4 TASKS_PER_NODE=2(x2)", {}, [2, 2]),
        ("x", "NTASKS_PER_NODE=1 TASKS_PER_NODE=1(x2)", {}, [1, 1]),
        ("x", "NTASKS=3 GPUS_PER_TASK=1 TASKS_PER_NODE=1,2", {}, [2, 1]),
        ("x", IN_A_STEP.format(1), {"gres": TWO_EACH}, [2, 2]),
        ("x", f"{IN_A_STEP.format(2)} PTY_PORT=1 TASKS_PER_NODE=1(x2)", {"gres": TWO_EACH}, [1, 1]),
        ("-n 2 x", "", {}, [2]),
        ("--per-node x", "NTASKS=2 TASKS_PER_NODE=1(x2)", {}, [2, 1]),
        ("--per-node x", "NTASKS=4 TASKS_PER_NODE=3,1", {"gres": NO_GPUS}, [3, 1]),
    ],
)
def test_tasks_count_first_then_gpus_then_nodes(slurm, line, variables, fields, slots):
    slurm.add(**fields)
    assert placed(slurm, line, environment(variables)).slots == dict(zip(("node1", "node2"), slots, strict=False))


@pytest.mark.parametrize(
    ("line", "variables", "fields", "said"),
    [
        ("x", IN_A_STEP.format(2), {}, "srun started 2 copies"),
        ("x", IN_A_STEP.format(1), {}, "different numbers of GPUs"),
        ("-n 4 x", "", {}, "Job 5 has room for 3 ranks"),
        ("x", "", {"state": "TIMEOUT"}, "no such job runs"),
        ("x", "HET_SIZE=2", {}, "heterogeneous"),
        ("x", "NTASKS=3 TASKS_PER_NODE=3", {}, "does not fit the 2 nodes"),
        ("x", "", {"gres": {"s1": "gpu:1(IDX:0)", "s2": ""}}, "s2: job 5 has no GPU there"),
    ],
)
def test_what_cannot_be_placed_is_refused(slurm, line, variables, fields, said):
    slurm.add(**fields)
    with pytest.raises(NodeError, match=said):
        placed(slurm, line, environment(variables))


def test_outside_a_job_the_command_to_submit_is_shown(slurm):
    with pytest.raises(NodeError, match=r"sbatch --nodes=2 --gpus-per-node=1 --wrap 'ringup run --push python t\.py'"):
        placed(slurm, "--push python t.py", {})


@pytest.mark.parametrize(
    ("fields", "request_"),
    [({}, {"SLURM_GPUS": "3"}), ({"gres": {"s[1-2]": "gpu:2(IDX:0-1)"}}, {"SLURM_GPUS_PER_NODE": "2"})],
)
def test_the_daemons_ask_for_all_gpus_and_not_for_a_tasks_share(slurm, fields, request_):
    slurm.add(**fields)
    env = environment("GPUS_PER_TASK=1 CPUS_PER_TASK=2 TRES_PER_TASK=cpu=2 CONF=/c")
    env.update(CUDA_VISIBLE_DEVICES="0,1", SRUN_CPUS_PER_TASK="2")
    grant = placed(slurm, "x", env).grant
    told = grant.for_mpirun(env)
    assert {name: told[name] for name in told if "GPUS" in name or "PER_TASK" in name or "CUDA" in name} == request_
    assert (told["SLURM_NODELIST"], told["SLURM_CONF"]) == ("s1,s2", "/c")
    assert grant.for_ranks(env) == {"SLURM_CPUS_PER_TASK": "2"}


def test_a_job_without_gpus_sees_none(slurm):
    slurm.add(gres=NO_GPUS)
    assert placed(slurm, "x", environment("")).grant.for_ranks({}) == {"CUDA_VISIBLE_DEVICES": ""}


def test_the_controller_says_whether_slurm_ended_the_job(slurm):
    slurm.add()
    grant = placed(slurm, "x", environment("")).grant
    assert grant.ended_by_slurm() is None
    slurm.add(state="COMPLETING", reason="TimeLimit")
    assert grant.ended_by_slurm() == "Slurm ended job 5 at its time limit."
    (slurm.folder / "down").touch()
    assert grant.ended_by_slurm() is None
