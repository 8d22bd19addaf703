"""The names that users can depend on, read from whichever tree `plugins` and `support` are imported from.

record.py stores them for a release, and tests/unit/test_release.py compares today's with those. The form of a name
must therefore stay as it is. When private code moves, follow it in `activation`, `job_commands` and
`full_report`.
"""

import base64
import contextlib
import importlib
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import yaml
from ansible.errors import AnsibleFilterError
from ansible.module_utils.basic import AnsibleModule
from support.lab import ROOT
from support.observations import observed
from support.surveys import node, plan, settings, target_of

from plugins.module_utils._checks.link_speed.search import Speed, Speeds
from plugins.module_utils._checks.mesh.probe import Blocked
from plugins.module_utils._checks.mesh.steps import Probe
from plugins.module_utils._components import config_files
from plugins.module_utils._components.frameworks.activation import activate
from plugins.module_utils._launch.allreduce import Allreduce, row
from plugins.module_utils._launch.result import SmokeResult
from plugins.module_utils._launch.training import RankTiming, TrainingResult
from plugins.module_utils._survey.facts import PciDevice
from plugins.plugin_utils._components.registry import COMPONENTS
from plugins.plugin_utils._diagnosis.findings import Finding, RefusedError
from plugins.plugin_utils._report.folder import save
from plugins.plugin_utils._report.model import make_report

PUBLIC_MODULES = ("port_check", "mesh_probe", "smoke_allreduce")
HOSTS = ["node1", "node2"]
# No figure here was measured.
NCCL_TESTS_OUTPUT = """\
# nThread 1 nGpus 1 minBytes 1000000 maxBytes 1000000 step: 2(factor)
#  Rank  0 Group  0 Pid 7 on node1 device 0 [0x01] GPU
#  Rank  1 Group  0 Pid 7 on node2 device 0 [0x01] GPU
#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong
   1000000  250000  float  sum  -1  100.0  10.00  10.00  0  100.0  10.00  10.00  0
# Out of bounds values : 0 OK
# Avg bus bandwidth : 10.0
"""
# The argument specs give these only in prose.
VARIABLE_CHOICES = {
    "ringup_container": ["podman", "docker"],
    "ringup_driver_modules": ["open", "proprietary"],
    "ringup_frameworks": ["pytorch", "tensorflow"],
    "ringup_gpu_source": ["auto", "nvidia", "distribution"],
    "ringup_lab_release": ["12", "13"],
}
GPU_HOST = {"distribution": "Debian", "version": "12", "architecture": "x86_64", "gpus": ["2330"]}
GPU_STACK_OPTIONS = {
    "cuda": ["12.9"],
    "cuda_version": ["12.9"],
    "driver_branch": [580],
    "modules": ["open", "proprietary"],
    "nccl": ["2.27"],
    "source": ["auto", "nvidia", "distribution"],
}


def keys_of(data, prefix):
    """Every key at any depth, as prefix.key.key. The entries of a list, and the hosts of a mapping, count as one."""
    if isinstance(data, list):
        for item in data:
            yield from keys_of(item, prefix)
    elif isinstance(data, dict):
        for key, value in data.items():
            path = f"{prefix}.{'HOST' if key in HOSTS else key}"
            yield path
            yield from keys_of(value, path)


