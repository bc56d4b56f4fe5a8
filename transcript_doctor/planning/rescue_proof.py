"""The proof of a rescue: the new session has no error, and each client sends from it exactly what was chosen."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Sequence

from ..adapter.writer import PlainMessage
from ..analysis.loss import Analysis
from ..core.entry import SENT, Entry
from ..core.session import Session
from ..errors import DoctorError
from ..lint.engine import diagnose
from .contents import Words, words


class Wanted:
    """Hashes of what a session must send: the turns in order, and the calls and results, whose order is free."""

    def __init__(self, is_plain_text: bool = False) -> None:
        self.is_plain_text = is_plain_text
        self._turns, self._tools = array("q"), array("q")  # a fifth of the memory of lists

    def add_rows(self, session: Session, rows: Iterable[Entry]) -> None:
        for row in rows:
            if row.kind in SENT and (said := words(session, row)):
                (self._tools if row.tools else self._turns).append(hash(said))

    def adding(self, messages: Iterable[PlainMessage]) -> Iterator[PlainMessage]:
        """Pass the messages on to a writer, and add each on its way."""
        for message in messages:
            said: Words = ((message.role, "", message.text),)
            self._turns.append(hash(said))
            yield message

    def is_sent_by(self, session: Session, rows: Iterable[Entry]) -> bool:
        sent = Wanted()
        sent.add_rows(session, rows)
        return sent._turns == self._turns and sorted(sent._tools) == sorted(self._tools)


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
