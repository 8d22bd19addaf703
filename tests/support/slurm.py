"""Slurm as its users drive it, in a scenario's lab."""

import re
import shlex
import time

from support import smi_reports
from support.lab import ranks_said

JOB_LOG = "/var/lib/ringup-slurm/jobs.log"
ERROR, WARNING = "remapped_rows/remapped_row_failure", "remapped_rows/remapped_row_pending"


def with_fault(node, field):
    report = smi_reports.report(smi_reports.gpu(0, host=node.name), smi_reports.gpu(1, {field: "Yes"}, host=node.name))
    return node.broken(f"printf %s {shlex.quote(report)} > /run/standin-smi.xml", "rm /run/standin-smi.xml")


def eventually(question, seconds=60, otherwise=str):
    deadline = time.monotonic() + seconds
    while not (answer := question()):
        assert time.monotonic() < deadline, otherwise()
        time.sleep(0.5)
    return answer


def add_users(lab):
    for node in lab.nodes:
        for uid, name in enumerate(("alice", "bob"), 1500):
            node.sh(f"id {name} || useradd -m -u {uid} -s /bin/bash {name}")


class Slurm:
    def __init__(self, lab):
        self.lab = lab

    def submit(self, options, script, user="alice"):
        text = shlex.quote(f"#!/bin/bash\n{script}\n")
        return self.lab.node1.sh(f"printf %s {text} | sbatch --parsable {options}", user)

    def job(self, job):
        return dict(re.findall(r"(\w+)=(\S*)", self.lab.node1.sh(f"scontrol show job {job}")))

    def output(self, job):
        return "\n".join(node.attempt(f"cat /home/*/slurm-{job}.out").stdout for node in self.lab.nodes)

    def told(self, job):
        return f"{self.output(job)}\n{self.job(job)}\n{self.lab.node1.sh('sinfo -R')}"

    def reaches(self, job, state, seconds=90):
        eventually(lambda: self.job(job)["JobState"] == state, seconds, lambda: self.told(job))

    def completed(self, options, script, user="alice", seconds=120):
        """The output of a job that ends well."""
        job = self.submit(options, script, user)
        eventually(lambda: self.job(job)["JobState"] in ("COMPLETED", "FAILED"), seconds, lambda: self.told(job))
        assert self.job(job)["JobState"] == "COMPLETED", self.told(job)
        return self.output(job)

    def ranks(self, job, count):
        """The words after `rank N:` of so many ranks."""
        said = eventually(lambda: ranks_said(self.output(job))[count - 1 :], 90, lambda: self.told(job))
        assert len(said) == 1, self.told(job)
        return [line.split()[2:] for line in ranks_said(self.output(job))]

    def cancel_all(self):
        self.lab.node1.sh("squeue --noheader --format=%i | xargs --no-run-if-empty scancel")
        self.lab.node1.wait_for('[ -z "$(squeue --noheader)" ]', 90)

    def node(self, name):
        """Its state and its reason."""
        line = self.lab.node1.sh(f"sinfo --noheader --Node --nodes={name} --format='%T|%E'").splitlines()[0]
        return tuple(line.split("|", 1))

    def drained(self):
        return sorted(set(self.lab.node1.sh("sinfo --noheader --Node --states=drain --format=%N").split()))

    def devices_of_a_launch(self, partition, names, gpus=(2, 2)):
        """Each rank's host and visible GPUs in a launch of ours. The stand-in for CUDA would not mind their lack."""
        for node in self.lab.nodes:
            node.write(
                "/tmp/telling", '#!/bin/sh\necho "rank 0: $(hostname) $CUDA_VISIBLE_DEVICES"; exec python3 "$@"\n'
            )
            node.sh("chmod 755 /tmp/telling")
        counts = dict(zip(names, gpus, strict=True))
        queue = {"wait": 30, "names": names, "gpus": counts, "options": [f"--partition={partition}"]}
        hosts = [{"name": name, "slots": counts[name]} for name in names]
        told = self.lab.module(
            "smoke_allreduce", user="bob", python="/tmp/telling", hosts=hosts, queue=queue, max_bytes=16
        )
        assert told["problem"] is None, told
        return [line.removeprefix("rank 0: ") for line in ranks_said(told["output"])]

    def finished(self):
        """The job log's entries, the latest last."""
        return [dict(re.findall(r"(\w+)=(\S*)", line)) for line in self.lab.node1.read(JOB_LOG).splitlines()]
