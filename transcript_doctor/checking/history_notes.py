"""The notes that only a session's whole history can give: turns that a summary replaced, and other branches."""

from __future__ import annotations

from typing import NamedTuple

from ..adapter.home import Note
from ..analysis.branches import SideBranch, remover, surroundings
from ..analysis.loss import Analysis
from ..conversation.previews import most_telling, preview_of
from ..words import count
from .results import Related

COMPACTED, OTHER_BRANCH = "compacted", "other-branch"

_MAX_BRANCHES = 5


class HistoryNotes(NamedTuple):
    notes: list[Note]
    branches: list[Related]  # the ends of the other branches that hold answered turns, the latest first


def history_notes(analysis: Analysis) -> HistoryNotes:
    (_, summarised, branches), notes = analysis.once(surroundings), []
    if summarised:
        earlier = count(len(summarised), "earlier message")
        message = f"{remover(analysis)} replaced {earlier}, which the model no longer sees"
        notes.append(Note(COMPACTED, message, ["export", "--only", "discarded"]))
    loaded = set(analysis.counted(analysis.newest.resumed.rows))
    others = [branch for branch in branches if branch.is_answered and branch.messages[-1] not in loaded]
    others.sort(key=lambda branch: -branch.messages[-1].start)
    ends = [_end_of(analysis, branch) for branch in others[:_MAX_BRANCHES]]
    if ends:
        left = count(sum(len(branch.messages) for branch in others), "message")
        where = "another branch" if len(others) == 1 else f"{len(others):,} other branches"
        message = f"resume does not load {left} on {where}, the latest with the tip {ends[0].short_id}"
        notes.append(Note(OTHER_BRANCH, message, ["rescue", "--tip", ends[0].short_id]))
    return HistoryNotes(notes, ends)


def _end_of(analysis: Analysis, branch: SideBranch) -> Related:
    """The branch's last message, which `--tip` takes, shown with the branch's last prompt."""
    tip, prompt = branch.messages[-1], most_telling(analysis.session, branch.messages[::-1])
    label = count(len(branch.messages), "message")
    return Related(tip.line, tip.id, label, preview_of(analysis.session, prompt), analysis.graph.short_id(tip.id))
