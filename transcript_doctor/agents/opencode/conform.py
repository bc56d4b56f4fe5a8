"""Hold a value against a shape, and mend a value that does not have its shape.

A shape is a `Scalar`, one of the classes below, or a dict that gives the shape of each key of an object. A schema
library could find the problems, but could not mend them, and would cost far more than reading the session does.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from ...values import array, mapping, string


class Scalar(NamedTuple):
    what: str  # completes "is not"
    holds: Callable[[Any], object]
    neutral: object  # stands in for a value that is missing or wrong


class Optional(NamedTuple):
    """A key that may be absent. A value of another shape is removed, unless it is a list, whose items are mended."""

    shape: Shape


class ListOf(NamedTuple):
    shape: Shape


class OneOf(NamedTuple):
    """An object whose shape depends on one of its keys.

    Without a `default`, an unknown value of that key is taken for that of a newer release, and is no problem.
    """

    key: str
    shapes: Mapping[str, Shape]
    default: str = ""


Shape: TypeAlias = "Scalar | Optional | ListOf | OneOf | dict[str, Shape]"


def choice(*words: str) -> Scalar:
    return Scalar(f"one of {', '.join(words)}", lambda value: value in words, words[0])


def first_problem(value: Any, shape: Shape) -> str:
    """Words such as "`time.created` is missing"; empty if the value has the shape."""
    found = _problem(value, shape)
    return f"`{found[0].removeprefix('.') or 'the row'}` {found[1]}" if found else ""


def _problem(value: Any, shape: Shape) -> tuple[str, str] | None:
    """The path of the first wrong value, and what is wrong with it."""
    if isinstance(shape, Scalar):
        return None if shape.holds(value) else ("", f"is not {shape.what}")
    if isinstance(shape, Optional):
        return _problem(value, shape.shape)
    if isinstance(shape, ListOf):
        if not isinstance(value, list):
            return "", "is not a list"
        problems = ((at, _problem(item, shape.shape)) for at, item in enumerate(value))
        return next(((f".{at}{found[0]}", found[1]) for at, found in problems if found), None)
    if not isinstance(value, dict):
        return "", "is not an object"
    if isinstance(shape, OneOf):
        if (name := string(value.get(shape.key))) in shape.shapes:
            return _problem(value, shape.shapes[name])
        return (f".{shape.key}", "is missing or unknown") if shape.default or not name else None
    for key, inner in shape.items():
        if key not in value:
            if not isinstance(inner, Optional):
                return f".{key}", "is missing"
        elif found := _problem(value[key], inner):
            return f".{key}{found[0]}", found[1]
    return None


def mended(value: Any, shape: Shape) -> Any:
    """A copy of the value that has the shape. Other keys stay. An object of an unknown kind becomes None."""
    if isinstance(shape, Scalar):
        return value if shape.holds(value) else shape.neutral
    if isinstance(shape, Optional):
        is_list = isinstance(shape.shape, ListOf) and isinstance(value, list)
        return mended(value, shape.shape) if is_list or not _problem(value, shape.shape) else None
    if isinstance(shape, ListOf):
        items = (mended(item, shape.shape) for item in array(value))
        return [item for item in items if item is not None]
    fields = mapping(value)
    if isinstance(shape, OneOf):
        name = name if (name := string(fields.get(shape.key))) in shape.shapes else shape.default
        return mended(fields | {shape.key: name}, shape.shapes[name]) if name else None
    new = fields | {key: mended(fields.get(key), inner) for key, inner in shape.items()}
    return {key: inner for key, inner in new.items() if inner is not None or key not in shape}
