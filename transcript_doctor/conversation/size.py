"""How many tokens a conversation takes. `docs/rescue.md` describes the method for users."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import ceil

from ..adapter.requests import SendsRequests
from ..analysis.loss import Analysis
from ..core.blocks import Block
from ..core.entry import ATTACHMENT, ERROR, REPLY, SUMMARY, Entry
from ..core.session import Session
from .order import places_of
from .records import attributed

BYTES_PER_TOKEN = 4

_PICTURE_TOKENS = 1600  # the APIs scale a larger picture down
_PDF_BYTES_PER_TOKEN = 40
_ENVELOPE_BYTES = 400  # the ids, times and paths around a row's content
_LARGEST_ATTACHMENT = 25_000  # tokens; clients attach no more of a file than this
_SMALLEST_SAMPLE = 2000  # tokens; the session's own counts over less text than this give no rate
_HIGHEST_RATE = 3.0


def size_in_bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def text_tokens(text: str) -> int:
    return ceil(size_in_bytes(text) / BYTES_PER_TOKEN)


def media_bytes(row: Entry, blocks: Sequence[Block]) -> int:
    """The size of each medium among the row's blocks: an equal share of all in the row that is not text."""
    if not (media := sum(block.kind == "media" for block in blocks)):
        return 0
    return max(0, row.size - sum(len(block.text) for block in blocks)) // media


def block_tokens(block: Block, size_of_media: int = 0) -> int:
    if block.kind != "media":
        return text_tokens(block.name + block.text if block.kind == "call" else block.text)
    tokens = min(_PICTURE_TOKENS, ceil(size_of_media / BYTES_PER_TOKEN))
    is_pdf = block.name == "document" or "pdf" in block.name
    return max(tokens, size_of_media // _PDF_BYTES_PER_TOKEN) if is_pdf else tokens


def sent_blocks(session: Session, row: Entry) -> list[Block]:
    """The row's blocks as they are stored. An attachment has blocks only if it holds something that was typed."""
    blocks = session.blocks(row)
    return blocks if blocks or row.kind != ATTACHMENT else attributed(session.agent, session.record(row), blocks)


def attachment_tokens(row: Entry) -> int:
    """For an attachment without blocks. The client makes its text when it sends it, so only its size is known."""
    return min(_LARGEST_ATTACHMENT, max(0, row.size - _ENVELOPE_BYTES) // BYTES_PER_TOKEN)


def row_tokens(session: Session, row: Entry) -> int:
    """An estimate from the row's content alone."""
    if row.kind == ERROR:
        return 0
    if not (blocks := sent_blocks(session, row)):
        return attachment_tokens(row) if row.kind == ATTACHMENT else 0
    size_of_media = media_bytes(row, blocks)
    return sum(block_tokens(block, size_of_media) for block in blocks)


def resumed_weights(analysis: Analysis) -> dict[Entry, int]:
    """The estimate for each row that the newest client sends, in order. Ask for it with `analysis.once`."""
    return {place.row: row_tokens(analysis.session, place.row) for place in places_of(analysis, ["resumed"])}


def resumed_tokens(analysis: Analysis) -> int:
    """What a resume sends: the API's last count and an estimate of the rows since, or the estimate if that is more."""
    weights = analysis.once(resumed_weights)
    rows, estimates = list(weights), list(weights.values())
    at, counted = _first_count(analysis.session, rows, reversed(_current_replies(rows)))
    return max(sum(estimates), round(counted) + sum(estimates[at:]))


def token_rate(session: Session, rows: Sequence[Entry]) -> float:
    """How many tokens the API counted for each estimated one, from its first count to its last. At least 1."""
    replies = _current_replies(rows)
    (start, first), (end, last) = (_first_count(session, rows, order) for order in (replies, reversed(replies)))
    estimated = sum(row_tokens(session, row) for row in rows[start:end]) if last > first else 0
    return min(max(1.0, (last - first) / estimated), _HIGHEST_RATE) if estimated >= _SMALLEST_SAMPLE else 1.0


def _current_replies(rows: Sequence[Entry]) -> list[int]:
    """The positions of the replies since the last summary. An older reply's count includes what was summarised."""
    summarised_at = max((row.start for row in rows if row.kind == SUMMARY), default=None)
    replies = (at for at, row in enumerate(rows) if row.kind == REPLY)
    return [at for at in replies if summarised_at is None or rows[at].start > summarised_at]


def _first_count(session: Session, rows: Sequence[Entry], positions: Iterable[int]) -> tuple[int, float]:
    """The first of these positions whose reply records the size of its request, and that size. Zeros if none does."""
    if not isinstance(agent := session.agent, SendsRequests):
        return 0, 0
    counts = ((at, agent.request_tokens(session, rows[at])) for at in positions)
    return next(((at, tokens) for at, tokens in counts if tokens), (0, 0))
