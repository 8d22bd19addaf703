import pytest

from plugins.module_utils._launch.parsers.nccl_log import LONGEST_WARNING, MOST_WARNINGS, DebugFile, network_used

IB = "NET/IB : Using [0]mlx5_2:1/RoCE [RO]; OOB ens3:192.0.2.4<0>"
SOCKET = "NET/Socket : Using [0]ens3:192.0.2.4<0>"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([IB, "Using network IB", "Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0"], "Socket"),
        (["Channel 01/0 : 8[0] -> 0[0] [receive] via NET/AWS Libfabric/2/GDRDMA"], "AWS Libfabric"),
        (["Channel 01/0 : 1[1] -> 8[0] [send] via NET/IBext_v8/0(0)/GDRDMA/Shared"], "IBext_v8"),
        (["Using network NCCL RDMA Plugin v11"], "NCCL RDMA Plugin v11"),
        (["NET/gIB : Initializing gIB v1.1.2", "Using network gIB"], "gIB"),
        (["Ring 00 : 0 -> 1 [send] via NET/IB/0"], "IB"),
        ([SOCKET, "Using network AWS Libfabric ", "Channel 00 : 0[0] -> 1[1] via P2P/IPC"], "AWS Libfabric"),
        (["NET/IB : No device found.", SOCKET], "Socket"),
        ([IB], "IB"),
        (["NET/IB : No device found.", "NET/Plugin: Using internal network plugin."], None),
        ([], None),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_network_that_was_used(lines, expected, ending):
    assert network_used("".join(f"a:7:9 [0] NCCL INFO {line}{ending}" for line in lines)) == expected


@pytest.fixture
def followed():
    told = []
    log = DebugFile(told.append)
    with open(log.path, "wb", buffering=0) as out:
        yield log, out, told


def test_a_warning_is_passed_on_once_and_only_when_its_line_is_whole(followed):
    log, out, told = followed
    out.write(b"a:7:9 [0] NCCL INFO Using network IB\n\na:7:9 [0] net.cc:1 NCCL WARN Call to \xff")
    assert (log.pass_on_warnings(), told) == ([], [])
    out.write(b" failed\n\na:7:10 [0] net.cc:1 NCCL WARN Call to \xff failed\n")
    assert log.pass_on_warnings() == log.pass_on_warnings() == ["Call to \ufffd failed"]
    assert (told, network_used(log.text())) == (["a:7:9 [0] net.cc:1 NCCL WARN Call to \ufffd failed"], "IB")


def test_a_flood_at_the_start_is_bounded_and_leaves_room_for_a_later_fault(followed):
    log, out, told = followed
    out.write(b"".join(b"NCCL WARN %d %s\n" % (number, b"x" * 2000) for number in range(1000)))
    log.count_anew()
    assert [len(line) for line in told] == [LONGEST_WARNING] * MOST_WARNINGS
    out.write(b"NCCL WARN the fault\n")
    assert (log.pass_on_warnings(), told[-1]) == (["the fault"], "NCCL WARN the fault")
