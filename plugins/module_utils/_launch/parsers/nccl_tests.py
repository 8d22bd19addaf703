"""Read the output of nccl-tests' all_reduce_perf."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from ..allreduce import Allreduce, Row, average_busbw

_INVISIBLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\0")
_CLOCK = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ]|(?:[A-Z][a-z]{2} +){1,2}\d\d? )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_TIME = re.compile(rf"^\s*(?:\[(?:{_CLOCK}(?: \d{{4}})?| *\d+\.\d+)\]|{_CLOCK}|\d{{10}}\.\d+)(?::| \|)?")
_MPIRUN_TAG = re.compile(r"\[((?:[^\s\[\],]+,)?\d+)\](?:\[[^\[\]]*\])?<std(?:out|err)>:")
# As written by srun, pdsh, MPICH, kubectl and docker compose.
_LABEL = re.compile(r"\s*([\w.-]+:|\[[\w./-]+\]|[\w.-]+ +\|)(?= |$)")
_NCCL_LOG = re.compile(r":\d+:\d+ \[\d+\] (?:\S+ )?NCCL [A-Z]+|NCCL version \d")
_NAMED_HOST = re.compile(r"^([\w.-]+):\d+:\d+ \[\d+\] | on +(\S+) device ")

_NUMBER = r"\d+(?:\.\d+)?(?:e[+-]\d\d+)?"
_OPERATION = r"sum|prod|max|min|avg|mulsum"
_FIELD = re.compile(rf"-1|N/A|{_OPERATION}|0(?![.e])|{_NUMBER}")
_FIGURE = re.compile(rf"\s+(?:-1|N/A|-?nan|inf|{_NUMBER})(?!\S)")
_COUNT = re.compile(r"N/A|\d+|\d(?:\.\d+)?e\+\d\d")
_DELTA = re.compile(r"N/A|-?nan|inf|\de[+-]\d\d+")
_ROW = re.compile(
    r"(?<!\S)(\d+)\s+(\d+)\s+(u?int\d*|char|half|b?float\d*|double|fp?8\w+|bf8\w*)\b"
    rf"(?:\s+({_OPERATION}|none)\b)?(.*)"
)
_PROGRAM = re.compile(r"Collective test starting: *(\S+)")
_OTHER_PROGRAM = re.compile(r"gather|scatter|broadcast|alltoall|sendrecv|hypercube|(?<![a-z_])reduce_perf")
_OPTIONS = re.compile(r"nThread \d+ nGpus \d+(?: minBytes (\d+) maxBytes \d+ step: (\d+)\((factor|bytes)\))?")
_RANK = re.compile(r"#\s+Rank +(\d+)(?: Group +(\d+))?(?: Pid +(\d+))? on +(\S+) device ")
_COLUMNS = re.compile(r"(?:size\s+count|bytes\s+N)\s+type\s")
_VERDICT = re.compile(r"Out of bounds values\s*:\s*(\d+)\s")
_AVERAGE = re.compile(rf"Avg bus bandwidth\s*:\s*({_NUMBER})(?!\S)")
_FAILURE = re.compile(
    r"Test (?:NCCL |CUDA |HIP )?failure|Test timeout|(?:NCCL|Cuda) failure \S+:\d|Bitwise mismatches\s*:\s*[1-9]"
    r"|exited on signal|exited with non-zero status|MPI_ABORT was invoked|srun: error: .*task"
)

# A type's size, and the largest error for each added rank that nccl-tests accepted before it counted wrong values.
_TYPES = {"half": (2, 1e-2), "bfloat16": (2, 1e-2), "float": (4, 1e-5), "double": (8, 1e-12)}
# Columns in half a row: time, algbw, busbw and the check, then #bitdiff, the four of -I, or both.
_HALF_WIDTHS = (4, 5, 8, 9)


class _Stage(IntEnum):
    """The parts of a run's output, in the order in which they are printed."""

    NEW = 0
    BANNER = 1
    PROGRAM = 2
    OPTIONS = 3
    RANKS = 4
    COLUMNS = 5
    ROWS = 6
    VERDICT = 7
    AVERAGE = 8


