"""The environment that site makes, and how it keeps a broken one out."""

import pytest
from support.jobs import by_rank
from support.lab import NAMES

HELLO = r"""
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc > 1 && rank == 1) MPI_Abort(MPI_COMM_WORLD, 9);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("%d of %d\n", rank, size);
    return MPI_Finalize();
}
"""
COMPILE = "import torch; print(torch.compile(lambda x: x.sin() ** 2 + x.cos() ** 2)(torch.ones(4)).sum().round())"
PREFIX = "python -c 'import sys; print(sys.prefix)'"


def test_mpicc_works_on_every_node_and_its_program_runs_as_one_world(lab, alice):
    lab.node1.write("/home/alice/hello.c", HELLO)
    alice.sh("ringup push hello.c && ringup run --per-node mpicc -o hello hello.c")
    assert by_rank(alice.sh("ringup run ./hello")) == [[f"{rank} of 3"] for rank in range(3)]
    done = alice.attempt("ringup run ./hello abort")
    assert (done.rc, "rank 1 on node2" in done.stderr.splitlines()[-1]) == (9, True), done.stderr
    alice.assert_nothing_runs()


def test_torch_compile_works_on_every_node(alice):
    assert by_rank(alice.sh(f"ringup run python -c '{COMPILE}'")) == [["tensor(4.)"]] * 3


@pytest.mark.parametrize(
    "removal",
    [
        "/opt/ringup/bin/python -m pip uninstall --yes numpy",
        "rm -r /opt/ringup/envs/*/lib/*/site-packages/numpy/linalg",
        "rm /opt/ringup/envs/*/lib/*/site-packages/numpy-*/RECORD",
    ],
)
def test_site_mends_a_package_that_was_removed_by_hand(lab, alice, site, removal):
    lab.node2.sh(removal)
    assert "install numpy again" in site("--check").ended().output
    played = site().passed()
    assert [played.changed[name] > 0 for name in NAMES] == [False, True, False]
    alice.sh("ringup run python -c 'import numpy.linalg'")


def test_a_second_run_changes_nothing(site, installed):
    assert set(site().passed().changed.values()) == {0}


def test_nobody_is_switched_to_a_package_that_cannot_be_imported(lab, alice, site):
    """This torchvision is built against PyTorch's CUDA build. It meets every requirement beside the CPU build."""
    before = alice.sh(f"ringup run {PREFIX} | sort")
    played = site(ringup_pip_packages=["torchvision"])
    assert (played.status != 0, played.found()[0][0]) == (True, "python-env-broken"), played.output
    assert "`import torchvision` fails" in played.finding("python-env-broken")["evidence"]
    assert alice.sh(f"ringup run {PREFIX} | sort") == before
