"""Read the messages at the places of a conversation, one row at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

from ..adapter.home import Remnant
from ..core.blocks import Block
from ..core.entry import SUMMARY, Entry
from ..core.session import Session
from .model import Message, Place, Speaker, is_blank
from .records import attributed


def messages_at(session: Session, place: Place) -> list[Message]:
    """The messages of one row, with every block, blank ones too. A row of bookkeeping has none."""
    row = place.row
    blocks = attributed(session.agent, session.record(row), session.blocks(row))
    return [
        Message(speaker, place.fate, list(run), row, row.line, is_copy=place.is_copy)
        for speaker, run in groupby(blocks, key=lambda block: _speaker(row, block))
    ]


def readable_messages(session: Session, places: Iterable[Place]) -> Iterator[Message]:
    """The messages for a reader: without blank blocks, and without an old compaction's copies of earlier messages."""
    given: set[int] = set()
    for place in places:
        for message in messages_at(session, place):
            if blocks := [block for block in message.blocks if not is_blank(block)]:
                content = hash((message.role, *(block.text for block in blocks)))
                if not (place.is_copy and place.fate == "replaced" and content in given):
                    given.add(content)
                    yield message._replace(blocks=blocks)


def message_from(remnant: Remnant) -> Message:
    """Text that was found outside the session's rows, as a lost message."""
    block = Block("result" if remnant.role == "tool" else "text", remnant.role or "system", remnant.text, ())
    return Message(remnant.role or "unknown", "lost", [block], None, remnant.line, remnant.source)


def _speaker(row: Entry, block: Block) -> Speaker:
    return "summary" if row.kind == SUMMARY else block.role
