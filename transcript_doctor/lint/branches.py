"""Find side branches that a second writer made, as opposed to a rewind."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator

from ..analysis.branches import surroundings
from ..analysis.loss import Analysis
from ..core.entry import PROMPT
from ..core.session import Session
from ..words import count
from .rule import Fault, Layer, Place, Rule

TWO_WRITERS = Rule("two-writers", Layer.CONTENT)


@TWO_WRITERS.check(Session)
def two_writers(session: Session, analysis: Analysis) -> Iterator[Fault]:
    """After a rewind the old branch gets no more prompts. With two terminals, prompts alternate between branches."""
    history = analysis.history
    since = history.chain[0].start if history.chain else session.source.size
    if not any(row.kind == PROMPT and row.start > since for row in history.side_rows):
        return
    ours = sorted(row.start for row in history.chain if row.kind == PROMPT)
    for branch in analysis.once(surroundings).branches:
        if branch.fork and branch.is_answered:
            theirs = [row for row in branch.messages if row.kind == PROMPT]
            since_fork, at_first, at_last = (
                bisect_left(ours, row.start) for row in (branch.fork, theirs[0], theirs[-1])
            )
            if at_first < at_last or since_fork < at_first < len(ours):
                message = (
                    "turns alternate between two branches, as when two terminals have one session open; resume "
                    f"leaves out the {count(len(branch.messages), 'message')} of the branch that begins here"
                )
                tip = branch.messages[-1]
                way_out = ["rescue", "--tip", analysis.graph.short_id(tip.id)]
                yield Fault("warning", theirs[0].line, message, None, [Place(tip, "its end")], way_out=way_out)
