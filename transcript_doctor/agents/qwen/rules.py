"""Faults that only Qwen Code's files have, or that mean something else in them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from ...analysis.history.evidence import falls_short
from ...analysis.history.trail import NEARBY, TOO_FEW_TOKENS, Doubt, guess_about
from ...analysis.loss import Analysis
from ...core.entry import MESSAGES, REPLY, STAND_IN, SUMMARY, Entry, by_position
from ...core.fix import Edit, Fix, Waiver
from ...lint.links import BROKEN_LINKS
from ...lint.records import INVALID_RECORD
from ...lint.rewinds import BROKEN_REWIND
from ...lint.rule import Check, Fault, Place, error_if
from ...lint.shared import MISSING_FINAL_NEWLINE, MIXED_SESSIONS
from ...lint.tips import WRONG_STARTS
from ...storage import salvage, splice
from ...storage.remains import foreign_lines
from ...values import new_id
from ...words import count, cut_off
from .reader import invalid_keys
from .session import REWIND, QwenSession


@MISSING_FINAL_NEWLINE.check(QwenSession)
def torn_tail(session: QwenSession, analysis: Analysis) -> Iterator[Fault]:
    """Report a missing final newline only after a fragment. After a whole row, the client still reads the next one."""
    if session.source.ends_with_newline() or not analysis.messages:
        return
    for bad in session.bad_lines:
        is_last = bad.kind in (salvage.TORN, salvage.MALFORMED) and bad.end == session.source.size
        if is_last and (fragment := session.source.read(*bad.gaps()[-1]).strip(b"\0 \t\r")):
            is_remains = bad.kind == salvage.TORN and not bad.records and not foreign_lines(fragment)
            edits = analysis.editor.clean(bad) if is_remains else analysis.editor.append(bad.line, "add a newline")
            message = "the file ends inside a row, so the next prompt will be glued on, and all before it cut off"
            yield Fault("error", bad.line, message, Fix(True, edits))


@INVALID_RECORD.check(QwenSession)
def invalid_records(session: QwenSession, analysis: Analysis) -> Iterator[Fault]:
    for line, problem, row in session.invalid:
        if row:
            values = {"sessionId": session.id, "parentUuid": row.parent}
            keys = invalid_keys(session.record(row))
            edits = [edit for key in keys for edit in analysis.editor.set_field(row, (key,), values[key], f"set {key}")]
            doubt = _doubt_about_link(analysis, row) if "parentUuid" in keys else None
            problem += guess_about(analysis.graph.by_id.get(row.parent or ""), doubt)
            fix = Fix(not doubt, edits) if session.id else None
            yield Fault(error_if(analysis.worst.lost and row in analysis.chain_index), line, problem, fix)


@MIXED_SESSIONS.check(QwenSession)
def mixed_sessions(session: QwenSession, analysis: Analysis) -> Iterator[Fault]:
    if not (strangers := session.strangers):
        return
    note = "give the row this session's id"
    edits = [edit for row in strangers for edit in analysis.editor.set_field(row, ("sessionId",), session.id, note)]
    edits[1:] = [edit._replace(note="") for edit in edits[1:]]
    is_one_tree = all(row.parent in analysis.graph.by_id for row in session.entries[1:])
    message = f"{count(len(strangers), 'row')} from here on name another session, so the client fails to load the file"
    if not is_one_tree:
        message += "; the fix would guess that they belong to this session, but no link joins them to it"
    fix = Fix(is_one_tree, edits, waivers=[] if is_one_tree else [Waiver.JOINS])
    yield Fault("error", min(row.line for row in strangers), message, fix)


@BROKEN_LINKS["null"].check(QwenSession)
def false_roots(session: QwenSession, analysis: Analysis) -> Iterator[Fault]:
    invalid = {each.row for each in session.invalid}  # whose own finding covers the link
    lost = sorted(row.start for row in analysis.worst.lost)
    for row in session.false_roots:
        parent, cost = analysis.graph.by_id.get(row.parent or ""), bisect_left(lost, row.start)
        if parent and cost and row in analysis.chain_index and row not in invalid:
            if row.flags & REWIND:
                problem = "this rewind has no parent, although it took back too little to have reached the first prompt"
            else:
                problem = f"this {row.kind} row has no parent although the conversation goes on"
            doubt = _doubt_about_link(analysis, row)
            fix = Fix(not doubt, analysis.editor.relink(row, parent), waivers=[doubt.risk] if doubt else [])
            message = f"{problem}; {cut_off(cost)}{guess_about(parent, doubt)}"
            yield Fault("error", row.line, message, fix, [Place(parent, "its rightful parent")])


def _doubt_about_link(analysis: Analysis, row: Entry) -> Doubt | None:
    """Why the row may not belong under the parent that the reader found for it."""
    if row.flags & REWIND:
        return Doubt(Waiver.REVIVES, "a rewind records only roughly how far back it went")
    replies = analysis.once(_replies)
    at = bisect_left(replies, row.start, key=by_position)
    if not 0 < at < len(replies):
        return None
    graph, earlier, later = analysis.graph, replies[at - 1], replies[at]
    between = graph.main[graph.position(earlier) : graph.position(later)][:NEARBY]
    return TOO_FEW_TOKENS if falls_short(analysis.session, earlier, later, between) else None


def _replies(analysis: Analysis) -> list[Entry]:
    return [row for row in analysis.graph.main if row.kind in (REPLY, SUMMARY)]


@BROKEN_REWIND.check(QwenSession)
def torn_rewinds(session: QwenSession, analysis: Analysis) -> Iterator[Fault]:
    """Write a torn rewind again.

    If its fragment were only removed, nothing would show that the branch was left on purpose.
    """
    abandoned = analysis.once(_abandoned_replies) if session.stand_ins else []
    for row, bad in session.stand_ins.items():
        before = analysis.graph.main[max(0, analysis.graph.position(row) - 1)]
        jumps = row in analysis.chain_index and before not in analysis.chain_index
        is_legible = bad.kind == salvage.TORN and (row.parent is None or row.parent in analysis.graph.by_id)
        if jumps and is_legible and abandoned and abandoned[0].start < row.start:
            record = _rewind(session, row.id, row.parent, before.time) + analysis.editor.newline
            edit = Edit.inserting(bad.line, bad.start, "write the rewind again", record)
            message = "this torn row was a rewind; what it discarded stays discarded"
            yield Fault(error_if(analysis.worst.lost), bad.line, message, Fix(True, [edit], waivers=[Waiver.ADDS]))


def _abandoned_replies(analysis: Analysis) -> list[Entry]:
    return [row for row in analysis.graph.main if row.kind == REPLY and row not in analysis.chain_index]


@WRONG_STARTS["rival"].check(QwenSession)
def competing_branches(session: QwenSession, analysis: Analysis) -> Iterator[Fault]:
    """Every rewind leaves a row, so a branch that was abandoned with none is another process's."""
    if not analysis.messages or not (abandoned := analysis.once(_abandoned_replies)) or _resumes_elsewhere(analysis):
        return
    rival, end = abandoned[-1], analysis.messages[-1]
    possible_rewinds = [*session.rewinds, *(row for row in session.stand_ins if row in analysis.chain_index)]
    if any(row.start > rival.start for row in possible_rewinds) or rival.parent not in analysis.graph.by_id:
        return
    message = (
        f"two branches compete, and no rewind made them: Qwen Code resumes the one written last (line {end.line}), "
        "not the one that ends here; choose with --tip"
    )
    choices = [Place(end, "written last"), Place(rival, "left out")]
    fix = _keep_branch(session, analysis) if analysis.chosen else None
    yield Fault("error", rival.line, message, fix, choices, needs_choice=not fix)


