import socket

from plugins.module_utils._schedulers.gridengine.cell import Cell


def test_only_a_closed_port_shows_that_an_execution_daemon_is_gone(tmp_path):
    (tmp_path / "default/common").mkdir(parents=True)
    cell = Cell(str(tmp_path), "default")
    with socket.create_server(("127.0.0.1", 0)) as daemon:
        (tmp_path / "default/common/settings.sh").write_text(f"SGE_EXECD_PORT={daemon.getsockname()[1]}\n")
        assert cell.without_daemon(["127.0.0.1", "127.0.0.2"]) == ["127.0.0.2"]
