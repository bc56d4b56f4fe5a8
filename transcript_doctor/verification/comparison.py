"""Compare a client's request with the intended history, and with what our model says that the client loads."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from ..adapter.driver import Driver
from ..adapter.withholding import WithholdsMessages
from ..analysis.accounting import torn_messages, unplaced_messages
from ..analysis.loss import Analysis
from ..core.blocks import Block
from ..core.entry import MESSAGES, PROMPT, REPLY, STAND_IN, Entry, by_position
from .matching import Request
from .pieces import Piece, pieces_in, pieces_of


class Comparison(NamedTuple):
    intended: int  # how many messages the conversation has
    missing: list[Entry]  # those of them that the request lacks
    torn_lines: list[int]  # the lines of further missing messages, of which the file has only a fragment
    only_modelled: list[Entry]  # messages that our model loads and the client does not
    only_sent: list[Entry]  # messages that the client loads and our model does not

    @property
    def loaded(self) -> int:
        return self.intended - len(self.missing) - len(self.torn_lines)

    @property
    def missing_lines(self) -> list[int]:
        return sorted({*(row.line for row in self.missing), *self.torn_lines})

    @property
    def as_modelled(self) -> bool:
        return not (self.only_modelled or self.only_sent)


def compare(analysis: Analysis, driver: Driver[Any], sent: list[Block], refused: Sequence[int] = ()) -> Comparison:
    """`analysis` is for the release that sent these blocks. `refused` are the lines of our findings on content."""
    search, resumed = _Search(analysis, sent), analysis.newest.resumed
    withheld = _withheld(analysis, driver)
    left_out = withheld.union(resumed.left_out)
    modelled = [row for row in resumed.rows if row not in left_out]
    intended = [row for row in _intended(analysis) if row not in withheld]
    loaded = set(analysis.counted(modelled))

    # If the model accounts for the whole request, it also settles which of two messages with the same words was sent.
    request = search.request()
    only_modelled = [row for row, is_sent in search.find(modelled, request, is_expected=True).items() if not is_sent]
    lost = [row for row in intended if row not in loaded]
    only_sent = [row for row, is_sent in search.find(lost, request).items() if is_sent]
    only_sent += search.others_in(request, but={*modelled, *intended})

    if only_modelled or only_sent:
        found = search.find(intended, search.request())
        loaded = {row for row in intended if found.get(row, row in loaded)}
        _settle_unrecognisable(intended, found, loaded)
    # A client drops a call or a result that the API would refuse. Our rules model that, and our loaders do not.
    flagged = _rows_in_turns_with(modelled, refused)
    only_modelled = [row for row in only_modelled if not (row in flagged and search.is_use_of_a_tool(row))]
    torn = _torn_lines(analysis, intended)
    missing = [row for row in intended if row not in loaded]
    return Comparison(len(intended) + len(torn), missing, torn, only_modelled, sorted(only_sent, key=by_position))


def _withheld(analysis: Analysis, driver: Driver[Any]) -> set[Entry]:
    if not isinstance(driver, WithholdsMessages):
        return set()
    rows = {*analysis.newest.resumed.rows, *analysis.messages}
    return {row for row in rows if driver.withholds(analysis.session.record(row))}


def _intended(analysis: Analysis) -> list[Entry]:
    """The intended and the unattached messages, without those that are never sent by design, such as commands."""
    loss = analysis.newest
    unsent = set(loss.resumed.left_out).difference(analysis.unsent_prompts(loss))
    unplaced = sorted(analysis.once(unplaced_messages), key=by_position)
    return [row for row in analysis.messages if row not in unsent or row.tools] + unplaced


def _rows_in_turns_with(rows: list[Entry], lines: Sequence[int]) -> set[Entry]:
    prompts = sorted(row.line for row in rows if row.kind == PROMPT)
    turns = {bisect_right(prompts, line) for line in lines}
    return {row for row in rows if bisect_right(prompts, row.line) in turns}


def _torn_lines(analysis: Analysis, intended: list[Entry]) -> list[int]:
    starts, lines = analysis.once(torn_messages), {row.line for row in intended}
    return [bad.line for bad in analysis.session.bad_lines if bad.start in starts and bad.line not in lines]


def _settle_unrecognisable(intended: list[Entry], found: dict[Entry, bool], loaded: set[Entry]) -> None:
    """A row that leaves no trace in a request, such as thinking, shares the fate of the message after it."""
    is_sent = None
    for row in reversed(intended):
        is_sent = found.get(row, is_sent)
        if is_sent and not row.flags & STAND_IN:
            loaded.add(row)
        elif is_sent is not None:
            loaded.discard(row)


class _Search:
    def __init__(self, analysis: Analysis, sent: list[Block]) -> None:
        self._session = analysis.session
        self._sent = pieces_in(sent)
        called = {call for row in self._session.entries if row.kind == REPLY for call in row.tools}
        answered = {call for row in self._session.entries if row.kind != REPLY for call in row.tools}
        self._known_calls, self._unpaired = called | answered, (called ^ answered) - {""}
        self._pieces_of = cache(partial(pieces_of, self._session))

    def _decides(self, piece: Piece) -> bool:
        """An unpaired call or result proves nothing, since a client may drop it or invent its partner."""
        return piece.is_decisive and piece.call not in self._unpaired

    def is_use_of_a_tool(self, row: Entry) -> bool:
        return all(piece.kind in ("call", "result") for piece in self._pieces_of(row) if piece.is_decisive)

    def request(self) -> Request:
        return Request(self._sent, self._known_calls)

    def find(self, rows: Sequence[Entry], request: Request, is_expected: bool = False) -> dict[Entry, bool]:
        """Whether the request holds each of the messages among these rows that can be recognised at all."""
        wanted = [(row, piece) for row in rows for piece in self._pieces_of(row)]
        taken = request.take([piece for _, piece in wanted], is_expected)
        found: dict[Entry, bool] = {}
        for index, (row, piece) in enumerate(wanted):
            if self._decides(piece) and row.kind in MESSAGES:
                found[row] = found.get(row, True) and index in taken
        return found

    def others_in(self, request: Request, but: set[Entry]) -> list[Entry]:
        """The session's other messages that the rest of the request holds word for word, such as a rewound branch."""
        free = _counted(request.rest)
        found = []
        for row in reversed(self._session.entries):
            if row.kind in MESSAGES and row not in but:
                needed = _counted(filter(self._decides, pieces_of(self._session, row)))
                if needed and needed <= free:
                    free -= needed
                    found.append(row)
        return found


def _counted(pieces: Iterable[Piece]) -> Counter[tuple[str, str, str]]:
    """Media has no content to tell one piece from another, so it proves no row."""
    return Counter((piece.kind, piece.call, piece.text) for piece in pieces if piece.kind != "media")
