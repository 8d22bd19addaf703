"""Removal from a node in a temporary folder. No program is run."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import node_root

from plugins.module_utils._base import files, paths
from plugins.module_utils._base.commands import Outcome
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.gpu import activate
from plugins.module_utils._components.openmpi import remove as openmpi
from plugins.module_utils._platform.debian import apt
from plugins.module_utils._removal import node
from plugins.module_utils._removal.context import CellUse, Removal

# What release 0.1.0 could put on a node. The paths are spelt out, so that a changed constant cannot hide one.
RELEASED = """
etc/ringup/ssh/host_key etc/ringup/ssh/authorized_keys/root etc/ringup/blocks/hosts etc/ringup/proxy/root
etc/ringup/proxy-ca.pem etc/ringup/hostfile
etc/ssh/ssh_config.d/20-ringup.conf etc/security/limits.d/90-ringup.conf run/ringup-sshd.pid
etc/profile.d/ringup.sh etc/profile.d/zz-ringup.sh etc/profile.d/ringup-proxy.sh etc/tmpfiles.d/ringup-gpus.conf
etc/systemd/system/ringup-sshd.service etc/systemd/system/ringup-restore.service
etc/systemd/system/ringup-container.service etc/systemd/system/multi-user.target.wants/ringup-restore.service
etc/systemd/system/gridengine-exec.service.d/ringup.conf
etc/apt/sources.list.d/ringup-nvidia.sources etc/apt/sources.list.d/ringup-components.sources
etc/apt/keyrings/ringup-nvidia.asc etc/apt/preferences.d/00-ringup-nvidia etc/apt/preferences.d/01-ringup-nvidia-fence
etc/apt/apt.conf.d/00ringup-proxy etc/apt/apt.conf.d/99ringup-proxy-ca usr/local/share/ca-certificates/ringup-proxy.crt
etc/ld.so.conf.d/000-ringup-nccl.conf var/log/ringup-nvidia-build.log etc/cdi/nvidia-ringup.yaml
usr/local/bin/ringup-run usr/local/bin/cuda-wrapper.sh run/ringup-gpus/0 var/lib/ringup/container/roster.json
opt/ringup/bin/mpirun opt/ringup/libexec/end-job opt/ringup/modulefiles/horovod/.version opt/ringup/pytorch/python
opt/ringup/tensorflow/python opt/ringup/envs/pytorch-1/x opt/ringup/envs/tensorflow-1/x opt/ringup/nccl/nvidia-nccl-1/x
opt/ringup/examples/train.py opt/ringup/examples/__pycache__/x var/cache/ringup/pytorch-1/x var/cache/ringup/bundle/x
var/cache/ringup/collected/x var/cache/ringup/collected.work/log var/cache/ringup/container/x var/cache/ringup/image/x
sge/default/common/ringup-jsv
"""
FOR_THE_DRIVER = [
    "etc/modprobe.d/ringup-nouveau.conf",
    "etc/modules-load.d/ringup-nvlink.conf",
    "run/ringup/reboot-pending",
]
WITH_BLOCKS = [
    "etc/hosts",
    "etc/nccl.conf",
    "mpi/openmpi-mca-params.conf",
    "mpi/prte-mca-params.conf",
    "sge/default/common/sge_request",
]
SITES = dict.fromkeys(WITH_BLOCKS, "the site's\n")


class Node:
    def __init__(self, root):
        self.root, self.failing, self.commands = root, None, []
        for name in (*RELEASED.split(), *FOR_THE_DRIVER):
            files.write(f"{root}/{name}", paths.OPT)
        for name, text in SITES.items():
            files.write(f"{root}/{name}", files.with_block(text, "ours", name))
        for name in ("mpirun", "mpiexec", "horovodrun"):
            os.symlink(f"{paths.JOB_BIN}/{name}", f"{paths.LOCAL_BIN}/{name}")
        members = [{"name": name, "address": name} for name in "ab"]
        files.write_state(paths.ROSTER, 1, members=members, stack={"gridengine": [f"{root}/sge", "default"]})
        files.write_state(paths.CONTAINER_STATE, 1, engine="podman")
        files.write_state(paths.FIREWALL_STATE, 1, rules=[["ufw", "", "b", "a"]])

    def run(self, argv, *_, **__):
        if argv[0] == self.failing:
            raise NodeError("interrupted")
        self.commands.append((" ".join(argv), os.path.exists(paths.SSH_CLIENT_CONFIG)))
        return Outcome(1 if argv[0] == "pgrep" else 0, "", "")

    def remove(self, leaving="ab", check_mode=False, **options):
        roster, examples = files.read_state(paths.ROSTER, 1), [f"{paths.EXAMPLES}/train.py"]
        removal = Removal(roster, leaving, check_mode, examples=examples, **options)
        node.remove_everything(removal)
        return removal.done

    def contents(self):
        found = (path for path in self.root.rglob("*") if not path.is_dir())
        return {str(path.relative_to(self.root)): files.read(str(path)) for path in found}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    node_root.move_to(tmp_path, monkeypatch)
    made = Node(tmp_path)
    stand_ins = {"run": made.run, "must": lambda *arguments, **_: made.run(*arguments).stdout, "which": str}
    for module in [one for name, one in sys.modules.items() if name.startswith("plugins.module_utils.")]:
        for name in stand_ins.keys() & vars(module).keys():
            monkeypatch.setattr(module, name, stand_ins[name])
    monkeypatch.setattr(openmpi, "mpi", lambda _: SimpleNamespace(sysconfdir=f"{tmp_path}/mpi"))
    monkeypatch.setattr(activate, "renew_initramfs", lambda: None)
    monkeypatch.setattr(apt, "installed", dict)
    monkeypatch.setattr("plugins.module_utils._components.proxy.downloads.SYSTEM_CERTIFICATES", f"{tmp_path}/none")
    # Without a roster, the cell is the distribution's.
    monkeypatch.setattr(
        "plugins.module_utils._schedulers.gridengine.cell.Cell.common", f"{tmp_path}/sge/default/common"
    )
    return made


def test_the_first_release_is_removed_whole_and_only_once(installed):
    installed.remove(with_packages=True)
    assert installed.contents() == SITES
    assert list(installed.root.rglob("*ringup*")) == []
    assert installed.remove(with_packages=True) == []


def test_services_stop_before_their_files_go(installed):
    installed.remove()
    for command in ("disable --now ringup-container", "disable --now ringup-sshd", "stop ringup-restore.service"):
        assert (f"systemctl {command}", True) in installed.commands


def test_check_mode_changes_nothing_and_predicts_the_steps(installed):
    before = installed.contents()
    predicted = installed.remove(check_mode=True, with_packages=True)
    assert installed.contents() == before
    assert not any(command.startswith(("systemctl", "ufw", "ldconfig")) for command, _ in installed.commands)
    assert installed.remove(with_packages=True) == predicted


def test_what_others_still_need_stays(installed):
    installed.remove(leaving="a", cell_use=CellUse(is_ours=True, has_other_queues=True))
    kept = {name for name, text in installed.contents().items() if text != SITES.get(name)}
    assert kept == {*FOR_THE_DRIVER, "etc/hosts", "sge/default/common/sge_request", "sge/default/common/ringup-jsv"}


def test_the_sites_files_stay(installed):
    root = installed.root
    Path(paths.CACHE).rename(root / "disk")
    Path(paths.CACHE).symlink_to(root / "disk")
    (root / "usr/local/bin/mpirun").unlink()
    (root / "usr/local/bin/mpirun").symlink_to("../../../disk/data")
    own = dict.fromkeys(["disk/data", "opt/ringup/examples/own.py", "usr/local/bin/cuda-wrapper.sh"], "own")
    for name, text in own.items():
        (root / name).write_text(text)
    installed.remove(with_packages=True)
    assert installed.contents() == {**SITES, **own, "usr/local/bin/mpirun": "own"}


@pytest.mark.parametrize("failing", ["systemctl", "ufw", "update-ca-certificates", "ldconfig"])
def test_a_second_run_finishes_an_interrupted_one(installed, failing):
    installed.failing = failing
    with pytest.raises(NodeError, match="interrupted"):
        installed.remove(with_packages=True)
    assert os.path.exists(paths.ROSTER)
    installed.failing = None
    installed.remove(with_packages=True)
    assert installed.contents() == SITES
    assert any(command.startswith("ufw delete") for command, _ in installed.commands)
