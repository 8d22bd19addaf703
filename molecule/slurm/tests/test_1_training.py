"""Making a Slurm from nothing, and training in it on CPUs."""

import base64
import hashlib
import re

import pytest
from support.jobs import DDP, assert_one_world
from support.lab import NAMES, ranks_said

pytestmark = pytest.mark.usefixtures("empty_queue_afterwards")

PYTORCH = {"ringup_frameworks": ["pytorch"]}
TRAIN = """
import hashlib, os, torch, horovod.torch as hvd
hvd.init()
torch.manual_seed(hvd.rank())
model = torch.nn.Linear(8, 1)
optimizer = hvd.DistributedOptimizer(torch.optim.SGD(model.parameters(), 0.1), model.named_parameters())
hvd.broadcast_parameters(model.state_dict(), 0)
for _ in range(5):
    optimizer.zero_grad()
    model(torch.randn(4, 8)).square().mean().backward()
    optimizer.step()
digest = hashlib.sha256(model.weight.detach().numpy()).hexdigest()
print(f"rank {hvd.rank()} of {hvd.size()} on {os.uname().nodename}: weights {digest}", flush=True)
"""


def test_check_mode_on_untouched_hosts(lab, site):
    before = lab.node1.snapshot()
    assert "start slurmctld" in site("--check", "--diff", **PYTORCH).ended().output
    assert lab.node1.snapshot() == before


def test_site_proves_it_through_its_jobs_and_shows_the_key_nowhere(lab, slurm, site, cache):
    played = site("--diff", "-vvv", **PYTORCH).trained()
    jobs = [(one["UserId"], one["NodeList"], one["JobState"]) for one in slurm.finished()]
    # The three all-reduces, and the one that srun starts.
    assert jobs == [("alice(1500)", "node[1-3]", "COMPLETED")] * 4
    (encoded,) = {node.sh("base64 -w0 /etc/munge/munge.key") for node in lab.nodes}
    key = base64.b64decode(encoded)
    forms = [key[:24], encoded[:32].encode(), key.hex()[:32].encode(), hashlib.sha256(key).hexdigest()[:16].encode()]
    small = (path for folder in (lab.folder, cache) for path in folder.rglob("*") if path.is_file())
    texts = [played.output.encode(), *(path.read_bytes() for path in small if path.stat().st_size < 2**24)]
    assert (len(key), [form for form in forms for text in texts if form in text]) == (128, [])
    assert lab.node2.attempt("cat /etc/munge/munge.key", "alice").rc


def test_a_second_run_changes_nothing(site):
    assert site("--skip-tags=smoke", **PYTORCH).ended().changed == dict.fromkeys(NAMES, 0)


def test_srun_trains_with_horovod(lab, slurm):
    for node in lab.nodes:
        node.write("/home/bob/train.py", TRAIN)
    assert_one_world(lab.node2.sh("srun -N3 python train.py", "bob"))


def test_mpirun_trains_with_a_module_on_the_granted_nodes(slurm):
    script = "module load horovod && type python | grep /opt/ringup/pytorch && mpirun python train.py"
    assert_one_world(slurm.completed("--nodelist=node2,node3 --ntasks-per-node=1", script, "bob"), NAMES[1:])


def test_ringup_run_trains_ddp(slurm):
    assert_one_world(slurm.completed("--nodes=3", f"ringup run python {DDP}", "bob"))


def test_srun_trains_ddp_over_each_nodes_own_interface(slurm):
    place = "RANK=$SLURM_PROCID LOCAL_RANK=$SLURM_LOCALID WORLD_SIZE=$SLURM_NTASKS MASTER_ADDR=node1 MASTER_PORT=29500"
    assert_one_world(slurm.completed("--nodes=3", f"srun sh -c '{place} python {DDP}'", "bob"))
    own = slurm.completed("--nodes=3", "GLOO_SOCKET_IFNAME=lo srun printenv GLOO_SOCKET_IFNAME")
    assert own.split() == ["lo"] * 3


def test_jobs_get_the_limits_and_not_their_submitters(lab, slurm):
    most = lab.node1.sh("awk '/open files|locked memory/ {print $(NF - 1)}' /proc/1/limits").split()
    say = "bash -c 'echo rank $SLURM_PROCID: $(ulimit -n) $(ulimit -l)'"
    said = ranks_said(lab.node1.sh(f"ulimit -Sn 512 -Sl 64; srun -N3 {say}", "bob"))
    assert said == [f"rank {rank}: {most[0]} {int(most[1]) // 1024}" for rank in range(3)]


def test_no_ordinary_user_gets_around_the_scheduler(lab, slurm):
    for user in ("alice", "bob"):
        login = lab.node1.attempt("ssh -p 12345 -oBatchMode=yes -oStrictHostKeyChecking=no node2 hostname", user)
        assert (login.rc, "Permission denied" in login.stderr) == (255, True)
        assert set(lab.node1.sh("mpirun hostname", user).split()) == {"node1"}
        assert "node2" not in lab.node1.attempt("mpirun -H node2 hostname", user).stdout.split()
        assert re.search("sbatch|salloc", lab.node1.attempt("ringup run hostname", user).stderr)
    assert lab.node1.sh("ls /etc/ringup/ssh/authorized_keys") == "root"


def test_an_exclusive_job_is_waited_for_and_never_trampled(lab, slurm):
    job = slurm.submit("--nodes=3 --exclusive", "srun sleep 600")
    slurm.reaches(job, "RUNNING")
    for variables in ({"ringup_queue_wait": 5}, {"ringup_through_queue": False}):
        played = lab.play("run_smoke", **variables).ended()
        assert (played.report["verdict"], played.report["allreduce"]) == ("warn", [])
        assert [kind for kind, _ in played.found("warning")] == ["busy"], played.output
    assert lab.node1.sh("squeue --noheader --format=%i").split() == [job]
    with lab.running("run_smoke") as run:
        lab.node1.wait_for("squeue --states=pending | grep -q ringup")
        lab.node1.sh(f"scancel {job}")
    run.played.trained(backends=["mpi"])


def test_ctrl_c_withdraws_the_waiting_job(lab, slurm):
    job = slurm.submit("--nodes=3 --exclusive", "sleep 600")
    with lab.running("run_smoke") as run:
        lab.node1.wait_for("squeue --states=pending | grep -q ringup")
        run.process.send_signal(2)
    lab.node1.wait_for(f'[ "$(squeue --noheader --format=%i)" = {job} ]', 90)


def test_a_busy_node_is_left_alone_and_the_others_are_proven(lab, slurm):
    slurm.reaches(slurm.submit("--nodelist=node1", "sleep 600"), "RUNNING")
    played = lab.play("run_smoke").ended()
    assert played.found("warning") == [("busy", ["node1"])], played.output
    assert [one["hosts"] for one in played.report["allreduce"]] == [NAMES[1:]]


def test_an_ordinary_user_without_root_tests_it(lab, slurm):
    played = lab.play("run_smoke", ringup_user="admin", ansible_become_exe="false")
    played.trained(backends=["mpi"])
    assert slurm.finished()[-1]["UserId"].startswith("admin(")
