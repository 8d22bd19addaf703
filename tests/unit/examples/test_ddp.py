import importlib.util
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path(__file__).parents[3] / "examples" / "ddp.py"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="this Python has no torch")
def test_each_rank_prints_one_line_and_all_hold_the_same_weights():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = {**os.environ, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "3"}
    shared.update(GLOO_SOCKET_IFNAME="lo", CUDA_VISIBLE_DEVICES="")
    command = ["timeout", "120", sys.executable, PROGRAM]
    ranks = [
        subprocess.Popen(command, env={**shared, "RANK": rank, "LOCAL_RANK": rank}, stdout=subprocess.PIPE, text=True)
        for rank in "012"
    ]
    said = [one.communicate()[0] for one in ranks]
    assert [one.returncode for one in ranks] == [0, 0, 0]
    line = r"rank (\d) of 3 on \S+: loss 0\.\d{3}, weights ([0-9a-f]{8})\n"
    numbers, weights = zip(*(re.fullmatch(line, one).groups() for one in said), strict=True)
    assert (numbers, len(set(weights))) == (("0", "1", "2"), 1)
