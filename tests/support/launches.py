"""Stand-ins for what a launch prints. mpirun's wording is that of Open MPI 4 and 5 in public bug reports."""

import json

from plugins.module_utils._launch.rank.sweep import MARK
from plugins.module_utils._launch.result import Host

RULE = "-" * 74
HOSTS = [Host(f"node{n}", f"node{n}", f"node{n}", 1) for n in (1, 2, 3)]


def killed(node, signal=9, rank=1):
    return (
        f"{RULE}\nmpirun noticed that process rank {rank} with PID 0 on node {node} exited on signal {signal} "
        f"(Killed).\n{RULE}\n"
    )


def daemon_lost(node, runtime="ORTE"):
    head, remote = (
        ("[[64112,0],0]", "[[64112,0],1]") if runtime == "ORTE" else ("[prterun-a-7@0,0]", "[prterun-a-7@0,1]")
    )
    return (
        f"{RULE}\n{runtime} has lost communication with a remote daemon.\n\n"
        f"  HNP daemon   : {head} on node node1\n  Remote daemon: {remote} on node {node}\n\n"
        f"This is usually due to either a failure of the TCP network\nconnection to the node.\n{RULE}\n"
    )


def event(kind, host, **fields):
    """All ranks have one pid, as they may on different hosts."""
    return {"event": kind, "host": host, "pid": 7, **fields}


def beats(hosts, times):
    return [event("alive", host) for _ in range(times) for host in hosts]


def output(*events):
    """One rank on each of HOSTS starts and joins, and then these events follow."""
    started = [event("started", host.name) for host in HOSTS]
    joined = [
        {"event": "joined", "rank": rank, "world": len(HOSTS), "host": host.name, "nofile": 2**20, "memlock": -1}
        for rank, host in enumerate(HOSTS)
    ]
    return "".join(f"\n{MARK}{json.dumps(one)}\n" for one in (*started, *joined, *events))
