"""The shapes that OpenCode demands of a message when it shows, imports or copies it, in releases 1.19.5 and 2.2.5."""

from __future__ import annotations

from .conform import ListOf, OneOf, Optional, Scalar, Shape, choice


def _named(neutral: str) -> Scalar:
    return Scalar("a string", lambda value: isinstance(value, str), neutral)


_TEXT = _named("")
_AGENT, _NAME = _named("build"), _named("unknown")
_FLAG = Scalar("true or false", lambda value: isinstance(value, bool), False)
_NUMBER = Scalar("a number", lambda value: type(value) in (int, float), 0)
_COUNT = Scalar("a whole number", lambda value: type(value) in (int, float) and value >= 0 and not value % 1, 0)
_MESSAGE_ID = Scalar("the id of a message", lambda value: isinstance(value, str) and value.startswith("msg"), "msg_")
_OBJECT: dict[str, Shape] = {}
_TOKENS: Shape = {
    "total": Optional(_NUMBER),
    **dict.fromkeys(("input", "output", "reasoning"), _NUMBER),
    "cache": {"read": _NUMBER, "write": _NUMBER},
}

# Generation 1

_SPAN: Shape = {"start": _COUNT, "end": Optional(_COUNT)}
_FILE: dict[str, Shape] = {
    "mime": _TEXT,
    "url": _TEXT,
    "filename": Optional(_TEXT),
    "source": Optional({"type": _TEXT, "text": {"value": _TEXT, "start": _NUMBER, "end": _NUMBER}}),
}
# A text stands among the attachments only on the way to a rescue, as `content.py` explains.
_ATTACHMENT = OneOf("type", {"file": _FILE, "text": {"text": _TEXT}}, default="file")
_TOOL_STATE = OneOf(
    "status",
    {
        "pending": {"input": _OBJECT, "raw": _TEXT},
        "running": {"input": _OBJECT, "title": Optional(_TEXT), "metadata": Optional(_OBJECT), "time": _SPAN},
        "completed": {
            "input": _OBJECT,
            "output": _TEXT,
            "title": _TEXT,
            "metadata": _OBJECT,
            "time": {"start": _COUNT, "end": _COUNT, "compacted": Optional(_COUNT)},
            "attachments": Optional(ListOf(_ATTACHMENT)),
        },
        "error": {
            "input": _OBJECT,
            "error": _TEXT,
            "metadata": Optional(_OBJECT),
            "time": {"start": _COUNT, "end": _COUNT},
        },
    },
    default="pending",
)
PARTS: dict[str, Shape] = {
    "text": {
        "text": _TEXT,
        "synthetic": Optional(_FLAG),
        "ignored": Optional(_FLAG),
        "time": Optional(_SPAN),
        "metadata": Optional(_OBJECT),
    },
    "reasoning": {"text": _TEXT, "time": _SPAN, "metadata": Optional(_OBJECT)},
    "file": _FILE,
    "tool": {"callID": _TEXT, "tool": _TEXT, "state": _TOOL_STATE, "metadata": Optional(_OBJECT)},
    "step-start": {"snapshot": Optional(_TEXT)},
    "step-finish": {"reason": _NAME, "snapshot": Optional(_TEXT), "cost": _NUMBER, "tokens": _TOKENS},
    "snapshot": {"snapshot": _TEXT},
    "patch": {"hash": _TEXT, "files": ListOf(_TEXT)},
    "agent": {"name": _TEXT, "source": Optional({"value": _TEXT, "start": _COUNT, "end": _COUNT})},
    "compaction": {"auto": _FLAG, "overflow": Optional(_FLAG), "tail_start_id": Optional(_MESSAGE_ID)},
    "subtask": {"prompt": _TEXT, "description": _TEXT, "agent": _AGENT},
}
_PARTS = ListOf(OneOf("type", PARTS))
_PROMPT: Shape = {
    "time": {"created": _NUMBER},
    "agent": _AGENT,
    "model": {"providerID": _NAME, "modelID": _NAME, "variant": Optional(_TEXT)},
    "system": Optional(_TEXT),
    "tools": Optional(_OBJECT),
    "parts": _PARTS,
}
_REPLY: Shape = {
    "time": {"created": _COUNT, "completed": Optional(_COUNT)},
    "parentID": _MESSAGE_ID,
    "modelID": _NAME,
    "providerID": _NAME,
    "mode": _AGENT,
    "agent": _AGENT,
    "path": {"cwd": _TEXT, "root": _TEXT},
    "summary": Optional(_FLAG),
    "cost": _NUMBER,
    "tokens": _TOKENS,
    "variant": Optional(_TEXT),
    "finish": Optional(_TEXT),
    "error": Optional({"name": _TEXT, "data": _OBJECT}),
    "parts": _PARTS,
}

# Generation 2

_TIME: dict[str, Shape] = {"time": {"created": _NUMBER, "completed": Optional(_NUMBER)}}
_ERROR: Shape = {"type": _NAME, "message": _TEXT}
_MODEL: Shape = {"id": _NAME, "providerID": _NAME, "variant": Optional(_TEXT)}
_OUTPUT = ListOf(OneOf("type", {"text": {"text": _TEXT}, "file": {"uri": _TEXT, "mime": _TEXT}}))
_CALL_STATE = OneOf(
    "status",
    {
        "streaming": {"input": _TEXT},
        "running": {"input": _OBJECT, "metadata": _OBJECT},
        "completed": {"input": _OBJECT, "content": _OUTPUT, "metadata": Optional(_OBJECT)},
        "error": {"input": _OBJECT, "error": _ERROR, "content": Optional(_OUTPUT), "metadata": Optional(_OBJECT)},
    },
    default="running",
)
CONTENT: dict[str, Shape] = {
    "text": {"text": _TEXT, "native": Optional(_OBJECT)},
    "reasoning": {"text": _TEXT, "native": Optional(_OBJECT), "time": Optional(_TIME["time"])},
    "tool": {"id": _TEXT, "name": _TEXT, "state": _CALL_STATE, **_TIME},
}
_ENTRIES: dict[str, Shape] = {
    "user": {**_TIME, "text": _TEXT, "files": Optional(ListOf(_OBJECT))},
    "assistant": {
        **_TIME,
        "agent": _AGENT,
        "model": _MODEL,
        "content": ListOf(OneOf("type", CONTENT)),
        "finish": Optional(choice("stop", "length", "tool-calls", "content-filter", "error", "unknown")),
        "cost": Optional(_NUMBER),
        "tokens": Optional(_TOKENS),
        "error": Optional(_ERROR),
    },
    "compaction": {**_TIME, "reason": choice("auto", "manual"), "summary": Optional(_TEXT)},
    "shell": {**_TIME, "command": _TEXT},
    "location-switched": _TIME,
    **dict.fromkeys(("synthetic", "system", "skill"), _TIME | {"text": _TEXT}),
}

# These are by generation.
MESSAGES: dict[int, Shape] = {
    1: OneOf("role", {"user": _PROMPT, "assistant": _REPLY}, default="user"),
    2: OneOf("type", _ENTRIES),
}
_EFFECT = choice("ask", "allow", "deny")
PERMISSIONS: dict[int, Shape] = {
    1: ListOf({"permission": _TEXT, "pattern": _TEXT, "action": _EFFECT}),
    2: ListOf({"action": _TEXT, "resource": _TEXT, "effect": _EFFECT}),
}
