"""Real training programs. Each must show the full world and equal weights."""

import pytest
from support.jobs import DDP, assert_one_world
from support.lab import address

LIBRARIES = {
    "ringup_pip_packages": ["transformers", "accelerate", "lightning", "deepspeed"],
    "ringup_system_packages": ["pdsh"],
}


def train(alice, command):
    return alice.sh(f"cd work; ringup run --push {command}")


def test_torchrun_needs_no_flags_and_alone_is_still_one_node(alice):
    assert_one_world(train(alice, f"--per-node torchrun {DDP}"))
    assert_one_world(alice.sh(f"torchrun {DDP}"), ["node1"])
    assert "Add --per-node" in alice.refused(f"ringup run torchrun {DDP}")
    assert "needs ringup run --per-node" in alice.attempt(f"ringup run sh -c 'torchrun {DDP}'").stderr


def test_fsdp_resumes_twice_from_shards_on_unshared_disks(lab, alice):
    straight = assert_one_world(train(alice, "python fsdp.py 9"))
    train(alice, "python fsdp.py 3 saved")
    assert alice.sh("ls work/saved", lab.node2) == "__1_0.distcp"
    for first, last in ((3, 6), (6, 9)):
        alice.sh("cd work; ringup pull saved && ringup push saved")
        output = train(alice, f"python fsdp.py {last} saved")
        assert output.count(f"resumed at step {first}") == 3
    assert assert_one_world(output) == straight


def test_no_nodes_file_overwrites_anothers(lab, alice):
    alice.sh("mkdir out; cd out; ringup push .; ringup run sh -c 'hostname > log; touch only-$RANK'")
    for verb in ("push", "pull", "push"):
        assert alice.attempt(f"ringup {verb} out").rc == 1
        assert [alice.sh("cat out/log", node) for node in lab.nodes] == ["node1", "node2", "node3"]
    assert alice.sh("cd out; cat log.node2 log.node3; ls only-*").split() == [
        "node2",
        "node3",
        *(f"only-{n}" for n in "012"),
    ]


def test_a_shared_folder_is_skipped(alice):
    said = alice.sh(
        "mkdir /srv/shared/a; echo 1 > /srv/shared/a/b; ringup push /srv/shared/a 2>&1; ls -A /srv/shared/a"
    )
    assert ("shared" in said.replace("/srv/shared", ""), said.splitlines()[-1]) == (True, "b"), said


@pytest.fixture(scope="module")
def libraries(site, installed):
    site(**LIBRARIES).passed()


@pytest.mark.usefixtures("libraries")
class TestLibraries:
    def test_their_programs_are_on_a_jobs_path(self, alice):
        assert alice.sh("mpirun sh -c 'command -v accelerate'").split() == ["/opt/ringup/bin/accelerate"] * 3

    @pytest.mark.parametrize("launcher", ["python", "--per-node torchrun"])
    @pytest.mark.parametrize("program", ["with_trainer.py", "with_lightning.py"])
    def test_they_train_as_one_world(self, alice, launcher, program):
        assert_one_world(train(alice, f"{launcher} {program}"))

    def test_deepspeed_under_its_own_launcher_and_under_ours(self, alice):
        assert_one_world(train(alice, "python with_deepspeed.py"))
        flags = f"--hostfile /etc/ringup/hostfile --master_addr {address('node1')}"
        assert_one_world(alice.sh(f"cd work; deepspeed {flags} with_deepspeed.py"))


def test_with_several_slots_on_a_node(alice, site):
    """It also takes the libraries away again, and their programs with them."""
    site(ringup_slots=2).passed()
    assert alice.attempt("command -v accelerate").stdout == ""
    for launcher in ("python", "--per-node torchrun"):
        assert_one_world(alice.sh(f"ringup run -n 5 {launcher} {DDP}"), ["node1", "node1", "node2", "node2", "node3"])
