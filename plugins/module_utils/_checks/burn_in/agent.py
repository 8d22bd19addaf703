"""The process on each node that waits for the conductor, and keeps the load on only while it hears from it."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import threading
import time
from typing import Any, NoReturn

from ..._base.codec import decode, to_json
from .model import Programme
from .programme import LoadTests

# Either side takes the other for gone after so long without a line.
SILENCE = 60
_SECONDS_BETWEEN_LINES = 2


def _accept(server: socket.socket, run_id: str) -> socket.socket:
    while True:
        client = server.accept()[0]
        client.settimeout(5)
        with contextlib.suppress(OSError):
            if client.makefile("rb", buffering=0).readline(100) == f"{run_id}\n".encode():
                return client
        client.close()


def _attend(conductor: socket.socket, tests: LoadTests) -> NoReturn:
    sending = threading.Lock()

    def end(*_: object) -> NoReturn:
        tests.stop()
        os._exit(0)

    def send(**message: Any) -> None:
        with sending, contextlib.suppress(OSError):
            conductor.sendall(to_json(message).encode() + b"\n")

    def beat() -> None:
        while True:
            send(figures=tests.figures())
            time.sleep(_SECONDS_BETWEEN_LINES)

    def work() -> None:
        try:
            tests.run(lambda: send(result=tests.result))
        except Exception as error:
            tests.result.given_up = f"the tests broke off with {type(error).__name__}: {error}"
        send(result=tests.result, is_last=True)

    signal.signal(signal.SIGTERM, end)
    for task in (beat, work):
        threading.Thread(target=task, daemon=True).start()
    with contextlib.suppress(OSError):
        while conductor.recv(4096):
            pass
    end()


def serve(descriptors: list[int], run_id: str, lifetime: int, programme: str, worker: list[str], path: str) -> None:
    """`lifetime` is how long it waits for the conductor. The network chooses nothing but the moment of the start."""
    os.environ["PATH"] = path
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(lifetime)
    with socket.socket(fileno=descriptors[0]) as server:
        conductor = _accept(server, run_id)
    signal.alarm(0)
    given = decode(Programme, json.loads(programme))
    conductor.settimeout(SILENCE * given.factor)
    _attend(conductor, LoadTests(given, worker))
