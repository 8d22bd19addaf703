"""A node's part in the tree: it serves the files that it has, and fetches the others when the conductor says from whom.

It obeys only the run's token, takes only files with the controller's checksums, and ends when the conductor hangs up.
"""

from __future__ import annotations

import contextlib
import hmac
import json
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any

from .._base import background, listening
from .._base.errors import NodeError
from .cargo import BLOCK, Cargo

PATIENCE = 120
_LONGEST = 6 * 3600


def call(place: list[Any], token: str, **request: Any) -> socket.socket:
    connection = socket.create_connection((place[0], place[1]), 10)
    connection.settimeout(PATIENCE)
    connection.sendall(json.dumps({"token": token, **request}).encode() + b"\n")
    return connection


def _download(source: list[Any], token: str, name: str, size: int, beat: Callable[[], None]) -> Iterator[bytes]:
    with call(source, token, name=name) as connection, connection.makefile("rb") as stream:
        while size and (block := stream.read(min(BLOCK, size))):
            size -= len(block)
            beat()
            yield block


def _obey(conductor: socket.socket, orders: Iterator[bytes], cargo: Cargo, token: str) -> None:
    def beat() -> None:
        conductor.sendall(b" ")

    signal.alarm(_LONGEST)
    conductor.settimeout(None)
    conductor.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    conductor.sendall(b"\n")
    for source in map(json.loads, orders):
        problem = ""
        try:
            for name in cargo.lacking():
                cargo.take(name, _download(source, token, name, cargo.sizes[name], beat))
        except (NodeError, OSError) as error:
            problem = str(error)
        conductor.sendall(json.dumps(problem).encode() + b"\n")


def _answer(client: socket.socket, cargo: Cargo, token: str) -> None:
    with client, contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        client.settimeout(PATIENCE)
        lines = client.makefile("rb")
        request = json.loads(lines.readline(1000))
        if not hmac.compare_digest(request["token"], token):
            return
        if "name" not in request:
            try:
                _obey(client, lines, cargo, token)
            finally:
                os._exit(0)
        if request["name"] in cargo.checksums:
            with open(cargo.path(request["name"]), "rb") as source:
                client.sendfile(source)


def start(cargo: Cargo, address: str, token: str, lifetime: int) -> int:
    """Start an agent and return its port. It ends after `lifetime` seconds, unless the conductor has connected."""
    with listening.bind(address, [0]) as server:
        if os.fork() == 0:
            try:
                background.detach(os.devnull, keep=server.fileno())
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(lifetime)
                while True:
                    threading.Thread(target=_answer, args=(server.accept()[0], cargo, token), daemon=True).start()
            finally:
                os._exit(1)
        return int(server.getsockname()[1])
