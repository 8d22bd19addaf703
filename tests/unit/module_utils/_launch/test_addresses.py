import socket

from plugins.module_utils._launch import addresses
from plugins.module_utils._launch.model import Launch
from plugins.module_utils._launch.result import Host


def test_an_address_is_the_given_one_or_that_of_the_login_and_never_loopback(monkeypatch):
    def resolve(name):
        if name == "unknown":
            raise socket.gaierror
        return {"head": "127.0.1.1", "given": "192.0.2.9", "real.example": "10.0.0.3"}[name]

    aliases = {"alias": {"hostname": "real.example"}}
    monkeypatch.setattr(addresses.job_user, "ssh_settings", lambda _, target: aliases.get(target, {}))
    monkeypatch.setattr(socket, "gethostbyname", resolve)
    targets = ["head", "given", "alias", "unknown"]
    hosts = [Host(f"n{number}", target, f"Node{number}.example", 1) for number, target in enumerate(targets, 1)]
    launch = Launch(hosts, "12345678", 5, addresses={"n2": "10.0.0.2"})
    assert addresses.by_hostname(launch) == {"node2": "10.0.0.2", "node3": "10.0.0.3"}
