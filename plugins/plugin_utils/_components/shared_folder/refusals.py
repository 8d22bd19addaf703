"""Reasons not to share a folder, or not to give one up. Above all, no data may be hidden."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ....module_utils._base import paths
from ....module_utils._components.shared_folder.mounted import is_within
from ....module_utils._components.shared_folder.record import Record, Share
from ....module_utils._survey.shared_folder import FolderFacts
from ..._diagnosis.findings import Finding, error, listing
from ..._plan.model import Node, Request
from ..._plan.network import address_of
from ..._plan.roster import Roster, newest
from ..component import Draft

_SYSTEM_FOLDERS = (
    *("/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/proc", "/root", "/run", "/sbin"),
    *("/snap", "/sys", "/tmp", "/usr", "/var", paths.OPT),
)
_EXPORTABLE = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "jfs")
_ANOTHER = "or choose another ringup_shared_folder."
_UNSET_FIRST = "unset ringup_shared_folder and run site"


def _refusal(node: Node, evidence: str, fix: str) -> Finding:
    return error("shared-folder", [node.name], evidence, fix)


def _overlap(one: str, other: str) -> bool:
    return is_within(one, other) or is_within(other, one)


def _had(node: Node) -> Share | None:
    record = node.survey.shared_folder.record
    return record.share if record else None


def _bad_variables(request: Request, path: str) -> Iterator[Finding]:
    names, fix = [node.name for node in request.nodes], "Set ringup_shared_folder to one such as /data/shared."
    if {"", ".", ".."} & set(path.split("/")[1:]) and path != "/":
        yield error("bad-variable", names, f"The shared folder {path} has ., .. or // in it.", fix)
    elif any(_overlap(path, folder) for folder in _SYSTEM_FOLDERS):
        yield error("bad-variable", names, f"{path} is a folder of the system's or of ours, and cannot be shared.", fix)
    if request.settings.container:
        fix = "Unset one of ringup_shared_folder and ringup_container."
        yield error("bad-variable", names, "Jobs in the container would not see the shared folder.", fix)


def _of_any_node(node: Node, path: str, is_head: bool) -> Iterator[Finding]:
    facts, platform, had = node.survey.shared_folder, node.survey.platform, _had(node)
    if platform.container or not platform.systemd:
        evidence = "It is a container or lacks systemd, and so can neither export nor mount with NFS."
        yield _refusal(node, evidence, "Share the folder by other means, and unset ringup_shared_folder.")
    elif had and had.path != path and _overlap(had.path, path):
        yield _refusal(node, f"{path} overlaps {had.path}, which is shared now.", f"First {_UNSET_FIRST}.")
    elif facts.found == "link":
        fix = f"Put a folder in the link's place, {_ANOTHER}"
        yield _refusal(node, f"{path} leads through a link, to {facts.detail}.", fix)
    elif facts.found == "file":
        yield _refusal(node, f"{facts.detail} is no folder.", f"Move it away, {_ANOTHER}")
    elif facts.found == "unreadable":
        yield _refusal(node, f"{path} cannot be read, or does not answer.", f"Mend that, {_ANOTHER}")
    # The head's folder may be a disk of its own.
    elif others := [point for point in facts.other_mounts if not (is_head and point == facts.disk)]:
        evidence = f"Something else is mounted at {listing(others)}, or /etc/fstab says so."
        yield _refusal(node, evidence, f"Unmount it and take it out of /etc/fstab, {_ANOTHER}")


def _of_worker(node: Node, path: str) -> Iterator[Finding]:
    facts, had, survey = node.survey.shared_folder, _had(node), node.survey
    if facts.found == "filled":
        fix = f"Move them to the head's {path}, {_ANOTHER}"
        if had and had.path == path and not had.serves:
            fix = f"Run `chattr -i {path}` there, and move them away."
        yield _refusal(node, f"{path} holds files, which the mount would hide.", fix)
    elif facts.found == "foreign" or facts.disk_type in ("tmpfs", "ramfs"):
        evidence = f"{path} lies on {facts.disk}, of type {facts.disk_type}, where a mount point would not last."
        yield _refusal(node, evidence, "Set ringup_shared_folder to a folder on a local disk.")
    login = survey.accounts.get(survey.login_user)
    needed = {"Open MPI": node.settings.mpi_prefix, f"The home of {survey.login_user}": login.home if login else None}
    for what, folder in needed.items():
        if folder and is_within(os.path.normpath(folder), path):
            evidence = f"{what} lies in {path}, so a stopped head would hang each playbook here."
            yield _refusal(node, evidence, f"Move it, {_ANOTHER}")


def former_head(request: Request) -> str | None:
    """Who served the folder so far, if the head is now another machine, or has forgotten that it did."""
    path, head = request.settings.shared_folder, request.members[0]
    shares = {node.name: had for node in request.nodes if (had := _had(node)) and had.path == path}
    if former := next((one.head for one in shares.values() if one.head != head), None):
        return former
    has_forgotten = request.nodes[0].name == head and head not in shares
    return f"{head} as it was before" if shares and has_forgotten else None


def _has_lost_data(facts: FolderFacts, record: Record) -> bool:
    return facts.found == "absent" or (facts.found == "empty" and record.disk != facts.disk)


def _of_head(node: Node, request: Request, path: str) -> Iterator[Finding]:
    facts, former = node.survey.shared_folder, former_head(request)
    record, site = facts.record, facts.site_server
    if former and facts.found != "filled":
        evidence = f"It is the head now, but has no data in {path} on its own disk. That was served by {former}."
        fix = f"List that node first again. Or {_UNSET_FIRST}, move the data here, and set it again."
        yield _refusal(node, evidence, fix)
    elif facts.disk_type not in _EXPORTABLE:
        evidence = f"{path} lies on {facts.disk}, of type {facts.disk_type}, which cannot be exported."
        yield _refusal(node, evidence, f"Set ringup_shared_folder to a folder on {', '.join(_EXPORTABLE)}.")
    elif record and record.share.path == path and _has_lost_data(facts, record):
        evidence = f"The data of {path}, which lay on {record.disk}, is gone."
        yield _refusal(node, evidence, f"Mount its disk. To start with an empty folder, first {_UNSET_FIRST}.")
    if site.exports_this:
        yield _refusal(node, f"The site exports {path} already.", f"Take that export away, {_ANOTHER}")
    elif site.root:
        evidence = f"The site exports {site.root} with fsid=0, so that NFS 4 would not find {path}."
        yield _refusal(node, evidence, "Take that option away, or unset ringup_shared_folder.")
    elif site.is_dormant:
        evidence = "Its NFS server is stopped, and a start would also publish the site's own exports."
        yield _refusal(node, evidence, "Start it yourself, or take them out of /etc/exports and /etc/exports.d.")


def _needs_head(draft: Draft, earlier: Roster | None, path: str) -> bool:
    """Whether the export is to differ from the one that the earlier roster stands for."""
    request = draft.request
    if earlier is None or earlier.stack.get("shared_folder") != path or earlier.members[0].name != request.members[0]:
        return True
    before = {member.name: member.address for member in earlier.members}
    now = {name: address for name, address in before.items() if name in request.members}
    now.update({node.name: address_of(draft.interface(node)) for node in request.nodes})
    return now != before or ("root" in earlier.users) != ("root" in draft.users)


def _in_use(draft: Draft, earlier: Roster | None) -> Iterator[Finding]:
    """For a folder that is to be unmounted or withdrawn."""
    request, first = draft.request, draft.request.nodes[0]
    path, head = request.settings.shared_folder, request.members[0]
    known = {member.name for member in earlier.members} if earlier else set()
    unseen = [name for name in request.members if name in known - {node.name for node in request.nodes}]
    for node in request.nodes:
        had, users = _had(node), node.survey.shared_folder.users
        if had is None or node.settings.restart:
            continue
        address = address_of(draft.interface(first)) if first.name == head else had.address
        if had.continues_as(Share(path, head, address, node.name == head) if path else None):
            continue
        if users:
            evidence = f"{had.path} is to be unmounted, but is in use by {listing(users, 3)}."
            yield error("busy", [node.name], evidence, "Let them end, or consent with ringup_restart.")
        if had.serves and unseen:
            evidence = f"They take no part, and may use {had.path}, which is to be withdrawn."
            yield error("busy", unseen, evidence, "Include them, or consent with ringup_restart.")


def refusals(draft: Draft) -> Iterator[Finding]:
    request = draft.request
    path, head = request.settings.shared_folder, request.members[0]
    if not (path or any(map(_had, request.nodes))):
        return
    if path and (faults := list(_bad_variables(request, path))):
        yield from faults
        return
    earlier = newest((node.survey.roster for node in request.nodes if node.survey.roster), request.members)
    yield from _in_use(draft, earlier)
    if not path:
        return
    if request.nodes[0].name != head and _needs_head(draft, earlier, path):
        evidence = f"This change needs it to export {path} anew, but it takes no part."
        yield error("shared-folder", [head], evidence, "Start it, and include it in --limit.")
    for node in request.nodes:
        faults = list(_of_any_node(node, path, node.name == head))
        yield from faults or (_of_head(node, request, path) if node.name == head else _of_worker(node, path))
