"""Lines that are not one whole JSON object each."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..adapter.abilities import SendsLoneSurrogates
from ..analysis.accounting import torn_messages
from ..analysis.history import NEARBY
from ..analysis.loss import Analysis, side_by_side
from ..core.entry import LATE, PROMPT, Entry
from ..core.fix import Edit, Fix, Waiver
from ..core.session import Session
from ..storage import salvage
from ..storage.remains import foreign_lines
from ..storage.salvage import BadLine
from ..words import count, cut_off
from .rule import Fault, Layer, Rule, error_if

UNCHECKED_LINE = Rule("unchecked-line", Layer.BYTES)
INVALID_UTF8_LINE = Rule("invalid-utf8", Layer.BYTES)
LONE_SURROGATE = Rule("lone-surrogate", Layer.BYTES)

# For each kind of line that a client cannot read: its rule, and the problem in words.
UNREADABLE_LINES = {
    salvage.GLUED: (
        Rule("glued-lines", Layer.BYTES),
        "records share this line with other bytes, so the client skips some or all of them",
    ),
    salvage.SPLIT: (
        Rule("split-line", Layer.BYTES),
        "a record is broken across lines or holds raw control characters, so clients may skip it",
    ),
    salvage.NUL: (
        Rule("nul-bytes", Layer.BYTES),
        "this line has NUL bytes, as a crash leaves them, so clients may skip it",
    ),
    salvage.TORN: (
        Rule("torn-line", Layer.BYTES),
        "this line holds a fragment of a record whose rest is not in the file and cannot be recovered",
    ),
    salvage.MALFORMED: (
        Rule("malformed-line", Layer.BYTES),
        "this record has a JSON syntax error; correct it by hand to keep its text",
    ),
    salvage.NON_OBJECT: (Rule("non-object-line", Layer.BYTES), "this line is JSON but not a record"),
}


def unreadable_lines(kind: str, session: Session, analysis: Analysis) -> Iterator[Fault]:
    stand_ins = {bad.start: row for row, bad in session.stand_ins.items()}
    is_harmful = analysis.worst.lost or not analysis.loader.survives_bad_lines
    unreadable = [bad for bad in session.bad_lines if bad.kind in UNREADABLE_LINES]
    for bad in unreadable:
        if bad.kind == kind:
            message, row = _problem(session, bad), stand_ins.get(bad.start)
            if held_a_message := bad.start in analysis.once(torn_messages):
                message += "; the record was a message, which resume leaves out"
            if bad.records and kind not in (salvage.GLUED, salvage.SPLIT):
                message += f"; {count(len(bad.records), 'whole record')} on it can be saved"
            if len(unreadable) == 1 and (lost := _messages_cut_off_by(analysis, row)):
                message += f"; {cut_off(lost)}"
            if relink := row and analysis.history.relinks.get(row):
                message += relink.guess
            yield Fault(error_if(is_harmful or held_a_message), bad.line, message, _fix_for(analysis, bad, row))


def _has_bad_lines(analysis: Analysis) -> bool:
    return bool(analysis.session.bad_lines)


UNREADABLE_LINE_CHECKS = [
    rule.check(Session, only_if=_has_bad_lines)(partial(unreadable_lines, kind))
    for kind, (rule, _) in UNREADABLE_LINES.items()
]


def _problem(session: Session, bad: BadLine) -> str:
    start, end = bad.gaps()[1 if bad.kind == salvage.GLUED else 0]
    gap = session.source.read(start, min(end, start + 1000))
    if bad.kind == salvage.GLUED and gap == b"\r":
        return "lines here end with CR alone, so the client takes them for one line"
    if bad.kind == salvage.TORN and not bad.records and foreign_lines(session.source.read(start, end)):
        return "this line is not JSON, so the client skips it"
    return UNREADABLE_LINES[bad.kind][1]


def _messages_cut_off_by(analysis: Analysis, stand_in: Entry | None) -> int:
    """How many messages the file's only unreadable line costs the client that loses most by it."""
    pairs = side_by_side(analysis.as_written, analysis.once_readable)
    is_cause = stand_in in analysis.history.relinks
    return max(len(now.lost if is_cause else now.lost - then.lost) for now, then in pairs)


def _fix_for(analysis: Analysis, bad: BadLine, stand_in: Entry | None) -> Fix | None:
    """Leave only the whole records of the line. That is unsafe if it removes other text, or needs a guessed link."""
    if not (edits := analysis.editor.clean(bad)):
        return None
    relink = analysis.history.relinks.get(stand_in) if stand_in else None
    is_foreign = any(foreign_lines(analysis.session.source.read(*gap)) for gap in bad.gaps())
    safe = bad.kind != salvage.MALFORMED and not is_foreign and (not relink or relink.is_proven)
    waivers = ([Waiver.DISCARDS] if is_foreign else []) + (relink.waivers if relink else [])
    edits += _edits_that_keep_a_rewind(analysis, stand_in) if stand_in and not relink else []
    return Fix(safe, edits, removes=[stand_in] if stand_in else [], waivers=waivers)


def _edits_that_keep_a_rewind(analysis: Analysis, stand_in: Entry) -> list[Edit]:
    """Keep a rewind recognisable when its torn prompt is removed.

    If a late bookkeeping row took the prompt's place, the fork would look like an accident. So the first row after
    that bookkeeping is linked straight to the fork.
    """
    chain, at = analysis.history.chain, analysis.chain_index.get(stand_in)
    if not at or not any(child.kind == PROMPT for child in analysis.graph.children(chain[at - 1].id)):
        return []
    following = chain[at + 1 : at + NEARBY]
    successor = next((row for row in following if not row.flags & LATE), None)
    return analysis.editor.relink(successor, chain[at - 1]) if successor and successor is not following[0] else []


@UNCHECKED_LINE.check(Session)
def unchecked_lines(session: Session, analysis: Analysis) -> Iterator[Fault]:
    for bad in session.bad_lines:
        if bad.kind == salvage.UNCHECKED:
            yield Fault("warning", bad.line, f"this line {bad.detail}, so it was not checked")


@INVALID_UTF8_LINE.check(Session)
def invalid_utf8(session: Session, analysis: Analysis) -> Iterator[Fault]:
    for bad in session.bad_lines:
        if bad.kind == salvage.INVALID_UTF8:
            edit = Edit(bad.line, bad.start, bad.end, "replace the bytes with U+FFFD", salvage.as_valid_utf8)
            message = "this line has bytes that are not UTF-8; the client reads them as U+FFFD"
            yield Fault("warning", bad.line, message, Fix(False, [edit]))


@LONE_SURROGATE.check(Session)
def lone_surrogates(session: Session, analysis: Analysis) -> Iterator[Fault]:
    if not (by_start := {bad.start: bad for bad in session.bad_lines if bad.kind == salvage.SURROGATE}):
        return
    refused = {
        row.start
        for resumed, _ in analysis.once_readable
        for row in resumed.rows
        if row.start in by_start
        and isinstance(analysis.loader, SendsLoneSurrogates)
        and analysis.loader.sends_lone_surrogate(resumed.client, row)
    }
    for bad in by_start.values():
        effect = "the API refuses" if bad.start in refused else "does no harm on resume"
        note = "replace the half character with U+FFFD"
        fix = Fix(True, [Edit(bad.line, bad.start, bad.end, note, salvage.without_lone_surrogates)])
        message = f"this line has half of a surrogate pair, which {effect}"
        yield Fault(error_if(bad.start in refused), bad.line, message, fix)
