"""The tests build on each other, in order."""

import pytest
from support import squid
from support.lab import NAMES, address

WATCH = f"while sleep 0.1; do grep -las '[w]{squid.TELLTALE[1:]}' /proc/[0-9]*/cmdline; done > /root/seen"
READABLE = f"grep -rlsI '[w]{squid.TELLTALE[1:]}' /etc /var/log /var/cache /var/tmp /tmp /run /home /opt/ringup/bin"


@pytest.fixture(scope="module")
def site(lab, cache):
    node, authority = squid.start(lab)

    def play(*arguments, **variables):
        given = {"ringup_proxy": squid.URL, "ringup_proxy_ca": authority, "ringup_cache_dir": str(cache), **variables}
        played = lab.play("site", "-e", f"@{lab.file('vault.json', given)}", *arguments, ringup_hosts=",".join(NAMES))
        reports = "".join(path.read_text() for path in lab.folder.glob("report/*.*"))
        assert squid.TELLTALE not in played.output + reports
        return played

    play.log = lambda: node.read("/var/log/squid/access.log")
    with lab.cut_off():
        yield play


@pytest.mark.parametrize(
    ("kind", "variables"),
    [
        ("proxy-unreachable", {"ringup_proxy": squid.URL.replace(":3128", ":3129")}),
        ("proxy-password", {"ringup_proxy": squid.URL.replace("p@ss", "wrong")}),
        ("proxy-certificate", {"ringup_proxy_ca": None}),
        ("bad-variable", {"ringup_proxy": squid.URL.replace("http", "socks5")}),
    ],
)
def test_each_fault_fails_early_with_its_own_message(lab, site, kind, variables):
    before = lab.node2.snapshot()
    assert site("-vvv", **variables).failed((kind, NAMES)).seconds < 45
    assert lab.node2.snapshot() == before


def test_the_install_goes_through_the_proxy_and_shows_no_password(lab, site):
    assert lab.node1.attempt("apt-get update --error-on=any -o Acquire::Retries=0").rc != 0
    for node in lab.nodes:
        node.write("/root/watch", WATCH)
        node.sh("systemd-run --unit watch sh /root/watch")
    # A package that no cache holds yet.
    site("-vvv", "--diff", ringup_pip_packages=["iniconfig"]).trained()
    for node in lab.nodes:
        assert node.sh("systemctl stop watch; cat /root/seen") == ""
        assert node.attempt(READABLE, "admin").stdout == ""
        assert squid.TELLTALE not in node.sh("journalctl | grep -v sudo")
    assert ("openmpi-bin" in site.log(), "iniconfig" in site.log()) == (True, True)


def test_a_second_run_changes_nothing_and_sends_no_list_of_members(lab, site):
    assert set(site(ringup_pip_packages=["iniconfig"]).passed().changed.values()) == {0}
    journal = lab.node2.sh("journalctl --output=cat --all --identifier=ansible-ringup.cluster.proxy")
    *_, install, second_run = journal.split("Invoked with")
    assert (address("node3") in install, address("node3") in second_run) == (True, False), journal


@pytest.mark.parametrize("launch", ["", "ssh node2", "mpirun -H node3"])
def test_jobs_get_the_proxy_without_its_password_and_reach_members_directly(lab, site, launch):
    assert lab.node1.sh(f"{launch} printenv https_proxy") == f"http://{squid.PLACE}"
    for name in ("node2", address("node3")):
        lab.node1.write("/tmp/ask.py", f"import urllib.request as u; print(u.proxy_bypass('{name}'))")
        assert lab.node1.sh(f"{launch} python3 < /tmp/ask.py") == "True"


def test_on_request_jobs_get_the_password(lab, site):
    site(ringup_proxy_login_for_jobs=True, ringup_frameworks=[]).passed()
    assert squid.TELLTALE in lab.node1.sh("ssh node2 mpirun -H node3 printenv https_proxy")
    mirror = lab.node1.sh("apt-get indextargets --format '$(REPO_URI)dists/$(RELEASE)'").split()[0]
    lab.node1.sh(f"python3 -c \"import urllib.request as u; u.urlopen('{mirror}/InRelease')\"")
    assert lab.node1.attempt(READABLE, "admin").stdout == ""


def test_a_nodes_own_proxy_is_kept(lab, site):
    with lab.node2.broken(
        "echo https_proxy=http://127.0.0.1:9 >> /etc/environment", "sed -i /proxy/d /etc/environment"
    ):
        assert ("proxy", ["node2"]) in site(ringup_frameworks=[]).passed().found("info")
        assert lab.node1.sh("ssh node2 printenv https_proxy") == "http://127.0.0.1:9"
        assert "node3" in lab.node1.sh("ssh node2 printenv no_proxy")


def test_without_the_variable_all_of_it_goes(lab, site):
    site(ringup_proxy=None, ringup_frameworks=[]).passed()
    assert (
        lab.node1.attempt(
            f"grep -rlsI -e {squid.PLACE} /etc; ls /etc/ssl/certs | grep ringup; env | grep -i proxy"
        ).stdout
        == ""
    )
