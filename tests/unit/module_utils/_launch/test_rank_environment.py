import subprocess
import sys

import pytest

from plugins.module_utils._base.commands import Outcome
from plugins.module_utils._launch import launch as smoke


@pytest.mark.parametrize("backend", ["nccl", "nccl-tests"])
def test_the_ranks_get_the_variables_unchanged(backend, tmp_path, monkeypatch):
    rank = tmp_path / "rank"
    rank.write_text(f"#!{sys.executable}\nimport os\nprint(os.environ['NCCL_A'])\n")
    rank.chmod(0o755)

    def without_mpirun(_, command):
        done = subprocess.run([word for word in command if word != "--tag-output"], capture_output=True, text=True)
        return Outcome(done.returncode, done.stdout, done.stderr)

    monkeypatch.setattr(smoke, "launched", without_mpirun)
    monkeypatch.setenv("NCCL_A", "inherited")
    options = {"backend": backend, "program": str(rank), "python": str(rank), "rank_environment": {"NCCL_A": "=a $b"}}
    assert smoke.smoke(smoke.Launch([], "12345678", 5, **options)).output == "=a $b"