@dataclass(frozen=True)
class _Half:
    """Figures stay as printed, because their digits tell how they were rounded."""

    time: str
    algbw: str
    busbw: str
    check: str


@dataclass(frozen=True)
class _Measurement:
    size: int
    type: str
    operation: str
    halves: tuple[_Half, _Half]
    has_deltas: bool
    other_collective: bool

    @property
    def checks(self) -> list[float]:
        return [float(half.check) for half in self.halves if half.check != "N/A"]


@dataclass(frozen=True)
class _Rank:
    host: str
    group: str | None


@dataclass
class _Run:
    stream: str
    first_line: int
    last_line: int = 0
    stage: _Stage = _Stage.NEW
    program: str = ""
    next_size: int | None = None
    factor: int = 1
    step: int = 0
    ranks: dict[int, _Rank] = field(default_factory=dict)
    error_column: bool = False
    rows: list[_Measurement] = field(default_factory=list)
    out_of_bounds: int | None = None
    average: float | None = None
    failed: bool = False

    def expects(self, size: int) -> bool:
        # Sizes are rounded down to whole elements.
        return self.next_size is not None and 0 <= self.next_size - size < 8

    def has_room_for(self, row: _Measurement) -> bool:
        if self.stage > _Stage.ROWS:
            return False
        if not self.rows or self.expects(row.size):
            return True
        last = self.rows[-1]
        return (row.type, row.operation) != (last.type, last.operation) or row.size > last.size or not last.size

    def mean_busbw(self) -> float:
        """The average that the footer should show, which covers the out-of-place and the in-place half."""
        return sum(float(half.busbw) for row in self.rows for half in row.halves) / max(2 * len(self.rows), 1)


def parse(text: str) -> list[Allreduce]:
    """One entry for each run, in the order in which they began.

    Runs printed at once without tags are kept apart, but nothing says which of them a row belongs to.
    """
    reader = _Reader()
    lines = _lines(text)
    for number, (stream, line) in enumerate(lines, 1):
        reader.read(stream, line, last=number == len(lines))
    return [_result(run) for run in reader.runs if run.stage > _Stage.BANNER and _is_allreduce(run)]


def _lines(text: str) -> list[tuple[str, str]]:
    """Each line with the process that printed it, as far as tags tell, and without NCCL's own log."""
    lines = [piece for line in _INVISIBLE.sub("", text).replace("\xa0", " ").splitlines() for piece in _untag(line)]
    hosts = {found[1] or found[2] for _, line in lines for found in [_NAMED_HOST.search(line.lstrip())] if found}
    cleaned = ((stream, _without_log(line, hosts)) for stream, line in lines)
    return [(stream, line) for stream, line in cleaned if line.strip()]


def _untag(line: str) -> Iterator[tuple[str, str]]:
    # mpirun tags each write, so one line may hold pieces from several processes.
    start, *tagged = _MPIRUN_TAG.split(line)
    start = _TIME.sub("", start)
    label = _LABEL.match(start)
    source = label[1] if label else ""
    yield source, _TIME.sub("", start[label.end() :]) if label else start
    for tag, piece in zip(tagged[::2], tagged[1::2]):
        yield source + tag, _TIME.sub("", piece)


def _without_log(line: str, hosts: set[str]) -> str:
    found = _NCCL_LOG.search(line)
    if not found:
        return line
    before = line[: found.start()]
    if found[0].startswith("NCCL"):
        return before
    # The log line opens with a host name, which nothing separates from the field before it.
    kept, _, word = before.rpartition(" ")
    for at in range(len(word)):
        if word[at:] in hosts:
            return re.sub(rf"\[{_CLOCK}\] $", "", f"{kept} {word[:at]}")
    last_field = _FIELD.match(word)
    return f"{kept} {last_field[0] if last_field else ''}"


