"""All that explains why a session does not work, and the one thing to do next."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..adapter.home import Note
from ..analysis.branches import SideBranch, remover, surroundings
from ..analysis.loss import Analysis
from ..checking.advice import Advice, advice_for
from ..checking.config import Settings
from ..checking.results import FileReport, Related
from ..checking.scanning import describe, describe_session
from ..core.entry import PROMPT
from ..lint.rule import Fault
from ..sessions.find import DELETED, summary_for, with_notes
from ..storage import backups
from ..words import count

_MAX_BRANCHES = 5
# Notes that are a reason to act by themselves, the most pressing first.
_PRESSING = ("deleted", "hidden-from-picker", "other-branch", "compacted", "project-moved")


class Diagnosis(NamedTuple):
    report: FileReport
    notes: list[Note]  # the one on other branches last
    branches: list[Related]  # the ends of the other branches that hold answered turns, the latest first

    def advice(self) -> Advice:
        if advice := advice_for(self.report, self.report.findings):
            return advice
        by_id = {note.id: note for note in self.notes if note.command}
        note = next((by_id[id] for id in _PRESSING if id in by_id), next(iter(by_id.values()), None))
        return Advice(f"The way out of {note.id}", note.command) if note else Advice("To read it", ["export"])


def diagnosis_of(analysis: Analysis, faults: list[Fault], settings: Settings) -> Diagnosis:
    session, (_, summarised, branches) = analysis.session, analysis.once(surroundings)
    report = describe(analysis, faults, settings)._replace(about=describe_session(analysis))
    notes = {note.id: note for note in with_notes(summary_for(session)).notes}
    if (original := backups.original_of(session.path)) and not os.path.lexists(original):
        notes = {DELETED.id: DELETED}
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
    return Diagnosis(report, sorted(notes.values(), key=lambda note: note.id == "other-branch"), ends)


def _end_of(analysis: Analysis, branch: SideBranch) -> Related:
    tip, prompt = branch.messages[-1], next(row for row in reversed(branch.messages) if row.kind == PROMPT)
    label = count(len(branch.messages), "message")
    return Related(tip.line, tip.id, label, analysis.session.preview(prompt), analysis.graph.short_id(tip.id))
