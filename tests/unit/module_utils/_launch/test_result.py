import ctypes
import json
from array import array

import pytest

from plugins.module_utils._launch.rank import pattern
from plugins.module_utils._launch.rank.sweep import MARK, next_size
from plugins.module_utils._launch.result import Host, judge

HOSTS = [Host("a", "a", "a.example", 1), Host("b", "b", "B", 1)]


def floats(data):
    return array("f", data)


@pytest.mark.parametrize("world", [1, 3, 40])
def test_the_expected_sums_are_the_sums_of_the_inputs(world):
    given = [floats(pattern.inputs(rank, world, 5))[:3000] for rank in range(world)]
    assert list(map(sum, zip(*given, strict=True))) == list(floats(pattern.sums(world, 5))[:3000])
    assert len({tuple(one) for one in given}) == world


@pytest.mark.parametrize("world", [8192, 8193, 65536])
def test_sums_stay_exact_in_float32(world):
    assert max(floats(pattern.sums(world, 0))) < 2**24


def test_every_element_is_checked():
    tile = pattern.sums(3, 1)
    size = 2 * len(tile) + 40
    buffer = ctypes.create_string_buffer(size)
    pattern.fill(ctypes.addressof(buffer), size, tile)
    assert pattern.count_wrong(ctypes.addressof(buffer), size, tile) == 0
    for at in (0, len(tile), size - 4):
        buffer[at] = bytes([buffer[at][0] ^ 1])
    assert pattern.count_wrong(ctypes.addressof(buffer), size, tile) == 3


@pytest.mark.parametrize(
    ("size", "took", "left", "expected"),
    [(16, 0, 9, 256), (256, 0, 9, 1000), (1000, 0, 9, None), (16, 1, 9, 64), (16, 5, 9, None)],
)
def test_the_sweep_fits_the_deadline(size, took, left, expected):
    assert next_size(size, 1001, 16, took, left) == expected


def said(hosts=("a.example", "b"), world=2, done=True, extra=()):
    events = [{"event": "started", "host": host} for host in hosts]
    for rank, host in enumerate(hosts):
        events.append({"event": "joined", "rank": rank, "world": world, "host": host, "nofile": 9, "memlock": -1})
        if done:
            events.append({"event": "done", "rank": rank})
    events += [{"event": "row", "bytes": 10**6, "seconds": 0.001}, *extra]
    return "noise\n" + "".join(f"[1,0]<stdout>:{MARK}{json.dumps(event)}\n" for event in events)


def test_a_good_run():
    result = judge("mpi", HOSTS, said(), 0, None)
    assert (result.problem, result.output, result.allreduce.complete) == (None, "noise", True)
    assert (result.allreduce.hosts, result.allreduce.rows[0].busbw) == (["a", "b"], 1.0)


@pytest.mark.parametrize(
    ("output", "status", "timeout", "kind", "hosts"),
    [
        (said(world=1), 0, None, "alone", []),
        (said(hosts=("a", "a")), 0, None, "placement", ["a", "b"]),
        (said(hosts=("a", "b", "c"), world=3), 0, None, "placement", []),
        (said(extra=[{"event": "wrong", "rank": 1, "bytes": 10**6, "count": 2}]), 0, None, "wrong", ["b"]),
        (said(done=False), -9, 60, "hang", []),
        (said(), 1, None, "exit", []),
        ("", 0, None, "exit", []),
    ],
)
def test_anything_less_fails(output, status, timeout, kind, hosts):
    problem = judge("mpi", HOSTS, output, status, timeout).problem
    assert (problem.kind, problem.hosts) == (kind, hosts)


def test_hosts_keep_their_order_whichever_rank_speaks_first():
    """Findings list hosts in this order, and of two versions that are equally common, the first counts as right."""
    done = [{"event": "done", "host": host, "version": host, "channels": {}} for host in ("b", "a")]
    result = judge("nccl", HOSTS, said(hosts=("b", "a"), done=False, extra=done), 0, None)
    assert result.problem is None
    assert [list(one) for one in (result.limits, result.libraries, result.nccl_channels)] == [["a", "b"]] * 3
