import pytest
from support import smi_reports
from support.observations import observed
from support.rdma import h100s
from support.surveys import node, plan

from plugins.module_utils._checks.gpu_state.model import Gpu, GpuState
from plugins.module_utils._checks.health.model import Gpus, Reading
from plugins.module_utils._checks.health.smi_report import cards_in
from plugins.module_utils._checks.health.steps import HEALTH
from plugins.plugin_utils._checks.gpu_state import ready
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._plan.mode import Mode

MISSING, UNSEEN = ("gpu-missing", "error"), ("gpu-missing", "warning")


def seen_of(on_bus, shown, expected=0, **gpus):
    one = node(1, {"expect": {"gpus": expected}}, pci=h100s(on_bus))
    states = {"node1": GpuState(gpus=[Gpu("H100")] * shown)} if on_bus else {}
    seen = observed([one], plan(one, mode=Mode.SMOKE), gpus=states)
    cards = cards_in(smi_reports.report(*map(smi_reports.gpu, range(shown))))
    seen.results[HEALTH.name] = {"node1": Reading(Gpus(cards, list(map(smi_reports.bus, range(on_bus))), **gpus))}
    return seen


def told(seen):
    return [(finding.id, finding.severity) for finding in diagnose(seen, proof_expected=False)]


@pytest.mark.parametrize(
    ("expected", "on_bus", "shown", "findings"),
    [
        (4, 4, 4, []),
        (2, 4, 4, []),
        (4, 3, 3, [MISSING]),
        (4, 4, 3, [MISSING, UNSEEN]),
        (0, 4, 3, [UNSEEN]),
        (4, 0, 0, [MISSING]),
        (0, 0, 0, []),
        (4, 4, 0, [("module-not-built", "error")]),
    ],
)
def test_a_node_with_too_few_gpus(expected, on_bus, shown, findings):
    assert told(seen_of(on_bus, shown, expected)) == findings


@pytest.mark.parametrize(
    ("shown", "gpus", "kind"),
    [
        (0, {"lost": ["0000:03:00.0"], "error": "Unable to determine"}, "gpu-off-bus"),
        (3, {"lost": ["0000:03:00.0"]}, "gpu-off-bus"),
        (0, {"hangs": True, "error": "no answer"}, "driver-hangs"),
    ],
)
def test_a_lost_gpu_or_a_hang_is_told_once_and_nothing_is_started_there(shown, gpus, kind):
    seen = seen_of(4, shown, 4, **gpus)
    assert (told(seen), ready(seen)) == ([(kind, "error")], {})