class _Reader:
    """Gives each line to a run that still lacks it, and begins another run when none does."""

    def __init__(self) -> None:
        self.runs: list[_Run] = []
        self._line = 0
        self._unfinished_rows: dict[str, str] = {}

    def read(self, stream: str, line: str, last: bool) -> None:
        self._line += 1
        if _FAILURE.search(line):
            self._failure(stream)
        elif _ROW.search(line):
            self._lose_row(stream)
            self._row(stream, line, last)
        elif stream in self._unfinished_rows and _FIGURE.match(" " + line):
            self._row(stream, f"{self._unfinished_rows.pop(stream)} {line}", last)
        elif found := _VERDICT.search(line):
            self._verdict(stream, int(found[1]))
        elif found := _AVERAGE.search(line):
            self._average(stream, found[1], "FAILED" in line, at_end=last and found.end() == len(line))
        elif found := _RANK.search(line):
            self._rank(stream, int(found[1]), _Rank(found[4], found[2]), has_pid=bool(found[3]))
        else:
            self._heading(stream, line)

    def _before(self, stream: str, stage: _Stage) -> list[_Run]:
        """The stream's runs that have not reached `stage`, the likeliest owner of the next line first.

        Concurrent runs print in turn. A run that has been silent since the newest began may be dead, and comes last.
        """
        runs = [run for run in self.runs if run.stream == stream and run.stage < stage]
        live = [run for run in runs if run.last_line >= runs[-1].first_line]
        silent = [run for run in reversed(runs) if run.last_line < runs[-1].first_line]
        return sorted(live, key=lambda run: run.last_line) + silent

    def _advance(self, stream: str, stage: _Stage, candidates: list[_Run] | None = None) -> _Run:
        candidates = self._before(stream, stage) if candidates is None else candidates
        if not candidates:
            self.runs.append(_Run(stream, self._line))
        run = candidates[0] if candidates else self.runs[-1]
        run.stage, run.last_line = max(run.stage, stage), self._line
        return run

    def _heading(self, stream: str, line: str) -> None:
        if "nccl-tests version " in line:
            self._advance(stream, _Stage.BANNER)
        elif found := _PROGRAM.search(line):
            self._advance(stream, _Stage.PROGRAM).program = found[1]
        elif found := _OPTIONS.search(line):
            run = self._advance(stream, _Stage.OPTIONS)
            if found[1]:
                run.next_size = int(found[1])
                run.factor, run.step = (int(found[2]), 0) if found[3] == "factor" else (1, int(found[2]))
        elif _COLUMNS.search(line):
            runs = sorted(self._before(stream, _Stage.COLUMNS), key=lambda run: not run.ranks)
            self._advance(stream, _Stage.COLUMNS, runs).error_column = "error" in line.split()

    def _rank(self, stream: str, number: int, rank: _Rank, has_pid: bool) -> None:
        runs = self._before(stream, _Stage.COLUMNS)
        if not has_pid and number:
            # In 1.0.0 each process prints its own line, under its own tag.
            runs += [run for run in reversed(self.runs) if run.stage < _Stage.VERDICT]
        runs = [run for run in runs if number not in run.ranks]
        # A one-node run may have been given the table of another that is printed at the same time.
        began = min((run.first_line for run in runs), default=0)
        runs += [
            run
            for run in self.runs
            if run.stream == stream
            and (run.stage < _Stage.VERDICT or run.last_line > began)
            and len(run.ranks) == number
            and set(run.ranks.values()) == {rank}
        ]
        runs.sort(key=lambda run: run.ranks.get(number - 1) != rank)
        self._advance(stream, _Stage.RANKS, runs).ranks[number] = rank

    def _row(self, stream: str, line: str, last: bool) -> None:
        row = _measurement(line, may_be_cut=last)
        if row is None:
            self._unfinished_rows[stream] = line.rstrip()
            return
        runs = [run for run in self._before(stream, _Stage.VERDICT) if run.has_room_for(row)]
        runs.sort(key=lambda run: -run.rows[-1].size if run.rows else 1)
        due = [run for run in self._before(stream, _Stage.VERDICT) if run.expects(row.size)]
        due.sort(key=lambda run: run.stage < _Stage.COLUMNS)
        run = self._advance(stream, _Stage.ROWS, due or runs)
        run.rows.append(row)
        if run.next_size is not None and run.expects(row.size):
            run.next_size = run.next_size * run.factor + run.step

    def _lose_row(self, stream: str) -> None:
        """A row that never ended leaves a gap in its run, even if a footer follows."""
        if self._unfinished_rows.pop(stream, None):
            runs = self._before(stream, _Stage.VERDICT)
            if len(runs) == 1:
                runs[0].failed = True

    def _verdict(self, stream: str, count: int) -> None:
        self._lose_row(stream)
        runs = [run for run in self._before(stream, _Stage.VERDICT) if run.rows]
        if runs:
            # A run that is furthest along has ended, unless it is an older one that was cut off.
            run = max(runs, key=lambda run: (not _superseded(run, runs), len(run.rows)))
            self._advance(stream, _Stage.VERDICT, [run]).out_of_bounds = count

    def _average(self, stream: str, figure: str, failed: bool, at_end: bool) -> None:
        runs = [run for run in self._before(stream, _Stage.AVERAGE) if run.rows]
        if not runs:
            return
        newest = max(run.first_line for run in runs)
        run = min(runs, key=lambda run: (-run.stage, run.last_line < newest, abs(run.mean_busbw() - float(figure))))
        mean = run.mean_busbw()
        lost_digits = at_end and f"{mean:.2f}".startswith(figure) and mean - float(figure) > 0.01
        if not lost_digits:
            run.stage, run.average = _Stage.AVERAGE, float(figure)
            run.failed |= failed

    def _failure(self, stream: str) -> None:
        # Any rank may report a failure, but only the first prints the table.
        runs = [run for run in self.runs if run.stream == stream] or self.runs
        suspects = [run for run in runs if run.stage < _Stage.AVERAGE] or runs[-1:]
        # With several suspects none is marked: the one that failed will lack its footer, and so be incomplete.
        if len(suspects) == 1:
            suspects[0].failed = True


