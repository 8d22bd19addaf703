import pytest

from plugins.module_utils._base import files
from plugins.module_utils._components.ssh import names


@pytest.mark.parametrize(
    ("text", "dns", "block"),
    [
        ("", {}, "10.0.0.1 a.example a\n"),
        ("127.0.1.1 a.example a\n", {}, "10.0.0.1 a.example a\n"),
        ("192.168.0.1 A\n", {}, "10.0.0.1 a.example\n"),
        ("", {"a.example": ["192.168.0.1"]}, "10.0.0.1 a\n"),
        ("", {"a.example": ["192.168.0.1"], "a": ["192.168.0.1"]}, ""),
        ("10.0.0.1 a-ib\n", {}, "10.0.0.1 a-ib\n10.0.0.1 a.example a\n"),
        ("", {"10.0.0.1": ["a-ib"]}, "10.0.0.1 a-ib\n10.0.0.1 a.example a\n"),
        (files.with_block("", "10.0.0.1 a.example a", "f"), {"a.example": ["192.168.0.1"]}, "10.0.0.1 a\n"),
        (files.with_block("", "10.0.0.1 a", "f"), None, "10.0.0.1 a\n"),
        ("", None, "10.0.0.1 a.example a\n"),
        (files.with_block("", "10.0.0.9 a.example a", "f"), {"a": ["10.0.0.9"]}, "10.0.0.1 a.example a\n"),
    ],
)
def test_a_name_with_another_real_address_is_not_remapped(text, dns, block):
    def resolver(wanted):
        return {} if dns is None else {name: dns.get(name, []) for name in wanted}

    assert names.hosts_block({"10.0.0.1": ["a.example", "a"]}, text, resolver) == block
