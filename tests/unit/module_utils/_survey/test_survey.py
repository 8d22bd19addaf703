import json
from dataclasses import asdict

import pytest

from plugins.module_utils._base.codec import decode
from plugins.module_utils._base.mounts import network_source
from plugins.module_utils._platform.debian import apt
from plugins.module_utils._survey import collect, network, sshd, system
from plugins.module_utils._survey.facts import Survey


def test_a_survey_of_this_machine_survives_the_trip_to_the_controller(monkeypatch):
    monkeypatch.setattr(collect.names, "canonical_name", str)
    survey = collect.collect(["root", "no-such-user", "@root"], 1, None, [], [], None, [], {}, for_changes=False)
    assert decode(Survey, json.loads(json.dumps(asdict(survey)))) == survey
    assert "127.0.0.1/8" in [one.address for one in survey.interfaces]
    assert ("no-such-user" in survey.accounts, survey.accounts["root"].uid) == (False, 0)
    assert "root" in survey.group_members["root"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('NAME="Ubuntu"\nVERSION_ID="22.04"\nVERSION="22.04.5 LTS"\nID=ubuntu\nID_LIKE=debian', ("Ubuntu", "22.04")),
        ('NAME="Ubuntu"\nVERSION_ID="24.04"\nID=ubuntu\nID_LIKE=debian', ("Ubuntu", "24.04")),
        ('ID="rocky"\nVERSION_ID="9.4"', ("Rocky", "9.4")),
        ("", ("Unknown", "")),
    ],
)
def test_the_distribution_is_read(monkeypatch, text, expected):
    monkeypatch.setattr(system, "peek", lambda _: text)
    assert (system.platform().distribution, system.platform().version) == expected


def test_routes_are_read():
    table = "Iface\neth0 00000000 0100000A 0003 0 0 100 00000000 0 0 0\nib0 0000090A 00000000 0001 0 0 0 0000FFFF 0 0 0"
    assert [(r.destination, r.interface, r.metric) for r in network.parse_routes(table)] == [
        ("0.0.0.0/0", "eth0", 100),
        ("10.9.0.0/16", "ib0", 0),
    ]


def test_a_half_installed_package_does_not_count():
    status = "Package: openmpi-bin\nStatus: install ok unpacked\nVersion: 4\n\n"
    status += "Package: openssh-client\nStatus: hold ok installed\nVersion: 9\n"
    assert system.packages_of_interest(apt.parse_status(status), ()) == {"openssh-client": "9"}


@pytest.mark.parametrize(("also", "found"), [((), {}), (["htop"], {"htop": "3"})])
def test_a_package_of_the_sites_choice_is_surveyed_only_on_request(also, found):
    installed = apt.parse_status("Package: htop\nStatus: install ok installed\nVersion: 3\n")
    assert system.packages_of_interest(installed, also) == found


@pytest.mark.parametrize(("path", "source"), [("/home/a", "files:/home"), ("/homework", None), ("/home/local/b", None)])
def test_a_home_on_a_server_is_known_by_its_export(path, source):
    mounts = "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:9 / /home rw - nfs4 files:/home rw\n"
    mounts += "3 2 8:2 / /home/local rw - xfs /dev/sdb rw"
    assert network_source(path, mounts) == source


def test_an_sshds_options_are_read_from_its_title():
    title = "sshd: /usr/sbin/sshd -D -f /a -o AuthorizedKeysCommand /bin/k %u %f -oPort=2 [listener] 0 of 10 startups"
    assert sshd.configuration_options(title) == ["-f", "/a", "-o", "AuthorizedKeysCommand /bin/k %u %f", "-o", "Port=2"]