def _superseded(run: _Run, runs: list[_Run]) -> bool:
    """Whether the newest run sweeps other sizes, and so was not launched together with this one."""
    return run.rows[0].size != max(runs, key=lambda other: other.first_line).rows[0].size


def _measurement(line: str, may_be_cut: bool) -> _Measurement | None:
    """The row on this line, or None unless all of it is there."""
    head = _ROW.search(line)
    if not head:
        return None
    size, count, kind, operation, rest = head.groups()
    cells = []
    while cell := _FIGURE.match(rest):
        cells.append(cell[0])
        rest = rest[cell.end() :]
    root = cells.pop(0).strip() if cells and (cells[0].strip() == "-1" or len(cells) == 9) else None
    width, odd = divmod(len(cells), 2)
    if odd or width not in _HALF_WIDTHS:
        return None
    first, second = (_Half(*(cell.strip() for cell in cells[at : at + 4])) for at in (0, width))
    if not all(re.fullmatch(_NUMBER, text) for half in (first, second) for text in (half.time, half.algbw, half.busbw)):
        return None
    counts = root is not None and all(_COUNT.fullmatch(half.check) for half in (first, second))
    if not counts and not all(_DELTA.fullmatch(half.check) for half in (first, second)):
        return None
    if counts and may_be_cut and not rest and _lost_digits(cells[3], cells[width + 3]):
        return None
    other = (
        operation in (None, "none")
        or root not in (None, "-1")
        # reduce_scatter counts one rank's share of the elements.
        or int(count) * _type_size(kind) != int(size)
    )
    return _Measurement(int(size), kind, operation or "", (first, second), not counts, other)


def _lost_digits(first: str, second: str) -> bool:
    """Counts are aligned to the right in at least seven characters, so one that was cut is too narrow."""
    whole = second.strip() == "N/A" or "e" in second or (second.strip() == "0" and len(second) >= 7)
    return not whole and len(second) < len(first)


def _type_size(kind: str) -> int:
    if kind in _TYPES:
        return _TYPES[kind][0]
    bits = re.search(r"\d+", kind)
    if bits:
        return int(bits[0]) // 8
    return 1 if kind == "char" else 4


