from pathlib import Path

from plugins.module_utils._checks import loader
from plugins.plugin_utils._checks.registry import CHECKS, STEPS


def test_a_node_finds_each_step_by_its_name():
    steps = [part.step for _, check in CHECKS for part in check.parts]
    assert [loader.load(step.name) for step in steps] == steps


def test_ansible_is_told_to_send_each_steps_code():
    imports = Path(loader.__file__).read_text()
    assert [name for name in STEPS if f"from .{name.partition('.')[0]} import steps" not in imports] == []
