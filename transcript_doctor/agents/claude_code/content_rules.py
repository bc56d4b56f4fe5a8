"""Content that makes the API refuse the next request, judged only on what resume sends."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from ...analysis.loss import Analysis
from ...core.entry import (
    COMMAND,
    NOTICE,
    PROMPT,
    REPLY,
    RESULT,
    Edit,
    Entry,
    Fault,
    Fix,
    Flaw,
    Place,
    by_position,
    new_id,
)
from ...core.session import CONTENT, Transcript, dig, string
from ...storage import salvage, splice
from ...words import error_if
from . import ClaudeCode
from .reader import oversized_images

_PROBLEMS = {
    "empty-text": "this message has empty text",
    "unsigned-thinking": "this thinking block has no signature",
    "oversized-image": "this image is over 5 MB",
}


def refused_blocks(transcript: ClaudeCode, analysis: Analysis) -> Iterator[Fault]:
    grouped: dict[tuple[Entry, str], list[Flaw]] = {}
    for flaw in transcript.flaws:
        if flaw.name in _PROBLEMS:
            grouped.setdefault((flaw.row, flaw.name), []).append(flaw)
    if not grouped:
        return
    flawed = {row for row, _ in grouped}
    senders = [(loss, flawed.intersection(loss.resumed.rows)) for loss in analysis.once_readable]
    for (row, name), flaws in grouped.items():
        if sending := [loss for loss, sent in senders if row in sent]:
            refusing = [loss for loss in sending if transcript.refuses(loss.resumed.client, flaws[0])]
            effect = f"{analysis.label(refusing)} sends it, and the API refuses" if refusing else "resume copes with it"
            fix = _without(transcript, row, name, [flaw.block for flaw in flaws if flaw.block is not None])
            yield Fault(name, error_if(refusing), row.line, f"{_PROBLEMS[name]}; {effect}", fix)


def _without(transcript: Transcript, row: Entry, name: str, indexes: list[int]) -> Fix:
    content = transcript.content(row)
    if name == "oversized-image":
        note = {"type": "text", "text": "[An image over the size limit was removed here.]"}
        paths = [
            (at,) if inner is None else (at, "content", inner)
            for at in indexes
            for inner in oversized_images(content[at])
        ]
        return Fix(
            False,
            [transcript.set_field(row, (*CONTENT, *path), note, "replace the image with a note") for path in paths],
        )
    if name == "empty-text" and row.kind is PROMPT and len(indexes) == len(content):
        return Fix(False, [transcript.set_field(row, CONTENT, "[empty message]", "write a placeholder for the text")])
    is_empty = name == "empty-text"
    return _drop_blocks(transcript, row, is_empty, lambda block: block in [content[at] for at in indexes])


def _drop_blocks(transcript: Transcript, row: Entry, safe: bool, unwanted: Callable[[object], bool]) -> Fix:
    """Blocks are picked when the edit runs, so that several such edits of one row compose."""
    if all(map(unwanted, transcript.content(row))):
        return Fix(safe, removes=[row])

    def change(raw: bytes) -> bytes:
        blocks = dig(salvage.record_in(raw), *CONTENT) or []
        return splice.remove(raw, CONTENT, {index for index, block in enumerate(blocks) if unwanted(block)})

    return Fix(safe, [row.edit("remove the block", change)], drops=[] if safe else [row])


def split_server_calls(transcript: ClaudeCode, analysis: Analysis) -> Iterator[Fault]:
    if not (calls := {flaw.row: flaw.block for flaw in transcript.flaws if flaw.name == "server-call"}):
        return
    rows = analysis.once_readable[-1].resumed.rows
    for index, row in enumerate(rows):
        if row not in calls:
            continue
        id, intruder = dig(transcript.content(row)[calls[row]], "id"), None
        for later in rows[index : index + 50]:
            if later.kind in (PROMPT, NOTICE, COMMAND) and not later.reply:
                intruder = intruder or later
            elif later.kind is REPLY and any(dig(block, "tool_use_id") == id for block in transcript.content(later)):
                if intruder:
                    message = (
                        f"this row lies between a server tool call (line {row.line}) and its result (line {later.line})"
                        ", which the API refuses; no edit is known to cure it"
                    )
                    yield Fault("split-server-call", "error", intruder.line, message, None, [Place(row, "the call")])
                break


def unpaired_calls(transcript: Transcript, analysis: Analysis) -> Iterator[Fault]:
    history = analysis.history
    unpaired = history.context.unpaired
    if not unpaired or not analysis.messages or transcript.stand_ins:  # an unreadable row may be the other half
        return
    odd = [row for row in history.chain if not unpaired.isdisjoint(row.tools)]
    first = min(history.rows[:2], key=by_position).start
    # A call in the last turn may simply not have finished.
    last_turn = next((row.start for row in reversed(history.rows) if row.kind is PROMPT or _is_answer(row)), 0)
    for row in odd:
        if first <= row.start and (row.kind is RESULT or row.start < last_turn):
            what = "result has no call" if row.kind is RESULT else "call has no result"
            unwanted = partial(_names_one_of, unpaired)
            fix = _drop_blocks(transcript, row, False, unwanted) if isinstance(transcript, ClaudeCode) else None
            yield Fault("unpaired-tool-call", "warning", row.line, f"this tool {what}; resume copes with it", fix)


def _is_answer(row: Entry) -> bool:
    return row.kind is REPLY and not row.tools


def _names_one_of(tools: set[str], block: object) -> bool:
    return string(dig(block, "id") or dig(block, "tool_use_id")) in tools


def repeated_calls(transcript: ClaudeCode, analysis: Analysis) -> Iterator[Fault]:
    if not analysis.history.context.repeats_an_id:
        return
    sent = {row for loss in analysis.once_readable for row in analysis.counted(loss.resumed.rows)}
    uses: dict[str, list[list[Entry]]] = {}  # for each id, each call with its results
    for row in analysis.history.rows:
        for tool in dict.fromkeys(row.tools):
            if row.kind is REPLY:
                uses.setdefault(tool, []).append([row])
            elif tool in uses:
                uses[tool][-1].append(row)
    for tool, ((first, *results), *repeats) in uses.items():
        for row in sent.intersection(results[1:]):
            message = f"the call on line {first.line} already has a result; resume copes with it"
            yield Fault("repeated-tool-id", "warning", row.line, message)
        for rows in (rows for rows in repeats if rows[0] in sent and first in sent):
            message = f"this call reuses the id of line {first.line}, so the request fails or lacks its result"
            fix = Fix(True, list(_rename_call(transcript, tool, rows)), drops=rows if len(rows) == 1 else [])
            yield Fault("repeated-tool-id", "error", rows[0].line, message, fix, [Place(first, "its first use")])


def _rename_call(transcript: ClaudeCode, tool: str, rows: list[Entry]) -> Iterator[Edit]:
    fresh = "toolu_" + new_id(tool, rows[0].id).replace("-", "")[:24]
    for row in rows:
        key = "id" if row.kind is REPLY else "tool_use_id"
        for index, block in enumerate(transcript.content(row)):
            if block.get(key) == tool:
                yield transcript.set_field(row, (*CONTENT, index, key), fresh, "give the tool call a new id")
