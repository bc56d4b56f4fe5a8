"""The input and the result of an agent's `rescue` method, which writes a new session from an old one."""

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

if TYPE_CHECKING:  # The scan of most agents imports this module, and has no need of the code that writes.
    from ..storage.store import Change


@dataclass(frozen=True)
class Draft(Generic[S]):
    """The part of the old session that the new session is to hold, and the new session's identity."""

    session: S  # the old session, with the repairs applied in memory
    chain: list[Entry]  # from the root to the last row wanted, bookkeeping included
    rows: list[Entry]  # what the new session must send, in order
    id: str  # a fresh UUID
    title: str  # the new title, which marks the session as rescued
    project: str  # the new session's project folder; empty to keep the old session's
    unsafe: bool
    tally: Tally  # counts what is left out; the agent adds what only it knows of, such as its metadata records
    is_fitted: bool = False  # whether `--fit` cut the session, so that the old token counts no longer hold
    omitted: Collection[Entry] = frozenset()  # rows of the chain, attachments included, that `--fit` dropped
    shortened: Collection[Entry] = frozenset()  # rows in which `--fit` replaced some content with a placeholder


class NewSession(NamedTuple):
    """A session that is not yet on disk. Its lines are read back and proved before they are written to `path`."""

    path: str
    id: str
    lines: Iterable[bytes]  # each with its line ending; can be iterated only once
    resume: list[str]  # the command that makes the client load it
    notes: Sequence[str] = ()  # what does not carry over, and what else the user must know
    side_files: Sequence[tuple[str, bytes]] = ()  # other new files that the client needs, each with its content
    preface: int = 0  # how many messages the rescue added before the old session's messages
    index_update: tuple[str, Change] | None = None  # the client's index file, and the change that adds the session
    import_command: Sequence[str] = ()  # for a client that must take the file in before it can resume the session


def as_line(record: Record) -> bytes:
    """The record as one line of compact JSON."""
    try:
        return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:  # The record is nested too deeply for orjson, or holds half a surrogate pair.
        return json.dumps(record, separators=(",", ":")).encode() + b"\n"
