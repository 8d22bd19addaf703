import socket
import threading

from plugins.module_utils._schedulers.gridengine.cell import Cell


def test_only_a_closed_port_shows_that_an_execution_daemon_is_gone(tmp_path):
    (tmp_path / "default/common").mkdir(parents=True)
    cell = Cell(str(tmp_path), "default")
    with socket.create_server(("127.0.0.1", 0)) as daemon:
        (tmp_path / "default/common/settings.sh").write_text(f"SGE_EXECD_PORT={daemon.getsockname()[1]}\n")
        assert cell.without_daemon(["127.0.0.1", "127.0.0.2"]) == ["127.0.0.2"]


def test_the_port_is_looked_up_once_and_outside_the_threads(tmp_path, monkeypatch):
    """glibc's getservbyname shares one buffer, so a thread could get a closed port and accuse a healthy host."""
    askers = []
    with socket.create_server(("127.0.0.1", 0)) as daemon:

        def lookup(service):
            askers.append((service, threading.current_thread()))
            return daemon.getsockname()[1]

        monkeypatch.setattr(socket, "getservbyname", lookup)
        assert Cell(str(tmp_path), "default").without_daemon(["127.0.0.1", "127.0.0.2"]) == ["127.0.0.2"]
    assert askers == [("sge_execd", threading.current_thread())]
