from dataclasses import replace

import pytest
from support.clusters import planned_run
from support.surveys import DEBIAN_12, node, plan, provisioned, refusal, target_of, who

from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.shared_folder.exports import parse
from plugins.module_utils._components.shared_folder.record import Record
from plugins.module_utils._survey import fingerprints
from plugins.module_utils._survey.facts import Account
from plugins.module_utils._survey.shared_folder import FolderFacts, SiteServer
from plugins.plugin_utils._checks.observations import Failure
from plugins.plugin_utils._components.shared_folder.apply import options_for
from plugins.plugin_utils._components.shared_folder.plan import SharedFolder
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run import file_sync

PATH, NAMES = "/data/shared", ["node1", "node2", "node3"]
ON = {"shared_folder": PATH}
PACKAGES = {"nfs-common": "1", "netbase": "1", "nfs-kernel-server": "1"}


def with_facts(one, **facts):
    return replace(one, survey=replace(one.survey, shared_folder=replace(one.survey.shared_folder, **facts)))


def sharing(**variables):
    """Three nodes that have the folder, surveyed for a run with these variables."""
    made, nodes = plan(*(node(number, ON) for number in (1, 2, 3))), []
    for number, name in enumerate(NAMES, 1):
        share = made.nodes[name].changes.shared_folder.share
        facts = FolderFacts(PATH, record=Record(share), works=True)
        if variables.get("shared_folder") == PATH:
            facts = replace(facts, found="filled" if share.serves else "mounted")
        nodes.append(provisioned(node(number, variables, shared_folder=facts), made))
    return nodes


def exported(*nodes, **more):
    return parse(SharedFolder().files(target_of(nodes[0], plan(*nodes, **more)))[0].content)


def fingerprint_of(entry):
    return (
        f"link {entry.link}" if entry.link else f"{entry.file_mode:04o} {fingerprints.digest(entry.content.encode())}"
    )


def visits(run):
    return [(step, host) for step in ("unmount", "export", "mount") for host in NAMES if options_for(run, host, step)]


def test_the_export_lists_the_members_also_under_limit_and_none_that_has_left():
    head = sharing(**ON)[0]
    assert [one.client for one in exported(head, members=NAMES)] == ["10.0.0.2/32", "10.0.0.3/32", "10.0.0.4/32"]
    assert [one.client for one in exported(head)] == ["10.0.0.2/32"]


def test_root_is_squashed_unless_it_is_a_job_user_and_a_disk_must_be_mounted():
    assert exported(node(1, ON))[0].options == "rw,sync,no_subtree_check,no_root_squash"
    head = node(1, {**ON, "user": "alice"}, accounts={"alice": Account("alice", 1500, "/home/alice")})
    (export,) = exported(with_facts(head, disk=PATH, other_mounts=[PATH], found="empty"))
    assert export.options == f"rw,sync,no_subtree_check,root_squash,mountpoint={PATH}"


@pytest.mark.parametrize("path", ["/", "/usr", "/etc/x", "/var", "/opt", "/opt/ringup/x", "/data/../etc", "//data"])
def test_system_folders(path):
    assert who(refusal(plan, node(1, {"shared_folder": path})).findings) == [("bad-variable", ["node1"])]


@pytest.mark.parametrize(
    ("number", "facts", "words"),
    [
        (2, {"found": "filled"}, "would hide"),
        (2, {"found": "link", "detail": "/mnt"}, "link, to /mnt"),
        (2, {"found": "file", "detail": "/data"}, "/data is no folder"),
        (2, {"found": "unreadable"}, "does not answer"),
        (2, {"found": "empty", "disk": PATH, "other_mounts": [PATH]}, "Something else is mounted"),
        (2, {"found": "foreign", "disk": "/data", "disk_type": "autofs"}, "would not last"),
        (1, {"other_mounts": [f"{PATH}/below"]}, "Something else is mounted"),
        (1, {"found": "foreign", "disk": PATH, "disk_type": "nfs4"}, "cannot be exported"),
        (1, {"disk_type": "overlay"}, "cannot be exported"),
        (1, {"site_server": SiteServer(exports_this=True)}, "already"),
        (1, {"site_server": SiteServer(root="/srv")}, "fsid=0"),
        (1, {"site_server": SiteServer(is_dormant=True)}, "is stopped"),
    ],
)
def test_refusals_name_the_host(number, facts, words):
    nodes = [with_facts(node(n, ON), **(facts if n == number else {})) for n in (1, 2)]
    (finding,) = refusal(plan, *nodes).findings
    assert (finding.id, finding.hosts, words in finding.evidence) == ("shared-folder", [f"node{number}"], True)


