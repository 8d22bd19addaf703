"""Driving a scenario's lab as a user would: playbooks from outside, commands over SSH."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import testinfra

ROOT = Path(__file__).resolve().parents[2]
NAMES = ["node1", "node2", "node3"]
# For Node.filtered. In both directions, because Open MPI makes do with a connection that either side opens.
ONLY_SSH = "iifname eth1 tcp dport != { 22, 12345 } tcp sport != { 22, 12345 } drop"
FILES = Path.home() / ".cache/ringup/lab/molecule"


def address(name):
    return f"10.213.3.{10 + int(name[-1])}"


def login_address(name):
    return f"10.213.2.{10 + int(name[-1])}"


def podman(*arguments):
    return subprocess.run(["podman", *arguments], check=True, capture_output=True, text=True, timeout=300).stdout


@dataclass
class Played:
    status: int
    output: str
    report: dict | None
    seconds: float

    @property
    def changed(self):
        return {host: int(n) for host, n in re.findall(r"^(\S+) +: ok=\d+ +changed=(\d+)", self.output, re.MULTILINE)}

    def found(self, severity="error"):
        return [(one["id"], one["hosts"]) for one in self.report["findings"] if one["severity"] == severity]

    def finding(self, kind):
        return next(one for one in self.report["findings"] if one["id"] == kind)

    def trained(self, hosts=NAMES, backends=("mpi", "horovod-pytorch", "torch-gloo")):
        sweeps = [(one["backend"], one["hosts"], one["complete"]) for one in self.passed().report["allreduce"]]
        assert sweeps == [(backend, hosts, True) for backend in backends]
        return self

    def ended(self):
        assert self.status == 0, self.output
        return self

    def passed(self):
        assert self.status == 0, self.output
        assert self.report["verdict"] == "pass", self.output
        return self

    def failed(self, *findings):
        assert self.status != 0, self.output
        assert self.report["verdict"] == "fail", self.output
        assert self.found() == list(findings), self.output
        return self


@dataclass
class Running:
    """A playbook in the background. `played` is set when it has ended."""

    process: subprocess.Popen
    output: Path
    played: Played | None = None

    def wait_for(self, text):
        while text not in self.output.read_text():
            assert self.process.poll() is None, self.output.read_text()
            time.sleep(0.2)


class Node:
    """A lab node, through the administrator's sshd."""

    def __init__(self, name, folder):
        self.name, self.container = name, f"molecule-{name}"
        self._config = folder / f"{name}.ssh_config"
        self._config.write_text(f"User admin\nPort {22310 + int(name[-1])}\nIdentityFile {FILES}/id_ed25519\n")
        self.connect()

    def connect(self):
        backend = testinfra.backend.get_backend("paramiko://127.0.0.1", ssh_config=str(self._config), sudo=True)
        self.host = testinfra.host.Host(backend)
        backend.set_host(self.host)

    def attempt(self, script, user="root"):
        """Run a script in a login of `user`."""
        return self.host.run("timeout 600 runuser -l %s -c %s </dev/null", user, script)

    def sh(self, script, user="root"):
        done = self.attempt(script, user)
        assert done.rc == 0, f"{self.name}: {script}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def wait_for(self, condition, seconds=60):
        self.sh(f"timeout {seconds} bash -c {shlex.quote(f'until {condition}; do sleep 0.2; done')}")

    def read(self, path):
        return self.host.file(path).content_string

    def write(self, path, text):
        self.sh(f"printf %s {shlex.quote(text)} > {path}")

    def put(self, source, target):
        podman("cp", str(source), f"{self.container}:{target}")

    def upload(self, source, target):
        """One file, through SSH, since a virtual machine's files are out of podman's reach."""
        with self.host.backend.client.open_sftp() as sftp:
            sftp.put(str(source), target)

    def install(self, *packages):
        apt = "DEBIAN_FRONTEND=noninteractive apt-get -qy"
        self.sh(f"{apt} update && {apt} install --no-install-recommends {' '.join(packages)}")

    def snapshot(self, folders="/etc /opt /usr/local /root /home /var/lib/dpkg/status /var/lib/apt"):
        skip = "-name .ansible -prune -o"
        return self.sh(f"find {folders} {skip} \\( -type f -o -type l \\) -printf '%p %m %u %s %T@\\n' | sort")

    def state(self):
        """What `remove` must restore: the settings, the units and the listeners."""
        places = "/etc /opt /usr/local /root /home -xdev -name .ansible -prune -o"
        script = f"""
            find {places} -printf '%p %y %m %u %l\\n'; find {places} -type f -exec sha256sum {{}} +
            systemctl list-unit-files --no-legend | grep -v transient | tr -s ' '; ss -Hltun | awk '{{print $1, $5}}'
            systemctl list-units --no-legend --plain --type=service --state=running | cut -d ' ' -f 1
            find /var /run /tmp -maxdepth 3 -name '*ringup*'; apt-mark showhold
        """
        return set(self.sh(script).splitlines())

    def packages(self):
        return self.sh("dpkg-query -Wf '${Package} ${db:Status-Abbrev}\\n'").splitlines()

    def traces(self):
        """Files that bear the collection's name, or hold it. The output of a user's jobs is the user's own."""
        named = "find /etc /opt /usr/local /var/cache /var/lib /run -maxdepth 4 -name '*ringup*'"
        holding = "grep -rlsIP --exclude-dir=.local 'ringup(?!-lab)' /etc /usr/local /home"
        return sorted(set(self.attempt(f"{named}; {holding}").stdout.split()))

    def leftovers(self):
        found = "pgrep -a -f '[r]ingup_run_id|[b]64decode'; pgrep -a -x 'mpirun|orted|prted|prterun|ib_write_bw'"
        return self.host.run(found).stdout

    @contextlib.contextmanager
    def broken(self, fault, repair):
        self.sh(fault)
        try:
            yield
        finally:
            self.sh(repair)

    @contextlib.contextmanager
    def filtered(self, rule, hook="input"):
        """A packet filter in the node's network namespace, set from outside so that the node needs no package."""
        pid = podman("inspect", "--format={{.State.Pid}}", self.container).strip()
        nft = ["nsenter", "--net", "--target", pid, "nft"]
        table = f"table inet fault {{ chain c {{ type filter hook {hook} priority 0; {rule}; }}; }}"
        subprocess.run([*nft, table], check=True)
        try:
            yield
        finally:
            subprocess.run([*nft, "delete table inet fault"], check=True)


