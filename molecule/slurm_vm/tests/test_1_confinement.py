"""Real cgroups. The GPUs are stand-ins: NVIDIA's device numbers, with no driver behind them."""

import shlex

import pytest
from support import standin_gpus as gpus

DRIVER = "580.95.05"
PLUG = f"""
for n in 0 1; do
  card=/srv/pci/0000:0$n:00.0; mkdir -p $card
  echo 0x10de > $card/vendor; echo 0x26b9 > $card/device; echo 0x030200 > $card/class
  mknod -m 666 /dev/nvidia$n c 195 $n
done
mkdir -p /srv/module/nvidia; echo {DRIVER} > /srv/module/nvidia/version
mount --bind /srv/pci /sys/bus/pci/devices; mount --bind /srv/module /sys/module; chmod +x /usr/bin/nvidia-smi
"""
UNPLUG = "umount /sys/bus/pci/devices /sys/module; rm /usr/bin/nvidia-smi /dev/nvidia?"
# A device without a driver says ENXIO to whoever may open it.
OPEN = "for n in 0 1; do cat /dev/nvidia$n 2>&1 | grep -q 'not permitted' && echo denied || echo open; done"
SAY = f"sh -c {shlex.quote(f'echo rank 0: $({OPEN}); sleep 900')}"


@pytest.fixture(scope="module")
def with_gpus(lab, slurm):
    """Each machine has one core, so its two jobs share that."""
    lab.node2.write("/usr/bin/nvidia-smi", gpus.NVIDIA_SMI.replace("VERSION", DRIVER))
    with lab.node2.broken(PLUG, UNPLUG):
        lab.play(
            "site",
            "--tags=slurm",
            ringup_slurm_partitions={"main": {"OverSubscribe": "FORCE:2"}},
            ringup_slurm_settings={"DefMemPerCPU": 200},
        ).ended()
        yield
        slurm.cancel_all()
    lab.play("site", "--tags=slurm").ended()


def test_a_job_is_kept_within_its_memory(lab, slurm):
    done = lab.node1.attempt("srun --nodelist=node3 --mem=60 python3 -c 'bytearray(300 * 2**20) + bytes(1)'", "alice")
    assert (done.rc != 0, "oom" in done.stderr.lower()) == (True, True), done.stderr


def test_a_job_opens_only_the_gpus_that_it_was_granted(lab, slurm, with_gpus):
    assert lab.node1.sh(f"srun --nodelist=node2 sh -c {shlex.quote(OPEN)}", "alice").split() == ["denied"] * 2
    jobs = [slurm.submit("--nodelist=node2 --gpus=1", f"srun {SAY}", user) for user in ("alice", "bob")]
    assert sorted(slurm.ranks(job, 1)[0] for job in jobs) == [["denied", "open"], ["open", "denied"]]


def test_a_restart_of_the_daemons_ends_no_job_and_scancel_ends_an_escaped_process(lab, slurm, with_gpus):
    slurm.cancel_all()
    job = slurm.submit("--nodelist=node2 --gpus=1", f"(setsid sleep 901 &); srun {SAY}")
    slurm.ranks(job, 1)
    lab.node2.sh("systemctl restart slurmd")
    lab.node2.wait_for("pgrep -fx 'sleep 901' && pgrep -fx 'sleep 900'")
    assert slurm.job(job)["JobState"] == "RUNNING"
    slurm.cancel_all()
    assert lab.node2.attempt("pgrep -a -x sleep").stdout == ""
