import random

import pytest

from plugins.module_utils._base.errors import NodeError
from plugins.plugin_utils._command.cluster import slots_in


@pytest.mark.parametrize("seed", range(20))
def test_spacing_comments_and_line_ends_do_not_change_the_slots(seed):
    chance, slots = random.Random(seed), {"a": 8, "b-2": 1, "c": 16}
    pick = chance.choice
    lines = [
        pick(["", " "]) + name + pick([" ", "\t", "  "]) + f"slots={n}" + pick(["", " ", " # x"])
        for name, n in slots.items()
    ]
    lines += ["", "# d slots=4"]
    chance.shuffle(lines)
    assert slots_in(pick(["\n", "\r\n"]).join(lines), {*slots, "d"}) == slots


@pytest.mark.parametrize("line", ["a", "a slots=two", "z slots=1", "\ufeffa slots=1"])
def test_a_line_that_is_not_understood_is_quoted(line):
    with pytest.raises(NodeError, match="no member's line"):
        slots_in(line, {"a"})
