"""A job user at the command `ringup`, in a scenario's lab."""

import json
import re
import shlex
import time

from support.lab import NAMES

DDP = "/opt/ringup/examples/ddp.py"


def assert_one_world(output, hosts=NAMES):
    """Returns the digest of the weights, which must be the same on all ranks."""
    said = sorted(re.findall(r"rank (\d+) of (\d+) on (\w+): .*weights (\w+)", output))
    assert [one[:3] for one in said] == [(str(at), str(len(hosts)), host) for at, host in enumerate(hosts)], output
    assert len({one[3] for one in said}) == 1, output
    return said[0][3]


def by_rank(output):
    """Each rank's lines, without their tags."""
    found = {}
    for rank, line in re.findall(r"^\[rank (\d+)\] (.*)$", output, re.MULTILINE):
        found.setdefault(int(rank), []).append(line)
    return [found[rank] for rank in sorted(found)]


class User:
    def __init__(self, lab, name):
        self.lab, self.name = lab, name

    def sh(self, script, on=None):
        return (on or self.lab.node1).sh(script, self.name)

    def attempt(self, script, on=None):
        return (on or self.lab.node1).attempt(script, self.name)

    def refused(self, script, on=None):
        done = self.attempt(script, on)
        assert (done.rc, done.stdout) == (2, ""), done.stdout + done.stderr
        return done.stderr

    def ps(self, on=None):
        return json.loads(self.sh("ringup ps --json", on))

    def start(self, command, until, times=3):
        """Leave `command` running on node1, and return its pid once its output has that line so many times."""
        keep = f"{command} & echo $! > /tmp/{self.name}.pid; wait $!; echo $? > /tmp/{self.name}.status"
        self.sh(f"rm -f /tmp/{self.name}.*; setsid bash -c {shlex.quote(keep)} > /tmp/{self.name}.out 2>&1 &")
        self.lab.node1.wait_for(f"[ $(grep -c {shlex.quote(until)} /tmp/{self.name}.out) -ge {times} ]")
        return int(self.sh(f"cat /tmp/{self.name}.pid"))

    def finish(self):
        """The status and the output of what `start` started."""
        self.lab.node1.wait_for(f"test -s /tmp/{self.name}.status")
        return int(self.sh(f"cat /tmp/{self.name}.status")), self.sh(f"cat /tmp/{self.name}.out")

    def processes(self, nodes=None):
        listing = f"ps -u {self.name} -o stat=,pid=,args= | grep -v '^Z'"
        return {node.name: found for node in nodes or self.lab.nodes if (found := node.host.run(listing).stdout)}

    def assert_nothing_runs(self, seconds=3, nodes=None):
        deadline = time.monotonic() + seconds
        while (left := self.processes(nodes)) and time.monotonic() < deadline:
            time.sleep(0.2)
        assert left == {}
