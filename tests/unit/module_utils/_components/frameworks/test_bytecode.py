import compileall
import os
import subprocess
import sys

from plugins.module_utils._components import guard
from plugins.module_utils._components.frameworks import bytecode


def test_python_takes_the_unpacked_bytecode_until_its_source_changes(tmp_path, monkeypatch):
    """The two sources differ here, so that the output shows which of them ran."""
    monkeypatch.setattr(guard, "check_folder", lambda _: None)
    for name, time in (("built", 1000), ("other", 2000)):
        source = tmp_path / name / "lib/module.py"
        source.parent.mkdir(parents=True)
        source.write_text(f"print('{name}')")
        os.utime(source, (time, time))
    compileall.compile_dir(tmp_path / "built", quiet=2)
    bytecode.pack(str(tmp_path / "built"), str(tmp_path / "packed.zip"))
    bytecode.unpack(str(tmp_path / "packed.zip"), str(tmp_path / "other"))

    def imported():
        return subprocess.check_output([sys.executable, "-BEc", "import module"], cwd=source.parent, text=True)

    assert imported() == "built\n"
    source.touch()
    assert imported() == "other\n"
