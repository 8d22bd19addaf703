"""As carol, who is no job user and has no SSH key. The tests build on each other, in order."""

import collections
import re
import time

import pytest
from support.jobs import DDP
from support.lab import NAMES, ranks_said

SAY = "sh -c 'echo rank $OMPI_COMM_WORLD_RANK: $(hostname) $RINGUP_GPU $CUDA_VISIBLE_DEVICES $(ulimit -n); sleep %d'"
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
own = os.environ["CUDA_VISIBLE_DEVICES"].split(",")[hvd.local_rank()]
digest = hashlib.sha256(model.weight.detach().numpy()).hexdigest()
print(f"rank {hvd.rank()}: {os.uname().nodename} {own} {digest}", flush=True)
"""


@pytest.fixture(scope="module")
def site(lab, cache):
    for node in lab.nodes:
        node.sh("id carol || useradd -m -u 2003 -s /bin/bash carol")
    return lambda *arguments, **variables: lab.play("site", *arguments, ringup_cache_dir=str(cache), **variables)


def eventually(question, seconds=60, otherwise=str):
    deadline = time.monotonic() + seconds
    while not (answer := question()):
        assert time.monotonic() < deadline, otherwise()
        time.sleep(1)
    return answer


def submit(lab, environment, body, user="carol"):
    lab.node1.write("/tmp/job.sh", f"#$ -cwd\n#$ -pe {environment}\n{body}\n")
    return lab.node1.sh("qsub -terse /tmp/job.sh", user)


def output(lab, job):
    return "\n".join(node.attempt(f"cat /home/*/job.sh.[oe]{job}").stdout for node in lab.nodes)


def ranks(lab, job, count):
    def why():
        return output(lab, job) + lab.node1.attempt(f"qstat -f -u '*'; qstat -j {job}").stdout

    lines = eventually(lambda: len(said := ranks_said(output(lab, job))) == count and said, 90, why)
    return [line.split()[2:] for line in lines]


def drained(lab):
    return eventually(lambda: not lab.node1.sh("qstat -u '*'"))


def test_check_mode_on_untouched_hosts(lab, site):
    before = lab.node1.snapshot()
    site("--check", "--diff").ended()
    assert lab.node1.snapshot() == before


def test_site_proves_the_cluster_through_the_queue(lab, site):
    assert [one["ranks"] for one in site().trained().report["allreduce"]] == [6, 6, 6]
    eventually(lambda: "admin" in lab.node1.attempt("qacct -o").stdout)


@pytest.mark.parametrize(
    ("environment", "shares"), [("gpu 5", [1, 2, 2]), ("gpusingle 2", [2]), ("gpufull 4", [2, 2]), ("gpu 1", [1])]
)
def test_placement_and_limits(lab, environment, shares):
    # As a job user and without -np, so that a hostfile which leaked in would show.
    said = ranks(lab, submit(lab, environment, f"mpirun cuda-wrapper.sh {SAY % 0}", "admin"), sum(shares))
    assert sorted(collections.Counter(host for host, *_ in said).values()) == shares
    assert {limit for *_, limit in said} == {lab.node1.sh("ulimit -Hn")}
    drained(lab)


def test_part_of_a_node_is_refused_at_submission(lab):
    told = lab.node1.attempt("qsub -pe gpufull 3 /tmp/job.sh", "carol")
    assert (told.rc != 0, "3 is no multiple of 2" in told.stderr + told.stdout) == (True, True)


def test_two_jobs_share_no_device_and_qdel_frees_them(lab, site):
    jobs = [submit(lab, "gpu 3", f"mpirun -np $NSLOTS cuda-wrapper.sh setsid -w {SAY % 600}") for _ in range(2)]
    first, second = ({(host, own) for host, own, *_ in ranks(lab, job, 3)} for job in jobs)
    assert first | second == {(name, device) for name in NAMES for device in "01"}

    daemons = [node.sh("pgrep -x 'sge_execd|sge_qmaster|sleep'") for node in lab.nodes]
    played = site(ringup_queue_wait=5).ended()
    assert (played.found("warning"), set(played.changed.values())) == ([("busy", [])], {0}), played.output
    assert [node.sh("pgrep -x 'sge_execd|sge_qmaster|sleep'") for node in lab.nodes] == daemons

    lab.node1.sh(f"qdel {jobs[0]}", "carol")
    third = submit(lab, "gpu 3", f"mpirun cuda-wrapper.sh {SAY % 0}")
    assert {(host, own) for host, own, *_ in ranks(lab, third, 3)} == first
    lab.node1.sh(f"qdel {jobs[1]}", "carol")
    drained(lab)
    eventually(lambda: not any(node.attempt("pgrep -u carol").stdout for node in lab.nodes), 30)


def test_an_ordinary_users_horovod_job(lab):
    for node in lab.nodes:
        node.write("/home/carol/train.py", TRAIN)
    flags = "-bind-to none -mca pml ob1 -mca btl ^openib"
    job = submit(lab, "gpu 6", f"module load horovod\nmpirun -np $NSLOTS {flags} cuda-wrapper.sh python train.py")
    hosts, devices, weights = zip(*ranks(lab, job, 6), strict=True)
    assert (len(set(zip(hosts, devices, strict=True))), len(set(weights))) == (6, 1)
    eventually(lambda: set(re.findall(r"hostname +(\S+)", lab.node1.attempt(f"qacct -j {job}").stdout)) == set(NAMES))


@pytest.mark.parametrize("launcher", ["python", "--per-node torchrun"])
def test_ringup_run_takes_what_the_queue_granted(lab, launcher):
    job = submit(lab, "gpufull 4", f"module load horovod\nringup run {launcher} {DDP}")
    hosts = eventually(
        lambda: len(said := re.findall(r"rank \d of 4 on (\w+)", output(lab, job))) == 4 and said,
        120,
        lambda: output(lab, job),
    )
    assert sorted(collections.Counter(hosts).values()) == [2, 2]
    assert len(set(re.findall(r"weights (\w+)", output(lab, job)))) == 1
    drained(lab)


def test_ringup_runs_ranks_get_their_devices_and_end_on_qdel(lab):
    job = submit(lab, "gpu 6", f"ringup run {SAY % 600}")
    assert {(host, own) for host, own, *_ in ranks(lab, job, 6)} == {(name, one) for name in NAMES for one in "01"}
    assert re.search(r"carol +ringup +\S+ +6 ", lab.node1.sh("ringup ps"))
    lab.node1.sh(f"qdel {job}", "carol")
    drained(lab)
    eventually(lambda: not any(node.attempt("pgrep -u carol").stdout for node in lab.nodes), 30)


def test_a_silent_daemon_is_no_full_queue(lab, site):
    lab.node3.sh("systemctl stop gridengine-exec")
    assert "takes no job on node3" in lab.play("run_smoke").failed(("gridengine", ["node3"])).output
    assert lab.node1.sh("qstat -u '*'") == ""
    site().passed()


def test_the_wrapper_outside_a_scheduler(lab):
    assert lab.node2.sh("cuda-wrapper.sh printenv CUDA_VISIBLE_DEVICES", "carol") == "0"
    assert lab.node2.sh("CUDA_VISIBLE_DEVICES=7,5 cuda-wrapper.sh printenv CUDA_VISIBLE_DEVICES", "carol") == "7,5"


def test_lmod_reads_the_module_too(lab):
    lab.node3.install("lmod")
    start = "unset -f module; . /usr/share/lmod/lmod/init/bash"
    said = lab.node3.sh(f"{start}; module --version 2>&1; module load horovod; command -v python", "carol")
    assert ("Lua" in said, said.split()[-1]) == (True, "/opt/ringup/pytorch/python")


def test_a_cells_other_queues_stay_and_a_taken_name_is_refused(lab, site):
    """Without its mark, the cell is one that we found."""
    make = "qconf -sq | sed 's/^qname.*/qname other.q/; s/^pe_list.*/pe_list gpu/' > /tmp/q; qconf -Aq /tmp/q"
    lab.node1.sh(f"mv /etc/ringup/gridengine.json /root; qconf -dq ringup.q; {make}")
    lab.node2.write(requests := "/var/lib/gridengine/default/common/sge_request", "")
    assert "other.q" in site("--tags=gridengine").failed(("gridengine", ["node1"])).output
    assert lab.node2.read(requests) == ""
    show = "qconf -sq other.q; qconf -sconf; qconf -ssconf"
    before = lab.node1.sh(f"qconf -rattr queue pe_list NONE other.q >&2; {show}")
    site().passed()
    assert lab.node1.sh(show) == before


def test_the_benchmark_goes_through_the_queue(lab):
    played = lab.play("benchmark", "--limit=node1", ringup_benchmark_max_bytes=2**16).ended()
    assert [point["ranks"] for point in played.report["scaling"]] == [1, 1, 2]


def test_remove_takes_our_queue_and_spares_a_cell_that_has_others(lab):
    lab.node1.sh("mv /root/gridengine.json /etc/ringup; cp /etc/ringup/gridengine.json /root")
    lab.play("remove", ringup_remove_packages=True).ended()
    assert lab.node1.sh("qconf -sql") == "other.q"
    assert "gpu" not in lab.node1.attempt("qconf -spl").stdout
    assert [node.traces() for node in lab.nodes] == [["/etc/hosts"]] * 3


def test_remove_stops_a_cell_that_only_we_used_and_site_brings_it_back(lab, site):
    lab.node1.sh("qconf -dq other.q; mkdir /etc/ringup; cp /root/gridengine.json /etc/ringup")
    lab.assert_remove_leaves_no_trace()
    assert [node.attempt("pgrep sge_").stdout for node in lab.nodes] == [""] * 3
    site(ringup_frameworks=[]).passed()
