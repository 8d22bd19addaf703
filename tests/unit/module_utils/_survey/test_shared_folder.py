import os
from pathlib import Path

import pytest
from support.standin_nfs import StandinNode

from plugins.module_utils._base import files
from plugins.module_utils._components.shared_folder import exports
from plugins.module_utils._components.shared_folder.record import Record, Share
from plugins.module_utils._components.shared_folder.work import Work
from plugins.module_utils._survey import shared_folder
from plugins.module_utils._survey.shared_folder import FolderFacts, SiteServer, look


@pytest.fixture
def host(tmp_path, monkeypatch):
    return StandinNode(tmp_path, monkeypatch)


def test_what_lies_at_the_path(host):
    assert (look(None), look(host.path).found) == (FolderFacts(), "absent")
    os.makedirs(host.path)
    assert look(host.path).found == "empty"
    Path(host.path, ".hidden").touch()
    (host.root / "link").symlink_to("data")
    found = [look(path) for path in (host.path, f"{host.path}/.hidden/below", f"{host.root}/link/shared")]
    assert [(one.found, one.detail) for one in found] == [
        ("filled", ""),
        ("file", f"{host.path}/.hidden"),
        ("link", host.path),
    ]


def test_a_file_servers_folder_is_never_touched(host, monkeypatch):
    monkeypatch.delattr(shared_folder, "_found_at")
    host.mount()
    assert (look(host.path).found, look(host.path).other_mounts) == ("foreign", [host.path])
    Work(False).remember(Record(Share(host.path, "node1", "10.0.0.2", False)))
    assert (look(host.path).found, look(host.path).other_mounts) == ("mounted", [])
    assert (look(f"{host.path}/below").found, look(None).works) == ("foreign", True)


def test_mounts_below_it_and_those_of_fstab_count_but_not_a_longer_name(host):
    host.mount(f"{host.path}/a", "ext4")
    host.mount(f"{host.path}2", "ext4")
    files.write(f"{host.root}/etc/fstab", f"#x {host.path}/c ext4\nfiles:/b {host.path}/b/ nfs noauto 0 0\n")
    assert look(host.path).other_mounts == [f"{host.path}/a", f"{host.path}/b"]


def test_the_sites_own_exports(host):
    files.write(host.exports, f"{host.path} 10.0.0.3/32(rw)\n")
    assert look(host.path).site_server == SiteServer()
    files.write(f"{host.root}/etc/exports.d/site.exports", "/srv *(ro,fsid=root)\n")
    assert look(host.path).site_server == SiteServer(root="/srv", is_dormant=True)
    host.server.add("active")
    files.write(exports.IN_FORCE, f"{host.path}\t*(ro)\n")
    assert look(host.path).site_server == SiteServer(exports_this=True, root="/srv")
