"""A node is sent only the files and lists that it lacks."""

from dataclasses import asdict

import pytest
from support.clusters import planned_run
from support.surveys import node

from plugins.module_utils._base import paths
from plugins.module_utils._components import member_lists
from plugins.module_utils._components.config_files import Entry
from plugins.module_utils._survey.fingerprints import fingerprint
from plugins.plugin_utils._components.component import SharedFile
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run import file_sync
from plugins.plugin_utils._run.planning import ROSTER, SHARED_DIGESTS, SHARED_FILES
from plugins.plugin_utils._run.run import CONTAINER_IN_USE

ADDRESSES = ["10.0.0.2", "10.0.0.3"]


def planned(folder, count=2, variables=None, **facts):
    return planned_run(folder, [node(number, variables, **facts) for number in range(1, count + 1)], Mode.SITE)


def in_containers(folder):
    return planned(folder, variables={"container": "podman"}, engine="podman")


def right(run, path):
    return f"0644 {run[SHARED_DIGESTS][path]}"


def addresses(run, place):
    return file_sync.list_to_send(run, "node1", member_lists.addresses, place)


@pytest.mark.parametrize(("text", "mode", "sent"), [(None, 0o644, False), (None, 0o666, True), ("x", 0o644, True)])
def test_only_a_file_that_is_wrong_is_sent(tmp_path, text, mode, sent):
    run = planned(tmp_path)
    content, file = run[SHARED_FILES][paths.HOSTFILE], tmp_path / "hostfile"
    file.write_text(text or content)
    file.chmod(mode)
    file_sync.record(run, "node1", {paths.HOSTFILE: fingerprint(str(file))})
    due = file_sync.files_to_send(run, "node1", [SharedFile(paths.HOSTFILE)])
    assert due == ([SharedFile(paths.HOSTFILE, content=content)] if sent else [])


@pytest.mark.parametrize(("name", "sent"), [("root", False), ("mallory", True)])
def test_a_stray_key_file_is_not_overlooked(tmp_path, name, sent):
    run, folder = planned(tmp_path), [Entry(paths.AUTHORIZED_KEYS, only=["root"])]
    file_sync.record(run, "node1", {f"{paths.AUTHORIZED_KEYS}/{name}": "0644 x"})
    assert file_sync.files_to_send(run, "node1", folder) == (folder if sent else [])


def test_a_survey_without_fingerprints_is_not_trusted(tmp_path):
    """Such is the survey in a user's own play."""
    run = planned_run(tmp_path, [node(1), node(2)], Mode.ROLE)
    file_sync.record(run, "node1", {})
    entries = [Entry(paths.AUTHORIZED_KEYS, only=["root"]), Entry(f"{paths.JOB_BIN}/old", absent=True)]
    assert (file_sync.files_to_send(run, "node1", entries), addresses(run, "job")) == (entries, ADDRESSES)


def test_a_file_that_was_sent_is_not_taken_to_be_as_it_was_surveyed(tmp_path):
    run = planned(tmp_path)
    file_sync.record(run, "node1", {paths.HOSTFILE: right(run, paths.HOSTFILE)})
    assert file_sync.files_to_send(run, "node1", [Entry(paths.HOSTFILE, content="other")])
    assert file_sync.files_to_send(run, "node1", [SharedFile(paths.HOSTFILE)])


@pytest.mark.parametrize(
    "make", [member_lists.addresses, member_lists.names, member_lists.bypass, member_lists.authorized_keys]
)
def test_a_node_with_the_plans_roster_is_sent_no_list_and_works_out_the_same(tmp_path, monkeypatch, make):
    roster = tmp_path / "roster.json"
    monkeypatch.setattr(paths, "ROSTER", str(roster))
    monkeypatch.setattr(paths, "CONTAINER_STATE", str(tmp_path / "container.json"))
    run = planned(tmp_path, 3)
    whole = make(asdict(run[ROSTER].need()))
    for text, sent in (("{}", whole), (run[SHARED_FILES][paths.ROSTER], None)):
        roster.write_text(text)
        roster.chmod(0o644)
        file_sync.record(run, "node1", {str(roster): fingerprint(str(roster))})
        assert file_sync.list_to_send(run, "node1", make) == sent
    assert make(member_lists.stored_roster()) == whole
    assert "10.0.0.4" in str(whole)


def test_the_roster_in_a_job_container_is_not_taken_for_the_hosts(tmp_path):
    run = in_containers(tmp_path)
    run[CONTAINER_IN_USE].put("node1", "job")
    file_sync.record(run, "node1", {paths.ROSTER: right(run, paths.ROSTER)})
    assert (addresses(run, "job"), addresses(run, "host")) == (None, ADDRESSES)


@pytest.mark.parametrize(("path", "sent"), [(paths.CONTAINER_ROSTER, None), (paths.ROSTER, ADDRESSES)])
def test_the_host_of_a_job_container_goes_by_the_containers_roster(tmp_path, path, sent):
    run = in_containers(tmp_path)
    file_sync.record(run, "node1", {path: right(run, paths.ROSTER)})
    run[CONTAINER_IN_USE].put("node1", "job")
    assert (addresses(run, "host"), addresses(run, "job")) == (sent, ADDRESSES)
