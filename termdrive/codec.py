"""Turns JSON back into the typed values that it was made from."""

from dataclasses import fields, is_dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

T = TypeVar("T")


def decode(kind: type[T], data: Any) -> T:
    """Keys that `kind` lacks are left out: a later release may have added them."""
    value: T = _decode(kind, data)
    return value


def _decode(kind: Any, data: Any) -> Any:
    if data is None:
        return None
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        options = [part for part in parts if part is not NoneType]
        return _decode(options[0], data) if len(options) == 1 else data
    if origin is list:
        return [_decode(parts[0], item) for item in data]
    if origin is tuple:
        return tuple(data)
    if isinstance(kind, type) and is_dataclass(kind):
        given = (field for field in fields(kind) if data.get(field.name) is not None)
        nulls = dict.fromkeys(field.name for field in fields(kind) if _is_nullable(field.type))
        return kind(**nulls | {f.name: _decode(f.type, data[f.name]) for f in given})
    return kind(data) if isinstance(kind, type) and issubclass(kind, Enum) else data


def _is_nullable(kind: Any) -> bool:
    return NoneType in get_args(kind)
