"""What `show` shows: each row's fate on resume, and the shape of the conversation."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..analysis.accounting import unplaced_messages
from ..analysis.branches import surroundings
from ..analysis.loss import Analysis, Loss
from ..core.entry import ASIDE, BOUNDARY, MESSAGES, PROMPT, SUMMARY, Entry
from ..lint.engine import diagnose
from ..lint.rule import Fault
from ..words import count

Status = Literal["resumed", "lost", "discarded", "other"]
MAX_MARKS = 24


class Run(NamedTuple):
    """Messages of the intended conversation with nothing notable between them."""

    rows: list[Entry]
    lost: int
    folded: int  # how many forks and breaks among them had no room for a line of their own


class Branch(NamedTuple):
    """Messages that the conversation left behind."""

    rows: list[Entry]
    status: Status
    reason: str


class Mark(NamedTuple):
    """A point between two messages. A "change" only parts lost messages from resumed ones, and is not drawn."""

    sign: Literal["break", "compaction", "tip", "change"]
    text: str


Node = Run | Branch | Mark


def _is_mark(node: Node, sign: str) -> bool:
    return isinstance(node, Mark) and node.sign == sign


class Listing:
    def __init__(self, analysis: Analysis, loss: Loss | None = None) -> None:
        """The listing is for the client that suffers `loss`, or else for the client that loses most."""
        self.analysis = analysis
        self.loss = loss or analysis.worst
        self.faults = diagnose(analysis)
        self._resumed = set(self.loss.resumed.rows).difference(self.loss.resumed.left_out)
        self._lost = self.loss.lost.union(analysis.unsent_prompts(self.loss), analysis.once(unplaced_messages))
        self._intended = {*analysis.history.rows, *analysis.history.chain}
        self._replies = {row.reply for row in self._intended} - {None}

    def status(self, row: Entry) -> Status:
        if row in self._resumed:
            return "resumed"
        if self.analysis.graph.renamed.get(row, row) in self._lost:
            return "lost"
        return "discarded" if self._is_left_behind(self.analysis.graph.counted(row)) else "other"

    def _is_left_behind(self, row: Entry) -> bool:
        return row.kind in MESSAGES and not (row.flags & ASIDE or row in self._intended or row.reply in self._replies)

    def outline(self) -> list[Node]:
        """The conversation in order. It is divided only at its most notable points, so that it fits a screen or two."""
        messages = self.analysis.messages
        marks = sorted(self._marks(), key=lambda mark: mark[1])
        # Between two messages, the branches of the earlier one come first, and a break before the later one last.
        shown = sorted(marks[:MAX_MARKS], key=lambda mark: (mark[0], _is_mark(mark[2], "break"), mark[1]))
        hidden = [0] * (len(messages) + 1)
        for position, _, node in marks[MAX_MARKS:]:
            hidden[position] += not _is_mark(node, "change")
        nodes: list[Node] = []
        done = 0
        for position, _, last in [*shown, (len(messages), 0, Mark("change", ""))]:
            if rows := messages[done:position]:
                folded = sum(hidden[done + bool(done) : position + 1])
                nodes.append(Run(rows, sum(row in self._lost for row in rows), folded))
            done = position
            if not _is_mark(last, "change"):
                nodes.append(last)
        return nodes

    def _marks(self) -> Iterator[tuple[int, float, Node]]:
        """Each notable point as its position, its rank and its node.

        The position is the number of intended messages before it. Where room is short, the lowest ranks are shown.
        """
        analysis = self.analysis
        messages, chain = analysis.messages, analysis.history.chain
        index = {row: at for at, row in enumerate(messages)}
        after: dict[Entry | None, int] = {None: 0}  # the position just after each row of the chain
        position = 0
        for row in chain:
            after[row] = position = max(position, index.get(row, -1) + 1)
        forks = analysis.once(surroundings).forks
        yield from self._branches(after)
        for row in chain:
            if row.kind == BOUNDARY or (row.kind == SUMMARY and row in index and chain[0].kind != BOUNDARY):
                yield index.get(row, after[row]), 0, Mark("compaction", f"line {row.line}: compaction")
        by_line = {row.line: row for row in analysis.graph.rows}
        for number, fault in enumerate(fault for fault in self.faults if fault.severity == "error"):
            at = by_line.get(fault.line)
            fork = forks.get(at, at) if at else None
            position = index.get(at, after[fork]) if at and fork and fork in after else self._messages_before(fault)
            yield position, 1 + number / 4, Mark("break", f"line {fault.line}: {fault.rule}")
        changes = (
            at for at in range(1, len(messages)) if (messages[at] in self._lost) != (messages[at - 1] in self._lost)
        )
        yield from ((at, 1 + number / 8, Mark("change", "")) for number, at in enumerate(changes))
        tips = dict.fromkeys(loss.resumed.tip for loss in analysis.as_written if loss.resumed.tip)
        for tip in tips:
            who = analysis.label([loss for loss in analysis.as_written if loss.resumed.tip is tip])
            joined = forks.get(counted := analysis.graph.counted(tip), counted)
            is_at_the_end = bool(chain) and joined is chain[-1]
            if is_at_the_end and len(tips) == 1:  # That every release resumes from the end goes without saying.
                return
            position = len(messages) if is_at_the_end or not joined else after.get(joined, 0)
            yield position, -1, Mark("tip", f"tip of {who}: line {tip.line} ({tip.kind})")

    def _messages_before(self, fault: Fault) -> int:
        return bisect_left(self.analysis.messages, fault.line, key=lambda row: row.line)

    def _branches(self, after: dict[Entry | None, int]) -> Iterator[tuple[int, float, Node]]:
        _, summarised, branches = self.analysis.once(surroundings)
        if summarised:
            times = sum(row.kind == SUMMARY for row in summarised) + 1
            is_cleared = self.analysis.loader.cleared(self.analysis.history.chain)
            why = "cleared from the context" if is_cleared else f"summarised by {count(times, 'compaction')}"
            yield 0, -2, Branch(summarised, self._fate(summarised), why)
        for _, fork, rows in branches:
            fate, has_reply = self._fate(rows), any(row.kind != PROMPT for row in rows)
            reason = "separate start" if fork is None else "fork" if has_reply else "fork, never answered"
            reason = "attached to nothing" if fate == "lost" else reason
            yield after[fork], -1 if fate == "resumed" else 2 + 10 / len(rows), Branch(rows, fate, reason)

    def _fate(self, rows: list[Entry]) -> Status:
        if rows[-1] in self._resumed:
            return "resumed"
        return "lost" if rows[-1] in self._lost else "discarded"
