"""What must hold for any input. tests/conftest.py fixes the seed."""

import contextlib
import re
from dataclasses import asdict
from ipaddress import IPv4Address, IPv4Network

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import surveys

from plugins.module_utils._base import paths
from plugins.module_utils._components import member_lists
from plugins.module_utils._components.gpu import apt_sources
from plugins.module_utils._components.gridengine import objects
from plugins.module_utils._components.ssh import names
from plugins.module_utils._launch.parsers import nccl_tests
from plugins.module_utils._platform.debian import apt
from plugins.module_utils._survey.facts import Account, Interface
from plugins.plugin_utils._diagnosis.findings import RefusedError
from plugins.plugin_utils._plan.network import address_of, choose_network
from plugins.plugin_utils._settings.settings import VARIABLES

AWKWARD = st.sampled_from([*" \t\n\r\0\x85\u2028;|&$`'\"\\#,=@:/-*!%", "\nPort 1", " -oProxyCommand=x", "$(x)"])
PLAUSIBLE = st.sampled_from(["a", "7", "root", "/opt/a", "http://a:1", "10.0.0.0/8", "2.13.0", "a:/b", "pytorch"])
TEXT = st.lists(PLAUSIBLE | AWKWARD | st.text(max_size=3), max_size=4).map("".join)
VALUES = TEXT | st.integers() | st.booleans() | st.lists(TEXT, max_size=2) | st.dictionaries(TEXT, TEXT, max_size=2)
# These stay on the controller, are one argument of a program that no shell starts, or fill the rest of a line.
FREE_TEXT = ("hosts", "cache_dir", "proxy_ca", "bundle", "report_dir", "log", "pip_packages", "mpi_params", "nccl_conf")
FREE_TEXT += ("sshd_options",)
URLS = ("nvidia_repository", "nvidia_key_url", "pip_index_url")


