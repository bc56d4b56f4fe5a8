"""Claude Code's records as entries. This loop runs for every line, so it is written for speed."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import takewhile
from typing import Any, TypeVar

from ...catalog import schema_problem
from ...core.agent import Agent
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
    SENT,
    SUMMARY,
    SYSTEM,
    THINKING,
    UNREADABLE,
    Entry,
)
from ...core.gaps import UNKNOWN_PARENT
from ...core.reading import Reading
from ...core.session import Compaction, InvalidRecord, Origin
from ...storage import salvage
from ...values import Record, dig, string, total
from .clients import EPHEMERAL, EXPANSION, GENERATIONS, LARGE, REFORMATTED, TURN, UNKNOWN, release
from .kept import Kept
from .session import ClaudeSession, Pointer, Suspect

CHAINED = frozenset({"user", "assistant", "system", "attachment", "progress"})
INPUT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}  # by type of row, best first
MAX_IMAGE = 5 << 20  # characters of base64

_AS_WRITTEN = (b'{"parentUuid":"', b'{"parentUuid":n')
_COMMANDS = ("<command-name>", "<command-message>")
_NOTICES = ("<local-command-", "[Request interrupted by user")
_EPHEMERAL = ("bash_progress", "powershell_progress", "mcp_progress")
_NEWEST_MODELLED = release(GENERATIONS[-1].first)
_ANSWER_WITHIN = 50  # rows
_MODEL_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_RECORD_TOKENS = (*INPUT_TOKENS, "output_tokens", "prompt_tokens", "completion_tokens")
_RECORD_TOTALS = ("total_tokens", "totalTokens", "token_count", "tokens")
# Reading a message that has the wrong shape raises one of these. Only then is the schema asked what is wrong.
_WRONG_SHAPE = (KeyError, TypeError, AttributeError)

T = TypeVar("T")
Suspects = list[tuple[str, int | None]]
Shape = tuple[str, int, str | None, tuple[str, ...]]  # kind, flags, reply id, tool ids

_SYSTEM_ROWS: dict[str, Shape] = {
    "compact_boundary": (BOUNDARY, FRESH, None, ()),
    "local_command": (COMMAND, 0, None, ()),
    "api_error": (SYSTEM, LATE | FAILED, None, ()),
    "stop_hook_summary": (SYSTEM, LATE, None, ()),
    "turn_duration": (SYSTEM, LATE, None, ()),
}


class Reader(Reading):
    def __init__(self, agent: Agent[ClaudeSession], origin: Origin) -> None:
        super().__init__(agent, origin)
        self.pointers: list[tuple[str, bool, int]] = []  # id, whether explicit, and how many entries precede it
        self.kept: Kept | None = None
        self.suspects: list[Suspect] = []
        self.titles: dict[str, str] = {}
        self.tokens = self.cost = 0.0
        self.has_reformatted = False

    def session(self) -> ClaudeSession:
        writer = self._read()
        if release(writer) > _NEWEST_MODELLED:  # a later release knows the types that it writes
            for row in [row for row in self.entries if row.flags & UNKNOWN]:
                row.flags &= ~UNKNOWN
        _promote_answered_commands(self.entries)
        id, project = self._last_fields("sessionId", "cwd")
        return ClaudeSession(
            pointer=self._last_pointer(),
            **self.finish(),
            id=id,
            title=best_title(self.titles),
            project=project,
            writer=writer,
            kept=self.kept,
            suspects=self.suspects,
            has_reformatted=self.has_reformatted,
            tokens=self.tokens,
            cost=self.cost,
        )

    def _read(self) -> str:
        """Returns the version that wrote the last row."""
        add = self.entries.append
        large = self.origin.source.size > LARGE
        suspects: Suspects = []
        previous_id: str | None = None
        writer = None
        id: Any
        for line, start, raw, record, flags in self.rows():
            type_, id = record.get("type"), record.get("uuid")
            if type_ == "assistant" or type_ == "user":
                try:
                    kind, more, reply, tools = (_reply if type_ == "assistant" else _user)(record, suspects)
                    if large and len(raw) > MAX_IMAGE:
                        suspects += _oversized_images(record)
                except _WRONG_SHAPE:
                    kind, more, reply, tools = UNREADABLE, 0, None, ()
                    suspects.clear()
            elif id is not None and ("parentUuid" in record or string(type_) in CHAINED):
                kind, more, reply, tools = _bookkeeping(type_, record)
            else:
                self._note_metadata(record)
                continue
            if record.get("isSidechain"):
                flags |= ASIDE
            if large and not raw.startswith(_AS_WRITTEN):
                flags |= REFORMATTED
                self.has_reformatted = True
            parent, time = record.get("parentUuid"), record.get("timestamp", "")
            if is_linked := parent == previous_id:
                parent = previous_id  # one string for both saves a sixth of the memory
            entry = Entry(line, start, len(raw), id, parent, kind, time, flags | more, reply, tools)
            is_regular = type(id) is type(time) is str and id and (is_linked or parent is None or type(parent) is str)
            if not is_regular or kind == UNREADABLE:
                self._note_irregular(entry, record)
            if suspects:
                self.suspects += [Suspect(entry, name, block) for name, block in suspects]
                suspects.clear()
            if kind == BOUNDARY and not flags & ASIDE:
                self._note_compaction(entry, record)
            writer = record.get("version", writer)
            add(entry)
            previous_id = entry.id
        return string(writer)

    def _note_irregular(self, entry: Entry, record: Record) -> None:
        if problem := schema_problem("claude-code", record):
            self.invalid.append(InvalidRecord(entry.line, problem, entry if entry.kind == UNREADABLE else None))
        entry.time = string(entry.time)
        if entry.parent is not None and not isinstance(record["parentUuid"], str):
            entry.parent = UNKNOWN_PARENT
        if "type" not in record:
            entry.flags |= HIDDEN
        if not string(entry.id):
            entry.id, entry.parent = "", entry.parent if "parentUuid" in record else UNKNOWN_PARENT
            entry.flags |= HIDDEN
            self.unnamed.append(entry)

    def _note_compaction(self, entry: Entry, record: Record) -> None:
        self.kept = Kept.of(entry, record)
        self.compactions.append(Compaction(entry, self.kept is not None))
        self.pointers.clear()

    def _note_metadata(self, record: Record) -> None:
        type_ = record.get("type")
        if type_ == "last-prompt":
            if type(leaf := record.get("leafUuid")) is str and leaf:
                self.pointers.append((leaf, record.get("explicit") is True, len(self.entries)))
        elif type(type_) is str and type_ in TITLES:
            self.titles[type_] = string(record.get(TITLES[type_]))
        elif type_ == "cost-state":
            models = usage.values() if isinstance(usage := record.get("modelUsage"), dict) else ()
            self.tokens = max(self.tokens, sum(total(model, *_MODEL_TOKENS) for model in models))
            self.cost = max(self.cost, total(record, "totalCostUSD"))
        elif record.get("messages") == []:
            tokens, cost = session_record_spending(record)
            self.tokens += tokens
            self.cost += cost

    def _last_pointer(self) -> Pointer | None:
        """A pointer stays explicit until it moves or another row is written."""
        if not self.pointers:
            return None
        id = self.pointers[-1][0]
        unmoved = takewhile(lambda pointer: pointer[0] == id, reversed(self.pointers))
        set_at = next((rows for _, explicit, rows in unmoved if explicit), None)
        return Pointer(id, set_at is not None and all(row.flags & ASIDE for row in self.entries[set_at:]))

    def _last_fields(self, *keys: str) -> list[str]:
        found = [""] * len(keys)
        for row in self.entries[:-20:-1]:
            record = salvage.record_in(self.origin.source.read(row.start, row.end))
            if all(found := [value or string(record.get(key)) for value, key in zip(found, keys, strict=True)]):
                break
        return found


def best_title(titles: Mapping[str, str]) -> str:
    """`titles` holds the last one of each type of row."""
    return next(filter(None, map(titles.get, TITLES)), "")


def _promote_answered_commands(entries: list[Entry]) -> None:
    """A slash command that the model answered is a prompt, and so is the text that it stands for."""
    for at in [at for at, row in enumerate(entries) if row.kind == COMMAND and row.flags & (TURN | FRESH) == TURN]:
        request = [entries[at]]
        for row in entries[at + 1 : at + _ANSWER_WITHIN]:
            if row.flags & EXPANSION:
                request.append(row)
            elif row.kind in SENT and row.flags & ASIDE == entries[at].flags & ASIDE:
                for part in request if row.kind == REPLY else ():
                    part.kind = PROMPT
                break


def _reply(record: Record, suspects: Suspects) -> Shape:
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
                    suspects.append(("empty-text", index))
                elif not text or text.isspace():
                    text = block["text"]
            elif block_type == "thinking" or block_type == "redacted_thinking":
                thinks = True
                if block_type == "thinking" and not block.get("signature"):
                    suspects.append(("unsigned-thinking", index))
            else:
                acts = True
                if block_type == "tool_use":
                    tools += (_checked(block["id"], str),)
                elif _checked(block_type, str) == "server_tool_use":
                    suspects.append(("server-call", index))
        if acts:
            return REPLY, TURN, reply, tools
    if not text or text.isspace() or text == "No response requested.":
        return (REPLY, TURN | THINKING, reply, ()) if thinks else (NOTICE, TURN, reply, ())
    if record.get("isApiErrorMessage") or ("version" not in record and text.startswith("API Error")):
        return ERROR, TURN | FAILED, None, ()
    return REPLY, TURN, reply, ()


def _user(record: Record, suspects: Suspects) -> Shape:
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
                    suspects.append(("empty-text", index))
                text = text or block["text"]
        if tools:
            return RESULT, TURN, None, tuple(tools)
    if not content:
        suspects.append(("empty-text", None))
    if record.get("isCompactSummary"):
        return SUMMARY, TURN | FRESH, None, ()
    if text.startswith(_NOTICES):
        return NOTICE, TURN, None, ()
    if record.get("isMeta"):
        return NOTICE, TURN | EXPANSION, None, ()
    if text.startswith(_COMMANDS):
        return COMMAND, TURN | (FRESH if "<command-name>/clear<" in text else 0), None, ()
    return PROMPT, TURN, None, ()


def _checked(value: object, type_: type[T]) -> T:
    if not isinstance(value, type_):
        raise TypeError
    return value


def _bookkeeping(type_: object, record: Record) -> Shape:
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


def _oversized_images(record: Record) -> Suspects:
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


def session_record_spending(record: Record) -> tuple[float, float]:
    """Tokens and cost in a record that holds a whole session."""
    places = (record, record.get("usage"))
    tokens = max(total(place, *_RECORD_TOKENS) or total(place, *_RECORD_TOTALS) for place in places)
    return tokens, max(total(place, key) for place in places for key in ("cost", "cost_usd", "total_cost_usd"))
