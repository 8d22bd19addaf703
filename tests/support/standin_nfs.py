"""A node in a temporary folder, with stand-ins for exportfs, systemctl and umount. Nothing is exported or mounted."""

from support.node_root import move_to

from plugins.module_utils._base import files
from plugins.module_utils._base.commands import Outcome
from plugins.module_utils._base.footprint import Unit
from plugins.module_utils._components.shared_folder import exports, footprint, head, mounted, node, rpcbind, worker
from plugins.module_utils._survey import shared_folder as survey

# What exportfs adds to each line of /var/lib/nfs/etab.
DEFAULTS = "wdelay,hide,nocrossmnt,secure,no_all_squash,secure_locks,acl,no_pnfs,anonuid=65534,anongid=65534"


class StandinNode:
    def __init__(self, root, monkeypatch):
        self.root, self.path = root, f"{root}/data/shared"
        self.exports, self.unit = f"{root}{footprint.EXPORTS}", Unit(f"{root}{footprint.MOUNT_UNIT.path}")
        self.mounts, self.server, self.calls = [("/", "ext4", "/dev/sda1", "rw")], set(), []
        self.is_busy, self.head_answers = False, True
        move_to(root, monkeypatch)
        moved = {
            "EXPORTS": self.exports,
            "MOUNT_UNIT": self.unit,
            "MOUNT_PROGRAM": f"{root}{footprint.MOUNT_PROGRAM}",
            "IN_FORCE": f"{root}/etab",
            "SITE_EXPORTS": f"{root}/etc/exports",
            "run": self.run,
            "must": self.run,
        }
        for module in (exports, head, node, rpcbind, worker):
            for name in moved.keys() & vars(module).keys():
                monkeypatch.setattr(module, name, moved[name])
        for module in (mounted, survey):
            monkeypatch.setattr(module, "peek", self.peek)
        monkeypatch.setattr(exports, "is_in_grace", lambda: False)

    def peek(self, path):
        if path == "/proc/self/mountinfo":
            return "\n".join(f"1 0 0:1 / {at} {how} - {kind} {source} rw" for at, kind, source, how in self.mounts)
        return files.peek(f"{self.root}{path}" if path == "/etc/fstab" else path)

    def mount(self, point=None, kind="nfs4", source=None, how="rw"):
        self.mounts.append((point or self.path, kind, source or f"10.0.0.2:{self.path}", how))

    def _exportfs(self, flag, *words):
        table = {(one.client, one.path): one.options for one in exports.in_force()}
        if flag == "-i":
            options = ",".join(dict.fromkeys(f"{words[1]},{DEFAULTS}".split(",")))
            table.update({tuple(word.split(":")): options for word in words[2:]})
        else:
            assert flag == "-u"
            # As the real one does, it takes the path for a prefix.
            table = {key: options for key, options in table.items() if not ":".join(key).startswith(words)}
        files.write(exports.IN_FORCE, "".join(f"{path}\t{client}({how})\n" for (client, path), how in table.items()))

    def run(self, argv, timeout=0):
        program, verb = argv[:2]
        if verb.startswith("is-"):
            return Outcome(0 if verb[3:] in self.server else 3, "", "")
        self.calls.append(" ".join(argv))
        if program == "exportfs":
            self._exportfs(*argv[1:])
        elif program == "umount" and self.is_busy and "--lazy" not in argv:
            return Outcome(32, "", f"umount: {argv[-1]}: target is busy.\n")
        elif program == "umount":
            self.mounts.pop()
        elif exports.SERVER in argv:
            state = "active" if verb in ("start", "stop") else "enabled"
            (self.server.add if verb in ("start", "enable") else self.server.discard)(state)
        elif verb == "restart" and self.head_answers:
            self.mount()
        return Outcome(0, "", "")
