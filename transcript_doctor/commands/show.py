"""`show`: why a session does not work, and what to do next."""

from __future__ import annotations

from typing import NamedTuple

from ..adapter.home import Note
from ..analysis.loss import Analysis
from ..checking.advice import next_step
from ..checking.config import Settings
from ..checking.failure_notes import failure_notes
from ..checking.history_notes import OTHER_BRANCH, history_notes
from ..checking.results import Advice, FileReport, Related
from ..checking.scanning import describe, describe_session
from ..checking.weight import HeavyRow, Weight
from ..conversation.size import resumed_tokens
from ..lint.request.causes import Cause
from ..lint.request.checks import is_about_size
from ..lint.request.stuck import HUGE_TOKENS, stuck_on
from ..lint.rule import Fault
from ..sessions.notes import notes_for
from ..sessions.renames import with_urgency


class Diagnosis(NamedTuple):
    report: FileReport
    notes: list[Note]  # the note on other branches comes last, because `branches` is printed below it
    branches: list[Related]  # the ends of the other branches that hold answered turns, the latest first
    tokens: int  # an estimate of what a resume sends
    heaviest: list[HeavyRow]  # empty unless the session's size matters
    advice: Advice | None  # None for a healthy session


def diagnosis_of(analysis: Analysis, faults: list[Fault], settings: Settings) -> Diagnosis:
    report = describe(analysis, faults, settings)._replace(about=describe_session(analysis))
    from_history, ends = history_notes(analysis)
    from_surroundings = [with_urgency(note, analysis.session) for note in notes_for(analysis.session)]
    notes = {note.id: note for note in (*from_surroundings, *failure_notes(analysis, settings), *from_history)}
    listed = sorted(notes.values(), key=lambda note: note.id == OTHER_BRANCH)
    tokens = resumed_tokens(analysis)
    heaviest = _heaviest_rows(analysis, faults, tokens)
    return Diagnosis(report, listed, ends, tokens, heaviest, next_step(analysis, faults, settings, listed))


def _heaviest_rows(analysis: Analysis, faults: list[Fault], tokens: int) -> list[HeavyRow]:
    stuck = analysis.once(stuck_on)
    if stuck and stuck.cause in (Cause.SIZE, Cause.DROPPED):
        return analysis.once(Weight).heaviest_rows(stuck.failures[-1].message)
    size_matters = tokens >= HUGE_TOKENS or any(map(is_about_size, faults))
    return analysis.once(Weight).heaviest_rows("") if size_matters else []
