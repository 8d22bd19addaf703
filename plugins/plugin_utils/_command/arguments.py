"""The command line of `ringup`."""

from __future__ import annotations

import argparse
from typing import NamedTuple


class Order(NamedTuple):
    """What `ringup run` was asked for."""

    command: list[str]
    ranks: int | None = None
    nodes: tuple[str, ...] = ()
    per_node: bool = False
    push: bool = False
    detach: bool = False
    check: bool = True


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is no number above 0")
    return int(text)


def _names(text: str) -> tuple[str, ...]:
    if not (names := tuple(text.replace(",", " ").split())):
        raise argparse.ArgumentTypeError("it names no node")
    return names


def _add_nodes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--nodes", type=_names, default=(), metavar="A,B", help="only these nodes")


def _add_run(run: argparse.ArgumentParser) -> None:
    run.usage = "%(prog)s [-n RANKS] [--nodes A,B] [--per-node] [--push] [--detach] [--no-check] COMMAND..."
    run.add_argument("-n", "-np", dest="ranks", type=_count, help="this many ranks, filling one node after another")
    _add_nodes(run)
    run.add_argument("--per-node", action="store_true", help="start COMMAND once on each node, as torchrun needs")
    run.add_argument("--push", action="store_true", help="first copy the working folder to the job's nodes")
    run.add_argument("--detach", action="store_true", help="print the job's id, and leave it running")
    run.add_argument("--no-check", action="store_true", help="start although the nodes differ, or one is sick")
    run.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="the program and its arguments")


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ringup", description="Run, watch, examine and stop jobs on the cluster.")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")

    def verb(name: str, summary: str) -> argparse.ArgumentParser:
        return verbs.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    run = verb("run", "start one rank for each slot, and exit with the job's status")
    _add_run(run)
    ps = verb("ps", "show the jobs, and each node's GPUs and who uses them")
    logs = verb("logs", "print a job's output")
    logs.add_argument("-f", "--follow", action="store_true", help="go on until the job ends")
    stop = verb("stop", "end a job of yours on all nodes")
    why = verb("why", "name the rank, the host and the cause of a job that hangs or has failed")
    for one in (logs, stop, why):
        one.add_argument("job", nargs="?", metavar="JOB", help="its id; by default your latest")
    explain = verb("explain", "name the cause of a failure in a job's logs")
    explain.add_argument(
        "paths", nargs="*", metavar="FILE", help="a log or a folder of logs; by default standard input"
    )
    health = verb("health", "check this node's hardware without load; exit with 0, 1 or 2 for pass, warn or fail")
    health.add_argument(
        "--timeout", type=_count, metavar="SECONDS", help="for nvidia-smi; by default 20, and 5 more for each GPU"
    )
    for one in (ps, why, explain, health):
        one.add_argument("--json", action="store_true", help="print one JSON object")
    push = verb("push", "copy files to the same path on all nodes")
    push.add_argument("--replace", action="store_true", help="rename a node's own differing file to NAME.NODE first")
    for one in (push, verb("pull", "copy files from the same path on all nodes")):
        _add_nodes(one)
        one.add_argument("paths", nargs="+", metavar="PATH", help="a file or a folder")
    given = parser.parse_args(words)
    if given.verb == "run":
        if given.command[:1] == ["--"]:
            given.command = given.command[1:]
        if not given.command:
            run.error("a command is needed, such as: ringup run python train.py")
    return given


def order_of(given: argparse.Namespace) -> Order:
    return Order(given.command, given.ranks, given.nodes, given.per_node, given.push, given.detach, not given.no_check)
