"""The items that Codex sends to the model: what kind each is, and what it says."""

from __future__ import annotations

from ...core.blocks import Block, Role, as_json
from ...core.entry import ATTACHMENT, PROMPT, REPLY, RESULT, SUMMARY
from ...values import JsonPath, Record, array, dig, string

# User messages that begin with one of these were written by Codex, and start no turn.
_INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<skill>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<user_shell_command>",
    "<recommended_plugins>",
    "<codex_internal_context",
    "<goal_context>",
    "<hook_prompt",
)
_PAIRED_ITEMS = ("function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output")
_SUMMARY_OPENING = "Another language model started"
_OPAQUE_SUMMARIES = ("compaction", "compaction_summary", "context_compaction")


def item_in(record: Record) -> tuple[Record, JsonPath]:
    """The item and its path. The item is the row's payload or, inside a compaction, the record itself."""
    payload = record.get("payload")
    return (payload, ("payload",)) if isinstance(payload, dict) else (record, ())


def kind_of(item: Record) -> str:
    """The item's kind of entry; empty for a type that Codex does not know and skips."""
    type_ = string(item.get("type"))
    if type_ == "message":
        return _kind_of_message(item)
    if type_ == "reasoning" or type_.endswith("_call"):
        return REPLY
    if type_.endswith("_output"):
        return RESULT
    if type_ == "agent_message":  # from another agent of the same task
        return ATTACHMENT
    return SUMMARY if type_ in _OPAQUE_SUMMARIES else ""


def _kind_of_message(item: Record) -> str:
    if (role := item.get("role")) != "user":
        return REPLY if role == "assistant" else ATTACHMENT
    content = item.get("content")
    texts = [content] if isinstance(content, str) else [string(dig(part, "text")) for part in array(content)]
    if any(text.lstrip().startswith(_INJECTED) for text in texts):
        return ATTACHMENT
    return SUMMARY if texts and texts[0].startswith(_SUMMARY_OPENING) else PROMPT


def tools_of(item: Record) -> tuple[str, ...]:
    """The id that pairs a call with its result. A tool that the server runs has no result of its own."""
    if not (call := string(item.get("call_id"))):
        return ("",) if item.get("type") in _PAIRED_ITEMS else ()
    return (call,) if item.get("execution") != "server" else ()


def blocks_of(record: Record) -> list[Block]:
    item, path = item_in(record)
    if record.get("type") == "compacted":
        has_items = isinstance(item.get("replacement_history"), list)  # which are entries of their own
        return [] if has_items else _parts(item, path, "message", "system")
    kind, type_, call = kind_of(item), string(item.get("type")), string(item.get("call_id"))
    if record.get("type") == "event_msg" or not kind:
        return []
    if type_ == "reasoning":
        parts = [*_parts(item, path, "summary", "assistant"), *_parts(item, path, "content", "assistant")]
        thoughts = [part._replace(kind="thinking", name=type_) for part in parts]
        return thoughts or [Block("thinking", "assistant", "", path, type_)]
    if type_.endswith("_call"):
        given = next((item[key] for key in ("arguments", "input", "action") if key in item), "")
        return [Block("call", "assistant", as_json(given), path, string(item.get("name", type_)), call)]
    if kind == RESULT:
        results = _parts(item, path, "output", "tool") or [Block("result", "tool", "", path)]
        return [block._replace(call=call) for block in results]
    if type_ in _OPAQUE_SUMMARIES:
        return [Block("media", "system", "", path, "encrypted summary")]
    return _parts(item, path, "content", "user" if kind == PROMPT else "assistant" if kind == REPLY else "system")


def _parts(item: Record, path: JsonPath, key: str, role: Role) -> list[Block]:
    if isinstance(content := item.get(key), str):
        return [_part({"text": content}, (*path, key), role)]
    return [_part(part, (*path, key, at), role) for at, part in enumerate(array(content)) if isinstance(part, dict)]


def _part(part: Record, path: JsonPath, role: Role) -> Block:
    if isinstance(text := part.get("text"), str):
        return Block("result" if role == "tool" else "text", role, text, path)
    address = string(part.get("image_url"))
    return Block("media", role, "" if address.startswith("data:") else address, path, string(part.get("type")))
