"""Rows that parse but are wrong in themselves, or that share an id."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis.loss import Analysis, Loss
from ..core.entry import COMMAND, MESSAGES, NOTICE, REPLY, Edit, Entry, Fault, Fix, Place
from ..core.session import Transcript
from ..storage.salvage import UNCHECKED
from ..words import count, cut_off, error_if

_NOT_TEXT = {"id", "role", "type", "model", "stop_reason", "stopReason", "api", "provider", "usage"}


def _worsens(losses: list[Loss], than: list[Loss]) -> bool:
    pairs = zip(losses, than, strict=True)
    return any(one.lost - other.lost or one.resumed.failure != other.resumed.failure for one, other in pairs)


def invalid_records(transcript: Transcript, analysis: Analysis) -> Iterator[Fault]:
    if not transcript.violations:
        return
    failing = [loss for loss in analysis.as_written if loss.resumed.failure]
    harmful = _worsens(analysis.as_written, analysis.once_readable)
    for line, problem, row in transcript.violations:
        effect = f"; {analysis.label(failing)} {failing[0].resumed.failure}" if row and failing else ""
        fix = Fix(not _holds_text(transcript, row), removes=[row]) if row and transcript.append_only else None
        yield Fault("invalid-record", error_if(row and harmful), line, f"{problem}{effect}", fix)


def _holds_text(transcript: Transcript, row: Entry) -> bool:
    record = transcript.record(row)
    values = [record.get(key) for key in ("message", "content", "text")]
    for value in values:
        if isinstance(value, dict):
            values += [inner for key, inner in value.items() if key not in _NOT_TEXT]
        elif isinstance(value, list):
            values += value
    return any(isinstance(value, str) and value.strip() for value in values)


def missing_ids(transcript: Transcript, analysis: Analysis) -> Iterator[Fault]:
    harmful = transcript.unnamed and analysis.worst.lost
    for row in transcript.unnamed:
        edits = [transcript.set_field(row, (transcript.id_key,), row.id, "give it an id")]
        if mend := analysis.history.mends.get(row):
            edits.append(transcript.relink(row, mend.parent))
        message = f"this row has no `{transcript.id_key}`, so nothing can link to it"
        severity = error_if(harmful and row in analysis.chain_index)
        yield Fault("missing-id", severity, row.line, message, Fix(not mend or mend.sure, edits))


def repeated_ids(transcript: Transcript, analysis: Analysis) -> Iterator[Fault]:
    graph = analysis.graph
    if graph.rows is transcript.entries:
        return
    harmful = _worsens(analysis.once_readable, analysis.by_links)
    lost = max(len(now.lost - then.lost) for now, then in zip(analysis.once_readable, analysis.by_links, strict=True))
    effect = f"; {cut_off(lost)}" if lost else ""
    floor = 0 if harmful or not transcript.compactions else transcript.compactions[-1].row.start
    if repeats := {copy: kept for copy, kept in graph.repeats.items() if copy.start > floor}:
        copy, kept = next(iter(repeats.items()))
        more = f", and so on for {count(len(repeats) - 1, 'more row')}" if len(repeats) > 1 else ""
        # The clients load the last copy, so where the text differs it is the one to keep.
        revised = {kept: copy for copy, kept in repeats.items() if not graph.same_content(copy, kept)}
        edits = [copy.removal("remove the repeated row") for copy in repeats]
        edits += [_take_over(transcript, kept, copy) for kept, copy in revised.items() if copy.start > kept.start]
        message = f"this row repeats the id of line {kept.line}{more}{effect}"
        yield Fault(
            "repeated-id",
            error_if(harmful),
            copy.line,
            message,
            Fix(not revised, edits),
            [Place(kept, "the copy that counts")],
        )
    if graph.reused:
        edits = [edit for row, mended in graph.mended.items() for edit in _rename(transcript, row, mended)]
        message = f"this row takes the id of a different, earlier row{effect}"
        yield Fault("reused-id", error_if(harmful), graph.reused[0].line, message, Fix(True, edits))


def _take_over(transcript: Transcript, row: Entry, later: Entry) -> Edit:
    text = transcript.raw(later).rstrip()
    return row.edit(f"replace it with its later copy, line {later.line}", lambda old: text + old[len(old.rstrip()) :])


def _rename(transcript: Transcript, row: Entry, mended: Entry) -> Iterator[Edit]:
    if row.id != mended.id:
        yield transcript.set_field(row, (transcript.id_key,), mended.id, "give it a new id")
    if row.parent != mended.parent:
        yield transcript.set_field(row, (transcript.parent_key,), mended.parent, "link to the new id")


def empty_with_tokens(transcript: Transcript, analysis: Analysis) -> Iterator[Fault]:
    if any(row.kind is REPLY for row in transcript.entries) or any(d.kind == UNCHECKED for d in transcript.damage):
        return
    kinds = {row.kind for row in transcript.entries}
    blank = next((row for row in transcript.entries if row.kind is NOTICE and row.reply), None)
    if (kinds & MESSAGES and not blank) or not (spent := transcript.spent()):
        return
    gone = "no reply has any content" if kinds & MESSAGES else "no message is left"
    message = f"the session spent {spent}, but {gone}; this file cannot give the messages back"
    yield Fault("empty-with-tokens", error_if(not kinds & (MESSAGES | {COMMAND})), blank.line if blank else 1, message)
