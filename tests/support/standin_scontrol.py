"""A stand-in for scontrol and its controller, modelled on the sources of Slurm 22.05 and 24.11."""

import threading

from plugins.module_utils._base.commands import Outcome

_RECORD = """NodeName={name} Arch=x86_64 CoresPerSocket=1
   CPUAlloc=0 CPUEfctv=2 CPUTot=2 CPULoad=0.31
   Gres=gpu:2
   NodeAddr={name} NodeHostName={name} Version=22.05.8
   State={state} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
   Partitions=all
{reason}
"""


class StandinScontrol:
    def __init__(self, count):
        self.states = {f"node{number}": "IDLE" for number in range(1, count + 1)}
        self.reasons, self.calls, self.is_down = {}, [], False
        # Called with the arguments of each call, before it takes effect.
        self.before = lambda arguments: None
        self._lock = threading.Lock()

    @property
    def drained(self):
        return [name for name, state in self.states.items() if "+DRAIN" in state]

    def drain(self, name, reason):
        self.states[name], self.reasons[name] = self.states[name].replace("+DRAIN", "") + "+DRAIN", reason

    def resume(self, name):
        self.states[name] = "IDLE"
        self.reasons.pop(name, None)

    def _show(self, name):
        reason = f"   Reason={self.reasons[name]} [root@2026-01-05T10:00:00]\n" if name in self.reasons else ""
        return _RECORD.format(name=name, state=self.states[name], reason=reason)

    def call(self, program, *arguments, seconds):
        self.calls.append(arguments)
        self.before(arguments)
        if self.is_down:
            return Outcome(1, "", "slurm_load_node error: Unable to contact slurm controller (connect failure)\n")
        with self._lock:
            if arguments[0] != "update":
                names = arguments[3:] or self.states
                if unknown := [name for name in names if name not in self.states]:
                    return Outcome(1, f"Node {unknown[0]} not found\n", "")
                return Outcome(0, "".join(map(self._show, names)), "")
            given = dict(word.split("=", 1) for word in arguments[1:])
            if given["State"] == "DRAIN":
                self.drain(given["NodeName"], given["Reason"].removeprefix('"').removesuffix('"'))
            else:
                self.resume(given["NodeName"])
            return Outcome(0, "", "")