def strings(value):
    if isinstance(value, dict):
        return strings([*value, *value.values()])
    if isinstance(value, list):
        return [text for one in value for text in strings(one)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("name", [one.name for one in VARIABLES.values()])
@given(value=VALUES)
def test_no_value_adds_a_line_or_a_word(name, value):
    with contextlib.suppress(RefusedError):
        for text in strings(getattr(surveys.settings(**{name: value}), name)):
            assert not re.search(r"[\n\r\0]", text)
            assert name in FREE_TEXT or not re.search(r"\s|^-", text)
            assert name in FREE_TEXT + URLS or not re.search(r"[;|&$`'\"\\#]", text)


def shape(plan):
    texts = [text for path, text in plan.shared_files.items() if path != paths.ROSTER]
    return [[len(line.split()) for line in text.splitlines()] for text in texts]


@given(name=TEXT.filter(bool), hostname=TEXT, fqdn=TEXT)
def test_no_name_of_a_host_adds_a_line_or_a_word(name, hostname, fqdn):
    clean = surveys.plan(surveys.node(1), surveys.node(2))
    for facts in ({"name": name}, {"hostname": hostname}, {"fqdn": fqdn}):
        with contextlib.suppress(RefusedError):
            plan = surveys.plan(surveys.node(1), surveys.node(2, **facts))
            assert shape(plan) == shape(clean)
            assert all(re.fullmatch(r"[\w.-]+", one) for one in member_lists.names(asdict(plan.roster))["10.0.0.3"])


@given(user=TEXT)
@example(user="first last")
@example(user="../root")
def test_no_member_of_a_group_adds_a_word(user):
    accounts = {**surveys.node(1).survey.accounts, user: Account(user, 1000, "/home/a")}
    with contextlib.suppress(RefusedError):
        plan = surveys.plan(surveys.node(1, {"users": "@staff"}, accounts=accounts, group_members={"staff": [user]}))
        assert all(re.fullmatch(r"\w[\w.@-]*", one) for one in plan.nodes["node1"].users)


@st.composite
def clusters(draw):
    """Nodes on some of four networks, with a container bridge that has one address everywhere."""
    nodes = []
    for number in range(1, draw(st.integers(2, 5)) + 1):
        links = draw(st.dictionaries(st.integers(0, 3), st.sampled_from([0, 1000, 25000, 100000]), min_size=1))
        interfaces = [Interface(f"eth{net}", f"10.{net}.0.{number}/24", speed) for net, speed in links.items()]
        interfaces += [Interface("lo", "127.0.0.1/8"), Interface("bridge", "172.17.0.1/16", 400000)]
        nodes.append(surveys.node(number, interfaces=draw(st.permutations(interfaces))))
    return nodes


def slowest_links(nodes):
    speeds = [{one.name: one.speed_mbps for one in node.survey.interfaces if one.name[:3] == "eth"} for node in nodes]
    return {name: min(one[name] for one in speeds) for name in set.intersection(*map(set, speeds))}


@given(clusters(), st.randoms())
def test_the_fastest_shared_network_is_chosen_in_any_order_and_then_kept(nodes, chance):
    shared = slowest_links(nodes)
    try:
        chosen = choose_network(nodes, None)
    except RefusedError:
        assert not shared
        return
    addresses = {name: address_of(one) for name, one in chosen.interfaces.items()}
    assert len(set(addresses.values())) == len(nodes)
    assert all(address.startswith("10.") for address in addresses.values())
    if shared:
        assert all(IPv4Address(one) in IPv4Network(chosen.subnet) for one in addresses.values())
        assert shared[chosen.interfaces["node1"].name] == max(shared.values())
        assert choose_network(chance.sample(nodes, len(nodes)), None) == chosen
        assert choose_network(nodes, None, chosen.subnet, addresses) == chosen


WORDS = st.from_regex(r"[a-z][a-z0-9-]{0,8}", fullmatch=True)
OUTPUT = """\
# nThread 1 nGpus 1 minBytes 8 maxBytes 16 step: 2(factor) warmup iters: 5 iters: 20 validation: 1
#  Rank  0 Group  0 Pid  1 on a device  0 [0x01] GPU
#  Rank  1 Group  0 Pid  2 on b device  0 [0x01] GPU
#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong
8 2 float sum -1 10.0 0.00 0.00 0 10.0 0.00 0.00 0
16 4 float sum -1 10.0 0.00 0.00 0 10.0 0.00 0.00 0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 0.001
"""


@given(st.integers(0, OUTPUT.index("# Out")), st.text(max_size=20))
def test_nccl_tests_that_is_cut_short_is_never_complete(length, noise):
    assert [(run.complete, len(run.rows)) for run in nccl_tests.parse(OUTPUT)] == [(True, 2)]
    assert not any(run.complete for run in nccl_tests.parse(OUTPUT[:length] + noise))


@given(st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "[1,0]<stdout>:", "0: "]))
def test_nccl_tests_reads_the_same_under_any_prefix(end, prefix):
    text = "".join(f"{prefix}{line}{end}" for line in OUTPUT.splitlines())
    assert list(map(asdict, nccl_tests.parse(text))) == list(map(asdict, nccl_tests.parse(OUTPUT)))


@given(st.lists(st.builds(apt_sources.Source, WORDS.map("file:/{}".format), WORDS, st.tuples(WORDS), WORDS)))
def test_apt_sources_read_back_as_written(sources):
    assert apt_sources.parse("\n".join(one.stanza() for one in sources), deb822=True) == sources


@given(st.dictionaries(WORDS, st.builds(apt.Package, WORDS, st.booleans(), st.booleans())))
def test_dpkgs_status_reads_back_as_written(packages):
    stanzas = [
        f"Package: {name}\nStatus: {'hold' if one.held else 'install'} ok {'installed' if one.whole else 'unpacked'}\n"
        f"Version: {one.version}\nDescription: a\n Package: other\n"
        for name, one in packages.items()
    ]
    assert apt.parse_status("\n".join(stanzas)) == packages


@given(st.dictionaries(WORDS.map(lambda word: word.replace("-", "_")), st.lists(WORDS, min_size=1)))
def test_grid_engines_objects_read_back_across_continued_lines(fields):
    text = "".join(name + "  " + " \\\n  ".join(words) + "\n" for name, words in fields.items())
    assert {name: value.split() for name, value in objects.parse(text).items()} == fields


@given(st.dictionaries(WORDS, st.integers(1, 9).map("10.1.0.{}".format)), st.sets(WORDS, max_size=5))
def test_a_name_that_the_site_has_mapped_is_never_mapped_again(site, new):
    members = {f"10.2.0.{at}": [name] for at, name in enumerate(sorted({*site, *new}))}
    text = "".join(f"{address} {name}  # a remark\n" for name, address in site.items())
    block = names.parse_hosts(names.hosts_block(members, text, lambda _: {}))
    assert {name for name in block if name[0].isalpha()} == new - set(site)
