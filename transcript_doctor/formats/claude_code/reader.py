"""Claude Code's records as entries. This loop runs for every line, so it is written for speed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ...catalog import violation
from ...model import (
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
from ...salvage import Row
from ...transcript import dig, string, total
from ..gaps import UNKNOWN_PARENT
from .clients import EPHEMERAL, REFORMATTED, TURN, UNKNOWN
from .resume import LARGE, Kept, Pointer

if TYPE_CHECKING:
    from . import ClaudeCode

CHAINED = frozenset({"user", "assistant", "system", "attachment", "progress"})
INPUT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
MAX_IMAGE = 5 << 20  # characters of base64

_AS_WRITTEN = (b'{"parentUuid":"', b'{"parentUuid":n')
_COMMANDS = ("<command-name>", "<command-message>")
_NOTICES = ("<local-command-", "[Request interrupted by user")
_EPHEMERAL = ("bash_progress", "powershell_progress", "mcp_progress")
_WRITTEN_LATE = ("api_error", "stop_hook_summary", "turn_duration")
_TITLES = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
_MODEL_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_RECORD_TOKENS = (*INPUT_TOKENS, "output_tokens", "prompt_tokens", "completion_tokens")
_RECORD_TOTALS = ("total_tokens", "totalTokens", "token_count", "tokens")
# Reading a message that has the wrong shape raises one of these. Only then is the schema asked what is wrong.
_WRONG_SHAPE = (KeyError, TypeError, AttributeError)

Flaws = list[tuple[str, int | None]]
Reading = tuple[str, int, str | None, tuple[str, ...]]  # kind, flags, reply id, tool ids


def read(transcript: ClaudeCode, rows: Iterable[Row]) -> None:
    entries = transcript.entries
    large = transcript.source.size > LARGE
    flaws: Flaws = []
    previous_id = previous_reply = version = None
    id: Any
    parent: Any
    time: Any
    for line, start, raw, record, flags in rows:
        get = record.get
        type_, id, size = get("type"), get("uuid"), len(raw)
        reply, tools = None, ()  # type: str | None, tuple[str, ...]
        if type_ == "assistant" or type_ == "user":
            try:
                kind, more, reply, tools = _reply(record, flaws) if type_ == "assistant" else _user(record, flaws)
                flags |= more | TURN
            except _WRONG_SHAPE:
                kind = UNREADABLE
                flaws.clear()
            if size > MAX_IMAGE and kind is not UNREADABLE:
                flaws += _oversized_images(record)
        elif id is None or not (type_ == "progress" or "parentUuid" in record or string(type_) in CHAINED):
            _metadata(transcript, record)
            continue
        else:
            kind, more = _bookkeeping(type_, record)
            flags |= more
        if get("isSidechain"):
            flags |= ASIDE
        if large and not raw.startswith(_AS_WRITTEN):
            flags |= REFORMATTED
            transcript.has_reformatted = True
        parent, time, version = get("parentUuid"), get("timestamp", ""), get("version", version)
        # Sharing equal strings saves a third of the memory.
        if parent == previous_id:
            parent = previous_id
        if reply and reply == previous_reply:
            reply = previous_reply
        entry = Entry(line, start, size, id, parent, kind, time, flags, reply, tools)
        if kind is UNREADABLE or not (type(id) is type(time) is str and id and (type(parent) is str or parent is None)):
            _note_irregular(transcript, entry, record)
        if flaws:
            transcript.flaws += [Flaw(entry, name, block) for name, block in flaws]
            flaws.clear()
        if kind is BOUNDARY and not flags & ASIDE:
            _note_compaction(transcript, entry, record)
        entries.append(entry)
        previous_id, previous_reply = entry.id, reply
    transcript.writer = string(version)


def _reply(record: Record, flaws: Flaws) -> Reading:
    message = record["message"]
    content, reply = message["content"], message.get("id")
    if type(reply) is not str and reply is not None:
        raise TypeError
    text, tools, thinks, other = "", (), False, False  # type: str, tuple[str, ...], bool, bool
    if type(content) is str:
        text = content
    elif type(content) is not list:
        raise TypeError
    else:
        for index, block in enumerate(content):
            block_type = block["type"]
            if block_type == "tool_use":
                tools += (_checked(block["id"]),)
            elif block_type == "text":
                if not _checked(block["text"]):
                    flaws.append(("empty-text", index))
                elif not text or text.isspace():
                    text = block["text"]
            elif block_type == "thinking" or block_type == "redacted_thinking":
                thinks = True
                if block_type == "thinking" and not block.get("signature"):
                    flaws.append(("unsigned-thinking", index))
            else:
                other = True
                if _checked(block_type) == "server_tool_use":
                    flaws.append(("server-call", index))
    if record.get("isApiErrorMessage") or (text.startswith("API Error") and "version" not in record):
        return ERROR, FAILED, None, ()
    if tools or other or (text and not text.isspace() and text != "No response requested."):
        return REPLY, 0, reply, tools
    return (REPLY, THINKING, reply, ()) if thinks else (NOTICE, 0, reply, ())


def _user(record: Record, flaws: Flaws) -> Reading:
    content = record["message"]["content"]
    text, tools = "", ()  # type: str, tuple[str, ...]
    if type(content) is str:
        text = content
    elif type(content) is not list:
        raise TypeError
    else:
        for index, block in enumerate(content):
            block_type = block["type"]
            if block_type == "tool_result":
                tools += (_checked(block["tool_use_id"]),)
            elif _checked(block_type) == "text":
                if not _checked(block["text"]):
                    flaws.append(("empty-text", index))
                text = text or block["text"]
    if not content:
        flaws.append(("empty-text", None))
    if tools:
        return RESULT, 0, None, tools
    if record.get("isCompactSummary"):
        return SUMMARY, FRESH, None, ()
    if record.get("isMeta") or text.startswith(_NOTICES):
        return NOTICE, 0, None, ()
    if text.startswith(_COMMANDS):
        return COMMAND, FRESH if "<command-name>/clear<" in text else 0, None, ()
    return PROMPT, 0, None, ()


def _checked(value: object) -> str:
    if type(value) is not str:
        raise TypeError
    return value


def _bookkeeping(type_: object, record: Record) -> tuple[str, int]:
    if type_ == "progress" or type_ == "attachment":
        data = record.get("data" if type_ == "progress" else "attachment")
        data = data if type(data) is dict else {}
        fresh = FRESH if data.get("hookName") == "SessionStart:clear" else 0
        if type_ == "attachment":
            return ATTACHMENT, fresh
        return PROGRESS, fresh | LATE | (EPHEMERAL if data.get("type") in _EPHEMERAL else 0)
    if type_ != "system":
        return (SYSTEM, UNKNOWN) if type(type_) is str else (UNREADABLE, 0)
    subtype = record.get("subtype")
    if subtype == "compact_boundary":
        return BOUNDARY, FRESH
    if subtype == "local_command":
        return COMMAND, 0
    return SYSTEM, (LATE if subtype in _WRITTEN_LATE else 0) | (FAILED if subtype == "api_error" else 0)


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
    segment, messages = (dig(record, "compactMetadata", key) for key in ("preservedSegment", "preservedMessages"))
    listed = tuple(map(string, ids)) if isinstance(ids := dig(messages, "uuids"), list) else None
    head, tail = string(dig(segment, "headUuid")), string(dig(segment, "tailUuid"))
    anchor = string(dig(messages, "anchorUuid") or dig(segment, "anchorUuid"))
    transcript.kept = Kept(anchor, listed, head, tail) if listed or segment else None
    transcript.compactions.append(Compaction(entry, listed or ((head, tail) if segment else ())))
    transcript.pointer = None


def _metadata(transcript: ClaudeCode, record: Record) -> None:
    type_ = string(record.get("type"))
    if type_ == "last-prompt":
        if leaf := string(record.get("leafUuid")):
            earlier, rows = transcript.pointer, len(transcript.entries)
            still_explicit = earlier == Pointer(leaf, True) and transcript.rows_before_pointer == rows
            transcript.pointer = Pointer(leaf, record.get("explicit") is True or still_explicit)
            transcript.rows_before_pointer = rows
    elif type_ in _TITLES:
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
