from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._base.codec import decode, to_json


class Colour(StrEnum):
    RED = "red"
    GREEN = "green"


class Side(Enum):
    LEFT = "left"


@dataclass(frozen=True)
class Leaf:
    number: int
    colour: Colour = Colour.RED


@dataclass(frozen=True)
class Tree:
    first: Leaf | None = None
    row: Sequence[Leaf] = field(default_factory=list)
    by_name: dict[str, list[Leaf]] = field(default_factory=dict)


@dataclass(frozen=True)
class Either:
    value: Leaf | Tree | None


LEAVES = st.builds(Leaf, st.integers(), st.sampled_from(Colour))
ROWS = st.lists(LEAVES, max_size=3)


@given(st.builds(Tree, st.none() | LEAVES, ROWS, st.dictionaries(st.text(), ROWS, max_size=3)))
def test_a_value_survives_the_round_trip(tree):
    assert decode(Tree, json.loads(to_json(tree))) == tree


def test_an_enum_comes_back_as_its_member():
    assert decode(Leaf, json.loads(to_json(Leaf(1, Colour.GREEN)))).colour is Colour.GREEN
    assert decode(Colour, "red") is Colour.RED
    with pytest.raises(ValueError, match="blue"):
        decode(Colour, "blue")


def test_an_enum_that_is_no_string_survives_the_round_trip_too():
    assert decode(Side, json.loads(to_json(Side.LEFT))) is Side.LEFT


def test_an_unknown_key_is_passed_over_and_a_missing_one_takes_its_default():
    assert decode(Leaf, {"number": 1, "later": True}) == Leaf(1)


def test_a_union_of_two_types_is_rejected():
    with pytest.raises(TypeError, match=r"Either\.value is Leaf \| Tree"):
        decode(Either, {"value": {"row": []}})
