import hashlib
import json
from dataclasses import asdict, replace

import pytest
from support.surveys import node, plan, refusal, settings, who

from plugins.module_utils._components import member_lists
from plugins.module_utils._components.container.service import Service, gpu_options, options
from plugins.module_utils._survey.facts import PciDevice, Platform, SiteProxy
from plugins.plugin_utils._components.bundle import archive
from plugins.plugin_utils._components.container import plan as container
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._plan.model import Request
from plugins.plugin_utils._run.cache import Cache
from roles.openmpi.files.launcher import proxy_environment


@pytest.mark.parametrize(
    ("given", "clean"),
    [
        ("proxy.example:3128", "http://proxy.example:3128"),
        ("http://proxy.example/", "http://proxy.example:80"),
        ("http://u:p%40ss@proxy.example:1", "http://u:p%40ss@proxy.example:1"),
        ("http://u:p@s/s:%40 #@proxy.example:1", "http://u:p%40s%2Fs%3A%2540%20%23@proxy.example:1"),
        ("http://CORP\\u:100%@proxy.example:1", "http://CORP%5Cu:100%25@proxy.example:1"),
    ],
)
def test_a_proxy_as_people_write_it(given, clean):
    assert settings(proxy=given).proxy == clean


@pytest.mark.parametrize(
    "given", ["socks5://u:se/cret@p:1", "https://u:secret@p:1", "http://u:secret@p:99999", "u:secret\n@p"]
)
def test_a_bad_proxy_is_refused_without_being_shown(given):
    assert "cret" not in str(refusal(settings, proxy=given))


def test_the_plan_holds_no_password():
    given = {"proxy": "http://u:secret@proxy.example:1", "proxy_login_for_jobs": True}
    made = plan(
        node(1, given), node(2, given, proxy=SiteProxy(True, [".corp.example"])), node(3, {"proxy": given["proxy"]})
    )
    assert "secret" not in json.dumps(asdict(made))
    proxies = [one.changes.proxy for one in made.nodes.values()]
    assert [(one.jobs_get, bool(one.variables)) for one in proxies] == [
        ("login", False),
        ("nothing", False),
        ("proxy", True),
    ]
    assert (".corp.example" in proxies[1].bypass, member_lists.bypass(asdict(made.roster))[:2]) == (
        True,
        ["node1", "10.0.0.2"],
    )


def test_a_users_own_proxy_stays_and_learns_the_members():
    found = proxy_environment("http_proxy=ours\nno_proxy=a,b\n", {"http_proxy": "mine", "no_proxy": "c,a"})
    assert found == {"http_proxy": "mine", "no_proxy": "c,a,b"}


def test_no_damage_to_a_bundle_goes_unseen(tmp_path):
    cache, data, path = Cache(str(tmp_path / "cache")), b"package" * 100, tmp_path / "bundle.tar"
    checksum = hashlib.sha256(data).hexdigest()
    cache.add("a.deb", checksum, lambda draft: open(draft, "wb").write(data))  # noqa: SIM115
    manifest = archive.Manifest(["Debian", "12", "x86_64"], [], ["a"], {"a.deb": checksum}, {}, {})
    archive.write(path, manifest, cache)
    whole = path.read_bytes()
    assert archive.read(path, Cache(str(tmp_path / "far"))) == manifest
    for broken in (
        b"",
        whole[:2600],
        whole.replace(b"Debian", b"Ubuntu"),
        whole.replace(b"package" * 2, b"PACKAGE" * 2, 1),
    ):
        path.write_bytes(broken)
        assert "damaged" in str(refusal(archive.read, path, cache))
    archive.write(path, replace(manifest, format=2), cache)
    assert "later release" in str(refusal(archive.read, path, cache))


@pytest.mark.parametrize(("engine", "flag"), [("docker", "--gpus=all"), ("podman", "--device=ringup.cluster/gpu=all")])
def test_the_container_gets_the_devices_and_limits(engine, flag):
    service = Service(engine, "image", ["a"], ["/x:/home/a"], True, 4096, None, False)
    found = options(service, ["/home/a"], 2**36, True, gpu_options(service))
    assert {flag, "--device=/dev/infiniband", "--ulimit=memlock=-1:-1", "--shm-size=32g", "--volume=/x:/home/a"} < set(
        found
    )
    assert "--volume=/home/a:/home/a" not in found


def test_a_gpu_node_builds_and_the_name_follows_the_content():
    def planned(**variables):
        given = {"container": "docker", "frameworks": ["pytorch"], **variables}
        nodes = {
            "node1": node(1, given, cores=64),
            "node2": node(2, given, pci=[PciDevice("", "10de", "2330", "030200")]),
        }
        made = plan(*nodes.values())
        assert (container.builder(made, nodes), made.nodes["node2"].changes.container.packages[0]) == (
            "node2",
            "nvidia-container-toolkit",
        )
        return container.image(made, nodes["node2"])

    assert planned() == planned(ssh_port=99) != planned(pip_packages="scipy") != planned(container_base="other")


def test_a_bundle_and_a_container_do_not_combine():
    assert who(refusal(plan, node(1, {"container": "podman", "bundle": "b.tar"})).findings) == [
        ("bad-variable", ["node1"])
    ]


JAMMY = Platform("Ubuntu", "22.04", "x86_64", "5.15.0-100-generic")
H100 = [PciDevice("", "10de", "2330", "030200")]


@pytest.mark.parametrize("facts", [{}, {"engines": ["podman"], "packages": {"podman": "3.4.4+ds1-1ubuntu1.22.04.3"}}])
def test_a_podman_without_cdi_is_refused_only_where_there_are_gpus(facts):
    given = {"container": "podman"}
    refused = refusal(plan, node(1, given, platform=JAMMY, **facts), node(2, given, platform=JAMMY, pci=H100, **facts))
    assert who(refused.findings) == [("container", ["node2"])]
    assert "podman 3.4.4 cannot" in str(refused)


@pytest.mark.parametrize(
    ("engine", "facts"),
    [
        ("docker", {}),
        ("podman", {"engines": ["podman"], "packages": {"podman": "4:4.6.2-0ubuntu22.04+obs81.12"}}),
        ("podman", {"engines": ["podman"]}),
        ("podman", {"platform": replace(JAMMY, version="24.04")}),
    ],
)
def test_an_engine_that_may_serve_gpus_is_planned(engine, facts):
    made = plan(node(1, {"container": engine}, pci=H100, **{"platform": JAMMY, **facts}))
    assert made.nodes["node1"].changes.container.engine == engine


def test_the_images_release_is_not_taken_for_the_hosts():
    host, image = node(1, {"container": "podman"}, pci=H100), node(1, platform=JAMMY, image_path="/usr/bin").survey
    for survey in (container.with_image(host, image), container.from_inside(host.survey, image)):
        request = Request(Mode.ROLE, ["node1"], [replace(host, survey=survey)], host.settings, "controller/1")
        assert list(container.check(request)) == []
