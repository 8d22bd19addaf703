from plugins.module_utils._components.gpu.apt_sources import Source
from plugins.module_utils._survey.repository_key import key_fault


def test_a_missing_repository_key_is_seen(tmp_path):
    assert "missing" in key_fault([Source("file:/compute/cuda/repos/x", "/", (), str(tmp_path / "gone"))])
    assert key_fault([Source("file:/other", "/", (), str(tmp_path / "gone"))]) == ""
