"""A model of a client's loader: what it sends to the model when it resumes a session."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar

from ..core.chains import Chain, Index
from ..core.entry import ASIDE, REPLY, SENT, Entry
from ..core.session import Session

S = TypeVar("S", bound=Session, covariant=True)


class Client(NamedTuple):
    """A run of releases that load a session in the same way."""

    agent: str
    first: str = ""
    last: str = ""


class Resumed(NamedTuple):
    """What one client loads."""

    client: Client
    rows: Sequence[Entry] = ()  # what reaches the model, in order
    tip: Entry | None = None  # the row that chose the branch
    failure: str = ""  # what the client does instead of loading
    skipped: Sequence[Entry] = ()  # rows whose parent is in the file, but is a row that this client drops
    left_out: Sequence[Entry] = ()  # those of `rows` that its own limits leave out, with no damage to blame
    misread: bool = False  # its shortcut for large files met a line in a form that it does not expect
    stands_for: int = 1  # how many clients in a row, from this one on, load just the same


class Context(NamedTuple):
    """The rows of one request."""

    rows: list[Entry]  # from the root
    unpaired: set[str]  # tool ids that the chain calls but does not answer, or the reverse
    repeats_an_id: bool  # among the calls, or among the results


def pair_up(rows: list[Entry]) -> Context:
    calls: list[str] = []
    answers: list[str] = []
    for row in rows:
        if row.tools:
            (calls if row.kind == REPLY else answers).extend(row.tools)
    called, answered = set(calls), set(answers)
    return Context(rows, called ^ answered, len(called) + len(answered) < len(calls) + len(answers))


class Loader(Generic[S]):
    """The defaults describe one client that walks back from the last row, and skips the lines that it cannot read."""

    # If so, a fork anywhere else than just before a prompt is an accident, and so is a root in mid-file.
    rewinds_only_to_prompts: ClassVar[bool] = False
    # If so, an unreadable line is an error only where it costs a message.
    survives_bad_lines: ClassVar[bool] = False
    # If so, `as_written` makes no difference to `resume` where every line and record is sound.
    reads_all_sound_rows: ClassVar[bool] = False

    def __init__(self, session: S) -> None:
        self.session = session

    def clients(self, version: str | None) -> list[Client]:
        """The client of that version, or else all that may resume this file, oldest first. Never empty."""
        return [Client(self.session.agent.name)]

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        """What each client loads of the rows in `index`, in the order of `clients`. One result may stand for several.

        If `as_written`, the index lacks the hidden rows. If not, faults in bytes and records count as mended.
        """
        # In a log without links, a row that the client cannot read cuts nothing off.
        has_gaps = not self.session.agent.parent_key and len(index.rows) < len(self.session.entries)
        walked = Index(self.session.entries) if has_gaps else index
        if not (tip := next((row for row in reversed(walked.rows) if not row.flags & ASIDE), None)):
            return [Resumed(client) for client in clients]
        sent = [row for row in self.context(walked.chain(tip), walked).rows if row.id in index.by_id]
        return [Resumed(client, sent, tip) for client in clients]

    def context(self, chain: Chain, index: Index) -> Context:
        """What a flawless client would send for the chain."""
        return pair_up([row for row in reversed(chain.trunk.rows) if row.kind in SENT])

    def last_tip(self, rows: list[Entry]) -> tuple[Entry | None, bool]:
        """The row at which the user left off, and whether the file says that they chose to stop just there."""
        return (rows[-1] if rows else None), False

    def cleared(self, chain: list[Entry]) -> set[Entry]:
        """Rows of the chain that the client took out of the context on purpose, and with no summary."""
        return set()
