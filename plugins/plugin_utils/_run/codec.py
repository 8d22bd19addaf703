"""From JSON data back to dataclasses."""

from __future__ import annotations

import dataclasses
import functools
import types
import typing
from typing import Any, TypeVar

T = TypeVar("T")


@functools.cache
def _field_types(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _value(kind: Any, data: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if data is None:
        return None
    if origin in (typing.Union, types.UnionType):
        return _value(arguments[0], data)
    if origin is list:
        return [_value(arguments[0], item) for item in data]
    if origin is dict:
        return {key: _value(arguments[1], item) for key, item in data.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        known = _field_types(kind)
        return kind(**{name: _value(known[name], item) for name, item in data.items() if name in known})
    return data


def decode(kind: type[T], data: Any) -> T:
    """The inverse of `dataclasses.asdict`. Keys that `kind` does not have are passed over."""
    return typing.cast(T, _value(kind, data))
