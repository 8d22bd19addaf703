"""The one error that node-side code raises on purpose, and how a module reports it."""

from __future__ import annotations

import locale
from collections.abc import Callable
from typing import Any


class NodeError(Exception):
    """Something is wrong on this machine. The message says what was seen and what to do."""

    def __init__(self, message: str, **result: Any) -> None:
        super().__init__(message)
        self.result = result


def done(steps: list[str]) -> dict[str, Any]:
    """The result of a module that did, or in check mode would do, these steps."""
    return {"changed": bool(steps), "done": steps, "diff": {"prepared": "\n".join(steps)}}


def run_module(module: Any, work: Callable[[], dict[str, Any]]) -> None:
    """End an AnsibleModule with the result of `work`, or with its error as a message instead of a traceback."""
    # AnsibleModule has set the node's locale, but the controller recognises errors by their English text.
    locale.setlocale(locale.LC_MESSAGES, "C")
    try:
        result = work()
    except NodeError as error:
        module.fail_json(msg=str(error), **error.result)
    except OSError as error:
        module.fail_json(msg=str(error))
    else:
        module.exit_json(**result)
