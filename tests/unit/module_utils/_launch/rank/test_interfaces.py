import pytest

from plugins.module_utils._launch.rank import interfaces


def test_the_kernel_names_the_loopback_interface_and_its_route():
    assert interfaces.local_addresses()["127.0.0.1"] == "lo"
    assert interfaces.source_address("127.0.1.1") == "127.0.0.1"


@pytest.mark.parametrize(
    ("known", "peers", "expected"),
    [
        ("10.0.0.2", ["reached"], "10.0.0.2"),
        ("203.0.113.2", ["reached"], "10.1.0.2"),
        (None, ["cut off", "reached"], "10.1.0.2"),
        (None, [], "127.0.0.1"),
    ],
    ids=["known", "behind NAT", "unknown", "alone"],
)
def test_a_known_address_counts_only_if_the_node_holds_it(monkeypatch, known, peers, expected):
    def route(peer):
        if peer != "reached":
            raise OSError("Network is unreachable")
        return "10.1.0.2"

    monkeypatch.setattr(interfaces, "local_addresses", lambda: {"10.0.0.2": "eth0", "10.1.0.2": "eth1"})
    monkeypatch.setattr(interfaces, "source_address", route)
    assert interfaces.own_address(known, peers) == expected
