"""Text, thinking and tool calls that the API refuses, each for something in the block itself."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from ...core.entry import NOTICE, REPLY, Entry
from ...values import Record, array, dig, string
from . import reasons
from .api_errors import ApiError, message_parts
from .clients import CONTENT
from .editor import REMOVE, BlockChange
from .parts import Part, is_by_claude, note, parts, read_parts
from .reasons import Reason
from .session import ClaudeSession
from .shapes import TEXT_KEYS

_PLACEHOLDER = "[empty message]"
_THINKING = ("thinking", "redacted_thinking")


def rows_sharing_a_message(sent: Sequence[Entry]) -> set[Entry]:
    """The rows that the client merges with another: the rows of one reply, and neighbours on the user's side."""
    with_content = {row.reply for row in sent if row.reply and row.kind != NOTICE}
    rows = {row for row in sent if row.reply in with_content}
    for pair in pairwise(sent):
        if not any(row.kind == REPLY or row.reply for row in pair):
            rows.update(pair)
    return rows


def in_row(row: Entry, record: Record, shares_message: bool) -> Iterator[BlockChange]:
    """A change for each block of the row that the API refuses."""
    own = [part for part in parts(row, record) if len(part.path) == 1]
    if record.get("type") == "assistant":
        is_alone = row.kind == NOTICE and not shares_message
        for part in own:
            if part.type == "text" and not part.block["text"]:
                yield _removal(reasons.EMPTY_REPLY if is_alone else reasons.EMPTY_REPLY_TEXT, part)
            elif part.type in _THINKING and (reason := _unsigned(part, record)):
                yield _without_thinking(reason, part)
            elif part.type == "tool_use":
                yield from _malformed_input(part)
    else:
        yield from _blank_user_text(row, dig(record, *CONTENT), own, shares_message)
    for part in own:
        if part.type == "text" and part.block["text"]:
            yield from (_without_key(part, key) for key in part.block if key not in TEXT_KEYS)


def _blank_user_text(row: Entry, content: object, own: list[Part], shares_message: bool) -> Iterator[BlockChange]:
    blank = [part for part in own if part.type == "text" and not part.block["text"].strip()]
    if len(blank) < len(own):
        yield from (_removal(reasons.BLANK_USER_BLOCK, part) for part in blank)
    elif not string(content).strip():
        if content == []:
            if shares_message:
                return
            reason = reasons.NO_BLOCKS
        else:  # When the client merges two rows, a string becomes a block.
            reason = reasons.BLANK_USER_BLOCK if own or shares_message else reasons.BLANK_PROMPT
        yield BlockChange(reason, row, (), _PLACEHOLDER, "write a placeholder for the text", safe=False)


def _removal(reason: Reason, part: Part) -> BlockChange:
    return BlockChange(reason, part.row, part.path, REMOVE, "remove the block", safe=True)


def _without_key(part: Part, key: str) -> BlockChange:
    return BlockChange(reasons.UNKNOWN_KEYS, part.row, (*part.path, key), REMOVE, "remove the unknown keys", safe=True)


def _unsigned(part: Part, record: Record) -> Reason | None:
    if part.type == "thinking" and not part.block.get("signature"):
        return reasons.BAD_SIGNATURE if isinstance(part.block.get("signature"), str) else reasons.NO_SIGNATURE
    return None if is_by_claude(record) else reasons.FOREIGN_SIGNATURE


def _without_thinking(reason: Reason, part: Part) -> BlockChange:
    return BlockChange(reason, part.row, part.path, note("Thinking"), "replace the thinking with a note", safe=False)


def _malformed_input(part: Part) -> Iterator[BlockChange]:
    row, arguments = part.row, part.block.get("input", {})
    if not isinstance(arguments, dict):
        wrapped = {} if arguments is None else {"input": arguments}
        step = "wrap the input in an object"
        yield BlockChange(reasons.BAD_TOOL_INPUT, row, (*part.path, "input"), wrapped, step, safe=True)


# What only an error row reveals


def removed_tools(part: Part, names: Collection[str]) -> Iterator[BlockChange]:
    is_server = part.type == "tool_search_tool_result"
    keys = ("content", "tool_references") if is_server else ("content",)
    listed = array(dig(part.block, *keys))
    stale = [at for at, each in enumerate(listed) if string(dig(each, "tool_name")) in names]
    for at in stale:
        # The API takes no text among references, so there is room for a note only once all are gone.
        value = note("A tool reference") if len(stale) == len(listed) and not is_server else REMOVE
        path = (*part.path, *keys, at)
        yield BlockChange(reasons.REMOVED_TOOL, part.row, path, value, "remove the tool reference", safe=False)


def named_key(session: ClaudeSession, sent: Sequence[Entry], error: ApiError) -> Iterator[BlockChange]:
    """The API names the first block with a key that it does not know, and would refuse the others next."""
    named = error.block
    if named and len(named.keys) > 1 and named.complaint.startswith("Extra inputs"):
        type_, key = named.keys[-2:]
        for row in sent:
            found = (part for part in read_parts(session, row) if part.type == type_ and key in part.block)
            yield from (_without_key(part, key) for part in found)


def named_thinking(session: ClaudeSession, sent: Sequence[Entry], error: ApiError) -> Iterator[BlockChange]:
    """A signature that looks right may be another account's or a proxy's."""
    named = error.block
    if named and named.complaint.startswith(("Invalid `signature`", "Invalid `data`")):
        for part in message_parts(session, sent, named.message)[named.block : named.block + 1]:
            if part.type in _THINKING:
                yield _without_thinking(reasons.BAD_SIGNATURE, part)
