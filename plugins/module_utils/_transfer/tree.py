"""Copying files between nodes. Each node that has them serves one that does not, so their number doubles each round."""

from __future__ import annotations

import contextlib
import json
import queue
import resource
import socket
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._base import ports
from .._base.background import announce
from . import agent

_ATTEMPTS = 2


def conduct(places: Mapping[str, list[Any]], holders: Sequence[str], token: str) -> dict[str, Any]:
    """`places` are the agents' addresses and ports. Returns who served each node, and why the others got nothing."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    free: queue.SimpleQueue[str] = queue.SimpleQueue()
    lines: dict[str, socket.socket] = {}
    served: dict[str, str] = {}
    problems: dict[str, str] = {}

    def announce_count() -> None:
        announce(f"copying; {len(served) + len(holders)} of {len(places)} nodes have the files")

    def connect(name: str) -> None:
        try:
            lines[name] = agent.call(places[name], token)
            lines[name].recv(1)
        except OSError as error:
            problems[name] = f"its listener cannot be reached: {ports.reason(error)}"

    def supply(name: str) -> None:
        for _ in range(_ATTEMPTS):
            source = free.get()
            try:
                lines[name].sendall(json.dumps(places[source]).encode() + b"\n")
                problems[name] = json.loads(lines[name].makefile("rb").readline())
            except (OSError, ValueError):
                problems[name] = "it stopped answering"
                return
            finally:
                free.put(source)
            if not problems[name]:
                served[name] = source
                del problems[name]
                free.put(name)
                announce_count()
                return

    with ThreadPoolExecutor(len(places)) as pool:
        announce("connecting to the other nodes")
        list(pool.map(connect, places))
        for name in (name for name in holders if name not in problems):
            free.put(name)
        if not free.empty():
            announce_count()
            list(pool.map(supply, [name for name in places if name not in holders and name not in problems]))
    for line in lines.values():
        line.close()
    return {"served": served, "problems": problems}
