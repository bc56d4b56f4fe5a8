"""A line by which a user recognises a row, or a stretch of rows."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from ..core.blocks import gist
from ..core.entry import PROMPT, Entry
from ..core.session import Session
from ..words import shortened
from .records import attributed, typed_text

_PROMPTS_TO_TRY = 20


def preview_of(session: Session, row: Entry) -> str:
    """What the user typed in the row, without what the client added. A row with nothing typed gives all its text."""
    blocks = attributed(session.agent, session.record(row))
    return shortened(typed_text(blocks) or gist(blocks)) or session.preview(row)


def most_telling(session: Session, rows: Sequence[Entry]) -> Entry:
    """The first prompt that the user typed; failing that, the first prompt or else the first row."""
    prompts = list(islice((row for row in rows if row.kind == PROMPT), _PROMPTS_TO_TRY))
    typed = (row for row in prompts if typed_text(attributed(session.agent, session.record(row))))
    return next(typed, (prompts or rows)[0])
