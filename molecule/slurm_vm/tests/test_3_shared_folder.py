"""The shared folder on real kernels. site has made it, with root as the job user. The tests build on each other."""

import contextlib
import json
import time

FOLDER, UNIT = "/data/shared", "ringup-shared-folder"
MOUNTED = f"grep -q ' {FOLDER} .* - nfs4 ' /proc/self/mountinfo"
SITES_EXPORT = "mkdir -p /srv/site /data/shared2; exportfs -i -o ro {0}/32:/srv/site {0}/32:/data/shared2"


def address(node):
    members = json.loads(node.read("/etc/ringup/roster.json"))["members"]
    return next(one["address"] for one in members if one["name"] == node.name)


def is_mounted(node):
    return node.attempt(MOUNTED).rc == 0


def findings(played):
    return [(one["severity"], one["hosts"]) for one in played.report["findings"] if one["id"] == "shared-folder"]


def exports(head):
    return sorted(line.partition("(")[0].split() for line in head.sh("exportfs -s").splitlines())


def reboot(node):
    boot_id = "cat /proc/sys/kernel/random/boot_id"
    before, start = node.sh(boot_id), time.monotonic()
    node.sh("systemd-run --on-active=2 --timer-property=AccuracySec=1 systemctl reboot")
    while True:
        assert time.monotonic() - start < 480, f"{node.name} has not come back"
        time.sleep(10)
        # A node that is going down or coming up fails a login in many ways.
        with contextlib.suppress(Exception):
            node.connect()
            if node.sh(boot_id) != before:
                break
    print(f"{node.name} has rebooted in {time.monotonic() - start:.0f} s")


def test_users_share_files_and_only_members_may(lab):
    lab.node2.sh(f"echo kept > {FOLDER}/data", "alice")
    assert [node.sh(f"cat {FOLDER}/data", "alice") for node in lab.nodes] == ["kept"] * 3
    assert lab.node1.sh(f"stat -c '%a %U' {FOLDER} {FOLDER}/data").split()[::3] == ["1777", "alice"]
    assert lab.node1.sh(f"ls -A {FOLDER}").count(".ringup") == 0
    assert exports(lab.node1) == [[FOLDER, f"{address(node)}/32"] for node in lab.nodes]
    options = set(lab.node3.sh(f"findmnt -no OPTIONS {FOLDER}").split(","))
    assert {"hard", "proto=tcp", "nosuid", f"addr={address(lab.node1)}"} <= options


def test_a_bare_mount_point_takes_no_write_and_hides_no_file(lab):
    node = lab.node3
    node.sh(f"systemctl stop {UNIT}")
    assert [node.attempt(f"touch {FOLDER}/lost", user).rc for user in ("root", "alice")] == [1, 1]
    node.sh(f"chattr -i {FOLDER}; touch {FOLDER}/stray; systemctl start {UNIT}")
    node.wait_for(f"journalctl -u {UNIT} | grep -q 'would hide'", 120)
    played = lab.play("site", "--tags=shared_folder", ringup_shared_folder=FOLDER, ringup_slurm=True)
    assert played.found() == [("shared-folder", ["node3"])], played.output
    assert not is_mounted(node)


def test_the_proof_names_that_worker_and_leaves_nothing(lab):
    played = lab.play("run_smoke", ansible_become=True)
    assert findings(played) == [("error", ["node3"])], played.output
    assert lab.node1.sh(f"ls -A {FOLDER}").count(".ringup") == 0
    lab.node3.sh(f"rm {FOLDER}/stray; chattr +i {FOLDER}")
    lab.node3.wait_for(MOUNTED, 120)


def test_a_stopped_head_hangs_nothing_and_loses_no_write(lab):
    lab.node1.sh("sync")
    with lab.stopped(lab.node1):
        lab.node3.sh(f"systemd-run --unit=writer sh -c 'echo waited > {FOLDER}/late'")
        start = time.monotonic()
        assert "findings" in lab.node3.attempt("ringup health --json").stdout
        assert time.monotonic() - start < 60
        played = lab.play("run_smoke", ansible_become=True)
        assert ("node-unreachable", ["node1"]) in played.found(), played.output
        assert findings(played) == [], played.output
        reboot(lab.node2)
        assert (is_mounted(lab.node2), lab.node2.sh("echo in", "alice")) == (False, "in")
        assert lab.node2.attempt(f"touch {FOLDER}/lost").rc == 1
    lab.node2.wait_for(MOUNTED, 300)
    lab.node1.wait_for(f"grep -qs waited {FOLDER}/late", 400)
    assert lab.node2.sh(f"cat {FOLDER}/data", "alice") == "kept"
    assert lab.node2.sh("ss -Hltun sport = :111") == ""


def test_a_second_site_changes_nothing_and_a_folder_in_use_stays(lab):
    given = {"ringup_slurm": True}
    played = lab.play("site", "--tags=shared_folder", ringup_shared_folder=FOLDER, **given).ended()
    assert set(played.changed.values()) == {0}, played.output
    with lab.node2.broken(f"systemd-run --unit=user --working-directory={FOLDER} sleep 999", "systemctl stop user"):
        played = lab.play("site", "--tags=shared_folder", ringup_shared_folder="/data/other", **given)
    assert played.found() == [("busy", ["node2"])], played.output


def test_remove_keeps_the_data_and_the_sites_exports(lab):
    client = address(lab.node2)
    lab.node1.sh("systemctl stop nfs-server")
    lab.play("remove", "--limit=node3").ended()
    lab.node1.sh(f"systemctl start nfs-server; {SITES_EXPORT.format(client)}")
    lab.play("remove").ended()
    for node in lab.nodes[1:]:
        assert (is_mounted(node), node.host.file(FOLDER).exists) == (False, False)
        assert node.sh(f"systemctl list-units --all --no-legend '{UNIT}*'") == ""
    assert exports(lab.node1) == [[path, f"{client}/32"] for path in ("/data/shared2", "/srv/site")]
    assert lab.node1.sh(f"cat {FOLDER}/data; systemctl is-active nfs-server").split() == ["kept", "active"]
    assert not lab.node1.host.file("/etc/exports.d/ringup.exports").exists
