"""Every row that may say something, in reading order and with its fate. No row's text is read here."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from ..adapter.authorship import InlinesSubagents, QueuesPrompts
from ..analysis.accounting import unplaced_messages
from ..analysis.branches import surroundings
from ..analysis.loss import Analysis
from ..core.entry import (
    ATTACHMENT,
    COMMAND,
    ERROR,
    HIDDEN,
    MESSAGES,
    PROMPT,
    REPLY,
    RESULT,
    SENT,
    SUMMARY,
    Entry,
    by_position,
)
from ..core.session import Session
from .model import STATUSES, Fate, Place, Status, Turn, status_of
from .rewinds import rewound

_MAY_SAY_SOMETHING = SENT | {ATTACHMENT, ERROR}


def places_of(analysis: Analysis, statuses: Collection[Status] = STATUSES) -> list[Place]:
    """The rows that have one of these statuses on the newest client, or on the one that the user named.

    The resumed rows alone come in the order in which the client sends them.
    """
    layout = _Layout(analysis)
    backbone = layout.as_resumed() if set(statuses) == {"resumed"} else layout.as_intended()
    return [place for place in layout.completed(backbone) if status_of(place.fate) in statuses]


def turns_of(places: Sequence[Place]) -> list[Turn]:
    """A turn begins at the first prompt, command or summary after an answer, unless a call still awaits its result."""
    answered_at = {call: at for at, (row, *_) in enumerate(places) if row.kind == RESULT for call in row.tools}
    called_at = {call: at for at, (row, *_) in enumerate(places) if row.kind == REPLY for call in row.tools}
    turns: list[Turn] = []
    is_answered, last_result = False, -1
    for at, place in enumerate(places):
        kind = place.row.kind
        if not turns or (kind in (PROMPT, COMMAND, SUMMARY) and is_answered and at > last_result):
            turns.append([])
            is_answered = False
        turns[-1].append(place)
        is_answered = is_answered or kind in (REPLY, RESULT, ERROR)
        # Some providers use an id again in every turn. Only its last call can be waiting for its last result.
        awaited = (answered_at.get(call, -1) for call in place.row.tools if called_at.get(call) == at)
        last_result = max([last_result, *awaited])
    return turns


def queued_prompts(session: Session) -> list[Entry]:
    """Entries for the prompts that lie in the session's file but in none of its rows."""
    return session.agent.queued_prompts(session) if isinstance(session.agent, QueuesPrompts) else []


class _Layout:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        resumed = analysis.newest.resumed
        left_out = set(resumed.left_out)
        self.sent = [row for row in analysis.counted(resumed.rows) if row not in left_out]
        self.is_sent = set(self.sent)
        self.compactions = {each.row.line: each.row for each in analysis.session.compactions}

    def as_resumed(self) -> list[Place]:
        return [self._place(row, "resumed") for row in self.sent]

    def as_intended(self) -> list[Place]:
        """What a summary replaced, then the intended history, with each side branch before the next prompt."""
        around = self.analysis.once(surroundings)
        abandoned = rewound(self.analysis.graph.main) if around.summarised else set()
        places = [self._place(row, "abandoned" if row in abandoned else "replaced") for row in around.summarised]
        waiting = sorted((branch.messages for branch in around.branches), key=lambda rows: -rows[0].start)
        for row in self.analysis.history.rows:
            while waiting and row.kind == PROMPT and waiting[-1][0].start < row.start:
                places += (self._on_side_branch(other) for other in waiting.pop())
            places.append(self._place(row, "lost" if row.kind in MESSAGES else "unsent"))
        return places + [self._on_side_branch(row) for rows in reversed(waiting) for row in rows]

    def _on_side_branch(self, row: Entry) -> Place:
        return self._place(row, "lost" if row in self.analysis.once(unplaced_messages) else "abandoned")

    def completed(self, backbone: list[Place]) -> Iterator[Place]:
        """The places of `backbone`, with every remaining row put after the row that precedes it in the file."""
        placed = {place.row: place.fate for place in backbone}
        in_file = sorted(placed, key=by_position)
        attachments = self._attachment_fates()
        following: dict[Entry | None, list[Place]] = {}
        for row in self._other_rows(placed):
            at = bisect_right(in_file, row.start, key=by_position)
            anchor = in_file[at - 1] if at else None
            fate = attachments.get(row) or self._fate_beside(row, placed[anchor or in_file[0]] if placed else "unsent")
            following.setdefault(anchor, []).append(self._place(row, fate))
        yield from following.pop(None, ())
        for place in backbone:
            yield place
            yield from following.pop(place.row, ())

    def _other_rows(self, placed: Collection[Entry]) -> list[Entry]:
        session, graph = self.analysis.session, self.analysis.graph
        own = graph.main if isinstance(session.agent, InlinesSubagents) else graph.rows
        rows = [row for row in own if row.kind in _MAY_SAY_SOMETHING and row not in placed]
        # The graph keeps one row for each id. Another row with that id is worth reading if it says something else.
        repeats = ((copy, row) for copy, row in graph.repeats.items() if row in placed and row.kind in (PROMPT, REPLY))
        rows += (copy for copy, row in repeats if copy not in placed and not session.same_content(copy, row))
        return sorted(rows + queued_prompts(session), key=by_position)

    def _fate_beside(self, row: Entry, neighbour: Fate) -> Fate:
        """A row that is not sent was replaced or abandoned together with the message beside it."""
        if neighbour == "replaced" or (neighbour == "abandoned" and row not in self.analysis.chain_index):
            return neighbour
        return "unsent"

    def _attachment_fates(self) -> dict[Entry, Fate]:
        """A loader lists no attachments. One is resumed with the messages that an unbroken chain links it to."""
        history, fates = self.analysis.history, dict[Entry, Fate]()
        intended, breaks, stretches = set(self.analysis.messages), 0, []
        for row in history.chain:
            breaks += row in history.relinks
            stretches.append((breaks, row))
        for _, stretch in groupby(stretches, key=lambda pair: pair[0]):
            rows = [row for _, row in stretch]
            neighbour = next((row for row in rows if row in intended), None)
            for row in rows:
                if row in intended:
                    neighbour = row
                elif row.kind == ATTACHMENT and neighbour:
                    fates[row] = "resumed" if neighbour in self.is_sent and not row.flags & HIDDEN else "lost"
        return fates

    def _place(self, row: Entry, fate_unless_sent: Fate) -> Place:
        compaction = self.compactions.get(row.line)
        is_copy = compaction is not None and compaction.start < row.start < compaction.end and row.kind != SUMMARY
        return Place(row, "resumed" if row in self.is_sent else fate_unless_sent, is_copy)
