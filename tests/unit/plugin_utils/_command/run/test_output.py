import random
import socket

import pytest

from plugins.plugin_utils._command import wire
from plugins.plugin_utils._command.run.output import Lines, Output


def pieces(data, chance):
    while data:
        at = chance.randint(1, 40)
        yield data[:at]
        data = data[at:]


@pytest.mark.parametrize("seed", range(20))
def test_lines_arrive_whole_however_the_bytes_are_cut(seed):
    chance, lines = random.Random(seed), Lines()
    written = [bytes(chance.choices(b"ab \xff\0\x1b", k=chance.randrange(60))) for _ in range(30)]
    data = b"".join(line + chance.choice([b"\n", b"\r\n"]) for line in written)
    assert [line for piece in pieces(data, chance) for line in lines.add(piece, 0)] == written


def test_a_progress_bar_shows_its_latest_state_once_it_has_waited():
    lines = Lines()
    assert lines.add(b"\r10%", now=5) + lines.add(b"\r20%", now=6) + lines.rest(begun_before=4) == []
    assert lines.rest(begun_before=5) == [b"20%"]
    assert lines.add(b"\ndone\n", now=7) == [b"done"]


def test_a_full_disk_ends_the_record_and_not_the_job(capfd):
    output = Output()
    with open("/dev/full", "wb", buffering=0) as full:
        output.record = type("StandInRecord", (), {"output": full})
        output.add("rank 0", wire.STDOUT, b"a\nb\n")
        output.add("rank 0", wire.STDOUT, b"c\n")
    shown = capfd.readouterr()
    assert (shown.out, shown.err.count("is not kept")) == ("[rank 0] a\n[rank 0] b\n[rank 0] c\n", 1)


def test_frames_cross_a_connection_whole_and_its_end_shows():
    with socket.create_server(("127.0.0.1", 0)) as server:
        sender = wire.Channel(socket.create_connection(server.getsockname()))
        receiver = wire.Channel(server.accept()[0])
    sent, got = [(wire.STDOUT, bytes(size)) for size in (0, 1, 70000, 5)], []
    for frame in sent:
        sender.send_output(*frame)
    sender.connection.close()
    while (frames := receiver.receive()) is not None:
        got += frames
    receiver.connection.close()
    assert got == sent
