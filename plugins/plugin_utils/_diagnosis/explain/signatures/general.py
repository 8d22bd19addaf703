"""Lines that name no cause: those of healthy jobs, and those that only show that something failed."""

from __future__ import annotations

from ..model import Clue, Signature, Strength, hint

# However alarming their words, healthy jobs print these.
ROUTINE = "|".join(
    (
        r"[nr]ccl info ",
        r"(?:net|tuner|profiler|env)/plugin",
        r"libnccl-(?:net|tuner|profiler)",
        r"failed to open libibverbs",
        r"(?:could not|couldn't) (?:load|open) (?:dynamic|cuda) library",
        r"unable to register cu\w{2,6} factory",
        r"\(ignored\)",
        r"failed to load image python extension",
        r"address family not supported",
        r"(?:warn(?:ing)?|info)\b.{0,200}no module named",
        r"no module named.{0,200}(?:falling back|skipping|disabl|optional|continu)",
        r"debug\d: ",
    )
)

# What the ranks and the launcher say once another rank has gone.
AFTERMATH = (
    r"connection closed by (?:remote )?peer",
    "connection reset by peer",
    "peer process has unexpectedly disconnected",
    "remote process exited or there was a network error",
    "unable to reliably start one or more daemons",
    "lost communication with a remote daemon",
    "daemon has unexpectedly failed",
    r"terminated normally, but \d+ process",
    "exited with non-zero status",
    "has exited due to process rank",
    "mpi_abort was invoked",
    "childfailederror",
    "horovod has been shut down",
    r"traceback \(most recent call last\)",
    "terminate called ",
)
# A rank that dies like this makes its peers print what looks like a fault of the network.
CRASHES = ("out of memory", "segmentation fault", "nvrm: xid", "killed$")
_ECHO = "|".join(AFTERMATH)

UNKNOWN = Signature(
    "unknown",
    "RuntimeError: the loss is not a number",
    "The log shows a failure, but no cause that is known here.",
    "Start with that line and the rank that failed first. A run with NCCL_DEBUG=INFO says more, and"
    " ringup.cluster.run_smoke tests the cluster itself.",
    (
        Clue(
            Strength.LIKELY,
            (
                # Training logs are full of "error: 0.12" and "errors: 0".
                r"error: (?![-+]?[\d.]|nan\b|none\b|n/a)",
                r"error: (?<=[a-z]error: )-?\d+ [a-z]{2}",
                r"exception: ",
                r"assertionerror$",
                r"fatal(?::|\]| error| python error)",
                r"nccl warn .{0,200}(?:fail|error|unable|cannot |could not|invalid|timeout|timed out)",
                r"test (?:\w{1,8} )?failure",
                r"an error occurred in ",
                r"error_log: ",
                r"ucx +error ",
                r"cuda (?:error|failure)",
                r"nccl error",
                r"core dumped",
                "bus error",
                r"exited on signal",
                r"collective operation timeout",
                r"command not found",
                r"no space left on device",
                *CRASHES,
                r"cancelled at \d",
                r"exited with (?:exit )?(?:code|status):? [1-9]",
                r"failed!",
                r"error (?<=\] error )\d",
            ),
            unless=rf"{_ECHO}|warning|net_fastsocket|\b(?:raise|except) |last error:|\bno (?:fatal )?error",
        ),
        Clue(Strength.LIKELY, (r"e: (?:unable|failed|sub-process|package|could not|unmet)",), beside=r"(?:^|\s)e: "),
        Clue(Strength.LIKELY, (r"error\b",), beside=r"\[error\]| - error - |\d error ", unless=rf"{_ECHO}|error +\d"),
        hint(*AFTERMATH),
    ),
)
