"""push and pull with real rsync, between the stand-in nodes of conftest.py."""

import os
import shutil
import stat

import pytest

from plugins.module_utils._base.errors import NodeError
from plugins.plugin_utils._command.copying import listing, survey
from plugins.plugin_utils._command.copying.outcome import Messages
from plugins.plugin_utils._command.copying.pull import pull
from plugins.plugin_utils._command.copying.push import push

BOTH, ONE = ["node2", "node3"], ["node2"]
ODD_NAMES = ["a b", "new\nline", "'\"$(x)", "*", "[a]?", "-rf", "#1", ";2", "back\\slash", os.fsdecode(b"\xff"), "é:"]


def cleanly(copied):
    assert (copied.conflicts, copied.failures) == ([], [])
    return copied.lines


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_sharded_checkpoint_goes_round_twice(nodes):
    for step in (100, 200):
        for number in (1, 2, 3):
            nodes.write(number, f"ckpt/shard{number}", f"{number} at {step}")
            nodes.write(number, "ckpt/latest", str(step))
        assert cleanly(pull(["ckpt"], BOTH)) == ["Copied 2 files (16 B) from node2, node3."]
        assert cleanly(push(["ckpt/"], BOTH)) == ["Copied 3 files (24 B) to node2, node3."]
        whole = {"latest": str(step)} | {f"shard{number}": f"{number} at {step}" for number in (1, 2, 3)}
        assert [nodes.files(number, "ckpt") for number in (1, 2, 3)] == [whole] * 3
    assert cleanly(push(["ckpt"], BOTH)) == ["No file needed copying."]


def test_edits_reach_a_node_that_missed_a_push_and_nothing_is_deleted(nodes):
    script = nodes.write(1, "work/train.py", "one")
    old = nodes.write(1, "work/old.py", "old")
    cleanly(push(["work"], BOTH))
    old.unlink()
    nodes.switch(3, "down").touch()
    script.write_text("two")
    copied = push(["work"], BOTH)
    assert copied.lines == ["Copied 1 file (3 B) to node2."]
    assert copied.failures[0].startswith("node3: no login is possible")
    nodes.switch(3, "down").unlink()
    before = script.stat()
    script.write_text("six")
    os.utime(script, ns=(before.st_atime_ns, before.st_mtime_ns))
    cleanly(push(["work"], BOTH))
    assert nodes.files(2, "work") == nodes.files(3, "work") == {"train.py": "six", "old.py": "old"}


def test_a_nodes_own_file_survives_a_push_whatever_its_size_and_time(nodes):
    for number, text in ((1, "one"), (2, "two")):
        os.utime(nodes.write(number, "work/log", text), (1000, 1000))
    nodes.write(2, "work/log.node2", "taken there")
    nodes.write(1, "work/log.node2.2", "about to be taken")
    (conflict,) = nodes.short(push(["work/log"], ONE).conflicts)
    assert conflict.startswith("node2: left alone, since it has its own version there: work/log. `ringup pull`")
    lines = cleanly(push(["work"], ONE, replace=[str(nodes.path(1, "work/log"))]))
    assert nodes.short(lines)[1] == "node2: its own version was set aside as: work/log.node2.3."
    kept = {"log.node2": "taken there", "log.node2.2": "about to be taken", "log.node2.3": "two"}
    assert nodes.files(2, "work") == {"log": "one", **kept}


def test_a_newer_copy_is_told_apart_from_a_conflict(nodes):
    nodes.write(1, "work/a", "one")
    cleanly(push(["work"], ONE))
    nodes.write(2, "work/a", "two")
    expected = "node2: left alone, since it is newer there: work/a. `ringup pull` fetches it."
    assert nodes.short(push(["work"], ONE).conflicts) == [expected]
    cleanly(push(["work"], ONE, replace_all=True))
    assert nodes.files(2, "work") == {"a": "one", "a.node2": "two"}


def test_pull_keeps_each_differing_version_once(nodes):
    for number in (1, 2, 3):
        nodes.write(number, "out/log", f"log {number}")
    for number in (2, 3):
        nodes.write(number, "out/deep/only-there", f"there {number}")
        nodes.write(number, "out/same", "theirs")
    nodes.write(1, "out/same", "ours")
    nodes.write(1, "out/log.node3", "taken")
    expected = nodes.files(1, "out") | {"log.node2": "log 2", "log.node3.2": "log 3", "same.node2": "theirs"}
    expected |= {"deep/only-there.node2": "there 2", "deep/only-there.node3": "there 3"}
    for _ in range(2):
        copied = pull(["out"], BOTH)
        assert ([message[:5] for message in copied.conflicts], copied.failures) == (BOTH, [])
        assert nodes.files(1, "out") == expected
    assert not list(nodes.path(1, "out").rglob(".ringup*"))


