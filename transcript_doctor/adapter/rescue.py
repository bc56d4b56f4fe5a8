"""What an agent is given to write a new session from, and what it gives back."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NamedTuple

import orjson

from ..core.entry import Entry
from ..core.tally import Tally
from ..values import Record
from .loader import S

if TYPE_CHECKING:  # A scan imports this module, and has no need of the code that writes.
    from ..storage.store import Change


@dataclass(frozen=True)
class Draft(Generic[S]):
    session: S  # with the repairs applied
    chain: list[Entry]  # from the root to the last row wanted, bookkeeping included
    rows: list[Entry]  # what the new session must send, in order
    id: str  # a fresh UUID
    title: str  # marks it as rescued
    project: str  # the folder to move it to; empty to leave it where it is
    unsafe: bool
    tally: Tally  # of what is left out; the agent adds what only it knows of, such as records that are no rows
    is_fitted: bool = False  # to a budget, so the old token counts no longer hold
    omitted: Collection[Entry] = frozenset()  # rows of the chain that the budget has no room for, attachments too
    shortened: Collection[Entry] = frozenset()  # rows in which a mark has taken the place of some content


class NewSession(NamedTuple):
    """The session is read back and proved before it is written under its path."""

    path: str
    id: str
    lines: Iterable[bytes]  # with their line ends; gone through once
    resume: list[str]  # the command that makes the client load it
    notes: Sequence[str] = ()  # what does not carry over, and what else the user must know
    side_files: Sequence[tuple[str, bytes]] = ()  # other new files that the client needs, each with its content
    preface: int = 0  # rows of our own that the client sends before the old ones
    index_update: tuple[str, Change] | None = None  # a file that must list the session, and the change that does it


def as_line(record: Record) -> bytes:
    try:
        return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:  # nested deeper than orjson writes, or with half a surrogate pair
        return json.dumps(record, separators=(",", ":")).encode() + b"\n"
