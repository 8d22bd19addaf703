"""`ringup push` and `ringup pull`."""

from __future__ import annotations

import argparse

from .cluster import Cluster
from .copying.pull import pull
from .copying.push import push
from .terminal import say


def copy(members: Cluster, given: argparse.Namespace) -> int:
    return copy_with([node.hostname for node in members.named(given.nodes) if node != members.here()], given)


def copy_with(others: list[str], given: argparse.Namespace) -> int:
    copied = push(given.paths, others, replace_all=given.replace) if given.verb == "push" else pull(given.paths, others)
    for line in (*copied.lines, *copied.conflicts, *copied.failures):
        say(line)
    return 1 if copied.conflicts or copied.failures else 0
