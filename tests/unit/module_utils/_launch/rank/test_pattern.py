import ctypes
import random
import time

import pytest

from plugins.module_utils._launch.rank import pattern
from plugins.module_utils._launch.rank.libmpi import host_buffer

TILE = pattern.sums(4, 1)


@pytest.mark.parametrize("elements", [1, 4, 65, 1021, 700_001])
def test_scattered_wrong_elements_are_counted_exactly(elements):
    memory, address = host_buffer(elements * pattern.FLOAT)
    pattern.fill(address, len(memory), TILE)
    assert pattern.count_wrong(address, len(memory), TILE) == 0
    draw = random.Random(elements)
    spoiled = {0, elements - 1, *draw.sample(range(elements), elements // 50)}
    for element in spoiled:
        memory[element * pattern.FLOAT + draw.randrange(pattern.FLOAT)] ^= 1
    assert pattern.count_wrong(address, len(memory), TILE) == len(spoiled)


def test_a_wholly_wrong_buffer_of_gigabytes_is_judged_at_once():
    memory, address = host_buffer(2**31)
    ctypes.memset(address, 1, len(TILE))
    start = time.process_time()
    assert pattern.count_wrong(address, len(memory), TILE) == pattern.MOST_COUNTED
    assert time.process_time() - start < 2
