"""The proof of a rescue: the new session has no error, and each client sends from it exactly what was chosen."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from xxhash import xxh3_64_intdigest

from ..adapter.writer import PlainMessage
from ..analysis.loss import Analysis
from ..core.entry import MESSAGES, SENT, THINKING, Entry
from ..core.session import Session
from ..errors import DoctorError
from ..lint.engine import diagnose
from .contents import Words, words


class Wanted:
    """Hashes of what a session must send: the turns in order, and the calls and results, whose order is free.

    A message that was copied byte for byte, but for the session's id, is known by its bytes, which saves parsing it on
    both sides. Any other row is known by what it says.
    """

    def __init__(self, new_id: str, is_plain_text: bool = False) -> None:
        self.new_id, self.is_plain_text = new_id, is_plain_text
        self._turns, self._tools = array("q"), array("q")  # a fifth of the memory of lists
        self._written: set[int] = set()
        self._copied: set[int] = set()

    def noting(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        """Pass the new session's lines on, and note their bytes."""
        id = _quoted(self.new_id)
        for line in lines:
            self._written.add(_digest(line, id))
            yield line

    def add_rows(self, old: Session, rows: Iterable[Entry]) -> None:
        """Call it once, after the lines have been written."""
        self._turns, self._tools = _hashes(old, rows, old.id, self._written)
        self._copied, self._written = self._written.intersection(chain(self._turns, self._tools)), set()

    def adding(self, messages: Iterable[PlainMessage]) -> Iterator[PlainMessage]:
        """Pass the messages on to a writer, and add each on its way."""
        for message in messages:
            said: Words = ((message.role, "", message.text),)
            self._turns.append(hash(said))
            yield message

    def is_sent_by(self, new: Session, rows: Iterable[Entry]) -> bool:
        turns, tools = _hashes(new, rows, self.new_id, self._copied)
        return turns == self._turns and sorted(tools) == sorted(self._tools)


def _hashes(session: Session, rows: Iterable[Entry], id: str, copies: set[int]) -> tuple[array[int], array[int]]:
    turns, tools, quoted_id = array("q"), array("q"), _quoted(id)
    for row in rows:
        hashes = tools if row.tools else turns
        # Thinking may be blank, and a client is free to drop a row that says nothing.
        may_be_copy = copies and row.kind in MESSAGES and not row.flags & THINKING
        if may_be_copy and (digest := _digest(session.raw(row), quoted_id)) in copies:
            hashes.append(digest)
        elif row.kind in SENT and (said := words(session, row)):
            hashes.append(hash(said))
    return turns, tools


def _quoted(id: str) -> bytes:
    return b'"%s"' % id.encode(errors="replace")


def _digest(raw: bytes, quoted_id: bytes) -> int:
    """Of the bytes without the last string that is just the session's id. It fits a signed 64-bit number."""
    before, _, after = raw.rpartition(quoted_id)
    return xxh3_64_intdigest(after, xxh3_64_intdigest(before)) >> 1


def require_proof(wanted: Wanted, new: Analysis, preface: int) -> None:
    """`preface` is the number of rows that the client sends before the chosen ones."""
    way_out = "`export` gives the text" if wanted.is_plain_text else "--text-only writes one of plain text"
    if errors := [fault for fault in diagnose(new) if fault.severity == "error"]:
        can_be_fixed = all(fault.fix for fault in errors) and not wanted.is_plain_text
        rules = ", ".join(sorted({fault.rule for fault in errors}))
        advice = "--unsafe fixes that" if can_be_fixed else way_out
        raise DoctorError(f"nothing was written, since the new session would have {rules} too; {advice}")
    proved: Sequence[Entry] | None = None
    for loss in new.as_written:
        rows = loss.resumed.rows
        is_same = rows == proved or wanted.is_sent_by(new.session, rows[preface:])
        if not is_same or (wanted.is_plain_text and loss.resumed.left_out):
            raise DoctorError(f"nothing was written, since {new.label([loss])} would not load the same text; {way_out}")
        proved = rows
