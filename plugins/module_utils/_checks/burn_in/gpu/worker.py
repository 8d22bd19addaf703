"""The process that puts one test's load on GPUs. It runs as the job user, and ends with whoever reads its output."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from typing import Any

from ...._base import hangup
from . import copies, memory, products
from .cuda import FailedError, Gpu, UnableError

MARK = "@ringup "
_SECONDS_BETWEEN_BEATS = 1.0


def _say(event: str, **fields: Any) -> None:
    os.write(1, f"\n{MARK}{json.dumps({'event': event, **fields})}\n".encode())


def _end_with_reader() -> None:
    while not hangup.has_gone():
        time.sleep(0.2)
    os._exit(1)


def _work(test: str, uuids: list[str], seconds: float, seed: int) -> list[dict[str, Any]]:
    """A result for each GPU."""
    last_beat = 0.0

    def beat(**figures: float) -> None:
        nonlocal last_beat
        if time.monotonic() > last_beat + _SECONDS_BETWEEN_BEATS:
            last_beat = time.monotonic()
            _say("beat", **figures)

    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(uuids)
    gpus = [Gpu(ordinal) for ordinal in range(len(uuids))]
    if test == "copies":
        return copies.measure(gpus, seed, beat)
    return [products.burn(gpus[0], seconds, seed, beat) if test == "burn" else memory.examine(gpus[0], seed, beat)]


def main() -> None:
    """Its one argument is the order, as JSON."""
    threading.Thread(target=_end_with_reader, daemon=True).start()
    _say("started")
    try:
        _say("done", results=_work(**json.loads(sys.argv[1])))
    except FailedError as error:
        _say("failed", text=str(error))
    except UnableError as error:
        _say("unable", text=str(error))
    except Exception as error:
        _say("unable", text=f"{type(error).__name__}: {error}")
    os._exit(0)
