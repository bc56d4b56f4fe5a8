"""Rollbacks and compactions that discard more than the user meant to. Codex applies both by their place in the file."""

from __future__ import annotations

from collections.abc import Iterator

from ...analysis.loss import Analysis
from ...core.entry import Entry, by_position
from ...lint.rewinds import BROKEN_REWIND, EXPORT_DISCARDED
from ...lint.rule import Fault, Place
from .session import CodexSession


@BROKEN_REWIND.check(CodexSession)
def broken_rewinds(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    yield from _repeated_discards(session)
    yield from _rollbacks_over_lost_turns(session, analysis)


def _repeated_discards(session: CodexSession) -> Iterator[Fault]:
    """A fork writes its parent's rows within an instant, so equal rows are copies only if a newer row lies between."""
    firsts: dict[tuple[str, str], Entry] = {}
    for row in sorted([*session.rollbacks, *session.replaced], key=by_position):
        first = firsts.setdefault((row.time, row.kind), row)
        if (
            first is row
            or first.start < 0
            or session.record(first).get("payload") != session.record(row).get("payload")
        ):
            continue
        if any(between.time > row.time for between in session.entries_between(first.start, row.start)):
            what = "rollback" if row in session.rollbacks else "compaction"
            message = f"this {what} is a copy of line {first.line}, and discards messages that came after the original"
            yield Fault("warning", row.line, message, None, [Place(first, "the original")], way_out=EXPORT_DISCARDED)


def _rollbacks_over_lost_turns(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    """A rollback counts prompts. If a turn among them has lost its prompt, an earlier turn goes in its place."""
    merged = [turn for turn in session.uneven_turns if turn.is_merged and turn.role == "user"]
    for rollback in session.rollbacks if merged else ():
        kept = analysis.graph.by_id.get(rollback.parent or "")
        if any(turn.start < rollback.start and (not kept or kept.start < turn.end) for turn in merged):
            message = "the start of a turn is missing before this rollback, so it may take back one turn too many"
            yield Fault("warning", rollback.line, message, way_out=EXPORT_DISCARDED)
