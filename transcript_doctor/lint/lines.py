"""Lines that are not one whole JSON object each."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..analysis.loss import Analysis
from ..core.entry import Edit, Entry, Fault, Fix, Flaw
from ..core.session import Transcript
from ..storage import salvage
from ..storage.salvage import Damage
from ..words import count, cut_off, error_if

_PROBLEMS = {
    salvage.GLUED: "records share this line with other bytes, so the client skips some or all of them",
    salvage.SPLIT: "a record is broken across lines or holds raw control characters, so clients may skip it",
    salvage.NUL: "this line has NUL bytes, as a crash leaves them, so clients may skip it",
    salvage.TORN: "this line holds a fragment of a record whose rest is not in the file and cannot be recovered",
    salvage.MALFORMED: "this record has a JSON syntax error; correct it by hand to keep its text",
    salvage.NON_OBJECT: "this line is JSON but not a record",
}


def unreadable_lines(transcript: Transcript, analysis: Analysis) -> Iterator[Fault]:
    if not transcript.damage:
        return
    for damage in transcript.damage:
        if damage.kind == salvage.UNCHECKED:
            yield Fault(damage.kind, "warning", damage.line, f"this line {damage.detail}, so it was not checked")
    stand_ins = {damage.start: row for row, damage in transcript.stand_ins.items()}
    lost = analysis.worst.lost
    unreadable = [damage for damage in transcript.damage if damage.kind in _PROBLEMS]
    for damage in unreadable:
        message, row = _problem(transcript, damage), stand_ins.get(damage.start)
        if damage.records and damage.kind not in (salvage.GLUED, salvage.SPLIT):
            message += f"; {count(len(damage.records), 'whole record')} on it can be saved"
        if len(unreadable) == 1 and (blamed := _blamed(analysis, row)):
            message += f"; {cut_off(blamed)}"
        mend = analysis.history.mends.get(row) if row else None
        safe = damage.kind != salvage.MALFORMED and (not mend or mend.sure)
        fix = Fix(safe, list(_one_record_a_line(transcript, damage)), removes=[row] if row else [])
        yield Fault(damage.kind, error_if(lost or not transcript.survives_bad_lines), damage.line, message, fix)


def _problem(transcript: Transcript, damage: Damage) -> str:
    start, end = damage.gaps()[1 if damage.kind == salvage.GLUED else 0]
    gap = transcript.source.read(start, min(end, start + 1000))
    if damage.kind == salvage.GLUED and gap == b"\r":
        return "lines here end with CR alone, so the client takes them for one line"
    if damage.kind == salvage.TORN and not damage.records and b'"' not in gap and not gap.startswith(b"{"):
        return "this line is not JSON, so the client skips it"
    return _PROBLEMS[damage.kind]


def _blamed(analysis: Analysis, stand_in: Entry | None) -> int:
    pairs = zip(analysis.as_written, analysis.once_readable, strict=True)
    is_cause = stand_in in analysis.history.mends
    return max(len(now.lost if is_cause else now.lost - then.lost) for now, then in pairs)


def _one_record_a_line(transcript: Transcript, damage: Damage) -> Iterator[Edit]:
    newline = transcript.newline
    note = "keep each whole record, on a line of its own" if damage.records else "remove the line"
    for index, (start, end) in enumerate(damage.gaps()):
        yield Edit(damage.line, start, end, "" if index else note, partial(_constant, newline if index else b""))
    for start, end in damage.records:
        yield Edit(damage.line, start, end, "", salvage.on_one_line)


def _constant(replacement: bytes, _: bytes) -> bytes:
    return replacement


def bad_unicode(transcript: Transcript, analysis: Analysis) -> Iterator[Fault]:
    refused: set[int] | None = None
    for damage in transcript.damage:
        edit = partial(Edit, damage.line, damage.start, damage.end)
        if damage.kind == salvage.INVALID_UTF8:
            message = "this line has bytes that are not UTF-8; the client reads them as U+FFFD"
            fix = Fix(False, [edit("replace the bytes with U+FFFD", salvage.as_valid_utf8)])
            yield Fault(damage.kind, "warning", damage.line, message, fix)
        elif damage.kind == salvage.SURROGATE:
            refused = _refused_surrogates(analysis) if refused is None else refused
            effect = "the API refuses" if damage.start in refused else "does no harm on resume"
            message = f"this line has half of a surrogate pair, which {effect}"
            fix = Fix(True, [edit("replace the half character with U+FFFD", salvage.without_lone_surrogates)])
            yield Fault(damage.kind, error_if(damage.start in refused), damage.line, message, fix)


def _refused_surrogates(analysis: Analysis) -> set[int]:
    transcript = analysis.transcript
    starts = {damage.start for damage in transcript.damage if damage.kind == salvage.SURROGATE}
    return {
        row.start
        for resumed, _ in analysis.once_readable
        for row in resumed.rows
        if row.start in starts and transcript.refuses(resumed.client, Flaw(row, salvage.SURROGATE))
    }