def test_containers_and_what_the_playbooks_need():
    boxed = node(2, ON, platform=replace(DEBIAN_12, container=True))
    assert who(refusal(plan, node(1, ON), boxed).findings) == [("shared-folder", ["node2"])]
    assert "would not see" in str(refusal(plan, node(1, {**ON, "container": "podman"})))
    at_home = node(2, ON, accounts={"root": Account("root", 0, f"{PATH}/root")})
    assert "The home of root" in str(refusal(plan, node(1, ON), at_home))


def test_only_a_change_of_the_export_needs_the_head():
    _, *workers = sharing(**ON)
    assert plan(*workers, members=NAMES).nodes["node2"].changes.shared_folder.is_settled
    assert plan(*sharing()[1:], members=NAMES).nodes["node2"].changes.shared_folder.gives_up
    for nodes, members in (
        ([node(2, ON)], NAMES),
        ([*workers, node(4, ON)], [*NAMES, "node4"]),
        (workers[:1], NAMES[:2]),
        (sharing(shared_folder="/other")[1:], NAMES),
    ):
        assert who(refusal(plan, *nodes, members=members).findings) == [("shared-folder", ["node1"])]


def test_a_new_head_must_have_data():
    _, *workers = sharing(**ON)
    assert "served by node1" in str(refusal(plan, *workers))
    for name in ("node4", "node1"):
        assert who(refusal(plan, node(4, ON, name), *workers).findings) == [("shared-folder", [name])]
    made = plan(with_facts(node(4, ON), found="filled"), *workers)
    assert "now comes from node4" in made.findings[-1].evidence
    assert made.nodes["node2"].changes.shared_folder.gives_up.head == "node1"


def test_a_head_that_has_lost_its_disk_and_a_folder_inside_the_old_one():
    head = sharing(**ON)[0]
    on_disk = replace(head.survey.shared_folder.record, disk="/data")
    for found in ("absent", "empty"):
        assert "is gone" in str(refusal(plan, with_facts(head, found=found, record=on_disk)))
    assert "overlaps" in str(refusal(plan, *sharing(shared_folder=f"{PATH}/inner")))


@pytest.mark.parametrize("variables", [{}, {"shared_folder": "/other"}])
def test_a_folder_that_may_be_in_use_is_given_up_only_with_consent(variables):
    def planned(**more):
        head, busy, _ = sharing(**variables, **more)
        return plan(head, with_facts(busy, users=["python (pid 7)"]), members=NAMES)

    assert who(refusal(planned).findings) == [("busy", ["node3"]), ("busy", ["node2"])]
    assert planned(restart=True).nodes["node2"].changes.shared_folder.gives_up.path == PATH


def test_the_order_of_a_change(tmp_path):
    changed = visits(planned_run(tmp_path, sharing(shared_folder="/other"), Mode.SITE))
    unset = [("unmount", "node2"), ("unmount", "node3"), ("export", "node1")]
    assert changed == [*unset, ("mount", "node2"), ("mount", "node3")]
    run = planned_run(tmp_path, sharing(), Mode.SITE)
    assert visits(run) == unset
    run.record_failure("node2", Failure("Unmount", "busy"))
    with pytest.raises(NodeError, match="node2 may still use it"):
        options_for(run, "node1", "export")


def test_no_worker_mounts_after_the_head_has_failed(tmp_path):
    run = planned_run(tmp_path, [node(number, ON) for number in (1, 2, 3)], Mode.SITE)
    assert options_for(run, "node2", "mount")["share"]["address"] == "10.0.0.2"
    run.record_failure("node1", Failure("Export", "no"))
    assert options_for(run, "node2", "mount") is None


def test_a_second_site_needs_no_visit(tmp_path):
    nodes = [replace(one, survey=replace(one.survey, packages=PACKAGES)) for one in sharing(**ON)]
    run = planned_run(tmp_path, nodes, Mode.SITE)
    assert len(visits(run)) == 3
    for host in NAMES:
        entries = SharedFolder().files(file_sync.target_of(run, host))
        file_sync.record(run, host, {one.path: fingerprint_of(one) for one in entries})
    assert visits(run) == []
