"""Planning the shared folder: the head's export, and the workers' mounts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar

from ....module_utils._components.config_files import Entry
from ....module_utils._components.shared_folder.exports import client_of
from ....module_utils._components.shared_folder.footprint import EXPORTS, FOOTPRINT, MOUNT_PROGRAM, MOUNT_UNIT
from ....module_utils._components.shared_folder.record import Share
from ....module_utils._platform.debian import package_names
from ..._diagnosis.findings import Finding
from ..._plan.model import Changes, Node, Place
from ..component import Cluster, Component, Draft, Stage, Target
from ..role_files import program, render
from .model import SharedFolderPlan
from .refusals import former_head, refusals


def _plan(node: Node, share: Share | None) -> SharedFolderPlan:
    facts = node.survey.shared_folder
    if facts.record is None:
        return SharedFolderPlan(share)
    had = facts.record.share
    if not had.continues_as(share):
        return SharedFolderPlan(share, gives_up=had)
    on_same_disk = not had.serves or facts.record.disk == facts.disk
    return SharedFolderPlan(share, is_settled=facts.works and had == share and on_same_disk)


def _exports(share: Share, target: Target) -> str:
    """The head is listed too, since a line without a client would export to the world."""
    options = ["rw", "sync", "no_subtree_check", "no_root_squash" if "root" in target.plan.users else "root_squash"]
    # If that disk is not mounted, the workers must not get the empty folder below it.
    if (disk := target.survey.shared_folder.disk) != "/":
        options.append(f"mountpoint={disk}")
    lines = [f"{share.path} {client_of(one.address)}({','.join(options)})\n" for one in target.roster().members]
    return "".join(["# Written by ringup.cluster.\n", *lines])


class SharedFolder(Component[SharedFolderPlan]):
    name, stage, footprint = "shared_folder", Stage.SCHEDULER, FOOTPRINT
    modules: ClassVar[Mapping[str, Place]] = {"shared_folder": "host"}

    def refusals(self, draft: Draft) -> Iterator[Finding]:
        return refusals(draft)

    def plan(self, cluster: Cluster) -> dict[str, SharedFolderPlan]:
        path, head, nodes = cluster.request.settings.shared_folder, cluster.roster.members[0], cluster.request.nodes
        if not path:
            return {node.name: _plan(node, None) for node in nodes if node.survey.shared_folder.record}
        return {node.name: _plan(node, Share(path, head.name, head.address, node.name == head.name)) for node in nodes}

    def remarks(self, cluster: Cluster) -> Iterator[Finding]:
        request = cluster.request
        if former := former_head(request):
            evidence = f"{request.settings.shared_folder} now comes from {request.members[0]}, and not from {former}."
            yield Finding("shared-folder", "info", [], evidence, "No data was copied.")

    def packages(self, changes: Changes) -> list[str]:
        share = changes.shared_folder.share if changes.shared_folder else None
        if share is None:
            return []
        return package_names.NFS_SERVER if share.serves else package_names.NFS_CLIENT

    def files(self, target: Target) -> list[Entry]:
        """Its own module writes them, between the steps that they depend on."""
        share = target.changes.shared_folder.share if target.changes.shared_folder else None
        if share is None:
            return []
        if share.serves:
            return [Entry(EXPORTS, content=_exports(share, target))]
        unit = render("shared_folder", "mount.service.j2", share=share, program=MOUNT_PROGRAM)
        return [
            program(MOUNT_PROGRAM, "shared_folder", "mount_shared_folder.py"),
            Entry(MOUNT_UNIT.path, content=unit),
            Entry(MOUNT_UNIT.enabling_link, link=MOUNT_UNIT.path),
        ]

    def has_other_work(self, target: Target) -> bool:
        plan = target.changes.shared_folder
        return plan is not None and not plan.is_settled
