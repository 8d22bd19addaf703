"""`ringup health`, on a reading that the test gives it."""

import json

import pytest
from support import smi_reports

from plugins.module_utils._base import files, paths
from plugins.module_utils._checks.health.model import Gpus, Reading
from plugins.module_utils._checks.health.smi_report import cards_in
from plugins.plugin_utils._command import health as command
from plugins.plugin_utils._command import own_health
from plugins.plugin_utils._diagnosis.health.clocks import Offset

BUSES = [smi_reports.bus(index) for index in range(8)]
CARDS = cards_in(smi_reports.report(*map(smi_reports.gpu, range(8))))


@pytest.fixture
def health(tmp_path, monkeypatch, capsys):
    def run(gpus, counts=(8, 8, 8), settings=None, offsets=(0, 0), in_job=False):
        """This node is the first of `counts`, which are the numbers of GPUs in the roster."""
        members = [{"hostname": f"node{at}", "gpus": ["2330"] * count} for at, count in enumerate(counts)]
        roster = files.state_text(paths.ROSTER_FORMAT, members=members, users=[command.own_account().pw_name])
        for name, text in (("ROSTER", roster), ("HEALTH_SETTINGS", settings)):
            monkeypatch.setattr(paths, name, str(tmp_path / name))
            if text:
                (tmp_path / name).write_text(text)
        monkeypatch.setattr(command, "own_hostname", lambda: "node0")
        monkeypatch.setattr(own_health, "read", lambda *_: Reading(gpus))
        monkeypatch.setattr(own_health, "_ports", list)
        monkeypatch.setattr(command, "_offset", lambda peer: Offset(*[offsets[int(peer[-1]) - 1]] * 2))
        if in_job:
            monkeypatch.setenv("SLURM_JOB_ID", "7")
            monkeypatch.setattr(own_health.os, "geteuid", lambda: 1000)
        status = command.health(as_json=True, timeout=None)
        return status, [one["id"] for one in json.loads(capsys.readouterr().out)["findings"]]

    return run


SOUND, SEVEN = Gpus(CARDS, BUSES), Gpus(CARDS[:7], BUSES[:7])
MISMATCH = Gpus(on_bus=BUSES, error="Failed to initialize NVML: Driver/library version mismatch")


def expecting(count):
    return files.state_text(paths.HEALTH_FORMAT, expect={"gpus": count})


@pytest.mark.parametrize(
    ("gpus", "options", "told"),
    [
        (SOUND, {}, (0, [])),
        (SEVEN, {}, (2, ["gpu-missing"])),
        (SEVEN, {"counts": (7, 8, 8)}, (1, ["gpu-missing"])),
        (SEVEN, {"settings": expecting(7)}, (0, [])),
        (SEVEN, {"counts": (7, 7, 7), "settings": expecting(8)}, (2, ["gpu-missing"])),
        (Gpus(), {}, (2, ["gpu-missing"])),
        (Gpus(), {"counts": (0, 8, 8)}, (0, [])),
        (MISMATCH, {}, (2, ["driver-library-mismatch"])),
        (MISMATCH, {"in_job": True}, (2, ["driver-library-mismatch"])),
        (Gpus(CARDS[:2], BUSES), {"in_job": True}, (0, [])),
        (Gpus(on_bus=BUSES, error="No devices were found"), {"in_job": True}, (0, [])),
        (Gpus(on_bus=BUSES, reboot_for="nouveau holds the GPUs"), {}, (1, ["reboot-pending"])),
        (SOUND, {"settings": "{"}, (1, ["not-proven"])),
        (SOUND, {"settings": '{"format": 2}'}, (1, ["not-proven"])),
        (SOUND, {"offsets": (60, 60)}, (1, ["clock-skew"])),
        (SOUND, {"offsets": (60, 0)}, (0, [])),
    ],
)
def test_the_status_and_the_findings(health, gpus, options, told):
    assert health(gpus, **options) == told
