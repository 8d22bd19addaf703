"""What the NVIDIA driver's Xid numbers mean, and what each calls for. It follows NVIDIA's catalogue of October 2025."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

# What ringup_xid_actions may name, in place of the table's.
SITE_ACTIONS = ("ignore", "warn", "reset", "reboot", "replace")


class Action(Enum):
    MEND_PROGRAM = "That is usually a bug of the program, and says nothing against the node. Restart the job."
    RESTART = "Restart the job, and have the GPU checked if the Xid returns."
    NONE = "It calls for nothing at once."
    FOLLOW = "It only accompanies another Xid, or the end of a process."
    RESET = "Take the node out, and reset that GPU or reboot."
    REBOOT = "Take the node out, and reboot it."
    CHECK_LINKS = "Take the node out, and check its NVLinks."
    CHECK_POWER = "Take the node out, and check that GPU's power cables."


class Xid(NamedTuple):
    meaning: str
    action: Action
    # The id of the finding that it proves, if there is one.
    finding: str | None = None

    @property
    def condemns_node(self) -> bool:
        return self.action in (Action.RESET, Action.REBOOT, Action.CHECK_LINKS, Action.CHECK_POWER)


XIDS = {
    8: Xid("a GPU that stopped processing", Action.RESTART),
    11: Xid("an invalid or corrupted push buffer", Action.MEND_PROGRAM),
    13: Xid("an exception in a kernel, such as an address out of range", Action.MEND_PROGRAM),
    25: Xid("an invalid or illegal push buffer", Action.MEND_PROGRAM),
    31: Xid("a page fault in GPU memory", Action.MEND_PROGRAM),
    32: Xid("an invalid or corrupted push buffer", Action.MEND_PROGRAM),
    **dict.fromkeys((39, 40, 41), Xid("an exception in a copy engine", Action.RESTART)),
    43: Xid("a channel that was stopped after a program's fault", Action.NONE),
    45: Xid("the clean-up of a process that was ended", Action.FOLLOW),
    46: Xid("a GPU that stopped processing", Action.RESET),
    48: Xid("a double-bit ECC error", Action.RESET, "gpu-ecc"),
    54: Xid("a GPU without auxiliary power", Action.CHECK_POWER),
    62: Xid("a halt of the GPU's micro-controller", Action.RESET),
    63: Xid("a row of GPU memory that was marked for remapping", Action.NONE),
    64: Xid("a row of GPU memory that could not be remapped", Action.RESET, "gpu-ecc"),
    69: Xid("a class error in the graphics engine", Action.MEND_PROGRAM),
    74: Xid("an NVLink error", Action.CHECK_LINKS, "nvlink-error"),
    79: Xid("a GPU that has fallen off the bus", Action.REBOOT, "gpu-off-bus"),
    80: Xid("corrupted data sent to the GPU", Action.RESTART),
    92: Xid("a high rate of corrected ECC errors", Action.NONE),
    94: Xid("an ECC error that was contained to one process", Action.RESTART, "gpu-ecc"),
    95: Xid("an ECC error that was not contained", Action.RESET, "gpu-ecc"),
    109: Xid("a context switch that timed out", Action.RESET),
    110: Xid("a security fault in the GPU", Action.RESET),
    119: Xid("a call to the GSP that timed out", Action.RESET, "gsp-timeout"),
    120: Xid("an error in the GSP", Action.RESET, "gsp-timeout"),
    121: Xid("corrected errors on the link between the CPU and the GPU", Action.NONE),
    136: Xid("a link that failed its training", Action.RESET),
    140: Xid("an ECC error that the driver could not recover from", Action.RESET, "gpu-ecc"),
    143: Xid("a GPU that failed to initialise", Action.RESET),
    **dict.fromkeys(range(144, 151), Xid("an NVLink error", Action.CHECK_LINKS, "nvlink-error")),
    154: Xid("a note of the recovery that another Xid needs", Action.FOLLOW),
    155: Xid("an NVLink that went down", Action.RESET, "nvlink-error"),
    156: Xid("a part of the GPU that was retired", Action.RESET),
    158: Xid("a fatal timeout in the GPU", Action.RESET),
    171: Xid("an uncorrectable error in the GPU's DRAM", Action.FOLLOW, "gpu-ecc"),
    172: Xid("an uncorrectable error in the GPU's SRAM", Action.FOLLOW, "gpu-ecc"),
}


def numbers_of(finding: str) -> list[int]:
    return [number for number, xid in XIDS.items() if xid.finding == finding]


def numbers_that_call_for(*actions: Action) -> list[int]:
    return [number for number, xid in XIDS.items() if xid.action in actions and not xid.finding]


def pattern_of(numbers: Iterable[int]) -> str:
    """The kernel's line for any of these Xids, in lower case."""
    return rf"xid \((?:pci:)?[^)\n]{{1,40}}\): (?:{'|'.join(map(str, numbers))})\b"


def meaning_in(line: str) -> str:
    """A sentence on the Xid that a line reports, if it reports one that is known."""
    found = re.search(r"previous Xid (\d{1,4})", line) or re.search(r"Xid \([^)]*\): (\d{1,4})", line)
    xid = XIDS.get(int(found[1])) if found else None
    return f"Xid {found[1]} is {xid.meaning}." if found and xid else ""
