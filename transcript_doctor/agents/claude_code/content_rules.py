"""Content that makes the API refuse the next request, judged only on what resume sends."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from ...analysis.loss import Analysis
from ...core.entry import COMMAND, NOTICE, PROMPT, REPLY, Entry
from ...core.fix import Edit, Fix
from ...core.loader import Client
from ...core.session import Session
from ...lint.rule import Fault, Layer, Place, Rule, error_if
from ...values import dig, new_id, string
from .clients import CLIENTS, CONTENT, generation_of, release
from .editor import ClaudeEditor
from .reader import oversized_images
from .session import ClaudeSession, Suspect

SPLIT_SERVER_CALL = Rule("split-server-call", Layer.CONTENT)
REPEATED_TOOL_ID = Rule("repeated-tool-id", Layer.CONTENT)

# For each name that the reader gives to a suspect block: its rule, and the problem in words.
REFUSED_BLOCKS = {
    "empty-text": (Rule("empty-text", Layer.CONTENT), "this message has empty text"),
    "unsigned-thinking": (Rule("unsigned-thinking", Layer.CONTENT), "this thinking block has no signature"),
    "oversized-image": (Rule("oversized-image", Layer.CONTENT), "this image is over 5 MB"),
}
_SHRINKS_IMAGES = release("2.1.126")


def refused_blocks(name: str, session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    grouped: dict[Entry, list[Suspect]] = {}
    for suspect in session.suspects:
        if suspect.name == name:
            grouped.setdefault(suspect.row, []).append(suspect)
    if not grouped:
        return
    senders = [(loss, grouped.keys() & loss.resumed.rows) for loss in analysis.once_readable]
    for row, suspects in grouped.items():
        if sending := [loss for loss, sent in senders if row in sent]:
            refusing = [loss for loss in sending if _is_refused(analysis, loss.resumed.client, suspects[0])]
            effect = f"{analysis.label(refusing)} sends it, and the API refuses" if refusing else "resume copes with it"
            fix = _without(session, row, name, [each.block for each in suspects if each.block is not None])
            yield Fault(error_if(refusing), row.line, f"{REFUSED_BLOCKS[name][1]}; {effect}", fix)


for _name, (_rule, _) in REFUSED_BLOCKS.items():
    _rule.check(ClaudeSession)(partial(refused_blocks, _name))


def _is_refused(analysis: Analysis, client: Client, suspect: Suspect) -> bool:
    session, generation, row = analysis.session, generation_of(client), suspect.row
    if suspect.name == "oversized-image":
        return max(release(client.first), release(session.writer) if client in CLIENTS else ()) < _SHRINKS_IMAGES
    if suspect.name == "unsigned-thinking":  # other providers' models sign nothing, and need no signature
        return "claude" in (string(dig(session.record(row), "message", "model")) or "claude")
    if row.kind == NOTICE and session.record(row).get("type") == "assistant":
        beside_more = row.reply in analysis.once(_replies_with_content)
        return beside_more and generation.uses_pointer and not generation.heals_records
    return not generation.heals_records


def _replies_with_content(analysis: Analysis) -> set[str | None]:
    return {row.reply for row in analysis.session.entries if row.reply and row.kind != NOTICE}


def _content(session: Session, row: Entry) -> Any:
    return dig(session.record(row), *CONTENT)


def _without(session: ClaudeSession, row: Entry, name: str, indexes: list[int]) -> Fix:
    content, editor = _content(session, row), ClaudeEditor(session)
    if name == "oversized-image":
        note = {"type": "text", "text": "[An image over the size limit was removed here.]"}
        edits = []
        for at in indexes:
            for inner in oversized_images(content[at]):
                path = (*CONTENT, at) if inner is None else (*CONTENT, at, "content", inner)
                edits += editor.set_field(row, path, note, "replace the image with a note")
        return Fix(False, edits, rewrites=[row])
    if name == "empty-text" and row.kind == PROMPT and len(indexes) == len(content):
        edits = editor.set_field(row, CONTENT, "[empty message]", "write a placeholder for the text")
        return Fix(False, edits, rewrites=[row])
    unwanted = [content[at] for at in indexes]
    return editor.drop_blocks(row, name == "empty-text", unwanted.__contains__)


@SPLIT_SERVER_CALL.check(ClaudeSession)
def split_server_calls(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    if not (calls := {suspect.row: suspect.block for suspect in session.suspects if suspect.name == "server-call"}):
        return
    rows = analysis.once_readable[-1].resumed.rows
    for index, row in enumerate(rows):
        if row not in calls:
            continue
        id, intruder = dig(_content(session, row)[calls[row]], "id"), None
        for later in rows[index : index + 50]:
            if later.kind in (PROMPT, NOTICE, COMMAND) and not later.reply:
                intruder = intruder or later
            elif later.kind == REPLY and any(dig(block, "tool_use_id") == id for block in _content(session, later)):
                if intruder:
                    message = (
                        f"this row lies between a server tool call (line {row.line}) and its result (line {later.line})"
                        ", which the API refuses; no edit is known to cure it"
                    )
                    yield Fault("error", intruder.line, message, None, [Place(row, "the call")])
                break


@REPEATED_TOOL_ID.check(ClaudeSession)
def repeated_calls(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    if not analysis.history.context.repeats_an_id:
        return
    sent = {row for loss in analysis.once_readable for row in analysis.counted(loss.resumed.rows)}
    uses: dict[str, list[list[Entry]]] = {}  # for each id, each call with its results
    for row in analysis.history.rows:
        for tool in dict.fromkeys(row.tools):
            if row.kind == REPLY:
                uses.setdefault(tool, []).append([row])
            elif tool in uses:
                uses[tool][-1].append(row)
    for tool, ((first, *results), *repeats) in uses.items():
        for row in sent.intersection(results[1:]):
            message = f"the call on line {first.line} already has a result; resume copes with it"
            yield Fault("warning", row.line, message)
        for rows in (rows for rows in repeats if rows[0] in sent and first in sent):
            message = f"this call reuses the id of line {first.line}, so the request fails or lacks its result"
            fix = Fix(True, list(_rename_call(session, tool, rows)), rewrites=rows if len(rows) == 1 else [])
            yield Fault("error", rows[0].line, message, fix, [Place(first, "its first use")])


def _rename_call(session: ClaudeSession, tool: str, rows: list[Entry]) -> Iterator[Edit]:
    fresh = "toolu_" + new_id(tool, rows[0].id).replace("-", "")[:24]
    for row in rows:
        key = "id" if row.kind == REPLY else "tool_use_id"
        for index, block in enumerate(_content(session, row)):
            if block.get(key) == tool:
                yield from ClaudeEditor(session).set_field(
                    row, (*CONTENT, index, key), fresh, "give the tool call a new id"
                )
