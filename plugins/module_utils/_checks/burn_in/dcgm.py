"""Reading the output of `dcgmi diag -j`, of DCGM 2 to 4."""

from __future__ import annotations

import json
import re
from typing import Any

from .model import Dcgm, DcgmProblem

# What each level may take at most, which is some three times the usual.
SECONDS = {1: 120, 2: 900, 3: 2 * 3600, 4: 7 * 3600}


def _texts(warnings: Any) -> list[str]:
    """One text, or a list of texts or of objects, by version."""
    items = warnings if isinstance(warnings, list) else [warnings]
    return [str(one.get("warning", "") if isinstance(one, dict) else one) for one in items if one]


def _gpus(result: dict[str, Any]) -> list[int]:
    if result.get("entity_group", "GPU") != "GPU":
        return []
    named = next((result[key] for key in ("entity_id", "gpu_id", "gpu_ids") if key in result), "")
    return [int(number) for number in re.findall(r"[0-9]+", str(named))]


def _report_in(output: str) -> dict[str, Any]:
    """Lines of plain text may come before the JSON."""
    for start in re.finditer(r"(?m)^\{", output):
        document = json.JSONDecoder().raw_decode(output, start.start())[0]
        return dict(document.get("DCGM Diagnostic") or document["DCGM GPU Diagnostic"])
    raise ValueError(output)


def parse(output: str) -> Dcgm:
    """Raises ValueError, with DCGM's own words, unless some test has run."""
    dcgm = Dcgm()
    try:
        report = _report_in(output)
        for category in report.get("test_categories", []):
            for test in category["tests"]:
                name, results = str(test["name"]), [*test.get("results", [])]
                statuses = {str(one["status"]).capitalize() for one in results}
                if "test_summary" in test and not statuses & {"Fail", "Warn"}:
                    results.append(test["test_summary"])
                before = len(dcgm.problems)
                for one in results:
                    if (status := str(one["status"]).capitalize()) in ("Fail", "Warn"):
                        text = " ".join(_texts(one.get("warnings")))[:400]
                        dcgm.problems.append(
                            DcgmProblem(name, status, category["category"] == "Deployment", _gpus(one), text)
                        )
                if len(dcgm.problems) == before:
                    is_whole = all(str(one["status"]).capitalize() == "Pass" for one in results if _gpus(one))
                    (dcgm.passed if "Pass" in statuses and is_whole else dcgm.skipped).append(name)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError(" ".join(output.split())[:300] or "it printed nothing") from None
    if not dcgm.problems and (report.get("runtime_error") or not dcgm.passed):
        raise ValueError(" ".join(str(report.get("runtime_error", "it ran no test")).split())[:300])
    return dcgm
