"""`ringup pull`: gathering paths from the same place on the other nodes."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ....module_utils._base.errors import NodeError
from ..._diagnosis.findings import listing
from .. import cluster
from . import receiving, rsync, survey, versions
from .entries import FOLDER, SPECIAL, TEMPORARY_PREFIX, UNREADABLE, Entry, Tree, folder_of
from .ledger import Ledger
from .outcome import Copied, Report, amount, printable
from .receiving import Preparation, name_beside
from .roots import roots_of

# By host and by the folder in which rsync runs.
_Batches = dict[tuple[str, str], Tree]


def _tell_of_version(report: Report, host: str, name: str) -> None:
    remedy = "Give the version that you want the plain name, and run `ringup push --replace`."
    report.conflicts.add(host, "it has its own version, which is kept here as", name, remedy)


class _Plan:
    def __init__(self, ledger: Ledger, report: Report) -> None:
        self._ledger, self._report = ledger, report
        self.preparation = Preparation()
        self.files: _Batches = defaultdict(dict)
        # Files that are to be stored under another name.
        self.disputed: _Batches = defaultdict(dict)
        self.own_new_histories: Tree = {}

    def add_root(self, root: str, ours: Tree, theirs: Mapping[str, Tree]) -> None:
        copies_of: dict[str, dict[str, Entry]] = defaultdict(dict)
        for host, tree in theirs.items():
            for path, entry in tree.items():
                if entry.kind != SPECIAL and not self._report.is_passed_over(host, path, entry) and root in tree:
                    copies_of[path][host] = entry
        # For each folder, the hosts from which it can be filled.
        open_hosts = {"/": set(theirs)}
        for path, found in copies_of.items():
            hosts = open_hosts.get(os.path.dirname(path), set())
            copies = self._that_fit(path, ours.get(path), {host: one for host, one in found.items() if host in hosts})
            if not copies:
                continue
            first = next(iter(copies))
            if copies[first].kind != FOLDER:
                self._add_file(folder_of(root, theirs[first]), path, ours.get(path), copies)
                continue
            open_hosts[path] = set(copies)
            if path not in ours:
                most_private = min(copies.values(), key=lambda copy: copy.mode & 0o077)
                self.preparation.folders[path] = most_private.mode

    def _that_fit(self, path: str, ours: Entry | None, copies: dict[str, Entry]) -> dict[str, Entry]:
        """The copies of the same kind as ours. Without ours, all of them if they agree."""
        if not copies or (ours and self._report.is_passed_over(cluster.own_hostname(), path, ours)):
            return {}
        model_host, model = (cluster.own_hostname(), ours) if ours else next(iter(copies.items()))
        fitting = {host: copy for host, copy in copies.items() if copy.kind == model.kind}
        for host, copy in copies.items():
            if host not in fitting:
                self._report.clash(host, path, copy.kind, model_host, model.kind)
        return fitting if ours or len(fitting) == len(copies) else {}

    def _add_file(self, folder: str, path: str, ours: Entry | None, copies: Mapping[str, Entry]) -> None:
        if ours:
            listed, ours = ours, versions.with_equals(ours, copies)
            if ours.history[0] != listed.history[0]:
                self.own_new_histories[path] = ours
        news, is_undisputed = versions.for_pull(ours, copies)
        for holders in news:
            source = holders[0]
            entry = copies[source]._replace(history=versions.joined({host: copies[host] for host in holders}))
            if is_undisputed:
                self.files[source, folder][path] = entry
                self.preparation.incoming[path] = (ours.digest if ours else "", entry.digest)
                continue
            names = {host: name_beside(path, host, entry.digest, self._ledger, {}) for host in holders}
            stored = next((host for host in holders if os.path.lexists(names[host])), None)
            if stored:
                _tell_of_version(self._report, stored, names[stored])
            else:
                self.disputed[source, folder][path] = entry


def _transfers(batches: _Batches, withheld: set[str], found: survey.Survey, report: Report) -> list[rsync.Transfer]:
    transfers = []
    for (host, folder), files in batches.items():
        paths = [path for path in files if path not in withheld]
        if paths and found.can_copy_with(host, report):
            transfers.append(rsync.Transfer(host, False, folder, paths))
    return transfers


def _fetch(plan: _Plan, found: survey.Survey, report: Report) -> None:
    done = receiving.prepare(**vars(plan.preparation))
    report.prepared(cluster.own_hostname(), done)
    transfers = _transfers(plan.files, set(done.withheld), found, report)
    succeeded = rsync.run(transfers, report)
    tried = {path: plan.files[one.host, one.folder][path] for one in transfers for path in one.paths}
    copied = {path: tried[path] for one in succeeded for path in one.paths}
    receiving.record(copied, {**plan.own_new_histories, **tried})
    if copied:
        sources = listing(list(dict.fromkeys(one.host for one in succeeded)))
        report.summary.append(f"Copied {amount([entry.size for entry in copied.values()])} from {sources}.")


def _store_beside(transfer: rsync.Transfer, files: Tree, report: Report) -> None:
    with Ledger() as ledger:
        for path in transfer.paths:
            arrived = os.path.join(transfer.into, os.path.relpath(path, transfer.folder))
            # Otherwise rsync has failed, and has said why.
            if os.path.lexists(arrived):
                name = name_beside(path, transfer.host, files[path].digest, ledger, {})
                try:
                    if not os.path.lexists(name):
                        shutil.move(arrived, name)
                    _tell_of_version(report, transfer.host, name)
                except OSError as error:
                    report.cannot_create(cluster.own_hostname(), name, str(error.strerror))


def _fetch_disputed(plan: _Plan, found: survey.Survey, report: Report) -> None:
    """rsync cannot rename, so these arrive in a temporary folder."""
    with contextlib.ExitStack() as cleanup:
        transfers = []
        for transfer in _transfers(plan.disputed, set(), found, report):
            try:
                # The root itself may be a folder that only others can write.
                parent = os.path.dirname(transfer.paths[0])
                into = cleanup.enter_context(tempfile.TemporaryDirectory(prefix=TEMPORARY_PREFIX, dir=parent))
                transfers.append(transfer._replace(into=into))
            except OSError as error:
                name = f"{transfer.paths[0]}.{transfer.host}"
                report.cannot_create(cluster.own_hostname(), name, str(error.strerror))
        rsync.run(transfers, report)
        for transfer in transfers:
            _store_beside(transfer, plan.disputed[transfer.host, transfer.folder], report)


def _may_have(root: str, tree: Tree) -> bool:
    return root in tree or any(entry.kind == UNREADABLE for entry in tree.values())


def _check_presence(root: str, hosts: Sequence[str], found: survey.Survey, report: Report) -> None:
    theirs = found.theirs.get(root, {})
    if any(_may_have(root, tree) for tree in theirs.values()):
        return
    if not os.path.lexists(root) and len(found.answered) == len(hosts):
        raise NodeError(f"{cluster.own_hostname()}: {printable(root)} is on no node. Check the path.")
    for host in theirs:
        report.notes.add(host, "it has no such path", root)


def pull(paths: Sequence[str], hosts: Sequence[str]) -> Copied:
    roots = roots_of(paths)
    report = Report()
    found = survey.take(roots, hosts, report)
    for root in roots:
        _check_presence(root, hosts, found, report)
    if not hosts:
        return Copied(["There is no other node to copy from."], [], [])
    with Ledger() as ledger:
        plan = _Plan(ledger, report)
        for root, theirs in found.theirs.items():
            plan.add_root(root, found.ours[root], theirs)
    _fetch(plan, found, report)
    _fetch_disputed(plan, found, report)
    if found.theirs and not report.summary:
        report.sum_up_no_copies()
    return report.result()