class Lab:
    # The seconds that one playbook may take.
    patience = 1700

    def __init__(self, folder):
        self.folder = folder
        self.scenario = Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"])
        self.nodes = [Node(name, folder) for name in NAMES]
        self.node1, self.node2, self.node3 = self.nodes

    def command(self, playbook, *arguments, inventory=None, **variables):
        """For one of the collection's playbooks by name, or a list of plays, with none of the clone's ansible.cfg."""
        playbook = f"ringup.cluster.{playbook}" if isinstance(playbook, str) else self.file("play.yml", playbook)
        sources = inventory or [ROOT / "molecule/shared/inventory", self.scenario / "inventory.yml"]
        command = ["ansible-playbook", playbook, *(f"--inventory={source}" for source in sources), *arguments]
        command += ["-e", json.dumps({"ringup_report_dir": "report", **variables})]
        env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        env["ANSIBLE_COLLECTIONS_PATH"] = str(ROOT / "collections")
        return {"args": command, "cwd": self.folder, "env": env, "stdin": subprocess.DEVNULL, "text": True}

    def play(self, playbook, *arguments, keep_reports=False, **variables):
        report = self.folder / "report" / "report.json"
        if not keep_reports:
            shutil.rmtree(report.parent, ignore_errors=True)
        start = time.monotonic()
        done = subprocess.run(
            **self.command(playbook, *arguments, **variables), capture_output=True, timeout=self.patience
        )
        assert "[DEPRECATION WARNING]" not in done.stderr, done.stderr
        found = json.loads(report.read_text()) if report.exists() else None
        return Played(done.returncode, done.stdout + done.stderr, found, time.monotonic() - start)

    @contextlib.contextmanager
    def running(self, playbook, *arguments, **variables):
        report, output = self.folder / "report" / "report.json", self.folder / "output"
        shutil.rmtree(report.parent, ignore_errors=True)
        start, command = time.monotonic(), self.command(playbook, *arguments, **variables)
        # Under nohup, the playbook would inherit an ignored SIGHUP.
        command["args"] = ["env", "--default-signal", *command["args"]]
        with output.open("w") as sink:
            run = Running(subprocess.Popen(**command, stdout=sink, stderr=sink, start_new_session=True), output)
        try:
            yield run
            status = run.process.wait(self.patience)
        finally:
            run.process.kill()
        found = json.loads(report.read_text()) if report.exists() else None
        run.played = Played(status, output.read_text(), found, time.monotonic() - start)

    def visits(self, playbook, **variables):
        """The run, and how often it called ssh for each node. A sign of life during a long call is no visit."""
        log, wrapper = self.folder / "ssh.log", self.folder / "ssh"
        log.write_text("")
        wrapper.write_text(f'#!/bin/sh\necho "$*" | head -n 1 >> {log}\nexec ssh "$@"\n')
        wrapper.chmod(0o755)
        played = self.play(playbook, ansible_ssh_executable=str(wrapper), **variables)
        calls = [line for line in log.read_text().splitlines() if not line.endswith("cat /proc/loadavg")]
        return played, {name: sum(f"Port={22310 + int(name[-1])} " in line for line in calls) for name in NAMES}

    def module(self, name, host="node1", **options):
        """Run a module alone, as root, and return its result."""
        result = self.folder / "result.json"
        task = {f"ringup.cluster.{name}": options, "become": True, "register": "got", "ignore_errors": True}
        save = {"copy": {"content": "{{ got | to_json }}", "dest": str(result)}, "delegate_to": "localhost"}
        played = self.play([{"hosts": host, "gather_facts": False, "tasks": [task, save]}])
        assert played.status == 0, played.output
        return json.loads(result.read_text())

    def file(self, name, data):
        (self.folder / name).write_text(json.dumps(data))
        return str(self.folder / name)

    @contextlib.contextmanager
    def stopped(self, node):
        podman("stop", "--time=0", node.container)
        try:
            yield
        finally:
            assert self.play("lab_up").status == 0
            node.connect()
            node.sh("timeout 30 sh -c 'until systemctl -q is-active ringup-sshd; do sleep 0.5; done'")

    @contextlib.contextmanager
    def cut_off(self):
        """The nodes reach each other and the other lab nodes, and nothing else."""
        with contextlib.ExitStack() as stack:
            for node in self.nodes:
                stack.enter_context(node.filtered("ip daddr != { 10.213.2.0/23, 127.0.0.0/8 } reject", "output"))
            yield

    def assert_remove_leaves_no_trace(self, **variables):
        self.play("remove", ringup_remove_packages=True, **variables).ended()
        found = {node.name: node.traces() for node in self.nodes}
        assert not any(found.values()), found

    def assert_nothing_left(self):
        assert {node.name: node.leftovers() for node in self.nodes} == {node.name: "" for node in self.nodes}


def ranks_said(output):
    """The lines that start with `rank N:`, in order of rank, without mpirun's tags."""
    return sorted(re.findall(r"rank \d+: .*", output))
