"""Shorten the arguments of a tool call, such as the content of a written file, and keep their shape."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from ..core.blocks import as_json

_LONG_STRING = 400  # characters; a path or an ordinary command is shorter, and stays whole
_KEPT_START = 120


def with_short_strings(value: Any) -> Any:
    """The value with a mark in the place of the end of each long string.

    Some APIs store the arguments as a string of JSON, which must remain JSON.
    """
    if isinstance(value, str) and len(value) > _LONG_STRING:
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(value), (dict, list)):
                return as_json(_shortened(parsed))
    return _shortened(value)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_shortened(inner) for inner in value]
    if isinstance(value, str) and len(value) > _LONG_STRING:
        return f"{value[:_KEPT_START]} [{len(value) - _KEPT_START:,} more characters were left out here.]"
    return value
