"""How the ranks meet, with stand-ins for PyTorch and MPI. No address here is ever contacted."""

import ctypes
import os
import socket
import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from plugins.module_utils._launch import launch
from plugins.module_utils._launch.rank import interfaces, torch_distributed
from plugins.module_utils._launch.result import Host, judge

ADDRESSES = {"node1": "10.0.0.1", "node2": "10.0.0.2"}
PORT = 40123


def store(address, port, size, is_master, **_):
    return SimpleNamespace(asked=(address, port, is_master), port=port or PORT)


@pytest.fixture
def meet(monkeypatch):
    """Play one rank after another, rank 0 first. Each node has a cluster interface and routes through another."""
    sent = []

    def play(rank, number, addresses, **environment):
        def broadcast(address, size):
            if rank == 0:
                sent.append(ctypes.string_at(address, size))
            ctypes.memmove(address, sent[0], size)

        held = {f"10.0.0.{number}": f"cluster{number}", f"10.1.0.{number}": f"routed{number}"}
        for module in (interfaces, torch_distributed):
            monkeypatch.setattr(module, "local_addresses", lambda: held)
        monkeypatch.setattr(interfaces, "source_address", lambda _: f"10.1.0.{number}")
        monkeypatch.setattr(socket, "gethostname", lambda: f"Node{number}.example")
        monkeypatch.setattr(os, "environ", environment)
        world = SimpleNamespace(rank=rank, size=2, broadcast=broadcast)
        made = torch_distributed.rendezvous(SimpleNamespace(TCPStore=store), world, addresses, timedelta(seconds=5))
        return made.asked, environment["GLOO_SOCKET_IFNAME"]

    return play


@pytest.mark.parametrize(("first", "second"), [(1, 2), (2, 1)])
def test_the_ranks_meet_at_a_free_port_on_whichever_host_has_rank_0(meet, first, second):
    assert meet(0, first, ADDRESSES) == ((f"10.0.0.{first}", 0, True), f"cluster{first}")
    assert meet(1, second, ADDRESSES) == ((f"10.0.0.{first}", PORT, False), f"cluster{second}")


def test_a_host_without_a_known_address_goes_by_its_route(meet):
    assert meet(0, 1, {"node2": "10.1.0.2"}) == (("10.1.0.1", 0, True), "routed1")
    assert meet(1, 2, {}) == (("10.1.0.1", PORT, False), "routed2")


def test_the_jobs_own_choice_of_an_interface_is_what_gets_tested(meet):
    assert meet(0, 1, ADDRESSES, GLOO_SOCKET_IFNAME="ib0")[1] == "ib0"


def test_nccl_takes_the_gpu_of_the_local_rank_and_gives_up_within_the_deadline(monkeypatch):
    torch = MagicMock()
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setitem(sys.modules, "torch.distributed", torch.distributed)
    monkeypatch.setattr(os, "environ", {"OMPI_COMM_WORLD_LOCAL_RANK": "3"})
    monkeypatch.setattr(torch_distributed, "time", SimpleNamespace(monotonic=lambda: 100))
    monkeypatch.setattr(torch_distributed, "rendezvous", lambda *_: "store")
    torch_distributed.TorchDistributed("nccl", 16).join(SimpleNamespace(rank=7, size=8), {}, give_up=140)
    torch.cuda.set_device.assert_called_once_with("cuda:3")
    torch.distributed.init_process_group.assert_called_once_with(
        "nccl", store="store", rank=7, world_size=8, timeout=timedelta(seconds=20)
    )
    assert os.environ["TORCH_NCCL_BLOCKING_WAIT"] == "1"


def test_the_code_travels_and_a_python_without_torch_names_its_host():
    hosts = [Host("here", "localhost", socket.gethostname(), 1)]
    options = {"backend": "torch-gloo", "program": sys.executable, "addresses": {"here": "127.0.0.1"}}
    python, *arguments = launch._rank_command(launch.Launch(hosts, "12345678", 20, 16, 16, **options))
    done = subprocess.run([python, "-I", "-S", *arguments], capture_output=True, text=True)
    problem = judge("torch-gloo", hosts, done.stdout, done.returncode, None).problem
    assert (problem.hosts, problem.detail) == (["here"], "ModuleNotFoundError: No module named 'torch'")
