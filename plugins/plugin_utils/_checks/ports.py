"""Whether an sshd holds the jobs' port on each node."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils._base.ports import Listener
from ...module_utils._checks.ports.steps import PORT, Port
from .._diagnosis.findings import Finding, error
from .._plan.model import Plan
from .check import Check, Context, Part, Phase
from .observations import Observations, StepRequest


def _requests(context: Context) -> Iterator[StepRequest[Port]]:
    for name in context.hosts:
        node = context.plan.nodes[name]
        if node.ssh_port:
            yield StepRequest(name, Port(node.ssh_port, node.address), 30)


def port_taken(host: str, listener: Listener) -> Finding:
    evidence = f"Port {listener.port} is held by {listener.holder}."
    return error("port-in-use", [host], evidence, "Stop it, or set ringup_ssh_port.")


def _how_to_start(plan: Plan) -> str:
    if not plan.proof.managed:
        return "Start sshd on that port."
    if plan.mode.applies:
        return "`systemctl status ringup-sshd` there tells why it has stopped."
    return "Run site, or: systemctl start ringup-sshd."


def _findings(seen: Observations, plan: Plan, _: Sequence[Finding]) -> Iterator[Finding]:
    for host, found in seen.of(PORT).items():
        node, holders = plan.nodes[host], found.listeners
        if not holders:
            evidence = f"Nothing listens on {node.address}:{node.ssh_port}, the jobs' SSH port."
            yield error("ssh-port", [host], evidence, _how_to_start(plan))
        elif holders[0].process not in ("sshd", None) and holders[0].pid != 1:
            yield port_taken(host, holders[0])


# On the host, since a job container cannot see the host's processes.
CHECK = Check([Part(PORT, Phase.PREPARE, _requests, runs_in="host")], _findings)
