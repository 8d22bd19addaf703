"""Judging what the ranks of a smoke test said."""

from __future__ import annotations

import contextlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from .._schedulers.base import Host as Host
from . import allreduce, lost_ranks
from .allreduce import Allreduce
from .lost_ranks import Death
from .parsers import nccl_tests
from .parsers.nccl_channels import Channels, of_host
from .rank.pattern import MOST_COUNTED
from .rank.sweep import MARK

# What a rank says when a peer is gone, silent or out of reach. None of it is evidence against the rank's own host.
_CONSEQUENCE = re.compile(
    "|".join(
        (
            "remote process exited|closed by remote peer|reset by peer|Horovod has been shut down|NCCL did not finish",
            # Gloo. Whatever its connections report has two ends.
            "closed by peer|Read error|Timed out waiting|Broken pipe|connectFullMesh",
            r"gloo/transport/tcp/(pair|unbound_buffer)\.",
            # PyTorch's store, and its wait for NCCL.
            "DistNetworkError|DistStoreError|c10d key-value store",
            "ncclRemoteError|before timing out|[Oo]peration timed out",
        )
    )
)
_MOST_WARNINGS = 8


@dataclass(frozen=True)
class Problem:
    kind: str
    hosts: list[str]
    detail: str


@dataclass(frozen=True)
class SmokeResult:
    allreduce: Allreduce
    problem: Problem | None
    # The lowest soft limits that any rank on each host saw; -1 is unlimited.
    limits: dict[str, dict[str, int]]
    output: str
    # For each host, NCCL's `version` and `transport`, or the framework's `version` and a digest of the `weights`.
    libraries: dict[str, dict[str, str | None]] = field(default_factory=dict)
    # For each host, what NCCL warned of in a run that failed.
    nccl_warnings: dict[str, list[str]] = field(default_factory=dict)
    # For each host, what NCCL's logs say of its RDMA ports in a run that passed.
    nccl_channels: dict[str, Channels] = field(default_factory=dict)
    # Whether every rank of an MPI all-reduce has shown that it had only TCP between nodes.
    mpi_over_tcp: bool = False


def read_events(output: str, hosts: Sequence[Host]) -> tuple[dict[str, list[dict[str, Any]]], str]:
    """Split the output into the ranks' events and all other lines.

    The events are listed by kind, and again in order under `all`. Their hosts have the inventory's names. Those of
    the kinds `joined` and `done` are in the order of `hosts`, since it is chance which rank is heard first.
    """
    names = {_short(host.hostname): host.name for host in hosts}
    events: dict[str, list[dict[str, Any]]] = defaultdict(list)
    other = []
    for line in output.splitlines():
        before, mark, payload = line.partition(MARK)
        if mark:
            with contextlib.suppress(ValueError, KeyError):
                event = json.JSONDecoder().raw_decode(payload)[0]
                if "host" in event:
                    event["host"] = names.get(_short(event["host"]), event["host"])
                events[event["event"]].append(event)
                events["all"].append(event)
        elif before.strip():
            other.append(line)
    places = {host.name: place for place, host in enumerate(hosts)}
    for kind in ("joined", "done"):
        events[kind].sort(key=lambda event: places.get(event.get("host", ""), len(places)))
    return events, "\n".join(other if len(other) <= 200 else [*other[:150], "[…]", *other[-50:]])


def _short(hostname: str) -> str:
    return hostname.split(".")[0].lower()


def _unequal_weights(trained: Sequence[dict[str, Any]]) -> Problem | None:
    counts = Counter(event["weights"] for event in trained).most_common()
    if len(counts) > 1:
        usual = counts[0][0] if counts[0][1] > counts[1][1] else None
        odd = sorted({event["host"] for event in trained if event["weights"] != usual})
        return Problem("weights", odd, f"after training, the ranks hold {len(counts)} different sets of weights")
    if not all(event["learned"] for event in trained):
        return Problem("weights", [], "training left the weights unchanged, or not finite")
    return None


def lost(hosts: Sequence[Host], events: Mapping[str, list[dict[str, Any]]], death: Death | None) -> Problem | None:
    """The problem, if a rank died or froze. The other ranks' errors are then only its consequences."""
    if death:
        node = death.node
        names = [host.name for host in hosts if node == host.target or _short(node) == _short(host.hostname)]
        return Problem("died", names, death.detail)
    # When a waiting rank gives up, mpirun wakes a stopped one in order to end it, and that one may speak once more.
    before_errors = list(takewhile(lambda event: event["event"] != "error", events["all"]))
    if frozen := lost_ranks.frozen(events["all"]) or lost_ranks.frozen(before_errors):
        if len(hosts) > 2 and set(frozen) == {host.name for host in hosts[1:]}:
            return Problem("froze", [], f"only the ranks on {hosts[0].name} were still heard, so it may be cut off")
        return Problem("froze", frozen, "its ranks stopped responding, and the others waited for them")
    return None


def _warnings(events: Sequence[dict[str, Any]]) -> dict[str, list[str]]:
    """NCCL's warnings by host. The limit is for each rank, so that one cannot crowd out another."""
    found: dict[str, list[str]] = {}
    kept: Counter[tuple[str, int | None]] = Counter()
    for event in events:
        texts, rank = found.setdefault(event["host"], []), (event["host"], event.get("pid"))
        if event["text"] not in texts and kept[rank] < _MOST_WARNINGS:
            texts.append(event["text"])
            kept[rank] += 1
    return found


def _channels(done: Sequence[dict[str, Any]]) -> dict[str, Channels]:
    ranks: dict[str, list[Channels]] = defaultdict(list)
    for event in done:
        if "channels" in event:
            ranks[event["host"]].append(Channels(**event["channels"]))
    return {host: of_host(own) for host, own in ranks.items()}


