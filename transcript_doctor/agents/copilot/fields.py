"""The fields that make Copilot CLI refuse a whole file if they are wrong. Each was tested with 1.0.102."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...core.blocks import as_json
from ...values import JsonPath, Record, new_id

ANY_TIME = "1970-01-01T00:00:00.000Z"

_ID = re.compile(r"[0-9a-fA-F-]{32,36}")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d\S*(?:[Zz]|[+-]\d\d:?\d\d)")


class Shape(NamedTuple):
    """An object's fields, each with an example value that gives its type and replaces a lost required value.

    An example may be a `Shape`, or a list of one.
    """

    required: Mapping[str, Any] = {}
    optional: Mapping[str, Any] = {}


class WrongField(NamedTuple):
    path: JsonPath
    problem: str
    mended: object = None
    is_optional: bool = False  # an optional field is repaired by removing it
    loses_content: bool = False


_TURN = {"turnId": "", "interactionId": ""}
_CHANGES = Shape({"linesAdded": 0, "linesRemoved": 0, "filesModified": []})
_EVENTS = {
    "session.start": Shape(
        {"sessionId": "", "version": 1, "producer": "copilot-agent", "copilotVersion": "", "startTime": ANY_TIME},
        {"selectedModel": "", "context": Shape({"cwd": ""})},
    ),
    "session.resume": Shape(
        {"resumeTime": ANY_TIME, "eventCount": 0}, {"selectedModel": "", "context": Shape({"cwd": ""})}
    ),
    "session.shutdown": Shape(
        {"shutdownType": "routine", "totalApiDurationMs": 0, "sessionStartTime": 0}
        | {"codeChanges": _CHANGES, "modelMetrics": Shape()},
        {
            "totalPremiumRequests": 0.0,
            "currentModel": "",
            "currentTokens": 0,
            "systemTokens": 0,
            "conversationTokens": 0,
        },
    ),
    "session.compaction_start": Shape(),
    "session.compaction_complete": Shape(
        {"success": True},
        {"summaryContent": "", "preCompactionTokens": 0, "postCompactionTokens": 0, "tokensRemoved": 0},
    ),
    "session.error": Shape({"errorType": "", "message": ""}),
    "session.warning": Shape({"warningType": "", "message": ""}),
    "session.info": Shape({"infoType": "", "message": ""}),
    "session.model_change": Shape({"newModel": ""}),
    "session.usage_record": Shape({"usage": Shape({"model": ""}, {"inputTokens": 0, "outputTokens": 0})}),
    "system.message": Shape({"role": "system", "content": ""}),
    "user.message": Shape({"content": ""}, {"transformedContent": "", "attachments": [], "messageId": "", **_TURN}),
    "assistant.turn_start": Shape({"turnId": "0"}, {"interactionId": ""}),
    "assistant.turn_end": Shape({"turnId": "0"}),
    "assistant.message": Shape(
        {"messageId": "", "content": ""},
        {"toolRequests": [Shape({"toolCallId": "", "name": "unknown"})], "model": "", "reasoningText": "", **_TURN},
    ),
    "tool.execution_start": Shape({"toolCallId": "", "toolName": "unknown"}),
    "tool.execution_complete": Shape(
        {"toolCallId": "", "success": True},
        {"result": Shape({"content": ""}), "error": Shape({"message": ""}), "model": "", **_TURN},
    ),
}
_NAMES = {str: "a string", int: "a whole number", float: "a number", bool: "true or false", list: "a list"}
# Optional fields that hold text, and so are converted and not removed.
_TEXTS = ("summaryContent", "reasoningText", "result", "error")


def wrong_fields(event: Record, seed: object) -> Iterator[WrongField]:
    """The fields for which the client refuses the event. It skips an event of an unknown type without checking it."""
    if isinstance(type_ := event.get("type"), str) and (shape := _EVENTS.get(type_)) is not None:
        id, parent, time = event.get("id"), event.get("parentId", 0), event.get("timestamp")
        if not (isinstance(id, str) and _ID.fullmatch(id)):
            yield WrongField(("id",), "must be a UUID", new_id(id, seed))
        if not (parent is None or (isinstance(parent, str) and _ID.fullmatch(parent))):
            yield WrongField(("parentId",), "must be a UUID or null")
        if not (isinstance(time, str) and _TIME.fullmatch(time)):
            yield WrongField(("timestamp",), "must be a time with its zone", ANY_TIME)
        yield from _wrong_fields(event.get("data"), shape, ("data",), True)


def _wrong_fields(value: object, example: Any, path: JsonPath, is_required: bool) -> Iterator[WrongField]:
    if isinstance(example, Shape) and isinstance(value, dict):
        for key, inner in example.required.items():
            if type(value.get(key)) is not type(inner):
                yield from _wrong_fields(value.get(key), inner, (*path, key), True)
        for key, inner in example.optional.items():
            found = value.get(key)
            if found is not None and (type(found) is not type(inner) or isinstance(found, list)):
                yield from _wrong_fields(found, inner, (*path, key), False)
    elif isinstance(example, list) and isinstance(value, list):
        for at, item in enumerate(value if example else ()):
            yield from _wrong_fields(item, example[0], (*path, at), True)
    elif not (type(example) is float and type(value) is int):
        problem = "is missing" if value is None else f"must be {_NAMES.get(type(example), 'an object')}"
        if is_required or (value and path[-1] in _TEXTS):
            yield WrongField(path, problem, _converted(value, example))
        else:
            yield WrongField(path, problem, is_optional=True, loses_content=bool(value) and isinstance(example, list))


def _converted(value: object, example: Any) -> object:
    """The value converted to the example's type, or the example itself if no conversion fits."""
    if isinstance(example, Shape):
        is_text = list(example.required) in (["content"], ["message"])
        return {key: _converted(value if is_text else None, inner) for key, inner in example.required.items()}
    if example == "" and value is not None:
        return as_json(value)
    if type(example) is int and type(value) is float and abs(value) < 1e18:
        return round(value)
    return value == "true" if type(example) is bool and value in ("true", "false") else example
