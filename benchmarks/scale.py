"""How the controller's work grows with the cluster: plan, each node's options, diagnosis and report.

python benchmarks/scale.py [--runs N]

The nodes are copies of written-down facts for a machine with 8 H100s, and none is contacted. Ansible's own cost for
each task and host is not included; benchmarks/lab_size.py measures that.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
import time
import tracemalloc
from dataclasses import asdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from plugins.module_utils._base import paths
from plugins.module_utils._checks.gpu_state import model as state_facts
from plugins.module_utils._checks.job_view.model import JobView, Machine, Python
from plugins.module_utils._checks.launch_trial.trial import Trial
from plugins.module_utils._checks.link_speed.search import search
from plugins.module_utils._components import member_lists
from plugins.module_utils._launch.allreduce import Allreduce, row
from plugins.module_utils._launch.result import SmokeResult
from plugins.module_utils._survey import facts
from plugins.plugin_utils._checks.job_view import requests as closer_look
from plugins.plugin_utils._checks.launch_trial import requests as trials
from plugins.plugin_utils._checks.launches import requests as proof
from plugins.plugin_utils._checks.mesh import requests as probing
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._report.folder import save
from plugins.plugin_utils._report.model import make_report
from plugins.plugin_utils._run import file_sync
from plugins.plugin_utils._run.run import Run
from plugins.plugin_utils._run.store import Store
from plugins.plugin_utils._settings.settings import Settings

SMALL, LARGE, TARGET = 100, 1024, 12
VIEW = JobView(
    "root",
    mpirun="/usr/bin/mpirun",
    mpi_version="Open MPI 4.1.4",
    pythons={"python": Python("/opt/env", "3.11.2", True, {f"package{n}": "1.0" for n in range(60)})},
)


def survey(number: int) -> dict[str, Any]:
    key = f"ssh-ed25519 {number:068d}"
    found = facts.Survey(
        hostname=f"node{number}",
        identity=f"boot-{number}",
        platform=facts.Platform("Ubuntu", "24.04", "x86_64", "6.8.0-60-generic"),
        interfaces=[facts.Interface("eth0", f"10.0.{number // 250}.{number % 250 + 1}/16", 100000)],
        routes=[facts.Route("0.0.0.0/0", "eth0")],
        fqdn=f"node{number}",
        memory_available=2**40,
        accounts={"root": facts.Account("root", 0, "/root", groups=["root"], public_key=key)},
        ssh=facts.Ssh(host_key=key),
        pci=[facts.PciDevice(f"0000:{slot:02x}:00.0", "10de", "2330", "030200") for slot in range(8)],
    )
    return asdict(found)


def play(count: int, folder: Path) -> dict[str, float]:
    """The steps of a run of site that changes nothing and finds one node firewalled, then examines all."""
    run, names = Run(Store(folder / "store")), [f"node{number}" for number in range(count)]
    store, sent, start = run.store, 0, time.process_time()
    run.begin("apply", names, folder / "report")
    for number, name in enumerate(names):
        run.record_settings(name, Settings())
        run.record_survey(name, survey(number))
    run.make_plan(names, "cluster", {})
    lists = [
        {"path": f"/{name}", "shared": name} for name in ("hostfile", "known_hosts", "client_hosts", "keys of root")
    ]
    lists.append({"path": paths.ROSTER, "shared": "roster"})
    for name in names:
        file_sync.record(run, name, {one["path"]: f"0644 {store.get('digest', one['shared'])}" for one in lists})
        options = [
            store.get("slice", name),
            file_sync.files_to_send(run, name, lists),
            [file_sync.list_to_send(run, name, one) for one in member_lists.LISTS],
        ]
        sent += len(json.dumps([*options, probing.listen_options(run, 50)]))
        store.put("listening", name, {"ports": {"mpi": 1024, "nccl": 40000}})
    for name in names:
        probe = probing.probe_options(run, name)
        sent += len(json.dumps(probe))
        blocked = [{"peer": one["name"], "kind": "mpi", "port": 1024, "reason": "no answer"} for one in probe["peers"]]
        logins = [{"peer": peer, "name": peer} for peer in probe["logins"]]
        store.put("probed", name, {"blocked": [one for one in blocked if one["peer"] == names[7]], "logins": logins})
        store.put(
            "gpu_state", name, {"state": asdict(state_facts.GpuState("580.95.05", [state_facts.Gpu("H100")] * 8))}
        )
    for name in names:
        if trial := trials.trial_options(run, name):
            sent += len(json.dumps(trial))
            store.put("launchers", name, {"trials": {user: asdict(Trial()) for user in trial["users"]}})
    for name in names:
        share = closer_look.examine_options(run, name)
        sent += len(json.dumps([share, closer_look.agent_options(run, name, 50), proof.head(run)]))
        views = {visit["host"]: {"view": asdict(VIEW)} for visit in share["visits"]}
        store.put("examined", name, {"views": views, "machine": asdict(Machine())})
    store.put("speeds", names[0], {"speeds": asdict(search(names, lambda pairs: dict.fromkeys(pairs, 10.0)))})
    sweep = Allreduce(
        "nccl", 8 * count, names, True, 1.0, [row(16**power, 0.01, 8 * count, 0) for power in range(1, 8)]
    )
    store.put("nccl", names[0], asdict(SmokeResult(sweep, None, {}, "")))
    seen = run.observations()
    report = make_report(seen, diagnose(seen))
    if [(one.id, one.hosts) for one in report.findings if one.severity == "error"] != [("firewall", [names[7]])]:
        sys.exit(f"The diagnosis is wrong: {report.findings}")
    page = save(report, folder / "report").with_suffix(".html").stat().st_size
    return {"seconds of CPU": time.process_time() - start, "kB for the nodes": sent / 1e3, "kB of HTML": page / 1e3}


def measure(count: int, runs: int) -> dict[str, float]:
    results = []
    for traced in (*[False] * runs, True):
        # Tracing slows a run, so that one gives only the memory.
        tracemalloc.start() if traced else None
        with tempfile.TemporaryDirectory() as folder:
            results.append(play(count, Path(folder)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        **{key: statistics.median(one[key] for one in results[:-1]) for key in results[0]},
        "MB at the peak": peak / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    small, large = measure(SMALL, runs), measure(LARGE, runs)
    print(f"{'':18}{SMALL:>9}{LARGE:>9}  ratio; the target is at most {TARGET}")
    for key in small:
        print(f"{key:18}{small[key]:9.2f}{large[key]:9.2f}{large[key] / small[key]:7.1f}")


if __name__ == "__main__":
    main()
