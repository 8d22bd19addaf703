"""What a user's call of `ringup` leads to."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys

from ...module_utils._base import paths, process_tree
from ...module_utils._base.errors import NodeError
from . import arguments, cluster, container
from .terminal import say

# As argparse ends on a bad flag.
REFUSED = 2


def _dispatch(given: argparse.Namespace, env: dict[str, str]) -> int:
    members = cluster.load()
    if given.verb == "run":
        from .run.launch import run

        return run(members, arguments.order_of(given), env)
    from .slurm.presence import has_slurm

    if has_slurm(members, env):
        from .slurm import verbs

        if (status := verbs.carry_out(members, given, env)) is not None:
            return status
    members.require_job_user()
    if given.verb == "ps":
        from .watch.ps import ps

        return ps(members, given.json)
    if given.verb == "logs":
        from .watch.logs import logs

        return logs(members, given.job, given.follow)
    if given.verb == "why":
        from .why.why import why

        return why(members, given.job, given.json)
    if given.verb == "stop":
        from .watch.stop import stop

        return stop(members, given.job)
    from .copy import copy

    return copy(members, given)


def carry_out(words: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        # As it was handed to us, before Python added LC_CTYPE.
        env = process_tree.variables(os.getpid())
        if words == [container.FROM_HOST]:
            words, env = container.receive(env)
        given = arguments.parse(words)
        # It needs no cluster, and the logs lie on this side of a job container.
        if given.verb == "explain":
            from .explain import explain

            return explain(given.paths, given.json)
        # The kernel's log and the disks are the host's.
        if given.verb == "health":
            from .health import health

            return health(given.json, given.timeout)
        if os.path.exists(paths.CONTAINER_STATE):
            return container.hand_over(words, env)
        return _dispatch(given, env)
    except BrokenPipeError:
        # Python would try to flush once more.
        os._exit(128 + signal.SIGPIPE)
    except (NodeError, OSError) as error:
        say(str(error))
        return REFUSED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
