"""The far end of a mesh probe. It runs in a process of its own, after the module that started it has returned."""

from __future__ import annotations

import contextlib
import select
import signal
import socket


def _receive(client: socket.socket) -> bytes:
    try:
        return client.recv(2**17)
    except OSError:
        return b""


def serve(descriptors: list[int], greeting: str, visits: int | None, lifetime: int) -> None:
    """Greet whoever connects, until `visits` probes have answered with a line or the kernel ends us."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(lifetime)
    servers = [socket.socket(fileno=descriptor) for descriptor in descriptors]
    clients: list[socket.socket] = []
    seen = 0
    while visits is None or seen < visits:
        for ready in select.select([*servers, *clients], [], [])[0]:
            with contextlib.suppress(OSError):
                if ready in servers:
                    client = ready.accept()[0]
                    client.sendall(greeting.encode())
                    clients.append(client)
                elif not (data := _receive(ready)) or data.endswith(b"\n"):
                    clients.remove(ready)
                    seen += bool(data)
                    ready.close()
