"""A message as blocks. Up to 0.1.61 it has `kind` and `parts`; from 0.1.62, `role` and `content`."""

from __future__ import annotations

from ...core.blocks import Block, Role, as_json
from ...storage import salvage
from ...values import JsonPath, Record, mapping, string

ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "tool_result": "tool"}


def is_old(message: Record) -> bool:
    return "role" not in message and ("kind" in message or "parts" in message)


def blocks_of(record: Record) -> list[Block]:
    """The blocks of a record, which is a message, a part of an old-style request, or the compaction."""
    if "part_kind" in record:
        return _part(record, "user", ())
    if is_old(record) and isinstance(parts := record.get("parts"), list):
        speaker: Role = "assistant" if record.get("kind") == "response" else "user"
        found = (_part(part, speaker, ("parts", at)) for at, part in enumerate(parts) if isinstance(part, dict))
        return [block for blocks in found for block in blocks]
    if "role" not in record and isinstance(summary := record.get("summary"), str):
        return [Block("text", "system", summary, ("summary",))]
    role, content = ROLES.get(string(record.get("role")), "system"), record.get("content")
    if isinstance(content, list):
        blocks = [_block(item, role, ("content", at)) for at, item in enumerate(content) if item is not None]
    else:
        blocks = [] if content is None else [_block(content, role, ("content",))]
    name, call = string(record.get("tool_name")), string(record.get("tool_call_id"))
    return [block._replace(name=name, call=call) if block.kind == "result" else block for block in blocks]


def _block(item: object, role: Role, path: JsonPath) -> Block:
    """A block that TunaCode does not know counts as text, which is how a rescue can keep it."""
    fields = mapping(item)
    type_ = fields.get("type")
    if type_ == "tool_call" and role == "assistant":
        arguments = _arguments(fields.get("arguments"))
        return Block("call", role, arguments, path, string(fields.get("name")), string(fields.get("id")))
    if type_ == "thinking" and role == "assistant":
        return Block("thinking", role, string(fields.get("thinking")), path)
    if type_ == "image" and role != "assistant":
        return Block("media", role, "", path, "image")
    text = fields.get("text") or "" if type_ == "text" or "text" in fields else item
    return Block("result" if role == "tool" else "text", role, as_json(text), path)


def _part(part: Record, role: Role, path: JsonPath) -> list[Block]:
    kind, name, call = part.get("part_kind"), string(part.get("tool_name")), call_of(part)
    if kind == "system-prompt":
        return []
    if call and role == "assistant":
        return [Block("call", role, _arguments(part.get("args")), path, name, call)]
    text = as_json(part.get("content", ""))
    if call:
        return [Block("result", "tool", text, path, name, call)]
    return [Block("thinking" if kind == "thinking" and role == "assistant" else "text", role, text, path)]


def call_of(part: Record) -> str:
    """The call that an old part makes or answers. A retry prompt has an id even where no tool was called."""
    is_bare_retry = part.get("part_kind") == "retry-prompt" and not part.get("tool_name")
    return "" if is_bare_retry else string(part.get("tool_call_id"))


def _arguments(value: object) -> str:
    """The call's arguments as a JSON object, which later releases require.

    Old releases store the model's raw string.
    """
    if isinstance(value, str) and value.strip() not in ("", "{}"):
        value = salvage.record_in(value.encode(errors="replace")) or {"arguments": value}
    return as_json(value if isinstance(value, dict) else {"arguments": value} if value and value != "{}" else {})
