import pytest

from plugins.module_utils._base.errors import NodeError
from plugins.plugin_utils._command import arguments
from plugins.plugin_utils._command.cluster import Cluster, Node, own_account
from plugins.plugin_utils._command.rank.variables import on_this_node
from plugins.plugin_utils._command.run import launchers, variables
from plugins.plugin_utils._command.run.placement import place

NODES = [Node(f"gpu{n}", (f"n{n}",), f"10.0.0.{n}", f"eth{n}", slots) for n, slots in ((1, 4), (2, 2), (3, 0))]
MEMBERS = Cluster(NODES, [own_account().pw_name])


def order(line):
    return arguments.order_of(arguments.parse(["run", *line.split()]))


def test_flags_after_the_program_are_the_programs():
    assert order("-np 2 --nodes a, -- x -n 3 --push") == arguments.Order(["x", "-n", "3", "--push"], 2, ("a",))


@pytest.mark.parametrize("line", ["", "-n 0 x", "-n two x", "--nodes , x"])
def test_a_bad_command_line_is_refused(line):
    with pytest.raises(SystemExit, match="2"):
        order(line)


@pytest.mark.parametrize(
    ("line", "slots", "hosts"),
    [
        ("x", {"gpu1": 4, "gpu2": 2}, "gpu1:4,gpu2:2"),
        ("-n 5 x", {"gpu1": 4, "gpu2": 1}, "gpu1:4,gpu2:1"),
        ("-n 3 --per-node x", {"gpu1": 3}, "gpu1:1"),
        ("--nodes N2,10.0.0.1,gpu2 x", {"gpu2": 2, "gpu1": 4}, "gpu2:2,gpu1:4"),
    ],
)
def test_ranks_fill_one_node_after_another(line, slots, hosts):
    placed = place(MEMBERS, order(line), {})
    assert (placed.slots, placed.flags[1]) == (slots, hosts)


@pytest.mark.parametrize(
    ("line", "env", "said"),
    [
        ("-n 7 x", {}, "7 ranks do not fit into the 6 slots"),
        ("--nodes gpu3 x", {}, "gpu3 is not in /etc/ringup/hostfile"),
        ("--nodes gpu1 x", {"SLURM_JOB_ID": "1"}, "Leave out --nodes"),
        ("--detach x", {"PBS_JOBID": "1"}, "Leave out --detach"),
        ("-n 2 x", {"SGE_TASK_ID": "undefined"}, "2 ranks do not fit into the 1 slots"),
    ],
)
def test_what_cannot_be_placed_is_refused(line, env, said):
    with pytest.raises(NodeError, match=said):
        place(MEMBERS, order(line), env)


def test_a_scheduler_names_the_hosts_and_needs_no_job_user(tmp_path):
    (tmp_path / "granted").write_text(
        "gpu2.site 1 a.q@gpu2 UNDEFINED\ngpu1 2 a.q@gpu1 UNDEFINED\ngpu2 1 b.q@gpu2 <NULL>\n"
    )
    placed = place(Cluster(NODES, []), order("x"), {"PE_HOSTFILE": str(tmp_path / "granted")})
    assert (placed.slots, placed.flags) == ({"gpu2": 2, "gpu1": 2}, ["--map-by", "slot", "-np", "4"])


@pytest.mark.parametrize(
    "line",
    [
        "env A=b /a/torchrun a.py",
        "python -m torch.distributed.run a.py",
        "--per-node accelerate launch a.py",
        "mpirun x",
    ],
)
def test_a_launcher_within_the_launcher_is_refused(line):
    with pytest.raises(NodeError, match="starts ranks itself"):
        launchers.refuse_a_second(order(line))


@pytest.mark.parametrize("line", ["--per-node torchrun a.py", "accelerate env", "--no-check torchrun a.py"])
def test_other_uses_of_those_programs_pass(line):
    assert launchers.refuse_a_second(order(line)) is None


@pytest.mark.parametrize("flags", ["--standalone", "--nnodes=1", "--nproc-per-node 2 --nnodes 1", "--node_rank 0"])
def test_torchruns_own_placement_is_refused_unless_it_is_for_the_script_or_one_node(flags):
    launchers.refuse_own_placement(order(f"--per-node torchrun --nnodes 1:2 a.py {flags}"), 2)
    launchers.refuse_own_placement(order(f"--per-node torchrun {flags} a.py"), 1)
    with pytest.raises(NodeError, match="would not make one job of the 2 nodes"):
        launchers.refuse_own_placement(order(f"--per-node torchrun {flags} a.py"), 2)


def test_only_what_is_not_this_nodes_travels():
    own = {"SSH_AUTH_SOCK": "/a", "HOSTNAME": "gpu1", "GLOO_SOCKET_IFNAME": "eth1", "OMPI_COMM_WORLD_RANK": "0"}
    shared = {"NCCL_SOCKET_IFNAME": "^docker", "FLUX_MODEL": "2", "TMPDIR": "/scratch"}
    travelling = variables.travelling({**own, **shared, "PATH": "/venv/bin:/usr/bin"}, NODES[0], ["/ours"])
    assert travelling == {**shared, "PATH": "/venv/bin:/ours:/usr/bin"}
    assert "TMPDIR" not in variables.travelling({**shared, "SLURM_JOB_ID": "1"}, NODES[0], [])


def test_a_rank_gets_its_place_over_the_callers_values_and_defaults_under_them():
    world = variables.World("gpu1-abcdef", ["gpu1", "gpu2"], "10.0.0.1", 20001)
    own = variables.place_of(variables.Seat(5, 6, 1, 2, NODES[1]), world, None)
    env = on_this_node({"RANK": "0", "OMP_NUM_THREADS": "8", "PATH": "/a:/b"}, own, {"PATH": "/b:/cuda"})
    names = ("RANK", "LOCAL_RANK", "NODE_RANK", "OMP_NUM_THREADS", "GLOO_SOCKET_IFNAME", "PATH", "PET_NODE_RANK")
    assert [env.get(name) for name in names] == ["5", "1", "1", "8", "eth2", "/a:/b:/cuda", None]
