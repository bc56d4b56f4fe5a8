"""Bring an edited record to an exact length, so that no byte after it moves."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...storage import salvage, splice
from ...values import string
from .items import item_in

_FRACTION = re.compile(rb'^(\{"timestamp":"[\d:T-]{19})\.\d+')


def fitted(raw: bytes, length: int) -> bytes | None:
    """The record in that many bytes, with the same line end; None if it cannot be made so short."""
    body = raw.strip()
    line_end = raw[len(raw.rstrip()) :].lstrip(b" \t")
    for shrink in _WAYS_TO_SHRINK:
        if len(body) + len(line_end) > length:
            body = shrink(body)
    room = length - len(body) - len(line_end)
    # The padding goes inside the braces, so that an item of a compaction also keeps its span.
    return body[:-1] + b" " * room + b"}" + line_end if room >= 0 else None


def _without_milliseconds(body: bytes) -> bytes:
    return _FRACTION.sub(rb"\1", body)


def _without_item_id(body: bytes) -> bytes:
    """Remove the item's id to make room. The API needs no id on a message, a call or a result."""
    record = salvage.record_in(body)
    item, path = item_in(record)
    is_optional = record.get("type") != "event_msg" and string(item.get("type")).endswith(
        ("message", "_call", "_output")
    )
    return splice.remove(body, path, ["id"]) if is_optional else body


_WAYS_TO_SHRINK: tuple[Callable[[bytes], bytes], ...] = (splice.without_spaces, _without_milliseconds, _without_item_id)
