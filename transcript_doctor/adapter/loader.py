"""A model of a client's loader: what it sends to the model when it resumes a session."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar

from ..core.chains import Chain, Index
from ..core.entry import ASIDE, REPLY, SENT, Entry
from ..core.session import Session

S = TypeVar("S", bound=Session, covariant=True)


class Client(NamedTuple):
    """A range of consecutive releases that load a session in the same way."""

    agent: str
    first: str = ""
    last: str = ""


class Resumed(NamedTuple):
    """What one client loads."""

    client: Client
    rows: Sequence[Entry] = ()  # what reaches the model, in order
    tip: Entry | None = None  # the row from which the client walks back
    failure: str = ""  # what the client does instead of loading the session; empty if it loads
    skipped: Sequence[Entry] = ()  # rows whose parent is in the file, but is a row that this client drops
    left_out: Sequence[Entry] = ()  # the part of `rows` that the client omits by design, not because of damage
    misread: bool = False  # whether the client's fast path for large files misread a line
    stands_for: int = 1  # how many consecutive clients, starting with this one, have this same result


class Context(NamedTuple):
    """The rows of one request."""

    rows: list[Entry]  # in order, starting at the root
    unpaired: set[str]  # tool ids that the chain calls but does not answer, or the reverse
    repeats_an_id: bool  # whether two calls, or two results, have the same tool id


def pair_up(rows: list[Entry]) -> Context:
    """Match the tool calls in these rows with their results."""
    calls: list[str] = []
    answers: list[str] = []
    for row in rows:
        if row.tools:
            (calls if row.kind == REPLY else answers).extend(row.tools)
    called, answered = set(calls), set(answers)
    return Context(rows, called ^ answered, len(called) + len(answered) < len(calls) + len(answers))


class Loader(Generic[S]):
    """The defaults describe one client that walks back from the last row, and skips the lines that it cannot read."""

    # Whether the user can rewind only to just before a prompt. Any other fork is then an accident, and so is a root in
    # the middle of the file.
    rewinds_only_to_prompts: ClassVar[bool] = False
    # Whether the client skips unreadable lines. Such a line is then an error only if a message is lost with it.
    survives_bad_lines: ClassVar[bool] = False
    # Whether `resume` gives the same result with and without `as_written` when no line or record is damaged. The
    # analysis then saves one call.
    reads_all_sound_rows: ClassVar[bool] = False

    def __init__(self, session: S) -> None:
        self.session = session

    def clients(self, version: str | None) -> list[Client]:
        """The client of that version or, with no version, all clients that may resume this file.

        The list is never empty, and begins with the oldest client.
        """
        return [Client(self.session.agent.name)]

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        """What each client loads of the rows in `index`, in the order of `clients`. One result may stand for several.

        With `as_written`, model the file as it is: the index lacks the rows that the client cannot read. Without it,
        model the file as if its damaged lines and records had been repaired.
        """
        # In a log without links, a row that the client cannot read does not cut off the rows before it.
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
        """The row at which the user left off, and whether the file records that the user chose exactly that row."""
        return (rows[-1] if rows else None), False

    def cleared(self, chain: list[Entry]) -> set[Entry]:
        """Rows of the chain that the client took out of the context on purpose, and with no summary."""
        return set()
