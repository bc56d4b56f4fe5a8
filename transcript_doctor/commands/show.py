"""`show`: why a session does not work, and what to do next."""

from __future__ import annotations

from typing import NamedTuple

from ..adapter.home import Note
from ..analysis.branches import SideBranch, remover, surroundings
from ..analysis.loss import Analysis
from ..checking.advice import next_step
from ..checking.config import Settings
from ..checking.results import Advice, FileReport, Related
from ..checking.scanning import describe, describe_session
from ..checking.weight import HeavyRow, Weight
from ..conversation.size import resumed_tokens
from ..core.entry import PROMPT
from ..lint.request.causes import Cause
from ..lint.request.checks import is_about_size
from ..lint.request.stuck import HUGE_TOKENS, stuck_on
from ..lint.rule import Fault
from ..sessions.notes import notes_for
from ..words import count

_MAX_BRANCHES = 5


class Diagnosis(NamedTuple):
    report: FileReport
    notes: list[Note]  # the note on other branches comes last, because `branches` is printed below it
    branches: list[Related]  # the ends of the other branches that hold answered turns, the latest first
    tokens: int  # an estimate of what a resume sends
    heaviest: list[HeavyRow]  # empty unless the session's size matters
    advice: Advice | None  # None for a healthy session


def diagnosis_of(analysis: Analysis, faults: list[Fault], settings: Settings) -> Diagnosis:
    session, (_, summarised, branches) = analysis.session, analysis.once(surroundings)
    report = describe(analysis, faults, settings)._replace(about=describe_session(analysis))
    notes = {note.id: note for note in notes_for(session)}
    if summarised:
        earlier = count(len(summarised), "earlier message")
        message = f"{remover(analysis)} replaced {earlier}, which the model no longer sees"
        notes["compacted"] = Note("compacted", message, ["export", "--only", "discarded"])
    loaded = set(analysis.counted(analysis.newest.resumed.rows))
    others = [branch for branch in branches if branch.is_answered and branch.messages[-1] not in loaded]
    others.sort(key=lambda branch: -branch.messages[-1].start)
    ends = [_end_of(analysis, branch) for branch in others[:_MAX_BRANCHES]]
    if ends:
        left = count(sum(len(branch.messages) for branch in others), "message")
        where = "another branch" if len(others) == 1 else f"{len(others):,} other branches"
        message = f"resume does not load {left} on {where}, the latest with the tip {ends[0].short_id}"
        notes["other-branch"] = Note("other-branch", message, ["rescue", "--tip", ends[0].short_id])
    listed = sorted(notes.values(), key=lambda note: note.id == "other-branch")
    tokens = resumed_tokens(analysis)
    heaviest = _heaviest_rows(analysis, faults, tokens)
    return Diagnosis(report, listed, ends, tokens, heaviest, next_step(analysis, faults, settings, listed))


def _heaviest_rows(analysis: Analysis, faults: list[Fault], tokens: int) -> list[HeavyRow]:
    stuck = analysis.once(stuck_on)
    if stuck and stuck.cause in (Cause.SIZE, Cause.DROPPED):
        return analysis.once(Weight).heaviest_rows(stuck.failures[-1].message)
    size_matters = tokens >= HUGE_TOKENS or any(map(is_about_size, faults))
    return analysis.once(Weight).heaviest_rows("") if size_matters else []


def _end_of(analysis: Analysis, branch: SideBranch) -> Related:
    """The branch's last message, which `--tip` takes, shown with the branch's last prompt."""
    tip, prompt = branch.messages[-1], next(row for row in reversed(branch.messages) if row.kind == PROMPT)
    label = count(len(branch.messages), "message")
    return Related(tip.line, tip.id, label, analysis.session.preview(prompt), analysis.graph.short_id(tip.id))