def _ansible_playbook(folder, *arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    env["ANSIBLE_COLLECTIONS_PATH"] = str(ROOT / "collections")
    command = [sys.executable, "-m", "ansible", "playbook", *arguments]
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _load(path):
    return yaml.safe_load(path.read_text())


def playbooks():
    """Each playbook that Ansible loads, and the tags of its tasks."""
    given = {f"ringup.cluster.{path.stem}": f"ringup.cluster.{path.stem}" for path in ROOT.glob("playbooks/*.yml")}
    given |= {path.name: str(path) for path in ROOT.glob("*.yml") if path.name != "galaxy.yml"}
    with tempfile.TemporaryDirectory() as folder:
        listings = _ansible_playbook(folder, "--list-tags", *given.values()).split("\nplaybook: ")[1:]
    for name, listing in zip(given, listings, strict=True):
        yield name
        tags = re.findall(r"\w+", " ".join(re.findall(r"TASK TAGS: \[(.*)\]", listing)))
        yield from (f"{name} --tags {tag}" for tag in tags if tag != "always")


def _entry_points():
    for path in ROOT.glob("roles/*/meta/argument_specs.yml"):
        for entry, spec in _load(path)["argument_specs"].items():
            yield path.parents[1], entry, spec


def roles():
    for role, entry, _ in _entry_points():
        if (role / "tasks" / f"{entry}.yml").exists():
            yield role.name if entry == "main" else f"{role.name}, tasks_from: {entry}"


def variables():
    """Each documented variable and each of its choices, if the check of an inventory accepts it."""
    for _, _, spec in _entry_points():
        for name, option in spec.get("options", {}).items():
            values = {name: option.get("default")} | {f"{name}={one}": one for one in VARIABLE_CHOICES.get(name, ())}
            for shown, value in values.items():
                with contextlib.suppress(RefusedError):
                    settings(**{name.removeprefix("ringup_"): value})
                    yield shown


def modules():
    yield from (path.stem for path in ROOT.glob("plugins/modules/*.py"))
    routes = _load(ROOT / "meta/runtime.yml").get("plugin_routing", {}).get("modules", {})
    yield from (name for name, route in routes.items() if "redirect" in route)


def _options_of(spec, prefix):
    for own_name, option in spec.items():
        for name in (own_name, *option.get("aliases", ())):
            path = f"{prefix}.{name}"
            yield path
            if not option.get("required"):
                yield f"{path} is optional"
            yield from (f"{path}={choice}" for choice in option.get("choices", ()))
            yield from _options_of(option.get("options", {}), path)


def argument_spec(module):
    """What the module hands to Ansible, not what its documentation says."""
    with mock.patch.object(AnsibleModule, "__init__", side_effect=SystemExit) as made, contextlib.suppress(SystemExit):
        importlib.import_module(f"plugins.modules.{module}").main()
    return made.call_args.kwargs["argument_spec"]


def module_options():
    for name in PUBLIC_MODULES:
        yield from _options_of(argument_spec(name), name)


def _module_calls(held_port, closed_port):
    """Calls that make each module return all its keys. They stay on loopback, and `false` stands in for mpirun."""
    run = {"run_id": secrets.token_hex(8)}
    peers = [{"name": "node1", "address": "127.0.0.1"}]
    logins = {"logins": {"node2": ["127.0.0.1"]}, "login_port": closed_port}
    here = {"name": "node1", "target": "127.0.0.1", "hostname": os.uname().nodename}
    return [
        ("port_check", {"port": held_port}),
        ("mesh_probe", {**run, "state": "listening", "address": "127.0.0.1", "lifetime": 20}),
        ("mesh_probe", {**run, "state": "probed", "peers": peers, "ssh_port": closed_port, **logins}),
        ("mesh_probe", {**run, "state": "absent"}),
        ("smoke_allreduce", {"hosts": [here], "mpirun": "false", "ssh_port": closed_port}),
        ("smoke_allreduce", {**run, "state": "absent"}),
    ]


def module_results():
    """What the modules return to a play, less the keys that Ansible adds."""
    ansibles = {"changed", "failed", "msg", "exception", "invocation", "warnings", "deprecations"}
    with socket.create_server(("127.0.0.1", 0)) as held, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        calls = _module_calls(held.getsockname()[1], closed.getsockname()[1])
        tasks = [
            {f"ringup.cluster.{name}": options, "register": f"result{at}", "ignore_errors": True}
            for at, (name, options) in enumerate(calls)
        ]
        registered = ", ".join(task["register"] for task in tasks)
        tasks.append({"debug": {"msg": "RESULTS {{ [" + registered + "] | to_json | b64encode }}"}})
        play = {"hosts": "localhost", "gather_facts": False, "vars": {"ansible_pipelining": True}, "tasks": tasks}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "play.yml").write_text(json.dumps([play]))
            output = _ansible_playbook(folder, "play.yml")
    results = json.loads(base64.b64decode(re.search(r"RESULTS ([\w+/=]+)", output)[1]))
    for (name, _), result in zip(calls, results, strict=True):
        yield from keys_of({key: value for key, value in result.items() if key not in ansibles}, name)


