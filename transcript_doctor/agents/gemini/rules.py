"""Faults that only Gemini CLI's files have, or that mean something else in them."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import Any, cast

from ...adapter.genai_parts import part_blocks
from ...adapter.home import Remnant
from ...analysis.history.evidence import ends_a_turn, falls_short
from ...analysis.history.trail import TOO_FEW_TOKENS, Doubt
from ...analysis.loss import Analysis
from ...core.blocks import gist
from ...core.entry import HIDDEN, MESSAGES, PROMPT, REPLY, Entry, by_position
from ...core.fix import Edit, Fix, Waiver
from ...core.session import Origin
from ...errors import DoctorError
from ...lint.accounting import MISSING_MESSAGE, missing_messages
from ...lint.rewinds import BROKEN_REWIND, EXPORT_DISCARDED
from ...lint.rule import Check, Fault, Layer, Place, Rule, error_if
from ...lint.shared import MISSING_FINAL_NEWLINE, MISSING_HEADER, TORN_DOCUMENT
from ...lint.tips import WRONG_STARTS
from ...storage import salvage, splice
from ...storage.source import open_source
from ...words import cut_off
from .editor import GeminiEditor
from .home import twins_of
from .loader import DO_NOT_START, is_resumable
from .log import replay
from .reader import is_written_by_client, opening_text, updates_in
from .retention import is_cleaned_up, seconds_left
from .session import BrokenRewind, GeminiSession, ResetCause

HISTORY_RESET = Rule("history-reset", Layer.RECORDS)
STUB_TWIN = Rule("stub-twin", Layer.CONTENT)

_MOST_TWINS = 50  # the most files with the same ending of their name that are read for one session
_RESET_PROBLEMS: dict[ResetCause, str] = {
    "new chat": "a second header, and then this row, start the conversation again with no message",
    "old copy": "this row is a copy of an older list of messages, and takes the conversation back to that list",
    "other session": "another session's header, and then this row, start a new conversation in the same file",
    "unknown": "this row empties the conversation, and nothing shows why",
}


@MISSING_HEADER.check(GeminiSession)
def missing_header(session: GeminiSession, analysis: Analysis) -> Iterator[Fault]:
    if analysis.messages and not session.has_header and not session.torn_line:
        fix = Fix(True, [cast(GeminiEditor, analysis.editor).new_header()])
        yield Fault("error", 1, "the session header is missing or torn", fix)


@TORN_DOCUMENT.check(GeminiSession)
def torn_document(session: GeminiSession, analysis: Analysis) -> Iterator[Fault]:
    if session.torn_line and session.source.size:
        way_out = ["rescue"] if analysis.messages else []
        yield Fault("error", session.torn_line, "the document breaks off here", way_out=way_out)


@MISSING_FINAL_NEWLINE.check(GeminiSession)
def missing_final_newline(session: GeminiSession, analysis: Analysis) -> Iterator[Fault]:
    """Report only a last row that holds a message. Most turns end with a row that holds just a timestamp."""
    last = session.entries[-1] if session.entries and not session.is_document else None
    if not last or not is_resumable(last) or last.flags & HIDDEN or session.source.ends_with_newline():
        return
    if b"\n" not in session.source.read(last.end - 1, session.source.size):
        message = "the file does not end with a newline, so the next row will be glued on and this message lost"
        yield Fault("error", last.line, message, Fix(True, analysis.editor.append(last.line, "add a newline")))


@HISTORY_RESET.check(GeminiSession)
def history_resets(session: GeminiSession, analysis: Analysis) -> Iterator[Fault]:
    lost = sorted(row.start for row in analysis.worst.lost) if session.resets else []
    for reset in session.resets:
        row, problem = reset.row, _RESET_PROBLEMS[reset.cause]
        edit = Edit.of(row, "take out its list of messages", partial(splice.remove, path=("$set",), keys={"messages"}))
        way_out = ["export", "--only", "discarded"]
        if reset.is_accident and (cost := bisect_left(lost, row.start)):
            yield Fault("error", row.line, f"{problem}; {cut_off(cost)}", Fix(True, [edit], removes=reset.listed))
        elif not is_resumable(reset.dropped) or reset.dropped.id.partition("#")[0] in analysis.once(_ids_in_history):
            continue
        elif reset.is_accident:
            message = f"{problem}; a later row has replaced the whole history, so no edit can bring the rest back"
            yield Fault("warning", row.line, message, way_out=way_out)
        else:
            waiver = Waiver.JOINS if reset.cause == "other session" else Waiver.REVIVES
            fix = Fix(False, [edit], removes=reset.listed, waivers=[waiver])
            # With no message left the client does not find the session, and then deletes the file.
            severity = error_if(not analysis.messages)
            yield Fault(severity, row.line, f"{problem}; resume leaves out all that came before", fix, way_out=way_out)


def _ids_in_history(analysis: Analysis) -> set[str]:
    return {row.id for row in analysis.history.chain}


@BROKEN_REWIND.check(GeminiSession)
def broken_rewinds(session: GeminiSession, analysis: Analysis) -> Iterator[Fault]:
    yield from _rewinds_with_lost_targets(session, analysis)
    yield from _answered_prompts_dropped(session, analysis)


def _rewinds_with_lost_targets(session: GeminiSession, analysis: Analysis) -> Iterator[Fault]:
    lost = sorted(row.start for row in analysis.worst.lost) if session.broken_rewinds else []
    for broken in session.broken_rewinds:
        row, target = broken.row, broken.target
        if not (cost := bisect_left(lost, row.start)):
            continue
        doubt = _doubt_about(analysis, broken)
        if target:
            id = session.record(target).get("id")
            edits = analysis.editor.set_field(row, ("$rewindTo",), id, f"rewind to line {target.line}")
        else:  # with no key left the client ignores it, and the file loses no record
            edits = [Edit.of(row, "make the rewind drop nothing", partial(splice.remove, path=(), keys={"$rewindTo"}))]
        message = f"this rewind names a message that is not in the conversation, so it drops them all; {cut_off(cost)}"
        related = [Place(target, "the first message that it should drop")] if target else []
        if doubt:
            guess = f"went back to line {target.line}" if target else "dropped nothing that is still in the file"
            message += f"; the fix would guess that the rewind {guess}, but {doubt.reason}"
        yield Fault("error", row.line, message, Fix(not doubt, edits, waivers=[doubt.risk] if doubt else []), related)


def _doubt_about(analysis: Analysis, broken: BrokenRewind) -> Doubt | None:
    """Why the rewind may have been meant to drop other messages than the reader takes it to."""
    if broken.is_proven:
        return None
    if broken.is_one_of_several:
        return Doubt(Waiver.REVIVES, "a prompt is missing in more than one place")
    replies = analysis.once(_replies)
    at = bisect_left(replies, broken.row.start, key=by_position)
    following = replies[at] if at < len(replies) else None
    return TOO_FEW_TOKENS if falls_short(analysis.session, broken.kept, following, []) else None


def _replies(analysis: Analysis) -> list[Entry]:
    return [row for row in analysis.session.entries if row.kind == REPLY]


def _answered_prompts_dropped(session: GeminiSession, analysis: Analysis) -> Iterator[Fault]:
    """A prompt that was written just before a rewind, and answered after it, was not meant to be dropped."""
    if not (dropped := {row for row in analysis.history.side_rows if row.kind == PROMPT}):
        return
    unprompted = {row for before, row in pairwise([None, *analysis.messages]) if not before or ends_a_turn(before)}
    for prompt, reply in pairwise(row for row in analysis.graph.main if row.kind in MESSAGES):
        if prompt in dropped and reply.kind == REPLY and reply in unprompted and "" < prompt.time <= reply.time:
            message = "a rewind drops this prompt but not its reply, so the model sees the answer without the question"
            yield Fault("warning", prompt.line, message, quote=session.preview(prompt), way_out=EXPORT_DISCARDED)


@WRONG_STARTS["other"].check(GeminiSession)
def other_branch_chosen(session: GeminiSession, analysis: Analysis) -> Iterator[Fault]:
    if analysis.chosen and analysis.lost_by_links:
        message = "later rows discard the messages that end here, and only a new session can have them back"
        way_out = ["rescue", "--tip", analysis.graph.short_id(analysis.chosen.id)]
        yield Fault("error", analysis.chosen.line, message, way_out=way_out)


def patches_without_messages(session: GeminiSession) -> list[Remnant]:
    """A resume writes each reply again as a patch, which outlives the reply's own row."""
    known = {row.id for row in session.entries}
    patches = [(row.line, updates_in(session.record(row).get("$patch", {}))) for row in session.stray_patches]
    lost = [(line, each.get("content")) for line, updates in patches for each in updates if each["id"] not in known]
    spoken = [(line, content) for line, content in lost if not is_written_by_client(opening_text(content))]
    return [Remnant(None, gist(part_blocks(content, "system", ())), "patch", line) for line, content in spoken]


