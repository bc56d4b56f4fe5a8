"""Parse the JSON document that holds a TunaCode session. If it is cut short, recover the values that are whole."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ...core.blocks import Role
from ...storage import salvage
from ...values import Record
from .content import ROLES

Span = tuple[int, int]

_BETWEEN = re.compile(r"[ \t\r\n,:]*")
_MEMBER = re.compile(rb'"(role|text|thinking|content|summary)"\s*:\s*"((?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+)')


class Layout(NamedTuple):
    values: dict[str, Span]  # the span of each value by its key, except for the list of messages
    items: list[Span]
    end: int  # the end offset of the last whole value


def layout_of(raw: bytes, list_key: str = "messages") -> Layout:
    """Where the values of an object lie, and the items of one list in it, up to the first that does not parse."""
    text = raw.decode("latin-1")  # so that offsets are those of the bytes
    values: dict[str, Span] = {}
    items: list[Span] = []
    end = text.find("{") + 1

    def following(offset: int) -> int:
        between = _BETWEEN.match(text, offset)
        return between.end() if between else offset

    with suppress(ValueError, RecursionError):
        while text.startswith('"', start := following(end)):
            key, after_key = salvage.ANY_JSON.raw_decode(text, start)
            if key == list_key and text.startswith("[", start := following(after_key)):
                items, end = [], start + 1
                while not text.startswith("]", start := following(end)):
                    end = salvage.ANY_JSON.raw_decode(text, start)[1]
                    items.append((start, end))
                end = start + 1
            else:
                end = salvage.ANY_JSON.raw_decode(text, start := following(after_key))[1]
                values[key] = start, end
    return Layout(values, items, end)


def whole_part(raw: bytes, layout: Layout) -> Record:
    """A document that holds only the values that are whole."""
    document = {key: salvage.parse(raw[slice(*span)], salvage.ANY_JSON) for key, span in layout.values.items()}
    return document | {"messages": [salvage.parse(raw[slice(*span)], salvage.ANY_JSON) for span in layout.items]}


def texts_in(fragment: bytes) -> Iterator[tuple[Role | None, str]]:
    """The text in what does not parse, with the role that was named last. The last string may be cut short."""
    role = None
    for key, escaped in _MEMBER.findall(fragment):
        try:
            text = salvage.parse(b'"' + escaped + b'"')
        except ValueError:
            text = escaped.decode(errors="replace")
        if key == b"role":
            role = ROLES.get(text)
        else:
            yield role, text