def test_odd_names_links_and_modes_travel_both_ways(nodes):
    name = "private/it's *\n-$x"
    for odd in ODD_NAMES:
        nodes.write(1, f"{name}/{odd}", ascii(odd)).chmod(0o640)
    root = nodes.path(1, name)
    expected = nodes.files(1, name)
    nodes.write(1, f"{name}/__pycache__/a.pyc", "")
    os.mkfifo(root / "pipe")
    (root / "empty").mkdir(0o750)
    (root / "link").symlink_to("/nowhere")
    root.parent.chmod(0o700)
    cleanly(push([name], ONE))
    shutil.rmtree(root.parent)
    cleanly(pull([name], ONE))
    for number in (1, 2):
        there = nodes.path(number, name)
        assert nodes.files(number, name) == expected
        assert sorted(os.listdir(there)) == sorted([*ODD_NAMES, "empty", "link"])
        assert (mode(there.parent), mode(there / "empty"), mode(there / "*")) == (0o700, 0o750, 0o640)
        assert os.readlink(there / "link") == "/nowhere"


def test_a_push_passes_on_a_new_mode_but_opens_no_folder(nodes):
    for number, of_work, of_secrets in ((1, 0o775, 0o700), (2, 0o700, 0o755)):
        nodes.write(number, "work/secrets/run.sh", "same").parent.chmod(of_secrets)
        nodes.path(number, "work").chmod(of_work)
    nodes.path(1, "work/secrets/run.sh").chmod(0o755)
    cleanly(push(["work"], ONE))
    modes = [mode(nodes.path(2, name)) for name in ("work", "work/secrets", "work/secrets/run.sh")]
    assert modes == [0o700, 0o700, 0o755]


def test_overlapping_roots_and_roots_that_are_links(nodes):
    nodes.write(1, "disk1/a", "a")
    nodes.write(1, "disk1/sub/b", "b")
    nodes.path(1, "work").symlink_to("disk1")
    nodes.path(2, "disk2").mkdir()
    nodes.path(2, "work").symlink_to(nodes.path(1, "disk2"))
    lines = cleanly(push(["work/sub/b", "work", "./work/sub/", "work/"], ONE))
    assert lines == ["Copied 2 files (2 B) to node2."]
    assert nodes.files(2, "disk2") == {"a": "a", "sub/b": "b"}
    nodes.write(2, "disk2/sub/b", "new")
    cleanly(pull(["work/sub", "work"], ONE))
    assert nodes.files(1, "disk1") == {"a": "a", "sub/b": "new"}


def test_nothing_passes_a_clash_of_kinds(nodes):
    nodes.write(1, "work/x/a", "a")
    nodes.write(1, "work/y", "y")
    nodes.write(2, "work/y/b", "b")
    nodes.path(2, "elsewhere").mkdir()
    nodes.path(2, "work/x").symlink_to("../elsewhere")
    before = [nodes.files(number, "work") for number in (1, 2)]
    for copied in (push(["work"], ONE, replace_all=True), pull(["work"], ONE)):
        assert nodes.short(copied.conflicts) == [
            "node2: not copied, since it is a link there and a folder on node1: work/x. Rename one of the two.",
            "node2: not copied, since it is a folder there and a file on node1: work/y. Rename one of the two.",
        ]
    assert [nodes.files(number, "work") for number in (1, 2)] == before
    assert nodes.files(2, "elsewhere") == {}


def test_a_shared_folder_is_skipped_unread(nodes, monkeypatch):
    shared = nodes.base / "shared"
    shared.mkdir()
    (shared / "a").write_text("a")
    monkeypatch.delattr(listing.Lister, "tree")
    for copy, path in ((push, shared), (pull, shared / "a")):
        assert cleanly(copy([str(path)], BOTH)) == [f"node2, node3: skipped, since it is shared with node1: {path}."]
    assert os.listdir(shared) == ["a"]


def test_hidden_files_of_the_home_and_network_mounts_are_left_out(nodes, monkeypatch):
    for name in (".ssh/authorized_keys", "work/.env", "data set/big"):
        nodes.write(1, f"home/{name}", "ours")
    mounts = nodes.base / "mountinfo"
    mounts.write_text(f"2 1 0:9 / {nodes.path(1, 'home')}/data\\040set rw - nfs4 files:/data rw\n")
    monkeypatch.setattr(listing, "MOUNTINFO", str(mounts))
    assert nodes.short(cleanly(push(["."], ONE)))[1:] == [
        "node1: left out (hidden in the home folder): home/.ssh.",
        "node1: left out (a network mount): home/data set.",
    ]
    assert [name for name in nodes.files(2, "home") if not name.startswith(".local/")] == ["work/.env"]
    assert mode(nodes.path(2, "home/.local/state/ringup/copies/node2")) == 0o700