@MISSING_MESSAGE.check(GeminiSession)
def missing_rows(session: GeminiSession, analysis: Analysis) -> Iterator[Fault]:
    if session.stray_patches:
        yield from missing_messages(analysis, filter(attrgetter("text"), patches_without_messages(session)))


@STUB_TWIN.check(GeminiSession)
def stub_twins(session: GeminiSession, analysis: Analysis) -> Iterator[Fault]:
    for twin in twins_of(session.path)[:_MOST_TWINS] if analysis.messages else ():
        if why := _why_deleted(session, twin):
            is_doomed = is_cleaned_up(session.path)
            name = os.path.basename(twin)
            message = (
                f"{name} beside it {why}, and the cleanup deletes every file whose name ends in the same 8 characters; "
                f"rename that file to {name}.bak"
            )
            warning = f". URGENT: {DO_NOT_START}" if is_doomed else ""
            yield Fault(error_if(is_doomed), 1, message + warning, urgent=is_doomed, way_out=["rescue"])
            return


def _why_deleted(session: GeminiSession, path: str) -> str:
    with suppress(OSError, DoctorError), open_source(path) as source:
        twin = cast(GeminiSession, session.agent.read(Origin(path, source)))
        is_loaded = twin.header_is_legible and any(map(is_resumable, replay(twin.legible, as_written=True)))
        if any(bad.kind == salvage.UNCHECKED for bad in twin.bad_lines):
            return ""
        if not is_loaded or twin.is_subagent:
            return "cannot be resumed"
        if (
            twin.updated
            and session.updated
            and seconds_left(path, twin.updated) < 0 < seconds_left(path, session.updated)
        ):
            return "has expired"
    return ""


CHECKS: list[Check[Any]] = [
    missing_header,
    torn_document,
    missing_final_newline,
    history_resets,
    broken_rewinds,
    other_branch_chosen,
    missing_rows,
    stub_twins,
]
