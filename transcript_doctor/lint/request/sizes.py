"""Text, images and whole requests that are larger than the API takes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...adapter.apis import MIB, Api
from ...adapter.requests import Defect, RewritesBlocks
from ...analysis.loss import Analysis
from ...core.blocks import Block
from ...core.entry import Entry
from ...core.session import Session
from ...values import JsonPath, Record, value_at
from .breaches import Breach, Change, removal_note

_ROOM = 2 * MIB  # A repair leaves this much of the request free for the system prompt, the tools and the next turns.


class Media(NamedTuple):
    row: Entry
    path: JsonPath
    is_image: bool
    size: int


def oversized(analysis: Analysis, sent: Sequence[Entry], suspects: Iterable[Entry], api: Api) -> Iterator[Breach]:
    """A row is read only if its size in the file shows that it may break a limit."""
    session, removed = analysis.session, set[Media]()
    for row in suspects:
        if row.size > api.text_length:
            for block in session.blocks(row):
                if block.kind in ("text", "result") and len(block.text) > api.text_length:
                    yield Breach(Defect.LONG_RESULT if block.kind == "result" else Defect.LONG_TEXT, row)
        if row.size > api.image_bytes:
            for media in _media_in(session, row):
                if media.is_image and media.size > api.image_bytes:
                    removed.add(media)
                    yield _removal(analysis, Defect.LARGE_IMAGE, media)
    if session.source.size > api.request_bytes and sum(row.size for row in sent) > api.request_bytes:
        staying = [media for row in sent for media in _media_in(session, row) if media not in removed]
        freed = sum(media.size for media in removed)
        surplus = surplus_media(session, sent, [media.size for media in staying], freed, api)
        yield from (_removal(analysis, Defect.LARGE_REQUEST, media) for media in staying[:surplus])


def surplus_media(session: Session, sent: Sequence[Entry], sizes: Sequence[int], freed: int, api: Api) -> int:
    """How many of the media with these sizes must go, oldest first, after `freed` bytes have gone for other reasons.

    Only media can fill a request, because that much text would outgrow any context window.
    """
    if sum(sizes) < api.request_bytes // 2:
        return 0
    size = request_bytes(session, sent) - freed
    excess = size - api.request_bytes + _ROOM if size > api.request_bytes else 0
    surplus = 0
    while excess > 0 and surplus < len(sizes):
        excess -= sizes[surplus]
        surplus += 1
    return surplus


def request_bytes(session: Session, sent: Iterable[Entry]) -> int:
    """The size of the rows' text and media, without the JSON around them."""
    records = (session.record(row) for row in sent)
    return sum(_size_of(block, record) for record in records for block in session.agent.blocks(record))


def _media_in(session: Session, row: Entry) -> Iterator[Media]:
    record = session.record(row)
    for block in session.agent.blocks(record):
        if block.kind == "media" and block.role in ("user", "tool"):
            yield Media(row, block.path, "image" in block.name, _size_of(block, record))


def _size_of(block: Block, record: Record) -> int:
    """Each format has another key for the data of its media, but the data is always the longest string."""
    if block.kind != "media":
        return len(block.text)
    longest, values = 0, [value_at(record, block.path)]
    while values:
        value = values.pop()
        if isinstance(value, str):
            longest = max(longest, len(value))
        elif isinstance(value, dict):
            values += value.values()
    return longest


def _removal(analysis: Analysis, defect: Defect, media: Media) -> Breach:
    if not isinstance(editor := analysis.editor, RewritesBlocks):
        return Breach(defect, media.row)
    note = editor.text_part(removal_note("An image" if media.is_image else "A document"))
    return Breach(defect, media.row, [Change(media.row, media.path, note)], "replace the media with a note")
