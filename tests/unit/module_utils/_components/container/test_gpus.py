"""The job container's way to the GPUs. The engines, systemd and NVIDIA's toolkit are stand-ins; none is ever run."""

import json
import os
import pwd
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from plugins.module_utils._base import paths
from plugins.module_utils._base.commands import Outcome
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.container import engine, gpu_devices, readiness, service
from plugins.module_utils._components.frameworks.recipe import digest

USER = pwd.getpwuid(os.getuid())
DOCKER = service.Service("docker", "image", [USER.pw_name], [], True, 4096, None, False)
PODMAN = replace(DOCKER, engine="podman")

# The shape of what toolkit 1.19 generates.
GPU = {
    "deviceNodes": [{"path": "/dev/nvidia0", "hostPath": "/dev/nvidia0", "major": 195, "permissions": "rwm"}],
    "additionalGids": [44, 993],
}
HOOK = {
    "hookName": "createContainer",
    "path": "/usr/bin/nvidia-cdi-hook",
    "args": ["nvidia-cdi-hook", "update-ldcache"],
}
MOUNT = {
    "hostPath": "/usr/lib/libcuda.so.580.95.05",
    "containerPath": "/usr/lib/libcuda.so.580.95.05",
    "options": ["ro"],
}
GENERATED = {
    "cdiVersion": "0.7.0",
    "kind": "nvidia.com/gpu",
    "devices": [{"name": name, "containerEdits": GPU} for name in ("0", "GPU-a", "all")],
    "containerEdits": {"env": ["NVIDIA_VISIBLE_DEVICES=void"], "hooks": [HOOK], "mounts": [MOUNT]},
}


class Host:
    """A stand-in for a node's programs. As the real one, its Docker knows the toolkit only if that came first."""

    def __init__(self):
        self.calls, self.others, self.created = [], [], []
        self.daemon = self.knows_toolkit = self.driver_works = True
        self.enabled, self.started, self.version = "enabled", time.monotonic() + 60, "podman version 4.3.1"
        self.label, self.running, self.jobs = None, False, ""

    def run(self, argv, *_, **__):
        self.calls.append(" ".join(argv))
        answer = {"systemctl": self.systemctl, "docker": self.engine, "podman": self.engine}.get(argv[0])
        ok, text = answer(*argv[1:]) if answer else (self.driver_works, "nvml error: driver not loaded")
        return Outcome(0, text, "") if ok else Outcome(1, "", text)

    def must(self, argv, *_, **__):
        outcome = self.run(argv)
        assert outcome.ok, argv
        return outcome.stdout

    def systemctl(self, verb, *rest):
        if verb == "show":
            return True, self.enabled if "UnitFileState" in rest[0] else str(int(self.started * 1e6))
        if rest[-1:] == ("docker.service",):
            if verb == "enable":
                self.enabled = "enabled"
            else:
                self.daemon, self.knows_toolkit, self.others = True, True, []
        elif rest[-1:] == ("ringup-container",) and verb in ("enable", "stop"):
            self.running = verb == "enable"
        return self.running or verb != "is-active", ""

    def engine(self, verb, *rest):
        if verb == "create" and (labels := [one for one in rest if one.startswith("--label=")]):
            self.label, self.created = labels[0].rpartition("=")[2], list(rest)
        answers = {
            "--version": (True, self.version),
            "info": (self.daemon, ""),
            "ps": (True, "\n".join(self.others)),
            "run": (self.knows_toolkit, 'could not select device driver "" with capabilities: [[gpu]]'),
            "image": (True, '[{"Id": "sha256:abc"}]'),
            "container": (bool(self.label), json.dumps([{"Config": {"Labels": {"ringup.cluster.job": self.label}}}])),
            "exec": (self.running, self.jobs),
        }
        return answers.get(verb, (True, ""))


@pytest.fixture
def host(tmp_path, monkeypatch):
    made = Host()
    (tmp_path / "hook").touch()
    (tmp_path / "nvidia0").touch()
    for module in (engine, readiness, service):
        monkeypatch.setattr(module, "run", made.run)
        monkeypatch.setattr(module, "must", made.must)
    monkeypatch.setattr(readiness, "which", lambda _: str(tmp_path / "hook"))
    monkeypatch.setattr(service, "which", lambda name: f"/usr/bin/{name}")
    for name in ("CONTAINER_UNIT", "CONTAINER_GPU_PROGRAM", "CDI_SPEC", "EARLIER_CDI_SPEC", "RUN"):
        monkeypatch.setattr(paths, name, str(tmp_path / name))
    for name in ("CONTAINER_STATE", "CONTAINER_ETC", "CONTAINER_RUN", "PYTHON_IN", "REBOOT_PENDING"):
        monkeypatch.setattr(paths, name, str(tmp_path / name))
    monkeypatch.setattr(gpu_devices.device_files, "__defaults__", (str(tmp_path),))
    return made


def test_docker_is_started_and_enabled_once(host):
    host.daemon, host.enabled = False, "disabled"
    docker = engine.Engine("docker")
    assert readiness.prepare(docker, False, check_mode=True) == ["enable Docker", "start Docker"]
    assert (host.daemon, host.enabled) == (False, "disabled")
    assert readiness.prepare(docker, False, check_mode=False) == ["enable Docker", "start Docker"]
    assert readiness.prepare(docker, False, check_mode=False) == []


