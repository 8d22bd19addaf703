"""Each node starts an agent, and then one node conducts the load tests on all of them at once."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from ..._base import (
    codec,
    commands,
    errors,
    files,
    hangup,
    job_user,
    listening,
    paths,
    process_tree,
    progress,
    remote_code,
    run_processes,
)
from ..._launch.rank import wheels
from ..._schedulers.slurm.allocation import Order, allocated
from ..gpu_state import model as state_model
from ..gpu_state import nvidia_smi, state
from ..health import model as health_model
from ..health import smi_report
from ..step import Step
from . import agent, dcgm, model, processes, programme, sampling
from .conduct import conduct
from .gpu import copies, cublas, cuda, memory, products, worker
from .model import NodeLoad, Programme

# In each of these, a module imports only those before it.
WORKER_MODULES = (hangup, wheels, cuda, cublas, products, memory, copies, worker)
_AGENT_MODULES = (
    *(errors, codec, commands, files, paths, process_tree, nvidia_smi, state_model, state, health_model, smi_report),
    *(model, dcgm, sampling, processes, programme, agent),
)


@dataclass(frozen=True)
class AgentRequest:
    address: str
    run_id: str
    lifetime: int
    # None for Ansible's own.
    user: str | None
    programme: Programme


@dataclass(frozen=True)
class Agent:
    address: str
    port: int


@dataclass(frozen=True)
class LoadRequest:
    run_id: str
    agents: dict[str, Agent]
    seconds: int
    factor: int = 1
    # The nodes that a job of this user's must hold meanwhile.
    slurm: Order | None = None
    user: str | None = None


@dataclass(frozen=True)
class Loads:
    nodes: dict[str, NodeLoad]


def _start(given: AgentRequest) -> Agent:
    program = [sys.executable, "-I", "-S", "-c", remote_code.program(WORKER_MODULES, "main")]
    # The login gives the job user's library path, and the Python whose wheels may hold cuBLAS.
    command = job_user.command(job_user.lookup(given.user), program, run_processes.environment(given.run_id), True)
    with listening.bind(given.address, [0]) as server:
        listening.hand_over(
            [server],
            _AGENT_MODULES,
            given.run_id,
            run_id=given.run_id,
            lifetime=given.lifetime,
            programme=codec.to_json(given.programme),
            worker=command,
            path=commands.search_path(),
        )
        return Agent(given.address, server.getsockname()[1])


def _load(given: LoadRequest) -> Loads:
    agents = {name: (one.address, one.port) for name, one in given.agents.items()}
    with progress.told(given.run_id) as tell:
        if not given.slurm:
            return Loads(conduct(agents, given.run_id, given.factor, given.seconds, tell))
        tell("waiting for Slurm to grant the nodes")
        user, hostnames = job_user.lookup(given.user), list(given.slurm.names)
        with allocated(given.slurm, user, hostnames, given.run_id, given.seconds) as job:
            return Loads(conduct(agents, given.run_id, given.factor, given.seconds, tell, lambda: job.is_held))


AGENT = Step("burn_in.agent", "Stand by for the burn-in", AgentRequest, Agent, _start)
LOAD = Step("burn_in.load", "Burn the GPUs in", LoadRequest, Loads, _load)
