"""The load tests of one node, in their order.

The products and the copies are each measured twice, by new processes and some time apart, so that no GPU is called slow
on one measurement.
"""

from __future__ import annotations

import contextlib
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..._base.commands import which
from ..gpu_state import nvidia_smi
from ..gpu_state.state import gpu_state
from ..health import smi_report
from ..health.model import Card
from . import dcgm, sampling
from .model import BURN, COPIES, DCGM, MEMORY, TITLES, Burn, Copies, GpuLoad, MemoryTest, NodeLoad, Programme
from .processes import Worker

# Without a sign of work. The first call to cuBLAS may have to compile its kernels.
SILENCE = 180
_SECONDS_BETWEEN_SAMPLES = 5.0
_ORDER = (BURN, MEMORY, COPIES, BURN, COPIES)
_TIME_TO_STOP = 20


def _cards() -> list[Card]:
    with contextlib.suppress(ValueError):
        return smi_report.cards_in(nvidia_smi.call("-q", "-x").stdout)
    return []


class LoadTests:
    def __init__(self, programme: Programme, worker: Sequence[str]) -> None:
        """`worker` is the command that starts one."""
        self._programme, self._command = programme, worker
        self.result = NodeLoad(has_dcgm=bool(which("dcgmi")))
        self.test = BURN
        self._workers: list[Worker] = []
        self._dcgmi: subprocess.Popen[bytes] | None = None
        self._stopping = threading.Lock()
        self._samples: dict[str, list[Card]] = {}
        self._burning: dict[str, list[Card]] = {}

    def figures(self) -> dict[str, Any]:
        beats = [one.events["beat"] for one in self._workers if one.is_burning]
        heat = [own[-1].celsius or 0 for own in list(self._samples.values()) if own]
        return {
            "test": self.test,
            "tflops": [beat["tflops"] for beat in beats],
            "wrong": sum(bool(beat["wrong"]) for beat in beats),
            "celsius": max(heat, default=0),
        }

    def stop(self) -> None:
        """From any thread. The lock is never released, so that nothing starts afterwards."""
        self._stopping.acquire()
        for worker in self._workers:
            worker.kill()
        self._end_dcgmi()

    def _end_dcgmi(self) -> None:
        """Its tests run in DCGM's own daemon, and go on unless dcgmi gets the time to call them off."""
        if self._dcgmi:
            self._dcgmi.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._dcgmi.wait(_TIME_TO_STOP)
            self._dcgmi.kill()

    def _is_in_use(self) -> bool:
        self.result.has_job = any(gpu.busy for gpu in gpu_state().gpus)
        return self.result.has_job

    def _sample(self, workers: dict[str, Worker]) -> bool:
        """Returns whether some GPU has a process that is not ours."""
        before = {gpu.card.bus: gpu.card for gpu in self.result.gpus}
        were_burning = {bus for bus, worker in workers.items() if worker.is_burning}
        cards = [card for card in _cards() if card.bus in before]
        for card in cards:
            self._samples.setdefault(card.bus, []).append(card)
            if card.bus in were_burning and workers[card.bus].is_burning:
                self._burning.setdefault(card.bus, []).append(card)
        return any(card.compute_processes > before[card.bus].compute_processes + 1 for card in cards)

    def _run(self, test: str, groups: list[list[GpuLoad]], seed: int) -> Iterator[tuple[list[GpuLoad], dict[str, Any]]]:
        """One worker for each group, all at once. Each group comes back with its worker's last event."""
        seconds, patience = self._programme.seconds / 2, SILENCE * self._programme.factor
        orders = ({"test": test, "uuids": [gpu.card.uuid for gpu in own], "seconds": seconds} for own in groups)
        with self._stopping:
            workers = self._workers = [Worker(self._command, {**order, "seed": seed}) for order in orders]
        by_bus = {gpu.card.bus: worker for own, worker in zip(groups, workers) for gpu in own}
        pause, due = min(_SECONDS_BETWEEN_SAMPLES, seconds / 5), time.monotonic()
        while not all(worker.is_over(patience) for worker in workers):
            time.sleep(0.1)
            if time.monotonic() > due:
                # A worker that has just ended may still be listed once.
                if self._sample(by_bus) and self._sample(by_bus):
                    self.result.given_up = f"a job came onto its GPUs during {TITLES[test]}"
                    self.result.has_job = True
                    for worker in workers:
                        worker.kill()
                    return
                due = time.monotonic() + pause
        yield from ((own, worker.ending(patience)) for own, worker in zip(groups, workers))

    def _record(self, test: str, gpus: list[GpuLoad], ending: dict[str, Any]) -> None:
        if ending["event"] == "unable":
            self.result.unable.setdefault(test, ending["text"])
        elif ending["event"] == "failed" and len(gpus) > 1:
            self.result.failure = f"{TITLES[test]} failed: {ending['text']}"
        elif ending["event"] == "failed":
            gpus[0].failure, gpus[0].failed_in = f"{TITLES[test]} failed: {ending['text']}", test
        for gpu, result in zip(gpus, ending.get("results", [])):
            if test == BURN:
                gpu.burns.append(Burn(**result))
            elif test == MEMORY:
                gpu.memory = MemoryTest(**result)
            else:
                garbled = [gpus[at].card.bus for at in result.get("garbled", [])]
                gpu.copies.append(Copies(**{**result, "garbled": garbled}))

    def _diagnose(self) -> None:
        level = self._programme.dcgm_level
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            with self._stopping:
                command = [str(which("dcgmi")), "diag", "-r", str(level), "-j"]
                self._dcgmi = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            try:
                self._dcgmi.wait(dcgm.SECONDS[level] * self._programme.factor)
                output.seek(0)
                self.result.dcgm = dcgm.parse(output.read())
            except subprocess.TimeoutExpired as late:
                self._end_dcgmi()
                self.result.unable[DCGM] = f"dcgmi did not end within {late.timeout:.0f} s"
            except ValueError as words:
                self.result.unable[DCGM] = f"dcgmi said: {words}"

    def run(self, after_each: Callable[[], None]) -> None:
        result = self.result
        result.gpus = [GpuLoad(card) for card in _cards()]
        if not result.gpus or self._is_in_use():
            result.given_up = "its GPUs are in use" if result.gpus else "nvidia-smi gave no report"
            return
        for seed, self.test in enumerate(_ORDER):
            able = [gpu for gpu in result.gpus if not gpu.failure]
            if able and not (result.given_up or result.failure):
                for gpus, ending in self._run(self.test, [able] if self.test == COPIES else [[g] for g in able], seed):
                    self._record(self.test, gpus, ending)
            for gpu in result.gpus:
                own = (found.get(gpu.card.bus, []) for found in (self._samples, self._burning))
                gpu.under_load = sampling.summary(gpu.card, *own)
            after_each()
        self.test = DCGM
        if result.has_dcgm and self._programme.dcgm_level and not result.given_up:
            if self._is_in_use():
                result.unable[DCGM] = "its GPUs are in use"
            else:
                self._diagnose()
