"""A stand-in for Slurm's controller behind scontrol, squeue, sinfo and scancel. Its texts follow Slurm 22.05.8's."""

from plugins.module_utils._base.commands import Outcome
from plugins.module_utils._schedulers.slurm import control

_RECORD = """NodeName={name} Arch=x86_64 CoresPerSocket=2{space}
   CPUAlloc=1 CPUEfctv=2 CPUTot=2 CPULoad=2.10
   AvailableFeatures=(null)
   ActiveFeatures=(null)
   Gres={gres}
   NodeAddr=192.0.2.11 NodeHostName={hostname} Version=22.05.8
   OS=Linux 6.1.0-40-amd64 #1 SMP PREEMPT_DYNAMIC Tue Jan  1 00:00:00 UTC 1980{space}
   RealMemory=22896 AllocMem=11448 FreeMem=21831 Sockets=1 Boards=1
   State={state} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
{partitions}   BootTime=2026-12-31T09:02:24 SlurmdStartTime=2026-12-31T14:10:51
   LastBusyTime=2026-12-31T14:11:10
   CfgTRES=cpu=2,mem=22896M,billing=2
   AllocTRES=cpu=1,mem=11448M
   CapWatts=n/a
   CurrentWatts=0 AveWatts=0
   ExtSensorsJoules=n/s ExtSensorsWatts=0 ExtSensorsTemp=n/s
{reason}
"""
_REFUSED = "slurm_load_node error: Unable to contact slurm controller (connect failure)\n"


def node_record(name, state="IDLE", reason="", gres="(null)", hostname=None, partitions="main"):
    return _RECORD.format(
        name=name,
        hostname=hostname or name,
        state=state,
        gres=gres,
        space=" ",
        partitions=f"   Partitions={partitions} \n" if partitions else "",
        reason=f"   Reason={reason} [root@2026-12-31T14:12:00]\n" if reason else "",
    )


class StandinSlurm:
    def __init__(self, monkeypatch, count=3):
        # The arguments of `node_record`, by the node's name.
        self.nodes = {f"node{number}": {} for number in range(1, count + 1)}
        # Rows of squeue: the state, partitions, nodes, required nodes and excluded nodes.
        self.queue, self.calls, self.is_down = [], [], False
        monkeypatch.setattr(control, "call", self.call)
        monkeypatch.setattr(control, "program", lambda name: f"/usr/bin/{name}")

    def changes(self):
        return [call for call in self.calls if call[0] == "scancel" or "update" in call]

    def _update(self, given):
        for name in given["NodeName"].split(","):
            state = self.nodes[name].get("state", "IDLE").replace("+DRAIN", "")
            self.nodes[name].update(state=state + "+DRAIN" * (given["State"] == "DRAIN"), reason=given.get("Reason"))
        return Outcome(0, "", "")

    def _show(self, names):
        if unknown := [name for name in names if name not in self.nodes]:
            return Outcome(1, f"Node {unknown[0]} not found\n", "")
        return Outcome(0, "".join(node_record(name, **self.nodes[name]) for name in names), "")

    def call(self, program, *arguments, seconds=None):
        self.calls.append((program, *arguments))
        if self.is_down:
            return Outcome(1, "", _REFUSED)
        if "update" in arguments:
            return self._update(dict(word.split("=", 1) for word in arguments[1:]))
        if "nodes" in arguments:
            return self._show(arguments[3].split(",") if arguments[3:] else self.nodes)
        texts = {
            "scontrol": "Configuration data as of 2026-12-31T14:11:19\nMpiDefault              = pmix\n",
            "sinfo": "main*|up\nold|down\n",
            "squeue": "".join(f"{row}\n" for row in self.queue),
            "scancel": "",
        }
        return Outcome(0, texts[program], "")
