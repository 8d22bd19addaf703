from support import node_root

from plugins.module_utils._base import files, paths
from plugins.module_utils._components import member_lists

ROSTER = {
    "users": ["ann", "bob"],
    "members": [{"address": "10.0.0.1", "hostname": "a", "names": ["a.example", "a"], "user_keys": {"ann": "KEY"}}],
}


def test_the_lists():
    assert member_lists.addresses(ROSTER) == ["10.0.0.1"]
    assert member_lists.names(ROSTER) == {"10.0.0.1": ["a.example", "a"]}
    assert member_lists.bypass(ROSTER) == ["a.example", "a", "10.0.0.1"]
    assert member_lists.authorized_keys(ROSTER) == {"ann": 'from="10.0.0.1",restrict,pty KEY ann@a\n', "bob": ""}


def test_the_containers_roster_counts_only_while_the_host_runs_one(tmp_path, monkeypatch):
    node_root.move_to(tmp_path, monkeypatch)
    assert member_lists.stored_roster() == {}
    files.write_state(paths.ROSTER, 1, place="host")
    files.write_state(paths.CONTAINER_STATE, 1, engine="podman")
    assert member_lists.stored_roster()["place"] == "host"
    files.write_state(paths.CONTAINER_ROSTER, 1, place="container")
    assert member_lists.stored_roster()["place"] == "container"
    files.remove(paths.CONTAINER_STATE)
    assert member_lists.stored_roster()["place"] == "host"
