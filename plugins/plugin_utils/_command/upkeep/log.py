"""The checks' lines in the system's log, under the tag `ringup`."""

from __future__ import annotations

import syslog

from ..terminal import printable
from .result import Result


def say(line: str) -> None:
    syslog.openlog("ringup", facility=syslog.LOG_DAEMON)
    syslog.syslog(syslog.LOG_WARNING, printable(line))


def _gist(result: Result) -> object:
    """Without the evidence, in which a count or a temperature may change at each check."""
    return {(one.id, one.severity) for one in result.findings if one.severity != "info"}, result.verdict


def tell_changes(before: Result, now: Result) -> None:
    if _gist(now) != _gist(before):
        for finding in now.findings:
            if finding.severity != "info":
                say(f"{finding.headline} {finding.fix}")
        say(f"The verdict is now {now.verdict}.")
    if now.failure and now.failure != before.failure:
        say(f"The check itself failed: {now.failure}")
    if now.service.fault and now.service.fault != before.service.fault:
        say(f"The node can neither be drained nor put back: {now.service.fault}")
    if now.service.remark and now.service.remark != before.service.remark:
        say(now.service.remark)
