"""Faults of OpenCode's stores. Most need no fix, because a rescue writes the session without them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...analysis.loss import Analysis
from ...core.entry import PROMPT
from ...core.fix import Fix
from ...lint.records import INVALID_RECORD
from ...lint.rule import Check, Fault, Layer, Rule, error_if
from ...lint.shared import MISSING_KEPT_ROWS
from ...values import array, dig, total
from ...words import count
from . import request_rules
from .editor import OpenCodeEditor
from .session import CRASHES, OpenCodeSession
from .tables import READABLE_TABLES

DAMAGED_PAGE = Rule("damaged-page", Layer.BYTES)
UNREADABLE_ROW = Rule("unreadable-row", Layer.BYTES)
MISSING_ROW = Rule("missing-row", Layer.RECORDS)
NOT_MIGRATED = Rule("not-migrated", Layer.RECORDS)
STALE_SEQUENCE = Rule("stale-sequence", Layer.RECORDS)
FUTURE_TIME = Rule("future-time", Layer.RECORDS)
EMPTY_SUMMARY = Rule("empty-summary", Layer.GRAPH)

_RESCUE = ("rescue",)
# For each fate of a session in the old tree, whether it is an error, and the message.
_TREE_FATES = {
    "left-behind": (True, "it is only in the files of releases before 1.2, which OpenCode no longer reads or migrates"),
    "passed-over": (False, "it is only in the files of releases before 1.2: it was not migrated, or was deleted since"),
    "no-database": (False, "it is in the files of releases before 1.2, and today's OpenCode will not migrate it"),
}


@DAMAGED_PAGE.check(OpenCodeSession)
def damaged_pages(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    damage = session.header.get("damage")
    if pages := array(dig(damage, "pages")):
        tables = " and ".join(f"`{table}`" for table in sorted(READABLE_TABLES) if table in pages)
        lost = int(total(damage, "lost_rows"))
        is_incomplete = any(each.get("incomplete") for each in session.damage.values())
        cost = f"{count(lost, 'row')} of the session cannot be recovered" if lost else "some rows cannot be recovered"
        cost = cost if lost or is_incomplete else "no row of the session is lost"
        message = f"the database has a damaged page in {tables}, so OpenCode fails on this session; {cost}"
        yield Fault("error", 1, message, way_out=_RESCUE)


@UNREADABLE_ROW.check(OpenCodeSession)
def unreadable_rows(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    failure = analysis.newest.resumed.failure
    for row, damage in session.damage.items():
        if damage.get("unreadable"):
            effect = f", so OpenCode {failure}" if failure else ""
            remedy = "no whole copy of it was found" if damage.get("incomplete") else "its content can be restored"
            message = f"a row of this message is not valid JSON{effect}; {remedy}"
            yield Fault(error_if(failure), row.line, message, way_out=_RESCUE)


@MISSING_ROW.check(OpenCodeSession)
def missing_rows(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    if not session.damage or dig(session.header, "damage", "pages"):
        return
    current = set(analysis.history.rows)
    for row, damage in session.damage.items():
        if damage.get("dropped"):
            message = "OpenCode 2 left this message out when it copied the session; version 1's tables still hold it"
        elif damage.get("missing"):
            what = "this message" if damage.get("unsent") else "a part of this message"
            remedy = "no copy of it was found" if damage.get("incomplete") else "its content can be restored"
            message = f"{what} is missing from the store, so the model does not get it; {remedy}"
        else:
            continue
        way_out = ("export",) if damage.get("incomplete") else _RESCUE
        yield Fault(error_if(row in current), row.line, message, way_out=way_out)


@NOT_MIGRATED.check(OpenCodeSession)
def not_migrated(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    # A subagent's session is never resumed, and an empty one holds nothing to bring back.
    is_wanted = analysis.messages and not session.header["info"].get("parentID")
    if is_wanted and (fate := _TREE_FATES.get(str(session.header.get("tree")))):
        yield Fault(error_if(fate[0]), 1, fate[1], way_out=_RESCUE)


@STALE_SEQUENCE.check(OpenCodeSession)
def stale_sequence(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    if dig(session.header, "damage", "sequence"):
        message = "the session's counter in `event_sequence` is behind its events, so OpenCode cannot save any prompt"
        yield Fault("error", 1, message, way_out=_RESCUE)


@FUTURE_TIME.check(OpenCodeSession)
def future_times(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    if rows := session.in_future:
        subject = "this message is" if len(rows) == 1 else f"{len(rows):,} messages from here on are"
        message = f"{subject} dated in the future ({rows[-1].time[:10]}), so a new prompt gets no reply and no error"
        yield Fault("error", rows[0].line, message, way_out=_RESCUE)


@INVALID_RECORD.check(OpenCodeSession)
def invalid_messages(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    sent = set(analysis.history.rows) if session.invalid else set()
    for line, problem, row in session.invalid:
        if row and row.flags & CRASHES and row in sent:
            effect = "every prompt fails before a request is made"
        elif session.generation == 1:
            effect = "OpenCode's server refuses to show the session, and OpenCode 2 leaves such a row out"
        else:
            effect = "OpenCode cannot show the session from its start"
        yield Fault("error", line, f"{problem}, so {effect}", way_out=_RESCUE)


@EMPTY_SUMMARY.check(OpenCodeSession)
def empty_summary(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    empty = [each.summary for each in session.summaries if each.is_empty and each.summary in analysis.chain_index]
    if empty and (lost := analysis.once_readable[-1].lost):
        message = f"this compaction has no summary, so the model has lost the {count(len(lost), 'message')} before it"
        yield Fault("error", empty[-1].line, message, way_out=_RESCUE)


@MISSING_KEPT_ROWS.check(OpenCodeSession)
def dangling_tail(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    chain = analysis.history.chain
    last = next((each for each in reversed(session.summaries) if each.summary in analysis.chain_index), None)
    if not last or not last.tail or last.is_empty:
        return
    earlier = [row for row in chain if row.start < last.request.start]
    if any(row.id == last.tail for row in (*earlier, last.request)):
        return
    # The client keeps whole turns, and at least the last one.
    tail = next((row for row in reversed(earlier) if row.kind == PROMPT), None)
    edits = OpenCodeEditor(session).set_tail(last.request, tail)
    fix = Fix(True, edits, rewrites=[last.summary, *earlier])
    effect = "sends all that the summary replaced as well" if session.generation == 1 else "keeps none"
    message = f"the first message that this compaction keeps is not in the session, so OpenCode {effect}"
    yield Fault("warning", last.request.line, message, fix, way_out=_RESCUE)


CHECKS: list[Check[Any]] = [
    damaged_pages,
    unreadable_rows,
    missing_rows,
    not_migrated,
    stale_sequence,
    future_times,
    invalid_messages,
    empty_summary,
    dangling_tail,
    *request_rules.CHECKS,
]