def judge(backend: str, hosts: Sequence[Host], output: str, status: int, timeout: int | None) -> SmokeResult:
    """`timeout` is the deadline if the launch ran into it, and else None."""
    events, other = read_events(output, hosts)
    expected = sum(host.slots for host in hosts)
    joined, wrong = events["joined"], events["wrong"]
    worlds = {event["world"] for event in joined}
    ranks = max(worlds, default=0)
    placed, started = (Counter(event["host"] for event in events[kind]) for kind in ("joined", "started"))
    finished = len(events["done"]) == len(joined) > 0 and bool(events["row"]) and status == 0
    misplaced = [host.name for host in hosts if placed[host.name] != host.slots]

    death = lost_ranks.died(output)
    loss = None if finished else lost(hosts, events, death)
    causes = [one for one in events["error"] if not _CONSEQUENCE.search(one["text"])]
    if loss and death and death.from_outside and not any(one["host"] in loss.hosts for one in causes):
        # After a kill, the other ranks' errors are consequences, even those that _CONSEQUENCE does not match.
        causes = []

    problem = None
    if wrong:
        host_of = {event["rank"]: event["host"] for event in joined}
        first = min(wrong, key=lambda event: event["bytes"])
        count = sum(event["count"] for event in wrong)
        at_least = "at least " if any(event["count"] >= MOST_COUNTED for event in wrong) else ""
        detail = f"{at_least}{count} elements of the sums are wrong, first at {first['bytes']} bytes"
        problem = Problem("wrong", sorted({host_of.get(event["rank"], "?") for event in wrong}), detail)
    elif causes:
        problem = Problem("error", sorted({one["host"] for one in causes}), causes[0]["text"])
    elif loss:
        problem = loss
    elif events["error"]:
        # These ranks only noticed that a peer is gone, or silent.
        problem = Problem("error", [], events["error"][0]["text"])
    elif backend == "nccl" and timeout and len(joined) == expected:
        problem = Problem("error", [], f"NCCL did not finish within {timeout} s, although all ranks had started")
    elif worlds and (worlds != {expected} or (finished and misplaced)):
        where = ", ".join(f"{count} on {name}" for name, count in sorted(placed.items()))
        detail = f"{expected} ranks should form one world, but its size is {ranks}, with {where}"
        problem = Problem("alone" if ranks == 1 < len(joined) else "placement", misplaced, detail)
    elif not finished:
        silent = [host.name for host in hosts if not started[host.name]]
        if not started:
            stage = "before any rank began"
        elif silent:
            stage = f"with no rank on {', '.join(silent)}"
        elif not joined:
            stage = "in MPI_Init"
        else:
            stage = "during the all-reduce"
        how = f"hung until the deadline of {timeout} s" if timeout else f"ended with status {status}"
        problem = Problem("hang" if timeout else "exit", silent if started else [], f"mpirun {how}, {stage}")

    problem = problem or _unequal_weights([event for event in events["done"] if "weights" in event])

    bad: Counter[int] = Counter()
    for event in wrong:
        bad[event["bytes"]] += event["count"]
    rows = [allreduce.row(e["bytes"], e["seconds"], max(ranks, 1), bad[e["bytes"]]) for e in events["row"]]
    present = [host.name for host in hosts if placed[host.name]]
    complete = finished and not misplaced and worlds == {expected}
    limits: dict[str, dict[str, int]] = {}
    for event in joined:
        lowest = limits.setdefault(event["host"], {})
        for name in ("nofile", "memlock"):
            lowest[name] = min(event[name], lowest.get(name, -1), key=lambda value: (value < 0, value))
    result = Allreduce(backend, ranks, present, complete, allreduce.average_busbw(rows), rows)
    told = ("transport", "version", "weights")
    libraries = {e["host"]: {key: e[key] for key in told if key in e} for e in events["done"] if "version" in e}
    if problem:
        return SmokeResult(result, problem, limits, other, libraries, _warnings(events["warning"]))
    over_tcp = all(event.get("over_tcp") for event in events["done"])
    return SmokeResult(result, None, limits, other, libraries, {}, _channels(events["done"]), over_tcp)


def judge_nccl_tests(hosts: Sequence[Host], output: str, status: int, timeout: int | None) -> SmokeResult:
    """The run must be one table, of all ranks on all hosts, with every value checked and right."""
    runs, expected = nccl_tests.parse(output), sum(host.slots for host in hosts)
    names = {_short(host.hostname): host.name for host in hosts}
    result = runs[0] if runs else Allreduce("nccl-tests", 0, [], False, 0.0, [])
    result = replace(result, hosts=[names.get(_short(name), name) for name in result.hosts])
    absent = [host.name for host in hosts if host.name not in result.hosts]
    problem = None
    if len(runs) > 1:
        problem = Problem("apart", [], f"all_reduce_perf made {len(runs)} separate runs, not one of {expected} ranks")
    elif wrong := sum(row.wrong or 0 for row in result.rows):
        problem = Problem("wrong", [], f"all_reduce_perf found {wrong} wrong elements")
    elif timeout or status or not result.complete:
        how = f"hung until the deadline of {timeout} s" if timeout else f"ended with status {status}"
        unfinished = Problem("hang" if timeout else "exit", [], f"all_reduce_perf {how}, without a whole table")
        problem = lost(hosts, {"all": []}, lost_ranks.died(output)) or unfinished
    elif result.ranks != expected or absent:
        problem = Problem("apart", absent, f"all_reduce_perf ran {result.ranks} ranks, not {expected} on all hosts")
    return SmokeResult(replace(result, complete=problem is None), problem, {}, read_events(output, hosts)[1])
