"""The jobs that the controller knows. squeue does not tell which GPUs a job holds, so they come from scontrol."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from . import control, host_lists

# As squeue shows them: also an element of an array, and a component of a heterogeneous job.
ID = re.compile(r"\d+(?:_\d+|_\[[\d,:%-]+\]|\+\d+)?", re.ASCII)
_ENDED = (
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "PREEMPTED"),
    *("DEADLINE", "REVOKED", "UNKNOWN"),
)
_HOLDS_NODES = ("RUNNING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING", "CONFIGURING")


@dataclass(frozen=True)
class SlurmJob:
    # SLURM_JOB_ID, which is a plain number for every job.
    number: str
    # As squeue shows it.
    id: str
    user: str
    # UNKNOWN for one that Slurm has forgotten.
    state: str
    name: str = ""
    reason: str = ""
    # The exit status and the signal, as in 1:0.
    exit_code: str = ""
    # The highest of its steps'.
    steps_exit_code: str = ""
    # Zero where there is none. A pending job's start is a forecast.
    submitted: float = 0
    started: float = 0
    # Under Slurm's names.
    nodes: list[str] = field(default_factory=list)
    # What it holds on each of them, as in gpu:h100:2(IDX:0-1).
    gres: dict[str, str] = field(default_factory=dict)
    command: str = ""
    # These three are empty unless it is a batch job.
    batch_host: str = ""
    stdout: str = ""
    stderr: str = ""

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED

    @property
    def is_running(self) -> bool:
        """False from the moment that the controller decides to end it, which is before any process is signalled."""
        return self.state in _HOLDS_NODES

    @property
    def has_timed_out(self) -> bool:
        return self.state == "TIMEOUT" or (self.state == "COMPLETING" and self.reason == "TimeLimit")

    def gpu_count(self, node: str) -> int:
        gres = self.gres.get(node, "")
        without_devices = re.findall(r"(?:^|,)gpu(?::[^:,()]+)?\(CNT:(\d+)\)", gres)
        return sum(map(int, without_devices)) or control.gpu_count(gres)

    def gpu_indices(self, node: str) -> list[int]:
        lists = re.findall(r"(?:^|,)gpu(?::[^,()]+)?\(IDX:([^)]*)\)", self.gres.get(node, ""))
        return sorted(int(number) for one in lists for number in host_lists.numbers(one))


def moment(text: str) -> float:
    """Slurm prints local time, or a word such as Unknown."""
    try:
        return time.mktime(time.strptime(text, "%Y-%m-%dT%H:%M:%S"))
    except (ValueError, OverflowError):
        return 0


def id_of(found: Mapping[str, str]) -> str:
    if "ArrayJobId" in found:
        tasks = found.get("ArrayTaskId", "")
        return f"{found['ArrayJobId']}_{tasks if tasks.isdecimal() else f'[{tasks}]'}"
    if "HetJobId" in found:
        return f"{found['HetJobId']}+{found.get('HetJobOffset', 0)}"
    return found["JobId"]


def _job(record: str) -> SlurmJob:
    # The name is free text, and ends the first line.
    first, _, rest = record.partition("\n")
    ids, _, name = first.partition(" JobName=")
    found = control.fields(f"{ids}\n{rest}")

    def whole_line(key: str) -> str:
        line = re.search(rf"(?m)^ +{key}=(.*)$", rest)
        return line[1] if line and line[1] != "(null)" else ""

    held = re.findall(r"(?m)^ +Nodes=(\S+) CPU_IDs=.* GRES=(\S*)", rest)
    is_batch = found.get("BatchFlag", "0") != "0"
    return SlurmJob(
        number=found["JobId"],
        id=id_of(found),
        user=found.get("UserId", "").partition("(")[0],
        state=found.get("JobState", "UNKNOWN"),
        name=name,
        reason="" if found.get("Reason") == "None" else found.get("Reason", ""),
        exit_code=found.get("ExitCode", ""),
        steps_exit_code=found.get("DerivedExitCode", ""),
        submitted=moment(found.get("SubmitTime", "")),
        started=moment(found.get("StartTime", "")),
        nodes=host_lists.names(found.get("NodeList", "")),
        gres={node: gres for nodes, gres in held for node in host_lists.names(nodes)},
        command=whole_line("Command"),
        batch_host=found.get("BatchHost", "") if is_batch else "",
        stdout=whole_line("StdOut") if is_batch else "",
        stderr=whole_line("StdErr") if is_batch else "",
    )


def parse(text: str) -> list[SlurmJob]:
    """From `scontrol --details show job`."""
    return [_job(record) for record in re.split(r"(?m)^(?=JobId=\d)", text) if re.match(r"JobId=\d", record)]


def known(job_id: str = "", seconds: float = control.SECONDS) -> list[SlurmJob]:
    """All jobs, or those that go by this id, as an array's elements do. Ended ones stay for MinJobAge."""
    # scontrol takes no range of elements.
    wanted = [job_id.partition("_[")[0]] if job_id else []
    told = control.call("scontrol", "--all", "--details", "show", "job", *wanted, seconds=seconds)
    if not told.ok and not re.search(r"Invalid job id|Job \S+ not found", told.stdout + told.stderr):
        raise control.NoAnswerError(f"`scontrol show job` fails: {control.complaint(told)}", finding="slurm")
    return parse(told.stdout)


def by_number(number: str, seconds: float = control.SECONDS) -> SlurmJob | None:
    return next((one for one in known(number, seconds) if one.number == number), None)