@WRONG_STARTS["other"].check(QwenSession)
def wrong_tip(session: QwenSession, analysis: Analysis) -> Iterator[Fault]:
    if _resumes_elsewhere(analysis):
        end, cost = analysis.history.chain[-1], cut_off(len(analysis.lost_by_links))
        message = f"Qwen Code does not resume from this row, where the conversation ends; {cost}"
        fix = None if end.flags & STAND_IN else _keep_branch(session, analysis)
        yield Fault("error", end.line, message, fix)


def _resumes_elsewhere(analysis: Analysis) -> bool:
    """Whether the client misses the last message, because it starts further up or the user chose another branch."""
    last = next((row for row in reversed(analysis.history.chain) if row.kind in MESSAGES), None)
    if not last or last not in analysis.lost_by_links:
        return False
    tip, places = analysis.by_links[0].resumed.tip, analysis.chain_index
    return analysis.chosen is not None or (tip in places and places[tip] < places[last])


def _keep_branch(session: QwenSession, analysis: Analysis) -> Fix:
    end = analysis.history.chain[-1]
    record = _rewind(session, new_id("rewind", end.id, len(session.entries)), end.id, end.time)
    return Fix(True, analysis.editor.append(end.line, "add a rewind to this row", record), waivers=[Waiver.ADDS])


def _rewind(session: QwenSession, id: str, parent: str | None, time: str) -> bytes:
    return splice.encode(session.system_row(id, parent, time, "rewind", {"truncatedCount": 0}))


CHECKS: list[Check[Any]] = [
    torn_tail,
    invalid_records,
    mixed_sessions,
    false_roots,
    torn_rewinds,
    competing_branches,
    wrong_tip,
]
