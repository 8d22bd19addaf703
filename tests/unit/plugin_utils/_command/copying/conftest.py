"""Stand-in nodes on one machine, with real rsync.

The test is node1. A stand-in for ssh gives each other node a mount namespace, in which its own folder lies over
node1's, and takes root's privileges away. Nothing uses the network.
"""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support.lab import ROOT

from plugins.module_utils._base import paths
from plugins.plugin_utils._command import cluster, remote

STAND_IN_SSH = """#!/bin/sh
[ "$1" = -- ] && shift
export NODE="$1" BASE={base}
shift
if [ -e "$BASE/$NODE.down" ]; then echo "ssh: connect to host $NODE: No route to host" >&2; exit 255; fi
case "$*" in *"rsync --server"*) [ -e "$BASE/$NODE.before-rsync" ] && . "$BASE/$NODE.before-rsync";; esac
exec unshare --map-root-user --mount sh -c '
    mount --bind "$BASE/$NODE" "$BASE/node1" && exec unshare --map-user=1000 --map-group=1000 sh -c "$0"' "$*"
"""
STAND_IN_RINGUP = """#!{python} -IS
import json, os, sys, types
sys.path.append("{root}")
from plugins.plugin_utils._command import cluster
from plugins.plugin_utils._command.copying import answers
cluster.own_hostname = lambda: os.environ["NODE"]
cluster.own_account = lambda: types.SimpleNamespace(pw_dir="{base}/node1/home")
if os.path.exists("{base}/" + os.environ["NODE"] + ".no-rsync"):
    answers.which = lambda _: None
print("{mark}" + json.dumps(answers.ANSWERS[sys.argv[2]](**json.load(sys.stdin))))
"""


class Nodes:
    def __init__(self, base):
        self.base = base

    def path(self, number, name):
        return self.base / f"node{number}" / name

    def write(self, number, name, text):
        path = self.path(number, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def files(self, number, folder):
        top = self.path(number, folder)
        return {str(path.relative_to(top)): path.read_text() for path in top.rglob("*") if path.is_file()}

    def switch(self, number, name):
        """The file that makes a stand-in node misbehave."""
        return self.base / f"node{number}.{name}"

    def short(self, messages):
        return [message.replace(f"{self.base}/node1/", "") for message in messages]


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    trial = ["unshare", "--map-root-user", "--mount", "unshare", "--map-user=1000", "true"]
    if not shutil.which("rsync") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs rsync and user namespaces")
    for number in (1, 2, 3):
        (tmp_path / f"node{number}/home").mkdir(parents=True)
    for name, text in (("ssh", STAND_IN_SSH), ("ringup", STAND_IN_RINGUP)):
        (tmp_path / name).write_text(text.format(base=tmp_path, root=ROOT, python=sys.executable, mark=remote.MARK))
        os.chmod(tmp_path / name, 0o755)
    monkeypatch.setattr(remote, "SSH", (str(tmp_path / "ssh"),))
    monkeypatch.setattr(paths, "COMMAND", str(tmp_path / "ringup"))
    monkeypatch.setattr(cluster, "own_hostname", lambda: "node1")
    monkeypatch.setattr(remote, "own_hostname", lambda: "node1")
    monkeypatch.setattr(cluster, "own_account", lambda: SimpleNamespace(pw_dir=f"{tmp_path}/node1/home"))
    monkeypatch.chdir(tmp_path / "node1")
    return Nodes(tmp_path)
