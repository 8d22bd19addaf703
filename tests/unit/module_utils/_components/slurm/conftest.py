import os
import pathlib

import pytest
from support import node_root
from support.standin_slurm import StandinSlurm

from plugins.module_utils._base import paths
from plugins.module_utils._schedulers.slurm import presence

CONF = f"""{presence.MARK}
NodeName=node1 Sockets=1
NodeName=node2 Sockets=1
NodeName=node3 Sockets=1
PartitionName=main Nodes=ALL
PartitionName=long Nodes=ALL
"""


@pytest.fixture
def slurm(monkeypatch, tmp_path):
    """Our Slurm on three nodes, of which this is node1."""
    node_root.move_to(tmp_path, monkeypatch)
    own = StandinSlurm(monkeypatch)
    own.nodes["node1"]["hostname"] = os.uname().nodename
    own.conf = pathlib.Path(paths.SLURM_CONF)
    own.conf.parent.mkdir(parents=True)
    own.conf.write_text(CONF)
    monkeypatch.setattr(presence, "conf_path", lambda: paths.SLURM_CONF)
    monkeypatch.setattr(presence, "runs", lambda _: True)
    monkeypatch.setattr(presence, "steps", list)
    return own
