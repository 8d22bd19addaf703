import os
import stat
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from support.standin_nfs import StandinNode

from plugins.module_utils._base import files
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.config_files import Entry
from plugins.module_utils._components.shared_folder import exports, mount_point, node, record, remove
from plugins.module_utils._components.shared_folder.record import Record, Share
from plugins.module_utils._components.shared_folder.work import Work
from plugins.module_utils._platform import installed_record
from plugins.module_utils._removal.context import Removal
from plugins.module_utils._survey.shared_folder import look


@pytest.fixture
def host(tmp_path, monkeypatch):
    made = StandinNode(tmp_path, monkeypatch)
    yield made
    mount_point.restore(Record(Share(made.path, "", "", False)))


def serve(host, numbers=(2, 3), options="rw,root_squash", check_mode=False):
    work, text = Work(check_mode), "".join(f"{host.path} 10.0.0.{n}/32({options})\n" for n in numbers)
    node.take_up(work, Share(host.path, "node1", "10.0.0.2", True), [Entry(host.exports, content=text)], 0)
    return work.done


def mount(host, check_mode=False):
    work = Work(check_mode)
    node.take_up(work, Share(host.path, "node1", "10.0.0.2", False), [Entry(host.unit.path, content="unit")], 0)
    return work.done


def leave(under_users=False):
    node.leave_unless(Work(False), None, under_users)


def in_force():
    return [(one.path, one.client) for one in exports.in_force()]


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("take_up", [serve, mount])
def test_check_mode_on_a_bare_node_changes_nothing(host, take_up):
    assert take_up(host, check_mode=True)
    assert (list(host.root.iterdir()), host.calls) == ([], [])


@pytest.mark.parametrize("take_up", [serve, mount])
def test_a_second_run_changes_nothing_and_the_survey_knows_that(host, take_up):
    assert take_up(host)
    host.calls.clear()
    assert (take_up(host), host.calls, look(host.path).works) == ([], [], True)


def test_a_new_folder_is_open_to_all_and_an_old_one_keeps_its_mode_and_files(host):
    serve(host)
    assert (mode(host.path), mode(os.path.dirname(host.path))) == (0o1777, 0o755)
    os.chmod(host.path, 0o750)
    Path(host.path, "data").write_text("kept")
    leave()
    assert (in_force(), host.server, record.read(), os.path.exists(host.exports)) == ([], set(), None, False)
    serve(host)
    assert (mode(host.path), Path(host.path, "data").read_text()) == (0o750, "kept")


def test_members_and_options_change_without_touching_the_sites_exports(host):
    host.server.update({"active", "enabled"})
    host.run(["exportfs", "-i", "-o", "ro", f"10.0.0.3/32:{host.path}2"])
    sites = exports.in_force()
    serve(host, options="rw,root_squash,mountpoint=/data")
    serve(host, (2, 4))
    assert set(in_force()) == {(f"{host.path}2", "10.0.0.3/32"), (host.path, "10.0.0.2/32"), (host.path, "10.0.0.4/32")}
    assert "mountpoint" not in files.peek(exports.IN_FORCE)
    leave()
    assert (exports.in_force(), host.server) == (sites, {"active", "enabled"})


def test_a_server_that_we_installed_ends_with_rpcbind_unless_the_site_has_come_to_use_it(host):
    installed_record.note(added=["nfs-kernel-server", "rpcbind"])
    host.server.add("enabled")
    serve(host)
    leave()
    assert host.server == set()
    assert "systemctl stop rpc-statd.service rpcbind.socket rpcbind.service" in host.calls
    serve(host)
    files.write(exports.SITE_EXPORTS, "/srv *(ro)\n")
    leave()
    assert host.server == {"active", "enabled"}


def test_a_stopped_server_or_a_lost_export_is_seen_and_mended(host):
    serve(host)
    host.server.discard("active")
    assert not look(host.path).works
    assert serve(host) == ["start the NFS server"]
    files.write(exports.IN_FORCE, "")
    assert not look(host.path).works
    assert serve(host) == [f"export {host.path} to the members"]


def test_the_mount_point_is_closed_and_then_put_back(host):
    host.head_answers = False
    mount(host)
    assert (mode(host.path), look(host.path).works) == (0o555, False)
    leave()
    assert not (host.root / "data").exists()
    files.make_folders(host.path, 0o775)
    mount(host)
    leave()
    Path(host.path, "file").touch()
    assert (mode(host.path), os.path.exists(host.unit.path), record.read()) == (0o775, False, None)


def test_a_folder_in_use_is_unmounted_only_with_consent(host):
    mount(host)
    host.is_busy = True
    with pytest.raises(NodeError, match=r"target is busy.*ringup_restart"):
        leave()
    assert look(host.path).works
    leave(under_users=True)
    assert len(host.mounts) == 1


def test_a_new_address_of_the_head_takes_a_new_mount_but_a_new_name_does_not(host):
    mount(host)
    share = record.read().share
    node.leave_unless(Work(False), replace(share, head="boss"), False)
    assert look(host.path).works
    node.leave_unless(Work(False), replace(share, address="10.1.0.2"), False)
    assert len(host.mounts) == 1


def test_remove_names_what_would_lose_the_folder_and_can_be_repeated(host):
    removal = Removal({"members": [{"name": "node1"}, {"name": "node2"}]}, ["node1"], False)
    serve(host)
    assert "members that stay" in remove.in_use(removal)[0]
    assert remove.in_use(replace(removal, leaving=["node1", "node2"])) == []
    leave()
    mount(host)
    assert remove.in_use(removal) == []
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=host.path) as user:
        assert remove.in_use(removal) == [f"cat (pid {user.pid}) in {host.path}"]
    remove.remove(removal)
    remove.remove(removal)
    assert (removal.done, mode(host.path)) == ([f"unmount {host.path}"], 0o1777)
