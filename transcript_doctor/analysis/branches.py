"""Sort the messages outside the intended history into those that a compaction replaced and those on side branches."""

from __future__ import annotations

from typing import NamedTuple

from ..core.entry import BOUNDARY, MESSAGES, PROMPT, REPLY, SUMMARY, Entry
from .loss import Analysis


class SideBranch(NamedTuple):
    """A subtree of rows that is no part of the intended chain."""

    root: Entry
    fork: Entry | None  # the row of the chain that it hangs from; None if it starts by itself
    messages: list[Entry]  # in file order

    @property
    def is_answered(self) -> bool:
        """Whether the branch holds a turn of its own: a prompt, and a reply after that prompt."""
        prompt = next((row for row in self.messages if row.kind == PROMPT), None)
        return prompt is not None and any(row.kind == REPLY and row.start > prompt.start for row in self.messages)


class Surroundings(NamedTuple):
    forks: dict[Entry, Entry | None]  # for each row off the chain, the row of the chain that it hangs from
    summarised: list[Entry]  # messages that the last compaction did not keep, and messages that the client cleared
    branches: list[SideBranch]  # the other messages that the conversation left behind


def remover(analysis: Analysis) -> str:
    """A phrase for reports that says what replaced the summarised messages."""
    return "a reset or an edit" if analysis.loader.cleared(analysis.history.chain) else "a summary"


def surroundings(analysis: Analysis) -> Surroundings:
    """Find the messages outside the intended history. Ask for the result with `analysis.once`."""
    graph, history, on_chain = analysis.graph, analysis.history, analysis.chain_index
    sent, replies = set(history.rows), {row.reply for row in history.chain} - {None}
    compacted = max((row.start for row in history.chain if row.kind == BOUNDARY), default=None)
    opening = next((row for row in analysis.messages if row.kind != PROMPT), None)  # A summary may follow kept prompts.
    if opening and opening.kind == SUMMARY and (compacted is None or opening is not analysis.messages[0]):
        compacted = opening.start
    cleared = analysis.loader.cleared(history.chain)
    forks: dict[Entry, Entry | None] = {}
    roots: dict[Entry, Entry] = {}
    summarised: list[Entry] = []
    branches: dict[Entry, list[Entry]] = {}
    for row in graph.main:
        if row not in on_chain:
            parent = graph.by_id.get(row.parent or "")
            forks[row] = parent if parent is None or parent in on_chain else forks.get(parent)
            roots[row] = roots.get(parent, row) if parent else row
        if row.kind in MESSAGES and row not in sent:
            if row in cleared or (compacted is not None and row.start < compacted):
                summarised.append(row)
            elif row not in on_chain and row.reply not in replies:
                branches.setdefault(roots[row], []).append(row)
    return Surroundings(forks, summarised, [SideBranch(root, forks[root], rows) for root, rows in branches.items()])
