"""What kind of row a record is. This runs for every line, so it is written for speed.

Content that the API might refuse only gets the row flagged SUSPECT; the content rules read such rows again.
A message of the wrong shape raises KeyError, TypeError or AttributeError.
"""

from __future__ import annotations

import re
from typing import TypeVar

from ...adapter.apis import ANTHROPIC
from ...core.entry import (
    ATTACHMENT,
    BOUNDARY,
    COMMAND,
    ERROR,
    FAILED,
    FRESH,
    LATE,
    NOTICE,
    PROGRESS,
    PROMPT,
    REPLY,
    RESULT,
    SUMMARY,
    SYSTEM,
    THINKING,
    UNREADABLE,
)
from ...values import Record, array, dig, string
from .flags import CAVEAT, EPHEMERAL, META, SLASH, STRIPS_THINKING, SUSPECT, TURN, UNKNOWN

TEXT_KEYS = frozenset({"type", "text", "citations", "cache_control"})
MAX_TOOL_NAME = ANTHROPIC.tool_name_length

is_tool_id = re.compile(f"[{ANTHROPIC.call_id_characters}]+").fullmatch
_COMMANDS = ("<command-name>", "<command-message>")
_NOTICES = ("<local-command-", "[Request interrupted by user")
_EPHEMERAL = ("bash_progress", "powershell_progress", "mcp_progress")
T = TypeVar("T")
Shape = tuple[str, int, str | None, tuple[str, ...]]  # kind, flags, reply id, tool ids

_SYSTEM_ROWS: dict[str, Shape] = {
    "compact_boundary": (BOUNDARY, FRESH, None, ()),
    "local_command": (COMMAND, 0, None, ()),
    "api_error": (SYSTEM, LATE | FAILED, None, ()),
    "stop_hook_summary": (SYSTEM, LATE, None, ()),
    "turn_duration": (SYSTEM, LATE, None, ()),
}


def shape_of_reply(record: Record) -> Shape:
    message = record["message"]
    content, reply = message["content"], message.get("id")
    if type(reply) is not str and reply is not None:
        raise TypeError
    if type(content) is list and len(content) == 1 and (only := content[0])["type"] == "tool_use":  # the commonest case
        return REPLY, _flags_of_call(only), reply, (only.get("id", ""),)
    flags, text, thinks, acts = TURN, "", False, False
    tools: tuple[str, ...] = ()
    if type(content) is str:
        text = content
    else:
        if type(content) is not list:
            raise TypeError
        for block in content:
            block_type = block["type"]
            if block_type == "tool_use":
                acts, flags = True, flags | _flags_of_call(block)
                tools += (block.get("id", ""),)
            elif block_type == "text":
                if type(own := block["text"]) is not str:
                    raise TypeError
                if not own or (len(block) > 2 and not TEXT_KEYS.issuperset(block)):
                    flags |= SUSPECT
                if not text or text.isspace():
                    text = own
            elif block_type == "thinking" or block_type == "redacted_thinking":
                thinks = True
                if not block.get("signature") or "claude" not in string(message.get("model")):
                    flags |= SUSPECT
            else:
                _checked(block_type, str)
                acts, flags = True, flags | SUSPECT
        if acts:
            return REPLY, flags, reply, tools
    if not text or text.isspace() or text == "No response requested.":
        return (REPLY, flags | THINKING, reply, ()) if thinks else (NOTICE, flags, reply, ())
    if record.get("isApiErrorMessage") or ("version" not in record and text.startswith("API Error")):
        return ERROR, TURN | FAILED, None, ()
    return REPLY, flags, reply, ()


def _flags_of_call(block: Record) -> int:
    name = block.get("name")
    has_id_and_input = is_tool_id(block.get("id", "")) and type(block.get("input")) is dict
    return TURN if has_id_and_input and type(name) is str and 0 < len(name) <= MAX_TOOL_NAME else TURN | SUSPECT


def shape_of_user(record: Record) -> Shape:
    text = content = record["message"]["content"]
    flags = TURN
    if type(content) is not str:
        if len(content) == 1 and (block := content[0])["type"] == "tool_result" and type(block.get("content")) is str:
            if type(call := block.get("tool_use_id", "")) is str:
                return RESULT, TURN, None, (call,)
            raise TypeError
        text, tools = "", []
        for block in _checked(content, list):
            if block["type"] == "tool_result":
                tools.append(_checked(block.get("tool_use_id", ""), str))
                if any(dig(inner, "type") != "text" for inner in array(block.get("content"))):
                    flags |= SUSPECT
            elif _checked(block["type"], str) == "text":
                own = _checked(block["text"], str)
                if not own or own.isspace() or not TEXT_KEYS.issuperset(block):
                    flags |= SUSPECT
                if not text or text.isspace():
                    text = own
            else:
                flags |= SUSPECT
        if tools:
            return RESULT, flags, None, tuple(tools)
    if not text or text.isspace():
        flags |= SUSPECT
    if record.get("isCompactSummary"):
        return SUMMARY, flags | FRESH, None, ()
    if text.startswith(_NOTICES):
        return NOTICE, flags | (CAVEAT if text.startswith("<local-command-caveat>") else 0), None, ()
    if record.get("isMeta"):
        # Reminders and hooks' feedback are plain strings, and what a tool puts in names its call.
        is_expansion = text and type(content) is list and "sourceToolUseID" not in record
        return NOTICE, flags | META | (SLASH if is_expansion else 0), None, ()
    if text.startswith(_COMMANDS):
        return COMMAND, flags | (FRESH if "<command-name>/clear<" in text else SLASH), None, ()
    return PROMPT, flags, None, ()


def _checked(value: object, type_: type[T]) -> T:
    if not isinstance(value, type_):
        raise TypeError
    return value


def shape_of_bookkeeping(record: Record) -> Shape:
    type_ = record.get("type")
    if type_ == "progress" or type_ == "attachment":
        data = record.get("data" if type_ == "progress" else "attachment")
        data = data if type(data) is dict else {}
        fresh = FRESH if data.get("hookName") == "SessionStart:clear" else 0
        if type_ == "attachment":
            return ATTACHMENT, fresh | (STRIPS_THINKING if data.get("type") == "thinking_stripped" else 0), None, ()
        return PROGRESS, fresh | LATE | (EPHEMERAL if data.get("type") in _EPHEMERAL else 0), None, ()
    if type_ == "system":
        subtype = record.get("subtype")
        return _SYSTEM_ROWS.get(subtype if type(subtype) is str else "", (SYSTEM, 0, None, ()))
    return (SYSTEM, UNKNOWN, None, ()) if type(type_) is str else (UNREADABLE, 0, None, ())
