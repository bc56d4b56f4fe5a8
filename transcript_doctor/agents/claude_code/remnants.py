"""Copies of messages in records that are no rows of the conversation."""

from __future__ import annotations

from collections.abc import Iterator

from ...adapter.home import Remnant
from ...conversation.records import attributed
from ...core.blocks import content_blocks
from ...core.entry import SENT
from ...core.session import Session
from ...storage.lines import records_of_type
from ...values import dig, string
from .clients import CONTENT


def copies_of_messages(session: Session) -> Iterator[Remnant]:
    # A request blob holds a message as it was sent, among the reminders that the client adds.
    for line, *_, record in records_of_type(session.source, "api-request-blob"):
        if (role := dig(record, "message", "role")) in ("user", "assistant"):
            blocks = attributed(session.agent, record, content_blocks(dig(record, *CONTENT), role, CONTENT))
            yield from (Remnant(block.role, block.text, "request blob", line) for block in blocks if block.is_speech)
    # A pointer holds only the beginning of a prompt, which adds something only where the session was emptied.
    if not any(row.kind in SENT for row in session.entries):
        for line, *_, record in records_of_type(session.source, "last-prompt"):
            yield Remnant("user", string(record.get("lastPrompt")), "last-prompt record", line)
