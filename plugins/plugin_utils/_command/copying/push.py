"""`ringup push`: copying paths to the same place on the other nodes."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ..._diagnosis.findings import listing
from .. import cluster, remote
from . import answers, receiving, rsync, survey, versions
from .entries import FILE, FOLDER, SPECIAL, Entry, Tree, folder_of, is_within
from .outcome import Copied, Report, amount
from .receiving import Preparation, Prepared
from .roots import require_here, roots_of


@dataclass
class _Delivery:
    """All that one host is to get."""

    preparation: Preparation = field(default_factory=Preparation)
    # By the folder in which rsync runs.
    files: dict[str, Tree] = field(default_factory=dict)
    # Files that it has already, under another history.
    equal: Tree = field(default_factory=dict)


class _Plan:
    def __init__(self, replace: Collection[str], report: Report) -> None:
        self._replace, self._report = replace, report
        self.deliveries: dict[str, _Delivery] = defaultdict(_Delivery)
        self.own_new_histories: Tree = {}

    def add_root(self, root: str, ours: Tree, theirs: Mapping[str, Tree]) -> None:
        # For each folder, the hosts on which it can be filled.
        open_hosts = {"/": list(theirs)}
        for path, entry in ours.items():
            if entry.kind == SPECIAL or self._report.is_passed_over(cluster.own_hostname(), path, entry):
                continue
            found = {host: theirs[host].get(path) for host in open_hosts[os.path.dirname(path)]}
            copies = {host: copy for host, copy in found.items() if not copy or self._fits(host, path, entry, copy)}
            if entry.kind == FOLDER:
                open_hosts[path] = list(copies)
                self._add_folder(path, entry, copies, is_named=is_within(path, root))
            elif is_within(path, root):
                self._add_file(folder_of(root, ours), path, entry, copies)

    def _fits(self, host: str, path: str, ours: Entry, copy: Entry) -> bool:
        if copy.kind != ours.kind and not self._report.is_passed_over(host, path, copy):
            self._report.clash(host, path, copy.kind, cluster.own_hostname(), ours.kind)
        return copy.kind == ours.kind

    def _add_folder(self, path: str, ours: Entry, copies: Mapping[str, Entry | None], is_named: bool) -> None:
        # A folder is never opened further: sshd refuses the keys in a home that its group can write.
        denied = 0o077 & ~ours.mode
        for host, copy in copies.items():
            if not copy:
                self.deliveries[host].preparation.folders[path] = ours.mode
            elif is_named and copy.mode & denied:
                self.deliveries[host].preparation.modes[path] = copy.mode & ~denied

    def _add_file(self, folder: str, path: str, listed: Entry, copies: Mapping[str, Entry | None]) -> None:
        replace = any(is_within(path, one) for one in self._replace)
        ours = versions.for_push(listed, {host: copy for host, copy in copies.items() if copy}, replace)
        if ours.history[0] != listed.history[0]:
            self.own_new_histories[path] = ours
        for host, copy in copies.items():
            if copy and copy.digest == ours.digest:
                if copy.history[0] != ours.history[0]:
                    self.deliveries[host].equal[path] = ours
                if ours.kind == FILE and copy.mode != ours.mode:
                    self.deliveries[host].preparation.modes[path] = ours.mode
            elif not copy or versions.supersedes(ours, copy):
                self._send(host, folder, path, ours, copy)
            elif replace:
                self._send(host, folder, path, ours, copy)
                self.deliveries[host].preparation.set_aside.append(path)
            elif versions.supersedes(copy, ours):
                remedy = "`ringup pull` fetches it."
                self._report.conflicts.add(host, "left alone, since it is newer there", path, remedy)
            else:
                remedy = "`ringup pull` fetches it under another name, and `ringup push --replace` sets it aside."
                self._report.conflicts.add(host, "left alone, since it has its own version there", path, remedy)

    def _send(self, host: str, folder: str, path: str, ours: Entry, copy: Entry | None) -> None:
        delivery = self.deliveries[host]
        delivery.files.setdefault(folder, {})[path] = ours
        delivery.preparation.incoming[path] = (copy.digest if copy else "", ours.digest)


def _prepare(deliveries: Mapping[str, _Delivery], report: Report) -> list[rsync.Transfer]:
    needed = {host: vars(one.preparation) for host, one in deliveries.items() if one.preparation != Preparation()}
    replies = remote.ask(answers.PREPARE, needed)
    report.unanswered(replies.failed)
    transfers = []
    for host, reply in replies.told.items():
        done = Prepared(*reply)
        report.prepared(host, done)
        withheld = set(done.withheld)
        for folder, files in deliveries[host].files.items():
            if paths := [path for path in files if path not in withheld]:
                transfers.append(rsync.Transfer(host, True, folder, paths))
    return transfers


def _files_by_host(transfers: Sequence[rsync.Transfer], deliveries: Mapping[str, _Delivery]) -> dict[str, Tree]:
    files: dict[str, Tree] = {host: {} for host in deliveries}
    for one in transfers:
        files[one.host].update({path: deliveries[one.host].files[one.folder][path] for path in one.paths})
    return files


def _deliver(deliveries: Mapping[str, _Delivery], report: Report) -> dict[str, Tree]:
    """Returns what each host has got."""
    transfers = _prepare(deliveries, report)
    tried = _files_by_host(transfers, deliveries)
    copied = _files_by_host(rsync.run(transfers, report), deliveries)
    records = {}
    for host, delivery in deliveries.items():
        unsure = {path: entry for path, entry in tried[host].items() if path not in copied[host]}
        if tried[host] or delivery.equal:
            records[host] = {"copied": copied[host], "others": {**delivery.equal, **unsure}}
    report.unanswered(remote.ask(answers.RECORD, records).failed)
    return {host: files for host, files in copied.items() if files}


def push(
    paths: Sequence[str], hosts: Sequence[str], replace: Collection[str] = (), replace_all: bool = False
) -> Copied:
    """Where a host has its own version of a path in `replace`, or of any with `replace_all`, that is set aside."""
    roots = roots_of(paths)
    for root in roots:
        require_here(root)
    if not hosts:
        return Copied(["There is no other node to copy to."], [], [])
    report = Report()
    found = survey.take(roots, hosts, report)
    plan = _Plan(["/"] if replace_all else replace, report)
    for root, theirs in found.theirs.items():
        plan.add_root(root, found.ours[root], theirs)
    receiving.record({}, plan.own_new_histories)
    deliveries = {
        host: one for host, one in plan.deliveries.items() if not one.files or found.can_copy_with(host, report)
    }
    copied = _deliver(deliveries, report)
    sizes = {path: entry.size for files in copied.values() for path, entry in files.items()}
    if copied:
        receivers = listing([host for host in hosts if host in copied])
        report.summary.append(f"Copied {amount(list(sizes.values()))} to {receivers}.")
    elif found.theirs:
        report.sum_up_no_copies()
    return report.result()
