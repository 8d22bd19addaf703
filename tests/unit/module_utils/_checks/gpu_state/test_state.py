"""Busy GPUs and MIG, from a stand-in for nvidia-smi that answers every query out of one XML report."""

from xml.etree import ElementTree

import pytest
from support.lab import ROOT

from plugins.module_utils._base.commands import Outcome
from plugins.module_utils._checks.gpu_state import state

SAMPLES = ROOT.parent / "shared/samples/hardware"
XORG = ("G", "/usr/lib/xorg/Xorg", 597)
REMOTE_DESKTOP = ("C+G", "/usr/libexec/gnome-remote-desktop-daemon", 596)


def report(used, *processes, mig="N/A"):
    listed = "".join(
        f"<process_info><type>{kind}</type><process_name>{name}</process_name>"
        f"<used_memory>{memory} MiB</used_memory></process_info>"
        for kind, name, memory in processes
    )
    return (
        f"<nvidia_smi_log><gpu><product_name>Stand-in</product_name><uuid>GPU-a</uuid>"
        f"<mig_mode><current_mig>{mig}</current_mig></mig_mode>"
        f"<fb_memory_usage><used>{used} MiB</used></fb_memory_usage><processes>{listed}</processes></gpu>"
        "</nvidia_smi_log>"
    )


@pytest.fixture
def seen(monkeypatch):
    def look(xml, refused=()):
        (gpu,) = ElementTree.fromstring(xml).findall("gpu")
        uuid, used = gpu.findtext("uuid"), gpu.findtext("fb_memory_usage/used").split()[0]
        computing = [kind for kind in gpu.findall("processes/process_info/type") if "C" in kind.text]
        answers = {
            "--query-gpu=uuid,name,memory.used": f"{uuid}, {gpu.findtext('product_name')}, {used}\n",
            "--query-compute-apps=gpu_uuid": "".join(f"{uuid}\n" for _ in computing),
            "--query-gpu=uuid,mig.mode.current": f"{uuid}, {gpu.findtext('mig_mode/current_mig', '[N/A]')}\n",
            "-q": xml,
        }

        def call(question, *_, **__):
            if question in refused:
                return Outcome(2, "Invalid combination of input arguments.\n", "")
            return Outcome(0, answers[question], "")

        monkeypatch.setattr(state.nvidia_smi, "call", call)
        (found,) = state.gpu_state().gpus
        return found

    return look


@pytest.mark.parametrize(
    "xml",
    [
        report(4),
        report(610, REMOTE_DESKTOP),
        report(3100, XORG, REMOTE_DESKTOP, ("G", "/usr/bin/gnome-shell", 900), ("G", "/opt/any/viewer", 800)),
        report(900, XORG, ("C+G", "/usr/lib/slack/slack --type=gpu-process --enable-crash-reporter", 200)),
    ],
)
def test_a_desktop_is_not_busy(seen, xml):
    assert not seen(xml).busy


@pytest.mark.parametrize(
    "xml",
    [
        pytest.param(report(800, XORG, ("C", "python", 160)), id="a small job beside a desktop"),
        pytest.param(report(900, XORG, ("C+G", "/opt/env/bin/python3", 300)), id="a job that renders"),
        pytest.param(report(400, ("C", "/home/a/code/train", 300)), id="a job in a folder named like a browser"),
        pytest.param(report(400, ("C", "", 300)), id="a job without a name"),
        pytest.param(report(9000), id="a job in another container"),
        pytest.param(report(9000, XORG, REMOTE_DESKTOP), id="the same beside a desktop"),
    ],
)
def test_a_job_is_busy(seen, xml):
    assert seen(xml).busy


def test_queries_that_fail_clear_no_gpu_and_lose_none(seen):
    found = seen(report(610, REMOTE_DESKTOP), refused=("-q", "--query-gpu=uuid,mig.mode.current"))
    assert (found.name, found.busy, found.mig) == ("Stand-in", True, False)


@pytest.mark.parametrize(("mode", "mig"), [("Enabled", True), ("Disabled", False), ("[N/A]", False)])
def test_mig_is_seen(seen, mode, mig):
    assert seen(report(50, mig=mode)).mig == mig


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="The real captures are not here.")
@pytest.mark.parametrize(
    ("name", "busy", "mig"),
    [
        ("a100-sxm4-v12", False, True),
        ("a10g", False, False),
        ("quadro-p400", False, False),
        # A desktop of 1128 MiB.
        ("rtx-3080-v12", False, False),
        # 9 GiB in use, and no process in sight.
        ("rtx-3080-v13", True, False),
        ("rtx-4000-sff-ada-v13", True, False),
        ("tesla-t4", True, False),
    ],
)
def test_real_captures(seen, name, busy, mig):
    found = seen((SAMPLES / f"nvidia-smi-{name}.xml").read_text())
    assert (found.busy, found.mig) == (busy, mig)
