"""What `ringup run` adds to mpirun's start, and how long `ringup ps` takes, on 3 and on 32 lab nodes.

python benchmarks/launch.py [--runs N]
"""

from __future__ import annotations

import argparse
import json
import shlex
import statistics

from labs import Lab, lab

COMMANDS = ("mpirun true", "ringup run true", "ringup ps")
# It runs on the head, and takes the commands in turns, so that a change in the machine's speed meets all alike.
_TIMER = """
import json, subprocess, sys, time
def seconds(command):
    start = time.perf_counter()
    assert b"down" not in subprocess.check_output(command.split())
    return time.perf_counter() - start
print(json.dumps([[seconds(one) for one in sys.argv[2:]] for _ in range(int(sys.argv[1]))]))
"""


def medians(nodes: Lab, count: int, runs: int) -> list[float]:
    nodes.grow(count)
    nodes.play("site.yml", ringup_frameworks=[], ringup_max_bytes=2**16)
    rounds = json.loads(nodes.ask("node1", shlex.join(["python3", "-c", _TIMER, str(runs), *COMMANDS])))
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    runs = parser.parse_args().runs
    with lab(3) as nodes:
        small, large = medians(nodes, 3, runs), medians(nodes, 32, runs)
    for command, few, many in zip(COMMANDS, small, large, strict=True):
        print(f"{command}: {few:.2f} s on 3 nodes, {many:.2f} s on 32 = {many / few:.1f}")


if __name__ == "__main__":
    main()
