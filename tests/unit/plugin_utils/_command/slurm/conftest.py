"""A stand-in Slurm, whose commands print files and note their arguments. The test is alice on node1."""

import os
from types import SimpleNamespace

import pytest
from support import slurm_jobs

from plugins.module_utils._base import paths
from plugins.plugin_utils._command import arguments, cluster, remote
from plugins.plugin_utils._command.cluster import Cluster, Node
from plugins.plugin_utils._command.slurm import verbs

COMMANDS = {
    "scontrol": """
        [ -e down ] && { echo "slurm_load_jobs error: Unable to contact slurm controller" >&2; exit 1; }
        case "$*" in
            *nodes*) cat nodes;;
            *job) cat job-* 2>/dev/null || echo "No jobs in the system";;
            *) cat "job-$5" 2>/dev/null || { echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1; };;
        esac""",
    "scancel": 'sed -i s/=RUNNING/=CANCELLED/ "job-$1"',
    "sacct": 'echo "Slurm accounting storage is disabled" >&2; exit 1',
    "srun": """
        env | grep ^SLURM_ > srun-variables
        [ -e busy ] && { echo "srun: error: Socket timed out on send/recv operation" >&2; exit 1; }
        while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"
    """,
}


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        nodes = [Node(f"node{n}", (), f"10.0.0.{n}", "eth1", 2, 2) for n in (1, 2, 3)]
        self.members = Cluster(nodes, ["root"], has_our_slurm=True)
        self.set_nodes(slurm_jobs.node(1), slurm_jobs.node(2), slurm_jobs.node(3, "IDLE+DRAIN", "ringup: xid 79"))

    def set_nodes(self, *nodes):
        (self.folder / "nodes").write_text("".join(nodes))

    def add(self, number=5, **fields):
        (self.folder / f"job-{number}").write_text(slurm_jobs.job(number, **fields))

    def calls(self, name):
        path = self.folder / f"{name}.calls"
        return path.read_text().splitlines() if path.exists() else []

    def ringup(self, line, env=None):
        return verbs.carry_out(self.members, arguments.parse(line.split()), env or {})


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    for name, script in COMMANDS.items():
        (tmp_path / name).write_text(f'#!/bin/sh\ncd {tmp_path}; echo "$*" >> {name}.calls\n{script}\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(cluster.pwd, "getpwuid", lambda _: SimpleNamespace(pw_name="alice", pw_dir=str(tmp_path)))
    monkeypatch.setattr(cluster.socket, "gethostname", lambda: "node1")
    monkeypatch.setattr(paths, "SLURM_JOB_LOG", str(tmp_path / "log"))
    # So that the test's choice is undone.
    monkeypatch.setattr(remote, "_route", remote.route())
    return Slurm(tmp_path)
