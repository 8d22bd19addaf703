"""What a node is sent does not grow with the cluster."""

from collections import Counter
from dataclasses import asdict

import pytest
from support.surveys import node, who

from plugins.module_utils._base import paths
from plugins.module_utils._components import member_lists
from plugins.module_utils._survey.fingerprints import fingerprint
from plugins.plugin_utils._checks.mesh import requests as probing
from plugins.plugin_utils._diagnosis.precedence import diagnose
from plugins.plugin_utils._run import file_sync
from plugins.plugin_utils._run.run import Run
from plugins.plugin_utils._run.store import Store


def planned(folder, count, purpose="apply"):
    run, nodes = Run(Store(folder)), [node(number) for number in range(1, count + 1)]
    run.begin(purpose, names := [one.name for one in nodes], None)
    for one in nodes:
        run.record_settings(one.name, one.settings)
        run.record_survey(one.name, asdict(one.survey))
        run.store.put("listening", one.name, {"ports": {"mpi": 1024}})
    run.make_plan(names, "cluster", {})
    return run, names


@pytest.mark.parametrize(("count", "peers"), [(2, 1), (64, 63), (65, 8), (130, 8)])
def test_each_listener_gets_the_probes_that_it_waits_for(tmp_path, count, peers):
    run, names = planned(tmp_path, count)
    visits = Counter(peer["name"] for name in names for peer in probing.probe_options(run, name)["peers"])
    assert (visits, probing.listen_options(run, 5)["expected_peers"]) == (dict.fromkeys(names, peers), peers)


@pytest.mark.parametrize("at_fault", [["node9"], ["node9", "node10"], None])
def test_a_sample_finds_the_firewalls_and_says_that_it_is_one(tmp_path, at_fault):
    run, names = planned(tmp_path, 70)
    for name in names:
        shut = [one["name"] for one in probing.probe_options(run, name)["peers"] if one["name"] in (at_fault or names)]
        run.store.put(
            "probed", name, {"blocked": [{"peer": peer, "kind": "mpi", "port": 1, "reason": "x"} for peer in shut]}
        )
    found = who(diagnose(run.observations()))
    expected = sorted([name] for name in at_fault) if at_fault else [names]
    assert (sorted(hosts for kind, hosts in found if kind == "firewall"), ("sampled", []) in found) == (expected, True)


@pytest.mark.parametrize(("text", "mode", "sent"), [(None, 0o644, False), (None, 0o666, True), ("x", 0o644, True)])
def test_only_a_file_that_is_wrong_is_sent(tmp_path, text, mode, sent):
    run, _ = planned(tmp_path / "store", 2)
    right, file = run.store.get("shared", "hostfile"), tmp_path / "hostfile"
    file.write_text(text or right)
    file.chmod(mode)
    file_sync.record(run, "node1", {str(file): fingerprint(str(file))})
    due = file_sync.files_to_send(run, "node1", [{"path": str(file), "shared": "hostfile"}])
    assert due == [{"path": str(file), "content": right}] * sent


def test_a_stray_key_file_is_not_overlooked_nor_is_a_users_own_play_trusted(tmp_path):
    folder = [{"path": paths.AUTHORIZED_KEYS, "only": ["root"]}]
    for purpose, name, due in (("apply", "root", []), ("apply", "mallory", folder), (None, "root", folder)):
        run, _ = planned(tmp_path, 2, purpose)
        file_sync.record(run, "node1", {f"{paths.AUTHORIZED_KEYS}/{name}": "0644 x"})
        assert file_sync.files_to_send(run, "node1", folder) == due


@pytest.mark.parametrize("name", member_lists.LISTS)
def test_a_node_with_the_plans_roster_is_sent_no_list_and_works_out_the_same(tmp_path, monkeypatch, name):
    run, _ = planned(tmp_path / "store", 3)
    right, roster = run.store.get("shared", name), tmp_path / "roster.json"
    monkeypatch.setattr(paths, "ROSTER", str(roster))
    for text, sent in (("{}", right), (run.store.get("shared", "roster"), None)):
        roster.write_text(text)
        roster.chmod(0o644)
        file_sync.record(run, "node1", {str(roster): fingerprint(str(roster))})
        assert file_sync.list_to_send(run, "node1", name) == sent
        assert member_lists.sent_or_stored(name, sent) == right
    assert "10.0.0.4" in str(right)


def test_the_roster_in_a_job_container_is_not_taken_for_the_hosts(tmp_path):
    run, _ = planned(tmp_path, 2)
    run.store.put("place", "node1", "job")
    file_sync.record(run, "node1", {paths.ROSTER: f"0644 {run.store.get('digest', 'roster')}"})
    sent = [file_sync.list_to_send(run, "node1", "addresses", on_host) for on_host in (False, True)]
    assert sent == [None, ["10.0.0.2", "10.0.0.3"]]