def _members(run: _Run) -> dict[int, _Rank]:
    """The ranks of the first group. NCCL_TESTS_SPLIT makes groups that each run their own all-reduce."""
    ranks = sorted(run.ranks.items())
    return {number: rank for number, rank in ranks if rank.group == ranks[0][1].group}


def _rank_count(run: _Run) -> int:
    members = _members(run)
    if not members:
        return _ranks_from_bandwidth(run)
    # A paste may begin partway through the list.
    return max(members) + 1 if len(members) == len(run.ranks) else len(members)


def _ranks_from_bandwidth(run: _Run) -> int:
    """The only n, if there is just one, for which busbw = algbw * 2(n-1)/n within the rounding of every row."""
    low, high = 0.0, 2.0
    for half in (half for row in run.rows for half in row.halves):
        (least_alg, most_alg), (least_bus, most_bus) = _before_rounding(half.algbw), _before_rounding(half.busbw)
        low = max(low, least_bus / most_alg)
        if least_alg > 0:
            high = min(high, most_bus / least_alg)
    if not low <= high < 2:
        return 0
    fewest, most = math.ceil(2 / (2 - low) - 1e-9), math.floor(2 / (2 - high) + 1e-9)
    return fewest if fewest == most else 0


def _before_rounding(figure: str) -> tuple[float, float]:
    digits, _, exponent = figure.partition("e")
    margin = float(f"0.5e{int(exponent or 0) - len(digits.partition('.')[2])}")
    return float(figure) - margin, float(figure) + margin


def _is_allreduce(run: _Run) -> bool:
    if "all_reduce" in run.program:
        return True
    if _OTHER_PROGRAM.search(run.program) or any(row.other_collective for row in run.rows):
        return False
    # sendrecv prints the table of a two-rank all-reduce, but never checks in place.
    if _ranks_from_bandwidth(run) == 2:
        half_checked = all(len(row.checks) == 1 for row in run.rows)
        return _rank_count(run) == 2 and not half_checked
    return True


def _wrong(run: _Run, ranks: int) -> list[int | None]:
    """The wrong values in each row. Old versions print no count, so a half that is too far off counts as 1."""
    if not run.error_column and not any(row.has_deltas or "0e+00" in row.halves[0].check for row in run.rows):
        return [int(sum(row.checks)) if row.checks else None for row in run.rows]
    excess = [[_excess(delta, row.type, ranks) for delta in row.checks] for row in run.rows]
    worst = max((value for row in excess for value in row), default=0.0)

    def too_far(value: float) -> bool:
        # The footer outranks our limits, since it was judged before the deltas were rounded to one digit.
        if run.out_of_bounds == 0:
            return math.isinf(value)
        return value > 1 or (run.out_of_bounds is not None and value == worst)

    return [sum(map(too_far, row)) if row else None for row in excess]


def _excess(delta: float, kind: str, ranks: int) -> float:
    tolerance = _TYPES[kind][1] if kind in _TYPES else 1e-200
    return math.inf if math.isnan(delta) else delta / (tolerance * max(ranks - 1, 1))


def _microseconds(time: str) -> float:
    # Only 1.0.0 prints three decimals, and it prints milliseconds.
    return round(float(time) * 1000, 2) if re.fullmatch(r"\d+\.\d{3}", time) else float(time)


def _result(run: _Run) -> Allreduce:
    ranks = _rank_count(run)
    rows = [
        Row(row.size, _microseconds(row.halves[0].time), float(row.halves[0].algbw), float(row.halves[0].busbw), wrong)
        for row, wrong in zip(run.rows, _wrong(run, ranks))
    ]
    failed = run.failed or run.out_of_bounds or any(row.wrong for row in rows)
    return Allreduce(
        backend="nccl-tests",
        ranks=ranks,
        hosts=list(dict.fromkeys(rank.host for rank in _members(run).values())),
        complete=run.average is not None and not failed,
        avg_busbw=average_busbw(rows) if run.average is None else run.average,
        rows=rows,
    )
