"""Many blocking calls at once, under one deadline."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def within(seconds: float, call: Callable[[K], V], keys: Iterable[K], width: int = 128) -> dict[K, V]:
    """The results of the calls that ended in time. An error in one is raised here, and not taken for slowness.

    An executor would wait at exit for a call that cannot be interrupted, such as a name lookup. Daemon threads do not.
    """
    todo: queue.SimpleQueue[K] = queue.SimpleQueue()
    for key in keys:
        todo.put(key)
    results: dict[K, V] = {}
    errors: list[Exception] = []

    def work() -> None:
        try:
            while True:
                key = todo.get_nowait()
                results[key] = call(key)
        except queue.Empty:
            pass
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(width, todo.qsize()))]
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    if errors:
        raise errors[0]
    return dict(results)
