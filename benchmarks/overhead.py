"""What a run costs, in units of one trivial pipelined task on the same three nodes.

There are no frameworks, and the all-reduces go up to 1 MiB.

python benchmarks/overhead.py [--runs N] [--mitogen FOLDER]

FOLDER is where `pip install --target FOLDER mitogen` has put it.
"""

from __future__ import annotations

import argparse
import json
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from labs import lab

TASKS = 20
PLAYBOOKS = ("site", "run_smoke", "doctor")


def trivial_playbook(path: Path, tasks: int) -> str:
    task = {"ansible.builtin.file": {"path": "/tmp", "state": "directory"}}
    play = {"hosts": "cluster", "gather_facts": False, "vars": {"ansible_pipelining": True}, "tasks": [task] * tasks}
    path.write_text(json.dumps([play]))
    return str(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--mitogen", type=Path)
    options = parser.parse_args()
    with lab(3) as nodes:
        nodes.play("site.yml", ringup_frameworks=[])
        play = partial(nodes.play, unchanged=True, ringup_frameworks=[], ringup_max_bytes=2**20)
        work: dict[str, Callable[[], float]] = {
            "one": partial(play, trivial_playbook(nodes.folder / "one.yml", 1)),
            "many": partial(play, trivial_playbook(nodes.folder / "many.yml", 1 + TASKS)),
            **{name: partial(play, f"ringup.cluster.{name}") for name in PLAYBOOKS},
        }
        if options.mitogen:
            plugins = options.mitogen.absolute() / "ansible_mitogen/plugins/strategy"
            env = {"ANSIBLE_STRATEGY": "mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS": str(plugins)}
            work.update({f"{name} with Mitogen": partial(play, f"ringup.cluster.{name}", env) for name in PLAYBOOKS})
        # In turns, so that a drift in the machine's speed touches all alike.
        rounds = [{name: one() for name, one in work.items()} for _ in range(options.runs)]
    # The difference leaves Ansible's start-up out of the unit. It stays in the figures for the playbooks.
    unit = statistics.median((times["many"] - times["one"]) / TASKS for times in rounds)
    start = statistics.median(times["one"] for times in rounds) / unit - 1
    print(f"one trivial task: {unit:.2f} s; Ansible's start: {start:.1f} tasks (medians of {options.runs} runs)")
    for name in list(work)[2:]:
        seconds = [times[name] for times in rounds]
        median = statistics.median(seconds)
        print(f"{name}: {median:.1f} s ({min(seconds):.1f} to {max(seconds):.1f}) = {median / unit:.1f} tasks")


if __name__ == "__main__":
    main()
