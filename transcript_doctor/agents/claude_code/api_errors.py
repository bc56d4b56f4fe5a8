"""What a session's error rows say about its content."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ...core.entry import ERROR, NOTICE, REPLY, RESULT, Entry
from ...core.session import Session
from ...patterns import lazy_pattern
from ...values import dig, string
from .parts import Part, read_parts

# Other 400s, such as a low credit balance, have nothing to do with the transcript.
_ABOUT_CONTENT = lazy_pattern(r"\bmessages(\.\d|:)|Tool reference|Could not process image")
_BLOCK = lazy_pattern(r"\bmessages\.(\d{1,9})\.content\.(\d{1,9})([\w.]*): ([^\n]*)")
_TOOL = lazy_pattern(r"Tool reference \\?['\"`]([^'\"`\\]+)\\?['\"`] not found")
_ABOUT_MEDIA = lazy_pattern(r"image|pdf|too.large", re.IGNORECASE)


class NamedBlock(NamedTuple):
    message: int
    block: int
    keys: list[str]  # the rest of the path, which begins with the block's type
    complaint: str


class ApiError(NamedTuple):
    row: Entry
    text: str

    @property
    def tools(self) -> list[str]:
        return _TOOL.findall(self.text)

    @property
    def block(self) -> NamedBlock | None:
        found = _BLOCK.search(self.text)
        return NamedBlock(int(found[1]), int(found[2]), found[3].split(".")[1:], found[4]) if found else None


def standing_refusals(session: Session, chain: list[Entry]) -> list[ApiError]:
    """The errors about the request's content that no reply has followed, newest first."""
    refusals = []
    for row in reversed(chain):
        if row.kind == REPLY:
            break
        if row.kind == ERROR:
            details = string(dig(session.record(row), "apiErrorParams", "server_message"))
            if _ABOUT_CONTENT.search(text := f"{details}\n{session.text(row)}"):
                refusals.append(ApiError(row, text))
    return refusals


def strips_media(session: Session, row: Entry) -> bool:
    """Whether this is the error row by which a client remembers to leave out the media before it."""
    record = session.record(row) if row.kind == ERROR else {}
    return record.get("apiError") == "media_removed" or bool(_ABOUT_MEDIA.search(string(record.get("errorDetails"))))


def message_parts(session: Session, sent: Sequence[Entry], number: int) -> list[Part]:
    return [part for row in message_rows(sent, number) for part in read_parts(session, row)]


def message_rows(sent: Sequence[Entry], number: int) -> list[Entry]:
    """The rows of a request's message. A reply is one message, and so is all that lies between two replies."""
    return next(islice(_messages(sent), number, None), [])


def _messages(sent: Sequence[Entry]) -> Iterator[list[Entry]]:
    reply: list[Entry] = []
    after: list[Entry] = []
    for row in sent:
        if row.kind != REPLY and not (row.kind == NOTICE and row.reply):
            after.append(row)
        elif reply and (not after or (row.reply and row.reply == reply[0].reply and after[0].kind == RESULT)):
            reply.append(row)
        else:
            yield from filter(None, (reply, after))
            reply, after = [row], []
    yield from filter(None, (reply, after))
