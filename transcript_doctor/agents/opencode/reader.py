"""An assembled session as entries. OpenCode has no links, so each message follows the one before it."""

from __future__ import annotations

from dataclasses import replace

from ...adapter.agent import Agent
from ...adapter.reading import Reading
from ...core.entry import COMMAND, ERROR, NOTICE, PROMPT, REPLY, SUMMARY, SYSTEM, THINKING, Entry
from ...core.session import InvalidRecord, Origin
from ...storage.sample import Sample
from ...values import Record, dig, mapping, string, timestamp
from .assembly import created, is_in_future
from .conform import first_problem
from .content import blocks_of, is_finished_summary, parts_of, was_refused
from .database import READ_ONLY, given_title
from .detect import HEADER_KEY
from .document import document_session
from .places import tree_of
from .session import CRASHES, HAS_BLANK_TEXT, HAS_MEDIA, UNSTORED, OpenCodeSession, Summarising
from .shapes import MESSAGES
from .tree import tree_session


def read_session(agent: Agent[OpenCodeSession], origin: Origin) -> OpenCodeSession:
    source = origin.source
    is_assembled = origin.in_database or source.read(2, 2 + len(HEADER_KEY)) == HEADER_KEY.encode()
    if not is_assembled and Sample(origin.path, source, agent.is_row).is_document():
        source = tree_session(origin.path) if tree_of(origin.path) else document_session(source)
    return _Reader(agent, replace(origin, source=source, read_only=READ_ONLY)).session()


class _Reader(Reading):
    def __init__(self, agent: Agent[OpenCodeSession], origin: Origin) -> None:
        super().__init__(agent, origin)
        self.header: Record = {}
        self.generation = 1
        self.by_id: dict[str, Entry] = {}
        self.requests: dict[str, tuple[Entry, str]] = {}  # each message that asks for a summary, with its tail's id
        self.summaries: list[Summarising] = []
        self.damage: dict[Entry, Record] = {}
        self.times: dict[Entry, float] = {}
        self.last_answered: Entry | None = None
        self.speaks_to_anthropic = False

    def session(self) -> OpenCodeSession:
        for line, start, raw, record, flags in self.rows():
            if HEADER_KEY in record and not self.header:
                self.header, self.generation = record, 2 if record.get("generation") == 2 else 1
            else:
                self._add(Entry(line, start, len(raw), string(record.get("id")), None, SYSTEM, flags=flags), record)
        info = mapping(self.header.get("info"))
        return OpenCodeSession(
            **self.finish(),
            id=string(info.get("id")),
            title=given_title(info),
            project=string(info.get("directory")),
            writer=string(info.get("version")),
            header={**self.header, "info": info},
            generation=self.generation,
            summaries=self.summaries,
            damage=self.damage,
            in_future=self._in_future(),
            first_undone=self._first_undone(mapping(info.get("revert"))),
            last_answered=self.last_answered,
            speaks_to_anthropic=self.speaks_to_anthropic,
        )

    def _add(self, entry: Entry, message: Record) -> None:
        if not entry.id or entry.id in self.by_id:
            entry.id = f"{entry.id}#{len(self.entries)}"
        entry.parent = self.entries[-1].id if self.entries else None
        self.entries.append(entry)
        self.by_id[entry.id] = entry
        if time := created(message):
            entry.time = timestamp(time / 1000)
            self.times[entry] = time
        self._classify(entry, message)
        self._note_compaction(entry, message)
        if damage := mapping(message.get("damage")):
            self.damage[entry] = damage
            entry.flags |= UNSTORED if damage.get("unsent") else 0
        # The releases that wrote the old tree check nothing, and a rescue mends what later ones demand.
        elif "tree" not in self.header and (problem := first_problem(message, MESSAGES[self.generation])):
            self.invalid.append(InvalidRecord(entry.line, problem, entry))
            entry.flags |= CRASHES if self.generation == 2 or any(map(_crashes, parts_of(message))) else 0

    def _classify(self, entry: Entry, message: Record) -> None:
        blocks, parts = blocks_of(message), parts_of(message)
        kinds = {block.kind for block in blocks if block.text.strip() or block.kind == "media"}
        role = message.get("role" if self.generation == 1 else "type")
        if was_refused(message):
            entry.kind = ERROR
        elif role == "assistant" and (kinds or dig(message, "damage", "incomplete")):
            entry.kind, self.last_answered = REPLY, entry
            entry.tools = tuple(block.call for block in blocks if block.kind == "call")
            entry.flags |= THINKING if kinds == {"thinking"} else 0
        elif role == "shell":
            entry.kind = SYSTEM if dig(message, "metadata", "background") is True else COMMAND
        elif role == "user" and (kinds or dig(message, "damage", "incomplete")):
            entry.kind = NOTICE if parts and all(part.get("synthetic") for part in parts) else PROMPT
        elif role in ("synthetic", "system", "skill"):
            entry.kind = NOTICE
        is_signed = any(map(has_signature, parts))
        self.speaks_to_anthropic |= is_signed
        entry.flags |= HAS_MEDIA if "media" in kinds else 0
        # Beside signed thinking the API takes blank text, and the client even puts a space there itself.
        if not is_signed and any(block.kind == "text" and block.text.isspace() for block in blocks):
            entry.flags |= HAS_BLANK_TEXT

    def _note_compaction(self, entry: Entry, message: Record) -> None:
        if message.get("type") == "compaction" and message.get("status") == "completed":
            request, tail = entry, string(dig(message, "metadata", "keepID"))
            has_text = bool(string(message.get("summary")).strip() or dig(message, "native", "messages"))
        elif is_finished_summary(message) and string(message.get("parentID")) in self.requests:
            request, tail = self.requests[message["parentID"]]
            has_text = any(block.kind == "text" and block.text.strip() for block in blocks_of(message))
        else:
            for part in (part for part in parts_of(message) if part.get("type") == "compaction"):
                self.requests[entry.id] = entry, string(part.get("tail_start_id"))
            return
        entry.kind, entry.flags = SUMMARY if has_text else SYSTEM, entry.flags & ~THINKING
        self.summaries.append(Summarising(request, entry, tail, not has_text))

    def _in_future(self) -> list[Entry]:
        """Version 2 numbers its messages, so their times do no harm."""
        if self.generation == 2 or not is_in_future(max(self.times.values(), default=0)):
            return []
        return [row for row, time in self.times.items() if is_in_future(time)]

    def _first_undone(self, revert: Record) -> Entry | None:
        """An undo that names a part keeps the beginning of that message, so the message counts as kept."""
        named = self.by_id.get(string(revert.get("messageID")))
        if named and revert.get("partID"):
            return next((row for row in self.entries if row.parent == named.id), None)
        return named


def has_signature(part: Record) -> bool:
    if part.get("type") != "reasoning":
        return False
    marks = part.get("metadata", part.get("native"))
    return bool(dig(marks, "anthropic", "signature") or dig(marks, "signature"))


def _crashes(part: Record) -> bool:
    """Whether version 1 throws an error when it turns this part into a request."""
    if part.get("type") != "tool":
        return False
    state = part.get("state")
    if not isinstance(state, dict):
        return True
    return state.get("status") == "completed" and (state.get("time") is None or state.get("output") is None)