def test_what_cannot_be_read_or_written_is_named_and_the_rest_is_copied(nodes):
    nodes.write(2, "out/good", "good")
    nodes.write(2, "out/file", "theirs").chmod(0)
    nodes.write(2, "out/folder/a", "a").parent.chmod(0)
    (failure,) = nodes.short(pull(["out"], ONE).failures)
    assert failure.startswith("node2: cannot be read (Permission denied): out/file, out/folder.")
    assert nodes.files(1, "out") == {"good": "good"}
    nodes.write(1, "out/file", "ours")
    nodes.write(1, "out/new/a", "a")
    nodes.path(2, "out").chmod(0o555)
    unread, unmade = nodes.short(push(["out"], ONE, replace_all=True).failures)
    assert unread.startswith("node2: cannot be read (Permission denied): out/file.")
    assert unmade.startswith("node2: cannot be created (Permission denied): out/new.")


def test_a_failed_rsync_is_named_and_is_not_taken_for_a_copy(nodes):
    os.utime(nodes.write(1, "work/a", "one"), (1000, 1000))
    cleanly(push(["work"], BOTH))
    os.utime(nodes.write(1, "work/a", "two"), (1000, 1000))
    nodes.switch(2, "before-rsync").write_text("echo Welcome to node2")
    copied = push(["work"], BOTH)
    assert copied.lines == ["Copied 1 file (3 B) to node3."]
    assert copied.failures[0].startswith("node2: rsync failed (the shell's start-up files print text")
    nodes.switch(2, "before-rsync").unlink()
    cleanly(push(["work"], BOTH))
    assert nodes.files(2, "work") == {"a": "two"}


def test_nothing_is_set_aside_on_a_node_without_rsync(nodes):
    nodes.write(1, "work/a", "one")
    nodes.write(2, "work/a", "two")
    nodes.switch(2, "no-rsync").touch()
    assert push(["work"], ONE, replace_all=True).failures == ["node2: rsync is not installed. Run ringup.cluster.site."]
    assert nodes.files(2, "work") == {"a": "two"}


def test_a_file_that_a_job_writes_after_the_listing_is_left_alone(nodes, monkeypatch):
    nodes.write(1, "work/a", "one")
    take = survey.take

    def take_and_write(*arguments):
        found = take(*arguments)
        nodes.write(2, "work/a", "the job's")
        return found

    monkeypatch.setattr(survey, "take", take_and_write)
    assert "being written" in push(["work"], ONE).conflicts[0]
    assert nodes.files(2, "work") == {"a": "the job's"}


@pytest.mark.parametrize("damage", ["", '{"format": 1, "files": {"a": ["", "", []]}}'])
def test_a_damaged_ledger_protects_the_file(nodes, damage):
    nodes.write(1, "work/a", "one")
    cleanly(push(["work"], ONE))
    nodes.write(2, "work/a", "two")
    (page,) = nodes.path(2, "home").rglob("*.json")
    page.write_text(damage)
    nodes.write(1, "work/a", "three")
    assert len(push(["work"], ONE).conflicts) == 1
    assert nodes.files(2, "work") == {"a": "two"}


def test_an_interruption_ends_rsync(nodes, monkeypatch):
    nodes.write(1, "work/a", "one")
    started = nodes.base / "started"
    nodes.switch(2, "before-rsync").write_text(f"echo $PPID > {started}.new; mv {started}.new {started}; cat >&2; exit")

    class StandInTime:
        @staticmethod
        def sleep(_):
            if started.exists():
                raise KeyboardInterrupt

    monkeypatch.setattr("plugins.plugin_utils._command.copying.rsync.time", StandInTime)
    with pytest.raises(KeyboardInterrupt):
        push(["work"], ONE)
    assert not os.path.exists(f"/proc/{started.read_text().strip()}")


@pytest.mark.parametrize("copy", [push, pull])
@pytest.mark.parametrize("path", ["/", "//etc/", "/usr/../home", "/proc/1", "system", "", "missing"])
def test_a_bad_path_is_refused(nodes, copy, path):
    nodes.path(1, "system").symlink_to("/etc")
    with pytest.raises(NodeError, match=r"^node1: "):
        copy([path], [])


def test_a_path_is_on_no_node_only_if_all_have_answered(nodes):
    nodes.write(2, "work/a", "a")
    with pytest.raises(NodeError, match="missing is on no node"):
        pull(["work", "missing"], ONE)
    assert not nodes.path(1, "work").exists()
    nodes.switch(3, "down").touch()
    assert pull(["missing"], BOTH).failures[0].startswith("node3: ")


def test_messages_stay_few_and_printable_for_a_thousand_nodes():
    messages = Messages()
    for number in range(1000):
        messages.add(f"n{number}", "differs", f"/\x1b\n\udcff{number}")
        messages.add(f"n{number}", f"failure {number}")
    texts = messages.texts()
    assert texts[0].startswith("n0, n1, n2, n3, n4, n5, n6, n7 and 992 more: differs: /\\x1b\\n\\xff0, ")
    assert (len(texts), texts[-1].endswith("993 more messages are not shown.")) == (9, True)
