"""Prove the NCCL smoke test on any machine with a GPU, as root, with no network:

    python3 tests/gpu/run.py [--no-torch] [--horovod] [--tune] [--nccl-tests PATH] [--reports FOLDER]

It makes two nodes out of the GPU, and runs the real survey, plan, configuration roles and run_smoke against them. The
machine needs a driver, NCCL and Open MPI. `make gpu-kit` fetches OpenSSH, iproute2 and ansible-core for one without.
"""

import argparse
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True
import rig  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
COMPARED_FROM = 128 * 2**20
TUNED_GAIN, TUNED_WITHIN = 2.5, 180


def count_gpus():
    query = ["nvidia-smi", "--query-gpu=uuid,name,memory.used", "--format=csv,noheader,nounits"]
    done = subprocess.run(query, capture_output=True, text=True) if shutil.which("nvidia-smi") else None
    return len(done.stdout.splitlines()) if done and done.returncode == 0 else 0


def ansible(work, playbook, *arguments):
    (work / "hosts.json").write_text(json.dumps(rig.inventory(work)))
    command = [sys.executable, "-m", "ansible", "playbook", playbook, "-i", work / "hosts.json", *arguments]
    env = {**os.environ, "PYTHONPATH": str(work / "python"), "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")}
    env.update(LC_ALL="C.UTF-8", ANSIBLE_DISPLAY_SKIPPED_HOSTS="false", PYTHONPYCACHEPREFIX=str(work / "bytecode"))
    subprocess.run(command, cwd=work, env=env, stdin=subprocess.DEVNULL, check=True, timeout=1500)


def play(work, reports, playbook, *arguments, **variables):
    variables["ringup_report_dir"] = str(reports / playbook)
    ansible(work, f"ringup.cluster.{playbook}", "-e", json.dumps(variables), *arguments)
    report = json.loads((reports / playbook / "report.json").read_text())
    return {entry["backend"]: entry for entry in report["allreduce"]}


def train(work, backend):
    """The module fails unless the sums are right and all ranks end with equal weights."""
    python = work / "python-pytorch"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={work}/python exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    options = {"backend": backend, "program": str(python), "gpus": True, "max_bytes": 2**24, "timeout": 180}
    task = {"ringup.cluster.smoke_allreduce": {**options, "hosts": [{"name": name} for name in rig.NODES]}}
    (work / "train.json").write_text(json.dumps([{"hosts": "cluster[0]", "gather_facts": False, "tasks": [task]}]))
    ansible(work, work / "train.json", "-v")
    print(f"{backend}: right sums and equal weights")


def build_horovod(work):
    env = {**os.environ, "PYTHONPATH": str(work / "python"), "PATH": f"{os.environ['PATH']}:/usr/local/cuda/bin"}
    with open(work / "build.log", "a") as log:
        build = [sys.executable, "-B", Path(__file__).with_name("horovod_build.py"), work]
        status = subprocess.run(build, env=env, stdout=log, stderr=log).returncode
    assert status == 0, (work / "build.log").read_text()[-3000:]


def compare(ours, theirs):
    reference = {row["bytes"]: row["busbw"] for row in theirs["rows"]}
    ratios = {
        row["bytes"]: row["busbw"] / reference[row["bytes"]] for row in ours["rows"] if row["bytes"] >= COMPARED_FROM
    }
    for size, ratio in ratios.items():
        print(f"{size // 2**20} MiB: {ratio:.3f} times the bus bandwidth of nccl-tests")
    assert ratios
    assert all(0.95 <= ratio <= 1.05 for ratio in ratios.values())


def tune(work, reports):
    """The gain is checked apart from the search too: by run_smoke, before and after site has applied the winner."""

    def bandwidth():
        return play(work, reports, "run_smoke", ringup_max_bytes=COMPARED_FROM)["nccl"]["rows"][-1]["busbw"]

    def conclusions(*arguments):
        play(work, reports, "tune", *arguments)
        return {one["id"] for one in json.loads((reports / "tune/report.json").read_text())["findings"]}

    before, start = bandwidth(), time.monotonic()
    assert "tuned" in conclusions()
    seconds = time.monotonic() - start
    written = max((reports / "tune").glob("tuning-*.yml"), key=os.path.getmtime)
    winner = json.loads(written.with_suffix(".json").read_text())["winner"]
    play(work, reports, "site", "--skip-tags=packages,smoke", "-e", f"@{written}")
    searched, applied = winner["evidence"]["gain"], bandwidth() / before
    again = conclusions("-e", f"@{written}")
    print(f"tune: {searched:.2f} times the default in {seconds:.0f} s, and {applied:.2f} times once applied")
    assert str(COMPARED_FROM) in winner["after"], winner
    assert min(searched, applied) >= TUNED_GAIN
    assert seconds <= TUNED_WITHIN
    assert "no-change" in again, again


def prove(work, options):
    ranks, reports = 2 * count_gpus(), options.reports or work / "reports"
    rig.start(work)
    play(work, reports, "site", "--skip-tags=packages,smoke")
    nccl = play(work, reports, "run_smoke")["nccl"]
    assert (nccl["ranks"], nccl["hosts"], nccl["complete"]) == (ranks, list(rig.NODES), True), nccl
    assert (nccl["transport"], {row["wrong"] for row in nccl["rows"]}) == ("Socket", {0}), nccl
    assert nccl["rows"][-1]["bytes"] >= COMPARED_FROM, nccl
    if options.nccl_tests:
        sizes = {"ringup_benchmark_max_bytes": 2**29, "ringup_max_bytes": 2**20}
        measured = play(work, reports, "benchmark", ringup_nccl_tests=str(options.nccl_tests), **sizes)
        compare(measured["nccl"], measured["nccl-tests"])
    if options.torch:
        train(work, "torch-nccl")
    if options.horovod:
        build_horovod(work)
        train(work, "horovod-pytorch")
    if options.tune:
        tune(work, reports)
    print(f"PASSED: NCCL {nccl['version']}, {ranks} ranks on two nodes")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--torch",
        action=argparse.BooleanOptionalAction,
        default=bool(importlib.util.find_spec("torch")),
        help="also train with torch.distributed over NCCL; the default where this Python has torch",
    )
    parser.add_argument("--horovod", action="store_true", help="also build Horovod for this Python's torch, and train")
    parser.add_argument("--tune", action="store_true", help="also require tune to gain 2.5 times within 3 minutes")
    parser.add_argument("--nccl-tests", type=os.path.abspath, help="an all_reduce_perf that must agree within 5%%")
    parser.add_argument("--reports", type=lambda name: Path(name).resolve(), help="keep the reports in this folder")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        prove(options.inside, options)
    elif not count_gpus():
        print("SKIPPED: nvidia-smi finds no GPU on this machine.")
    elif os.geteuid():
        sys.exit("The rig makes namespaces, which takes root.")
    else:
        if options.reports:
            options.reports.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="ringup-rig-") as work:
            apart = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
            status = subprocess.run(
                [*apart, sys.executable, "-B", __file__, *sys.argv[1:], "--inside", work]
            ).returncode
        sys.exit(status)


if __name__ == "__main__":
    main()
