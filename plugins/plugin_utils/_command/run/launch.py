"""`ringup run`."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import resource
import signal
from collections.abc import Mapping

from ....module_utils._base import files, paths
from ....module_utils._base.commands import SYSTEM_PATH
from ....module_utils._base.errors import NodeError
from .. import records, remote
from ..arguments import Order
from ..cluster import Cluster, Node
from ..terminal import finding_lines
from . import detach, ending, launchers, preparation, variables
from .output import Output
from .placement import Placement, in_scheduler, place
from .ranks import Ranks


def _raise_open_files() -> None:
    """There is one connection for each rank."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


class _Launch:
    def __init__(self, members: Cluster, order: Order, env: Mapping[str, str], placement: Placement) -> None:
        self.order, self.placement, self.here = order, placement, members.here()
        self.job, self.output = records.new_id(), Output(order.per_node)
        self.grant = placement.grant
        # Slurm clears its nodes itself, and decides which are fit.
        self.may_log_in = members.is_job_user() and not self.grant
        folders = files.read_state(paths.LAUNCHER_STATE, paths.LAUNCHER_FORMAT).get("folders", [])
        self.env = variables.travelling(env, self.here, folders)
        # An active conda environment may hold another mpirun.
        self.mpirun_env = {**env, "PATH": ":".join([*folders, SYSTEM_PATH, *_scheduler_folders(env)])}
        if self.grant:
            self.env.update(self.grant.for_ranks(env))
            self.mpirun_env = self.grant.for_mpirun(self.mpirun_env)
            remote.use(self.grant.steps)
        self.has_visible_devices = "CUDA_VISIBLE_DEVICES" in env and not in_scheduler(env)
        self.release = detach.fork(self.job) if order.detach else None
        self.ranks = Ranks(members, self.output, order.per_node)

    def _slots(self) -> dict[str, int]:
        """How many ranks each node is to hold in the end, in the order of the ranks."""
        seats = [rank.seat for rank in self.ranks.joined]
        if self.order.per_node:
            return {one.node.hostname: self.placement.slots.get(one.node.hostname, one.node.slots) for one in seats}
        return {one.node.hostname: one.local_size for one in seats}

    def _workers(self, node: Node) -> str:
        """For torchrun. Where only the scheduler knows what it granted, the visible GPUs show it."""
        return str(self.placement.slots.get(node.hostname) or ("gpu" if node.gpus else 1))

    def _keep_record(self, hosts: list[str]) -> None:
        slurm_job = self.grant.job.number if self.grant else None
        try:
            self.output.record = records.Record(self.job, self.order.command, hosts, slurm_job)
        except OSError as error:
            fault = f"{self.here.hostname}: {records.folder_of(self.job)} cannot be written: {error.strerror}."
            if self.order.detach:
                raise NodeError(f"{fault} A detached job's output would be lost. Make room there.") from None
            self.output.say(f"warning: {fault} The output is not kept for `ringup logs`.")

    def _begin(self) -> None:
        ranks, here = self.ranks, self.here.hostname
        preparation.join(ranks, self.placement, self.may_log_in)
        slots = self._slots()
        launchers.refuse_own_placement(self.order, len(slots))
        port = preparation.check(ranks, self.order, self.env, here, slots, self.output)
        self._keep_record(list(slots))
        if self.has_visible_devices and list(slots) != [here]:
            self.output.say(
                f"warning: CUDA_VISIBLE_DEVICES holds only on {here}. For all nodes, use "
                "`ringup run env CUDA_VISIBLE_DEVICES=... COMMAND`."
            )
        if self.release is not None and (warning := detach.logout_warning()):
            self.output.say(f"warning: {warning}")
        world = variables.World(self.job, list(slots), ranks.joined[0].seat.node.address, port)
        for rank in ranks.joined:
            own = variables.place_of(rank.seat, world, self._workers(rank.seat.node) if self.order.per_node else None)
            if self.grant:
                own.update(variables.as_slurms_task(rank.seat))
            ranks.send(rank, "start", command=self.order.command, folder=os.getcwd(), env=self.env, place=own)
        if self.release is not None:
            detach.release(self.release)

    def _stop_and_explain(self, end: ending.End) -> tuple[list[dict[str, object]], list[str]]:
        """The findings for the record, and the lines for the user."""
        has_stopped = False
        try:
            # Only a job that fails pays for loading this. `site` may have replaced the command's file by now.
            from .explanation import Explanation

            explanation = Explanation(end, self.ranks, self.output, self.order.per_node)
            if self.may_log_in or self.grant:
                explanation.look_at_late_ranks(self.job)
            ending.stop(self.ranks, is_success=False)
            has_stopped = True
            findings = explanation.findings()
            return [dataclasses.asdict(one) for one in findings], [*finding_lines(findings), *explanation.remarks()]
        except Exception as error:
            # The job's own status and last words matter more.
            if not has_stopped:
                ending.stop(self.ranks, is_success=False)
            return [], [f"warning: No explanation ({error}). Try `ringup logs {self.job} | ringup explain`."]

    def run(self) -> int:
        ranks, has_run = self.ranks, False
        findings: list[dict[str, object]] = []
        lines: list[str] = []
        ranks.start(self.job, self.placement, self.mpirun_env)
        try:
            self._begin()
            has_run = True
            end = ending.Watch(ranks, self.output, self.order.per_node).until_the_end()
            if end.status and self.grant and (words := self.grant.ended_by_slurm()):
                end = ending.End(128 + signal.SIGTERM, words)
            if end.needs_explaining:
                findings, lines = self._stop_and_explain(end)
            else:
                ending.stop(ranks, is_success=end.status == 0)
        except preparation.CancelledError:
            end = ending.End(128 + (ranks.signals or [signal.SIGINT])[0], "Nothing was started.")
        finally:
            ranks.shows_mpirun &= has_run
            leftovers = ending.clean_up(ranks, self.job, self.here.hostname, has_run, self.may_log_in)
            self.output.show_open_lines()
        for line in filter(None, (*leftovers, *lines, end.last_words)):
            self.output.say(line)
        if self.output.record:
            self.output.record.close(end.status, end.last_words, findings)
        return end.status


def _scheduler_folders(env: Mapping[str, str]) -> list[str]:
    """mpirun starts its daemons with the scheduler's own programs, which may lie anywhere."""
    return env.get("PATH", "").split(":") if in_scheduler(env) else []


def run(members: Cluster, order: Order, env: Mapping[str, str]) -> int:
    launchers.refuse_a_second(order)
    placement = place(members, order, env)
    _raise_open_files()
    return _Launch(members, order, env, placement).run()
