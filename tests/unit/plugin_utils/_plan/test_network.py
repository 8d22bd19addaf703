import pytest
from support.surveys import node, refusal, who

from plugins.module_utils._survey.facts import Interface, Route
from plugins.plugin_utils._plan.network import choose_network


def nodes(*links, routes=(("0.0.0.0/0", "eth0"),), count=3):
    """`#` in an address stands for the node's number."""

    def one(n):
        interfaces = [Interface(name, address.replace("#", str(n)), *rest) for name, address, *rest in links]
        own = [Route(i.address, i.name) for i in interfaces if i.address.endswith("/32")]
        return node(n, interfaces=interfaces, routes=[*own, *(Route(*route) for route in routes)])

    return [one(n) for n in range(1, count + 1)]


LOGIN = ("eth0", "10.0.0.#/24", 1000)


@pytest.mark.parametrize(
    ("other", "chosen"),
    [
        (("ib0", "10.9.0.#/24", 100000), "ib0"),
        (("eth1", "10.9.0.#/24", 1000), "eth1"),
        (("eth1", "10.9.0.#/24", 100), "eth0"),
        (("br0", "10.9.0.#/24", 25000), "br0"),
        (("docker0", "172.17.0.1/16", 10000), "eth0"),
        (("br-0123456789ab", "172.18.0.#/16", 10000), "eth0"),
        (("mybridge", "172.18.0.#/16", 10000, 1500, True), "eth0"),
        (("odd0", "192.168.1.1/24", 10000), "eth0"),
        (("usb0", "169.254.3.#/16", 10000), "eth0"),
        (("lo", "127.0.0.#/8", 10000), "eth0"),
        (("ib0", "10.9.#.1/24", 100000), "eth0"),
    ],
)
def test_the_fastest_real_link_that_all_share(other, chosen):
    assert {one.name for one in choose_network(nodes(LOGIN, other), None).interfaces.values()} == {chosen}


def test_a_network_is_as_fast_as_its_slowest_link():
    cluster = nodes(LOGIN, ("eth1", "10.9.0.#/24", 25000), count=2)
    cluster.append(node(3, interfaces=[Interface("eno1", "10.0.0.3/24", 1000), Interface("x", "10.9.0.3/24", 100)]))
    network = choose_network(cluster, None)
    assert (network.subnet, network.interfaces["node3"].name) == ("10.0.0.0/24", "eno1")


@pytest.mark.parametrize(
    ("routes", "chosen"),
    [([("0.0.0.0/0", "eth0")], "eth0"), ([("0.0.0.0/0", "eth0"), ("10.9.0.0/16", "fast0")], "fast0")],
)
def test_routed_nodes_take_the_fastest_link_that_has_routes(routes, chosen):
    network = choose_network(
        nodes(("eth0", "10.0.#.2/24", 1000), ("fast0", "10.9.#.2/24", 100000), routes=routes), None
    )
    assert (network.subnet, {one.name for one in network.interfaces.values()}) == (None, {chosen})


def test_a_cloud_gives_each_node_a_slash_32():
    assert choose_network(nodes(("eth0", "10.128.0.#/32")), None).interfaces["node2"].address == "10.128.0.2/32"


def test_nodes_without_routes_to_each_other_are_refused():
    assert "routes to the others are missing" in str(
        refusal(choose_network, nodes(("eth0", "10.0.#.2/24"), routes=()), None)
    )


def test_the_users_network_wins_and_may_span_subnets():
    assert choose_network(nodes(LOGIN, ("eth1", "10.9.#.2/24", 10)), "10.9.0.0/16").interfaces["node1"].name == "eth1"


def test_a_node_off_the_users_network_is_named():
    refused = refusal(choose_network, [*nodes(LOGIN, ("eth1", "10.9.0.#/24"), count=2), node(3)], "10.9.0.0/24")
    assert who(refused.findings) == [("network", ["node3"])]
    assert "10.0.0.4/16 on eth0" in str(refused)


def test_loopback_cannot_join_two_nodes():
    assert who(refusal(choose_network, [node(1), node(2)], "127.0.0.0/8").findings) == [("network", ["node1", "node2"])]


def test_an_earlier_choice_stands_against_a_faster_link():
    assert choose_network(nodes(LOGIN, ("ib0", "10.9.0.#/24", 100000)), None, "10.0.0.0/24").subnet == "10.0.0.0/24"


def test_one_dead_link_does_not_move_the_cluster():
    cluster = [*nodes(LOGIN, ("ib0", "10.9.0.#/24"), count=2), nodes(LOGIN)[2]]
    assert who(refusal(choose_network, cluster, None, "10.9.0.0/24").findings) == [("network", ["node3"])]


def test_nodes_without_ipv4_are_refused():
    assert "IPv6 alone is not supported" in str(refusal(choose_network, nodes(("lo", "127.0.0.1/8")), None))


def test_one_dead_link_does_not_move_a_routed_cluster_either():
    links = (("eth0", "10.0.#.2/24", 1000), ("ib0", "10.9.#.2/24", 100000))
    cluster = nodes(*links, routes=[("0.0.0.0/0", "eth0"), ("10.9.0.0/16", "ib0")])
    cluster[1] = node(2, interfaces=cluster[1].survey.interfaces[:1], roster_digest="x")
    earlier = {f"node{n}": f"10.9.{n}.2" for n in (1, 2, 3)}
    assert who(refusal(choose_network, cluster, None, None, earlier).findings) == [("network", ["node2"])]
