"""What the survey finds of Slurm, and of the hardware that slurm.conf describes."""

import math
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.standin_slurm import StandinSlurm

from plugins.module_utils._schedulers.slurm import control, presence, survey
from plugins.module_utils._survey.slurm_facts import Demand

OURS = f"{presence.MARK}\n"


@given(st.integers(1, 4), st.integers(1, 8), st.integers(1, 4))
def test_a_regular_machine_keeps_its_shape(sockets, cores, threads):
    places = [(f"{socket}", f"{socket}.{core}") for socket in range(sockets) for core in range(cores)] * threads
    assert survey.topology(places) == (sockets, cores, threads)


@given(st.lists(st.tuples(st.sampled_from("012"), st.sampled_from("abcd")), min_size=1))
def test_slurm_gets_every_cpu_of_any_machine_and_no_more(places):
    assert math.prod(survey.topology(places)) == len(places)


def test_jobs_need_the_nodes_that_they_have_name_or_exclude(monkeypatch):
    StandinSlurm(monkeypatch).queue = ["R|main|node[1-2]||", "PD|main,long||gpu07|gpu[09-10]", "CG|main|node1|(null)|"]
    assert survey.demand() == Demand(["gpu07", "gpu09", "gpu10", "node1", "node2"], ["long", "main"], 2, 1)


def test_a_long_queue_goes_on_no_command_line(monkeypatch):
    slurm = StandinSlurm(monkeypatch)
    slurm.queue = [f"PD|main||gpu-node-{at % 1000}|gpu-node-[{at % 997},{at % 991}]" for at in range(10_000)]
    assert len(survey.demand().nodes) == 1000
    assert [call[0] for call in slurm.calls] == ["squeue"]


@pytest.fixture
def look(monkeypatch, tmp_path):
    slurm = StandinSlurm(monkeypatch, 0)
    slurm.nodes["me"] = {"hostname": os.uname().nodename}
    own = tuple(str(tmp_path / name) for name in ("slurm.conf", "gres.conf"))
    monkeypatch.delenv("SLURM_CONF", raising=False)
    monkeypatch.setattr(presence, "_PLACES", own[:1])
    monkeypatch.setattr(survey, "_OUR_FILES", own)
    monkeypatch.setattr(presence, "steps", list)

    def surveyed(files, daemons=(), packages=("slurm-client",)):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        monkeypatch.setattr(presence, "runs", daemons.__contains__)
        return survey.survey(False, packages)

    surveyed.slurm = slurm
    return surveyed


def test_without_a_configuration_no_controller_is_waited_for(look):
    found = look({})
    assert (found.conf, found.foreign, look.slurm.calls) == ("", "", [])


@pytest.mark.parametrize(
    ("how", "foreign"),
    [
        ({"files": {"slurm.conf": OURS, "gres.conf": OURS}}, ""),
        ({"files": {"slurm.conf": "ClusterName=site\n"}}, "slurm.conf"),
        ({"files": {"slurm.conf": OURS, "gres.conf": "AutoDetect=nvml\n"}}, "gres.conf"),
        ({"files": {}, "daemons": ["slurmd"]}, "a running slurmd"),
        ({"files": {}, "packages": []}, "scontrol"),
    ],
)
def test_what_is_not_ours_is_named(look, how, foreign):
    assert os.path.basename(look(**how).foreign) == foreign


def test_a_job_without_a_process_still_holds_the_node(look):
    assert not look({"slurm.conf": OURS}).runs_jobs
    look.slurm.nodes["me"]["state"] = "MIXED"
    assert look({}).runs_jobs


def test_a_silent_controller_is_no_empty_queue(look):
    assert look({"slurm.conf": OURS}, ["slurmctld"]).demand == Demand()
    look.slurm.is_down = True
    found = look({}, ["slurmctld"])
    assert (found.demand, found.node, "Unable to contact" in found.fault) == (None, None, True)


def test_a_build_from_source_has_its_configuration_below_its_prefix(look, monkeypatch, tmp_path):
    (tmp_path / "opt/etc").mkdir(parents=True)
    monkeypatch.setattr(control, "program", lambda name: f"{tmp_path}/opt/bin/{name}")
    assert look({"opt/etc/slurm.conf": "ClusterName=site\n"}).conf == f"{tmp_path}/opt/etc/slurm.conf"
