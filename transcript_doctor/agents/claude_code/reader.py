"""Claude Code's records as entries. This loop runs for every line, so it is written for speed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from ...catalog import violation
from ...core.entry import (
    ASIDE,
    ATTACHMENT,
    BOUNDARY,
    COMMAND,
    ERROR,
    FAILED,
    FRESH,
    HIDDEN,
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
    Compaction,
    Entry,
    Flaw,
    Record,
    Violation,
)
from ...core.gaps import UNKNOWN_PARENT
from ...core.session import dig, string, total
from ...storage import splice
from ...storage.salvage import Row
from .clients import EPHEMERAL, REFORMATTED, TURN, UNKNOWN
from .kept import Kept
from .resume import LARGE

if TYPE_CHECKING:
    from . import ClaudeCode

CHAINED = frozenset({"user", "assistant", "system", "attachment", "progress"})
INPUT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
MAX_IMAGE = 5 << 20  # characters of base64

_AS_WRITTEN = (b'{"parentUuid":"', b'{"parentUuid":n')
_COMMANDS = ("<command-name>", "<command-message>")
_NOTICES = ("<local-command-", "[Request interrupted by user")
_EPHEMERAL = ("bash_progress", "powershell_progress", "mcp_progress")
_TITLES = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
_MODEL_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_RECORD_TOKENS = (*INPUT_TOKENS, "output_tokens", "prompt_tokens", "completion_tokens")
_RECORD_TOTALS = ("total_tokens", "totalTokens", "token_count", "tokens")
# Reading a message that has the wrong shape raises one of these. Only then is the schema asked what is wrong.
_WRONG_SHAPE = (KeyError, TypeError, AttributeError)

T = TypeVar("T")
Flaws = list[tuple[str, int | None]]
Reading = tuple[str, int, str | None, tuple[str, ...]]  # kind, flags, reply id, tool ids

_SYSTEM_ROWS: dict[str, Reading] = {
    "compact_boundary": (BOUNDARY, FRESH, None, ()),
    "local_command": (COMMAND, 0, None, ()),
    "api_error": (SYSTEM, LATE | FAILED, None, ()),
    "stop_hook_summary": (SYSTEM, LATE, None, ()),
    "turn_duration": (SYSTEM, LATE, None, ()),
}


def read(transcript: ClaudeCode, rows: Iterable[Row]) -> None:
    add = transcript.entries.append
    large = transcript.source.size > LARGE
    flaws: Flaws = []
    previous_id: str | None = None
    writer = None
    id: Any
    for line, start, raw, record, flags in rows:
        type_, id = record.get("type"), record.get("uuid")
        if type_ == "assistant" or type_ == "user":
            try:
                kind, more, reply, tools = _reply(record, flaws) if type_ == "assistant" else _user(record, flaws)
                if large and len(raw) > MAX_IMAGE:
                    flaws += _oversized_images(record)
            except _WRONG_SHAPE:
                kind, more, reply, tools = UNREADABLE, 0, None, ()
                flaws.clear()
        elif id is not None and ("parentUuid" in record or string(type_) in CHAINED):
            kind, more, reply, tools = _bookkeeping(type_, record)
        else:
            _metadata(transcript, record)
            continue
        if record.get("isSidechain"):
            flags |= ASIDE
        if large and not raw.startswith(_AS_WRITTEN):
            flags |= REFORMATTED
            transcript.has_reformatted = True
        parent, time = record.get("parentUuid"), record.get("timestamp", "")
        if is_linked := parent == previous_id:
            parent = previous_id  # one string for both saves a sixth of the memory
        entry = Entry(line, start, len(raw), id, parent, kind, time, flags | more, reply, tools)
        is_regular = type(id) is type(time) is str and id and (is_linked or parent is None or type(parent) is str)
        if not is_regular or kind is UNREADABLE:
            _note_irregular(transcript, entry, record)
        if flaws:
            transcript.flaws += [Flaw(entry, name, block) for name, block in flaws]
            flaws.clear()
        if kind is BOUNDARY and not flags & ASIDE:
            _note_compaction(transcript, entry, record)
        writer = record.get("version", writer)
        add(entry)
        previous_id = entry.id
    transcript.writer = string(writer)


def _reply(record: Record, flaws: Flaws) -> Reading:
    message = record["message"]
    content, reply = message["content"], message.get("id")
    if type(reply) is not str and reply is not None:
        raise TypeError
    if type(content) is str:
        text, thinks = content, False
    elif len(content) == 1 and content[0]["type"] == "tool_use" and type(call := content[0]["id"]) is str:
        return REPLY, TURN, reply, (call,)  # the commonest row by far
    else:
        text, thinks, acts = "", False, False
        tools: tuple[str, ...] = ()
        for index, block in enumerate(_checked(content, list)):
            block_type = block["type"]
            if block_type == "text":
                if not _checked(block["text"], str):
                    flaws.append(("empty-text", index))
                elif not text or text.isspace():
                    text = block["text"]
            elif block_type == "thinking" or block_type == "redacted_thinking":
                thinks = True
                if block_type == "thinking" and not block.get("signature"):
                    flaws.append(("unsigned-thinking", index))
            else:
                acts = True
                if block_type == "tool_use":
                    tools += (_checked(block["id"], str),)
                elif _checked(block_type, str) == "server_tool_use":
                    flaws.append(("server-call", index))
        if acts:
            return REPLY, TURN, reply, tools
    if not text or text.isspace() or text == "No response requested.":
        return (REPLY, TURN | THINKING, reply, ()) if thinks else (NOTICE, TURN, reply, ())
    if record.get("isApiErrorMessage") or ("version" not in record and text.startswith("API Error")):
        return ERROR, TURN | FAILED, None, ()
    return REPLY, TURN, reply, ()


def _user(record: Record, flaws: Flaws) -> Reading:
    text = content = record["message"]["content"]
    if type(content) is not str:
        if len(content) == 1 and content[0]["type"] == "tool_result" and type(call := content[0]["tool_use_id"]) is str:
            return RESULT, TURN, None, (call,)
        text, tools = "", []
        for index, block in enumerate(_checked(content, list)):
            if block["type"] == "tool_result":
                tools.append(_checked(block["tool_use_id"], str))
            elif _checked(block["type"], str) == "text":
                if not _checked(block["text"], str):
                    flaws.append(("empty-text", index))
                text = text or block["text"]
        if tools:
            return RESULT, TURN, None, tuple(tools)
    if not content:
        flaws.append(("empty-text", None))
    if record.get("isCompactSummary"):
        return SUMMARY, TURN | FRESH, None, ()
    if record.get("isMeta") or text.startswith(_NOTICES):
        return NOTICE, TURN, None, ()
    if text.startswith(_COMMANDS):
        return COMMAND, TURN | (FRESH if "<command-name>/clear<" in text else 0), None, ()
    return PROMPT, TURN, None, ()


def _checked(value: object, type_: type[T]) -> T:
    if not isinstance(value, type_):
        raise TypeError
    return value


def _bookkeeping(type_: object, record: Record) -> Reading:
    if type_ == "progress" or type_ == "attachment":
        data = record.get("data" if type_ == "progress" else "attachment")
        data = data if type(data) is dict else {}
        fresh = FRESH if data.get("hookName") == "SessionStart:clear" else 0
        if type_ == "attachment":
            return ATTACHMENT, fresh, None, ()
        return PROGRESS, fresh | LATE | (EPHEMERAL if data.get("type") in _EPHEMERAL else 0), None, ()
    if type_ == "system":
        subtype = record.get("subtype")
        return _SYSTEM_ROWS.get(subtype if type(subtype) is str else "", (SYSTEM, 0, None, ()))
    return (SYSTEM, UNKNOWN, None, ()) if type(type_) is str else (UNREADABLE, 0, None, ())


def _oversized_images(record: Record) -> Flaws:
    content = record["message"]["content"]
    return [("oversized-image", index) for index, block in enumerate(content) if oversized_images(block)]


def oversized_images(block: object) -> list[int | None]:
    """None for the block itself, or indexes into the content of a tool result."""
    inner = dig(block, "content")
    parts: list[tuple[int | None, object]] = [(None, block), *enumerate(inner if isinstance(inner, list) else [])]
    return [
        at
        for at, part in parts
        if dig(part, "type") == "image" and len(string(dig(part, "source", "data"))) > MAX_IMAGE
    ]


def as_the_client_writes(raw: bytes) -> bytes:
    """The line in the form that the shortcut for large files expects."""
    parent = splice.locate(raw, ("parentUuid",))
    opening = b'{"parentUuid":' + (raw[parent.value_start : parent.end] if parent else b"null") + b","
    return opening + splice.without_spaces(splice.remove(raw, (), {"parentUuid"}))[1:] + raw[len(raw.rstrip()) :]


def _note_irregular(transcript: ClaudeCode, entry: Entry, record: Record) -> None:
    unusable = entry.kind is UNREADABLE
    if problem := violation("claude-code", record):
        transcript.violations.append(Violation(entry.line, problem, entry if unusable else None))
    entry.time = string(entry.time)
    if entry.parent is not None and not isinstance(record["parentUuid"], str):
        entry.parent = UNKNOWN_PARENT
    if "type" not in record:
        entry.flags |= HIDDEN
    if not string(entry.id):
        entry.id, entry.parent = "", entry.parent if "parentUuid" in record else UNKNOWN_PARENT
        entry.flags |= HIDDEN
        transcript.unnamed.append(entry)


def _note_compaction(transcript: ClaudeCode, entry: Entry, record: Record) -> None:
    transcript.kept = Kept.of(entry, record)
    transcript.compactions.append(Compaction(entry, transcript.kept is not None))
    transcript.pointers.clear()


def _metadata(transcript: ClaudeCode, record: Record) -> None:
    type_ = record.get("type")
    if type_ == "last-prompt":
        if type(leaf := record.get("leafUuid")) is str and leaf:
            transcript.pointers.append((leaf, record.get("explicit") is True, len(transcript.entries)))
    elif type(type_) is str and type_ in _TITLES:
        transcript.titles[type_] = string(record.get(_TITLES[type_]))
    elif type_ == "cost-state":
        models = usage.values() if isinstance(usage := record.get("modelUsage"), dict) else ()
        transcript.tokens = max(transcript.tokens, sum(total(model, *_MODEL_TOKENS) for model in models))
        transcript.cost = max(transcript.cost, total(record, "totalCostUSD"))
    elif record.get("messages") == []:
        tokens, cost = session_record_spending(record)
        transcript.tokens += tokens
        transcript.cost += cost


def session_record_spending(record: Record) -> tuple[float, float]:
    """Tokens and cost in a record that holds a whole session."""
    places = (record, record.get("usage"))
    tokens = max(total(place, *_RECORD_TOKENS) or total(place, *_RECORD_TOTALS) for place in places)
    return tokens, max(total(place, key) for place in places for key in ("cost", "cost_usd", "total_cost_usd"))
