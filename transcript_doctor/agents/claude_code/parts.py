"""The blocks of a row as the API gets them, each with its place."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...core.entry import Entry
from ...core.session import Session
from ...lint.request.breaches import removal_note
from ...patterns import lazy_pattern
from ...values import JsonPath, Record, array, dig, string
from .clients import CONTENT

_CLAUDE = lazy_pattern("claude|opus|sonnet|haiku|^<synthetic>$|^$", re.IGNORECASE)


class Part(NamedTuple):
    row: Entry
    path: JsonPath  # relative to the message's content
    block: Record

    @property
    def type(self) -> str:
        return string(self.block.get("type"))


def parts(row: Entry, record: Record) -> Iterator[Part]:
    """The row's blocks, each tool result followed by those inside it."""
    for at, block in enumerate(array(dig(record, *CONTENT))):
        if isinstance(block, dict):
            yield Part(row, (at,), block)
            inner = array(block.get("content")) if block.get("type") == "tool_result" else []
            yield from (Part(row, (at, "content", n), each) for n, each in enumerate(inner) if isinstance(each, dict))


def read_parts(session: Session, row: Entry) -> Iterator[Part]:
    return parts(row, session.record(row))


def note(what: str) -> Record:
    """A text block that takes the place of removed content."""
    return {"type": "text", "text": removal_note(what)}


def is_by_claude(record: Record) -> bool:
    """A reply that does not name its model counts as Claude's."""
    return bool(_CLAUDE.search(string(dig(record, "message", "model"))))