def filters():
    """Each filter, the keys of its result, and the options and the keys of a host that gpu_stack reads."""
    found = {}
    for path in ROOT.glob("plugins/filter/*.py"):
        found |= importlib.import_module(f"plugins.filter.{path.stem}").FilterModule().filters()
    yield from found
    yield from keys_of(found["explain"]("node2: Permission denied (publickey)."), "explain")
    yield from keys_of(found["nccl_tests"](NCCL_TESTS_OUTPUT), "nccl_tests")
    gpu_stack = found["gpu_stack"]
    yield from keys_of(gpu_stack({"node1": GPU_HOST, "node2": {**GPU_HOST, "gpus": []}}), "gpu_stack")
    for option, values in GPU_STACK_OPTIONS.items():
        for value in values:
            # A V100 and Debian 13 suit what an H100 on Debian 12 does not.
            for host in (GPU_HOST, {**GPU_HOST, "gpus": ["1db6"]}, {**GPU_HOST, "version": "13"}):
                with contextlib.suppress(AnsibleFilterError):
                    gpu_stack({"node1": host}, **{option: value})
                    yield f"gpu_stack({option}={value})"
    # An unknown key of a host is passed over, so only the refusal of a bad value shows that it is read.
    for key in ("nvswitch", "driver", "modules", "replace_driver"):
        try:
            gpu_stack({"node1": {**GPU_HOST, key: "nonsense"}})
        except AnsibleFilterError:
            yield f"gpu_stack reads a host's {key}"


def activation(staged):
    """The files that would put these environments in use on a bare node."""
    with mock.patch.object(config_files, "apply") as applied, mock.patch("os.path.lexists", return_value=False):
        activate(staged, list(staged), check_mode=True)
    return applied.call_args.args[0]


def job_commands():
    """The programs that the roles put on a job user's PATH."""
    paths = []
    for variables in ({"gridengine": True}, {"container": "podman"}):
        host = node(1, variables)
        made = plan(host)
        paths += [entry.path for component in COMPONENTS for entry in component.files(target_of(host, made))]
    paths += [entry.path for entry in activation({name: {"path": f"/{name}"} for name in ("pytorch", "tensorflow")})]
    return {os.path.basename(path) for path in paths if os.path.dirname(path) in ("/opt/ringup/bin", "/usr/local/bin")}


def make_targets():
    targets = re.findall(r"^([a-z][\w%-]*):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    return [f"make {target}" for target in targets]


def full_report(folder):
    """Write the report of an invented run that fills every key, and return the path of report.json."""
    nodes = [node(number, pci=[PciDevice("0000:01:00.0", "10de", "2330", "030200")]) for number in (1, 2)]
    rows = [row(size, size / 1e9, 2, 0) for size in (2**20, 2**24)]
    libraries = {
        "mpi": {},
        "nccl": {host: {"version": "2.28.9", "transport": "Socket"} for host in HOSTS},
        "horovod-pytorch": {host: {"version": "2.13.0", "weights": "0123456789abcdef"} for host in HOSTS},
    }
    seen = observed(
        nodes,
        plan(*nodes),
        probes={"node1": Probe(blocked=[Blocked(peer="node2", kind="mpi", port=1024, reason="no answer")])},
        sweeps=[
            SmokeResult(Allreduce(backend, 2, HOSTS, True, 1.0, rows), None, {}, "", told)
            for backend, told in libraries.items()
        ],
        trainings=[TrainingResult(False, "ResNet-101", [RankTiming(0, "node1", 32, 0.01, 0.1, 0.01)], None, "")],
        speeds=Speeds(median=1.0, speeds=[Speed("node1", "node2", 1.0, False)]),
    )
    pending = Finding("reboot-pending", "warning", ["node2"], "It waits for a reboot.", "Set ringup_reboot.")
    return save(make_report(seen, [pending]), folder)


def reports():
    with tempfile.TemporaryDirectory() as folder:
        yield from keys_of(json.loads(full_report(Path(folder)).read_text()), "report")
        yield from os.listdir(folder)


KINDS = {
    "playbooks and tags": playbooks,
    "roles": roles,
    "variables": variables,
    "modules": modules,
    "module options": module_options,
    "module results": module_results,
    "filters": filters,
    "job commands": job_commands,
    "make targets": make_targets,
    "reports": reports,
}