def test_an_old_podman_that_the_plan_could_not_see_is_refused(host):
    podman = engine.Engine("podman")
    assert readiness.prepare(podman, True, False) == []
    host.version = "podman version 3.4.4"
    assert readiness.prepare(podman, False, False) == []
    with pytest.raises(NodeError, match=r"3\.4\.4 cannot give a container GPUs.*docker"):
        readiness.prepare(podman, True, False)


@pytest.mark.parametrize(("others", "consent"), [([], False), (["ringup"], False), (["database"], True)])
def test_a_docker_from_before_the_toolkit_is_restarted(host, others, consent):
    host.knows_toolkit, host.started, host.others = False, time.monotonic() - 5, others
    assert "restart Docker" in service.ensure(replace(DOCKER, may_restart=consent), False)[0]
    assert host.running


def test_other_peoples_containers_are_not_stopped_without_consent(host):
    host.knows_toolkit, host.started, host.others = False, time.monotonic() - 5, ["database"]
    with pytest.raises(NodeError, match=r"\(database\).*ringup_restart"):
        service.ensure(DOCKER, False)
    assert (host.others, host.created) == (["database"], [])


def test_docker_is_not_restarted_where_that_is_needless_or_useless(host):
    host.knows_toolkit = False
    with pytest.raises(NodeError, match="could not select device driver"):
        service.ensure(DOCKER, False)
    host.knows_toolkit, host.started = True, time.monotonic() - 5
    service.ensure(DOCKER, False)
    assert "systemctl restart docker.service" not in host.calls


def test_docker_is_given_each_device_by_name(host, tmp_path):
    service.ensure(DOCKER, False)
    devices = {f"--device={tmp_path}/{name}" for name in ("nvidia0", "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")}
    assert {"--gpus=all", *devices} < set(host.created)


@pytest.mark.parametrize("wanted", [DOCKER, PODMAN])
def test_the_devices_are_made_ready_at_each_start_and_a_second_run_changes_nothing(host, tmp_path, wanted):
    service.ensure(wanted, False)
    assert f"ExecStartPre={paths.CONTAINER_GPU_PROGRAM} {wanted.engine}\n" in (tmp_path / "CONTAINER_UNIT").read_text()
    assert service.ensure(wanted, False) == ([], "")
    service.retire(False, False)
    assert not os.path.exists(paths.CONTAINER_GPU_PROGRAM)


def test_a_broken_driver_is_told_before_the_old_container_goes(host):
    host.label, host.running, host.driver_works = "old", True, False
    with pytest.raises(NodeError, match="driver not loaded"):
        service.ensure(PODMAN, False)
    assert (host.label, host.running) == ("old", True)


def released_label(wanted, *for_gpus):
    """As release 0.1.0 computed it."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    homes = [USER.pw_dir] if os.path.isdir(USER.pw_dir) else []
    options = service.options(wanted, homes, memory, os.path.isdir("/dev/infiniband"), for_gpus)
    return digest("abc", options, service._SUPERVISE, [(USER.pw_name, USER.pw_uid, USER.pw_gid)])


@pytest.mark.parametrize(("wanted", "option"), [(DOCKER, "--gpus=all"), (PODMAN, "--device=nvidia.com/gpu=all")])
def test_a_running_container_of_the_first_release_waits_for_consent(host, tmp_path, wanted, option):
    host.label, host.running = released_label(wanted, option), True
    (tmp_path / "CONTAINER_UNIT").write_text("the old unit")
    done, reason = service.ensure(wanted, False)
    assert (done, "earlier release" in reason, host.created) == ([], True, [])
    assert "systemctl daemon-reload" not in host.calls
    done, reason = service.ensure(replace(wanted, may_restart=True), False)
    assert ("make the container" in done, reason) == (True, "")


def test_one_that_never_started_is_made_anew(host):
    host.label = released_label(PODMAN, "--device=nvidia.com/gpu=all")
    assert service.ensure(PODMAN, False)[1] == ""
    assert ("--device=ringup.cluster/gpu=all" in host.created, host.running) == (True, True)


def test_one_without_gpus_stays(host):
    wanted = replace(PODMAN, gpus=False)
    host.label, host.running = released_label(wanted), True
    assert (service.ensure(wanted, False)[1], host.created) == ("", [])


def test_the_specification_holds_only_what_the_oldest_podman_reads(tmp_path, monkeypatch):
    toolkit = tmp_path / "nvidia-ctk"
    toolkit.write_text(f"#!/bin/sh\necho '{json.dumps(GENERATED)}' > \"${{3#--output=}}\"\n")
    toolkit.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    gpu_devices.write_spec(str(tmp_path / "cdi/ringup.json"))
    (written,) = (tmp_path / "cdi").iterdir()
    node = {"path": "/dev/nvidia0", "major": 195, "permissions": "rwm"}
    assert json.loads(written.read_text()) == {
        "cdiVersion": "0.3.0",
        "kind": "ringup.cluster/gpu",
        "devices": [{"name": "all", "containerEdits": {"env": [], "deviceNodes": [node], "hooks": [], "mounts": []}}],
        "containerEdits": {**GENERATED["containerEdits"], "deviceNodes": []},
    }


def test_a_device_is_linked_by_its_numbers(tmp_path):
    for _ in range(2):
        gpu_devices.link_by_number("/dev/null", str(tmp_path / "char"))
    assert os.readlink(tmp_path / "char/1:3") == "/dev/null"


def test_the_installed_program_stands_alone_and_says_what_is_missing(host, tmp_path):
    service.ensure(PODMAN, False)
    command = [sys.executable, "-IS", paths.CONTAINER_GPU_PROGRAM, "podman"]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "nvidia-container-cli" in done.stderr
