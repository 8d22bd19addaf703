"""The time for each node on 4 and on 32 real lab nodes, and what adding one node to 16 changes on the others.

python benchmarks/lab_size.py [--runs N]
"""

from __future__ import annotations

import argparse
import statistics
from typing import Any

from labs import Lab, lab

# All nodes share one machine's memory.
VARIABLES: dict[str, Any] = {"ringup_frameworks": [], "ringup_max_bytes": 2**20}
_STATE = """
find /etc /opt /usr/local /root /var/lib/dpkg/status -name .ansible -prune -o ! -type d -printf '%p %T@\\n'
echo the job sshd $(cat /run/ringup-sshd.pid)
"""


def per_node(nodes: Lab, count: int, runs: int) -> dict[str, float]:
    nodes.grow(count)
    nodes.play("site.yml", **VARIABLES)
    playbooks = ("run-smoke.yml", "site.yml")
    rounds = [{name: nodes.play(name, unchanged=True, **VARIABLES) for name in playbooks} for _ in range(runs)]
    return {name: statistics.median(times[name] for times in rounds) / count for name in playbooks}


def changed_by_one_more(nodes: Lab, count: int) -> list[str]:
    nodes.grow(count)
    nodes.play("site.yml", **VARIABLES)
    # A lab that grows writes its own files anew on every node.
    nodes.grow(count + 1)
    before = {name: set(nodes.ask(name, _STATE).splitlines()) for name in nodes.names[:count]}
    nodes.play("site.yml", **VARIABLES)
    lines = {line for name, had in before.items() for line in had ^ set(nodes.ask(name, _STATE).splitlines())}
    return sorted({line.rpartition(" ")[0] for line in lines})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    with lab(4) as nodes:
        small = per_node(nodes, 4, runs)
        print("Adding one node to 16 changed, on the others:", *changed_by_one_more(nodes, 16), sep="\n  ", flush=True)
        large = per_node(nodes, 32, runs)
    for name, seconds in small.items():
        print(f"{name}: {seconds:.2f} s a node on 4, {large[name]:.2f} on 32 = {large[name] / seconds:.2f}")


if __name__ == "__main__":
    main()
