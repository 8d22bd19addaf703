"""Whether a job moves, and if not, for whom it waits. A rank is named only if the others surely wait for it."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._checks.running_jobs import stacks
from ....module_utils._checks.running_jobs.model import SECONDS
from ..findings import listing
from . import nccl, words
from .doing import Doing, is_at_same_line, only_spins
from .model import JobLook, Rank, RankFinding, State, Verdict

_WITHOUT_TRACING = "A job of `ringup run` tells its stacks without it."
_ASK_AGAIN = "Ask again: if they are still there, the job hangs."
_TO_GET_STACKS = {
    stacks.NO_PY_SPY: f"Add py-spy to ringup_pip_packages, or install it beside the job's Python. {_WITHOUT_TRACING}",
    stacks.FORBIDDEN: (
        "kernel.yama.ptrace_scope, or a container's rules, keep py-spy out. Run ringup.cluster.doctor, which looks "
        f"as root. {_WITHOUT_TRACING}"
    ),
    stacks.ANOTHER_USERS: "Ask as the job's user, or run ringup.cluster.doctor as root.",
    stacks.NO_CONNECTIONS: "Install iproute2 where the rank runs. If it is there, ask again.",
    stacks.SPAWNER: "Let `ringup run` or torchrun start the ranks, or run `py-spy dump` on each worker.",
    stacks.NO_PYTHON: "`gdb -p PID -batch -ex bt` there shows a rank's stack.",
}


def _still(job: JobLook, kind: str, hosts: list[str], ranks: list[int], evidence: str, fix: str) -> Verdict:
    seen = "" if job.has_timed_out else f"Job {job.name} made no progress between two looks, {SECONDS} s apart. "
    return Verdict(State.STILL, "", [RankFinding(kind, "error", hosts, f"{evidence}.", f"{seen}{fix}", ranks)])


def _accuse(job: JobLook, kind: str, odd: Sequence[Rank], evidence: str, fix: str) -> Verdict:
    """What most of a job does at once has a shared cause, and is no evidence against a host."""
    size = max(len(job.ranks), *(rank.look.size or 0 for rank in odd))
    hosts = words.hosts_of(odd) if 2 * len(odd) <= size or odd[0].doing is Doing.STOPPED else []
    return _still(job, kind, hosts, words.numbers_of(odd), evidence + words.others_wait(job, odd), fix)


def _unknown(evidence: str, fix: str) -> Verdict:
    return Verdict(State.UNKNOWN, "", [RankFinding("not-proven", "warning", [], f"{evidence}.", fix, [])])


def _stopped(job: JobLook, stopped: Sequence[Rank]) -> Verdict:
    if len(stopped) == len(job.ranks) and not (job.missing or job.has_timed_out):
        return Verdict(State.SUSPENDED, "All its ranks are stopped, as by a scheduler. SIGCONT resumes them.", [])
    first = stopped[0]
    if "t" in first.look.states:
        fix = f"A debugger holds pid {first.look.pid} on {first.host}. Let it go on there."
    else:
        fix = f"A signal stopped it. `kill -CONT {first.look.pid}` on {first.host} resumes it."
    if job.has_timed_out:
        fix = "Find out what stopped it, and restart the job."
    return _accuse(job, "rank-stuck", stopped, words.are(stopped, "stopped"), fix)


def _none_waits(job: JobLook, busy: Sequence[Rank], remark: str) -> Verdict:
    """The `busy` ranks may be waiting in a way that looks like work."""
    if idle := job.that(Doing.IDLE):
        return _unknown(f"{words.are(idle, 'idle')}; {words.are(busy, 'busy')}", _ASK_AGAIN)
    if job.frozen:
        return _unknown(f"{listing(job.frozen)} does not answer; {words.are(busy, 'busy')}", _ASK_AGAIN)
    if all(only_spins(rank.look) for rank in busy):
        return _unknown(words.all_are(busy, "busy"), f"A wait that spins looks like a long computation. {_ASK_AGAIN}")
    return Verdict(State.MOVING, remark, [])


def _working(job: JobLook, working: Sequence[Rank]) -> Verdict:
    if not (job.that(Doing.WAITS, Doing.MAY_WAIT) or job.has_timed_out):
        return _none_waits(job, working, "Its ranks are at work, and none waits for another.")
    written = next((one.look.activity.growing_file for one in working if one.look.activity), "")
    remark = f"{words.are(working, 'at work')}{f', writing {written}' if written else ''}"
    advice = "" if written or job.has_timed_out else " If that lasts longer than it should, it may be an endless loop."
    return Verdict(State.SLOW, f"{remark}{words.others_wait(job, working)}.{advice}", [])


def _missing(job: JobLook) -> Verdict:
    ranks, others = words.numbered(job.missing), words.others_wait(job, [])
    has_waiters = job.has_timed_out or job.that(Doing.WAITS, Doing.MAY_WAIT)
    if job.frozen and (has_waiters or not any(rank.is_active for rank in job.ranks)):
        which = f", with {ranks}," if job.missing else ""
        evidence = f"{listing(job.frozen)}{which} {'is' if len(job.frozen) == 1 else 'are'} frozen or cut off{others}"
        fix = "Look at its console and its link. If it does not come back, restart the job without it."
        return _still(job, "node-unreachable", job.frozen, job.missing, evidence, fix)
    fix = "It may have ended before the others, or run on a node that did not answer or is no member."
    return _unknown(f"No process of {ranks} was found{others}", fix)


def _idle(job: JobLook, idle: Sequence[Rank]) -> Verdict:
    notes = []
    for rank in idle[:1]:
        if rank.look.stopped_children:
            notes.append(f"Its child process {rank.look.stopped_children[0]} is stopped.")
        if rank.full_disks:
            notes.append(f"{listing(rank.full_disks)} on {rank.host} is full.")
        if set(rank.look.states) == {"D"}:
            notes.append("It is blocked in the kernel, as on a disk or a file server that does not answer.")
    fix = "It neither computes nor reads or writes. See what that line waits for."
    return _accuse(job, "rank-stuck", idle, words.are(idle), " ".join([*notes, fix]))


def _unread(job: JobLook, unread: Sequence[Rank]) -> Verdict:
    like = words.grouped(unread, lambda rank: rank.look.no_stack)[0]
    reason = like[0].look.no_stack or "its counters could not be read"
    evidence = f"The stack of {words.named(like)} was not read, because {reason}"
    if not any(rank.is_active for rank in job.ranks):
        evidence = f"No rank computes, reads or writes. {evidence}"
    return _unknown(evidence + words.others_wait(job, unread), _TO_GET_STACKS.get(reason, "Ask again."))


def _all_wait(job: JobLook) -> Verdict:
    if behind := nccl.behind(job):
        evidence = f"{words.are(behind)}, and behind in NCCL's count of collectives"
        fix = "It has skipped a collective, or its GPU is stuck. `nvidia-smi` and `journalctl -k` there tell which."
        return _accuse(job, "rank-stuck", behind, evidence, fix)
    evidence = words.all_are(job.ranks, "waiting")
    if job.that(Doing.MAY_WAIT):
        return _unknown(evidence, f"A long computation looks the same. {_ASK_AGAIN}")
    places = [rank.place for rank in job.ranks if rank.place]
    if any(place.makes_communicator for place in places) or all(place.is_once for place in places):
        return _unknown(evidence, f"That can take minutes in a large job. {_ASK_AGAIN}")
    groups = words.grouped(job.ranks, lambda rank: rank.place and (rank.place.call, rank.place.tensor))
    if len(groups) == 1 or any(place.is_point_to_point for place in places):
        fix = "No rank lags. Their tensors or groups may differ, or the network fails: run ringup.cluster.doctor."
        return _still(job, "rank-stuck", [], [], evidence, fix)
    fix = "The fault is the program's: all ranks must call the same collectives in the same order."
    # With several process groups, more than two places are only the wake of one fault.
    if len(groups) > 2 or len(groups[0]) == len(groups[1]):
        return _still(job, "rank-desync", [], [], f"The ranks are in different collectives: {evidence}", fix)
    return _accuse(job, "rank-desync", groups[1], words.are(groups[1], "in a different collective,"), fix)


def judge(job: JobLook) -> Verdict:
    if stopped := job.that(Doing.STOPPED):
        return _stopped(job, stopped)
    if job.that(Doing.ENDED) or not (job.ranks or job.frozen):
        return _unknown("Its ranks are starting or ending", "Ask again in a moment.")
    if job.that(Doing.MOVES) or nccl.has_moved(job):
        return Verdict(State.MOVING, "Its ranks come through their collectives.", [])
    if working := job.that(Doing.WORKS):
        return _working(job, working)
    if transferring := job.that(Doing.TRANSFERS):
        return _none_waits(job, transferring, "Its ranks move the data of a collective.")
    if job.missing or job.frozen:
        return _missing(job)
    idle, unread = job.that(Doing.IDLE), job.that(Doing.UNREAD)
    is_awaited = job.has_timed_out or job.that(Doing.WAITS)
    # Where the others only seem to wait, the idle ranks must not have moved on at all.
    seems_awaited = job.that(Doing.MAY_WAIT) and all(is_at_same_line(rank.look) for rank in idle)
    if idle and (is_awaited or seems_awaited) and not any(rank.is_active for rank in unread):
        return _idle(job, idle)
    if unread:
        return _unread(job, unread)
    if idle:
        fix = "No rank surely waits for another. If this lasts, see what that line waits for, such as a file server."
        return _unknown(words.all_are(idle, "idle") if len(idle) == len(job.ranks) else words.are(idle, "idle"), fix)
    return _all_wait(job)
