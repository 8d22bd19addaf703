"""The findings in output of nvidia-smi that someone has saved."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ....module_utils._base.commands import Outcome
from ....module_utils._checks.health.model import Reading
from ....module_utils._checks.health.reading import gpus_in
from ....module_utils._checks.health.smi_report import with_links
from ..findings import Finding, merged
from .counts import fewer_than_peers
from .faults import findings_of
from .node import gpu_faults, no_report


def saved_findings(outputs: Mapping[str, str]) -> list[Finding]:
    findings, builds = [], {}
    for host, text in outputs.items():
        gpus = gpus_in(Outcome(0, text if text.strip() else "the text is empty", ""))
        gpus = replace(gpus, cards=with_links(gpus.cards, text))
        findings += [*findings_of(host, gpus, gpu_faults(Reading(gpus), {})), *no_report(host, gpus)]
        if gpus.cards and not gpus.lost:
            builds[host] = (gpus.cards[0].name, [card.bus for card in gpus.cards])
    return merged([*findings, *fewer_than_peers(builds)])
