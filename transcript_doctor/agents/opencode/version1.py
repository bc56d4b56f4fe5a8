"""A session in the tables `message` and `part`. What they have lost is taken from `event`, which logs every write."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ...values import Record, array, dig, mapping, string, total
from .assembly import created, in_order, mark, parsed, surviving_text
from .tables import Tables, number, text

_SAYING_SOMETHING = ("text", "reasoning", "tool", "file", "compaction", "subtask")
_ONLY_IN_REPLIES = ("step-start", "step-finish", "reasoning", "tool")
# Each is a table, the columns that it must have, and a query that goes through one of its indexes or to its last page.
_PROBES = [
    ("part", "", "SELECT count(*) FROM part WHERE message_id IN (SELECT message_id FROM part WHERE session_id = ?)"),
    ("event", "aggregate_id seq", "SELECT max(seq) FROM event WHERE aggregate_id = ?"),
    ("event", "aggregate_id type", "SELECT max(type) FROM event WHERE aggregate_id = ?"),
    ("event_sequence", "aggregate_id seq", "SELECT seq FROM event_sequence WHERE aggregate_id = ?"),
    *((table, "id", f"SELECT max(id) FROM {table}") for table in ("message", "part", "event")),
    *((table, "", f"SELECT max(rowid) FROM {table}") for table in ("message", "part", "event")),
]


class Stored:
    """The rows of one session, from the database or from the old tree."""

    def __init__(self) -> None:
        self.messages: dict[str, Record] = {}  # by id, in the order of their writing
        self.parts: dict[str, dict[str, Record]] = {}  # by the message's id, and then by their own
        self.unreadable: set[str] = set()  # the ids of the rows that do not parse, and for which a stand-in is held
        self.restored: set[str] = set()  # the ids of the rows that were taken from the log

    def add_message(self, id: str, data: object, time: float = 0) -> None:
        if (message := parsed(data)) is None:
            self.unreadable.add(id)
            message = {"time": {"created": time}}
        elif time and time != created(message):  # The client orders the messages by this time.
            message["time"] = {**mapping(message.get("time")), "created": time}
        message.pop("damage", None)
        self.messages[id] = message

    def add_part(self, id: str, message_id: str, data: object) -> None:
        if (part := parsed(data)) is None:
            self.unreadable.add(id)
            is_thinking = isinstance(data, bytes) and b'"reasoning"' in data[:40]
            part = {"type": "text", "text": "" if is_thinking else surviving_text(data)}
        self.parts.setdefault(message_id, {})[id] = part

    def seems_incomplete(self, output_tokens: float) -> bool:
        """Whether the log is worth reading. `output_tokens` is the total that the session's own row gives."""
        named = (message.get("parentID") for message in self.messages.values() if "parentID" in message)
        counted = sum(total(message.get("tokens"), "output") for message in self.messages.values())
        return (
            bool(self.unreadable or self.parts.keys() - self.messages.keys())
            or counted < output_tokens
            or any(string(id) not in self.messages for id in named)
            or any(_lacks_parts(message, self.parts.get(id, {}).values()) for id, message in self.messages.items())
        )

    def restore_from(self, events: Iterable[Record]) -> None:
        """The last event for an id is a copy of its row, unless a later event says that the row was removed."""
        messages: dict[str, Record] = {}
        parts: dict[str, Record] = {}
        removed: set[str] = set()
        for event in events:
            message, part = mapping(event.get("info")), mapping(event.get("part"))
            if "role" in message and self._wants(id := string(message.get("id")), self.messages):
                messages[id] = message
            elif part and self._wants(id := string(part.get("id")), self.parts.get(string(part.get("messageID")), {})):
                parts[id] = part
            elif not (message or part):
                removed.add(string(event.get("partID")) or string(event.get("messageID")))
        for id in messages.keys() - removed:
            self.restored.add(id)
        self.messages |= {id: message for id, message in messages.items() if id in self.restored}
        for id, part in parts.items():
            owner = string(part.get("messageID"))
            if id not in removed and owner not in removed:
                self.parts.setdefault(owner, {})[id] = part
                self.restored.add(id)

    def _wants(self, id: str, stored: Collection[str]) -> bool:
        return bool(id) and (id in self.unreadable or id not in stored)

    def records(self) -> list[Record]:
        """Each message with its parts and its damage, in order."""
        orphans = sorted(self.parts.keys() - self.messages.keys())
        answered = {string(message.get("parentID")) for message in self.messages.values()}
        records = in_order([self._record(id, id in answered) for id in self.messages])
        for id in orphans:  # Nothing gives the time of such a message, but ids rise with time.
            place = max((at + 1 for at, record in enumerate(records) if record["id"] < id), default=0)
            records.insert(place, self._record(id, False))
        return records

    def _record(self, id: str, is_answered: bool) -> Record:
        by_id = self.parts.get(id, {})
        parts = [_without_ids(by_id[each]) for each in sorted(by_id)]
        record = {"id": id, **_without_ids(self.messages.get(id, {})), "parts": parts}
        if id not in self.messages or id in self.unreadable - self.restored:
            record["role"] = "assistant" if any(part.get("type") in _ONLY_IN_REPLIES for part in parts) else "user"
        if self.unreadable and (unreadable := self.unreadable & {id, *by_id}):
            mark(record, "unreadable", *(["incomplete"] if unreadable - self.restored - {id} else []))
        content = {each for each, part in by_id.items() if part.get("type") in _SAYING_SOMETHING}
        missing = self.restored.intersection([id, *content]) - self.unreadable
        if id in missing or id not in self.messages or (content and content == missing):
            mark(record, "missing", "unsent")
        elif missing:
            mark(record, "missing")
        elif not parts and (is_answered or _has_answered(record)):
            mark(record, "missing", "unsent", "incomplete")
        return record


def _has_answered(message: Record) -> bool:
    return bool(message.get("finish") and total(message.get("tokens"), "output") and not message.get("error"))


def _lacks_parts(message: Record, parts: Collection[Record]) -> bool:
    """A prompt has a part. A whole reply has one for its start, one for its end, and its text or calls between them."""
    if message.get("role") != "assistant":
        return not parts
    types = {string(part.get("type")) for part in parts}
    expected = {"step-start", "step-finish", "tool" if message.get("finish") == "tool-calls" else "text"}
    return _has_answered(message) and not expected <= types


def _without_ids(row: Record) -> Record:
    return {key: value for key, value in row.items() if key not in ("id", "sessionID", "messageID")}


def stored_rows(tables: Tables, id: str) -> Stored:
    stored = Stored()
    for row in tables.rows("message", "id time_created data", "session_id", id):
        stored.add_message(text(row["id"]), row["data"], number(row["time_created"]))
    for row in tables.rows("part", "id message_id data", "session_id", id):
        stored.add_part(text(row["id"]), text(row["message_id"]), row["data"])
    return stored


def read_messages(tables: Tables, id: str, output_tokens: float) -> tuple[list[Record], int]:
    """The session's messages, and how many rows the log gave back. The log is huge, so it is read only on suspicion."""
    stored = stored_rows(tables, id)
    _probe_other_pages(tables, id)
    if tables.has("event", "aggregate_id", "seq", "data") and (
        tables.damaged or stored.seems_incomplete(output_tokens)
    ):
        # The events are read one by one, so that they need not fit in memory and a damaged page costs only its own.
        numbers = tables.evidence("SELECT rowid FROM event WHERE aggregate_id = ? ORDER BY seq", id) or ()
        rows = (tables.evidence("SELECT data FROM event WHERE rowid = ?", each) for (each,) in numbers)
        stored.restore_from(parsed(row[0][0]) or {} for row in rows if row)
    return stored.records(), len(stored.restored - stored.unreadable)


def _probe_other_pages(tables: Tables, id: str) -> None:
    """Touch the pages that the client's next prompt needs and our reading does not, so that damage there is noted."""
    for table, columns, query in _PROBES:
        if tables.has(table, *columns.split()):
            list(tables.stream(table, query, *[id] * query.count("?")))


def is_sequence_behind(tables: Tables, id: str) -> bool:
    """Whether the next event of the session would get a number that is taken. Only the indexes are searched."""
    last = tables.evidence("SELECT seq FROM event WHERE aggregate_id = ? ORDER BY seq DESC LIMIT 1", id)
    counter = tables.evidence("SELECT seq FROM event_sequence WHERE aggregate_id = ?", id) if last else None
    if not last or counter is None:
        return False
    return not counter or number(counter[0][0]) < number(last[0][0])


def first_prompt(tables: Tables, id: str) -> str:
    first = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id LIMIT 1"
    rows = tables.evidence(f"SELECT data FROM part WHERE message_id = ({first}) ORDER BY id", id)
    parts = (parsed(data) for (data,) in array(rows))
    return next((string(dig(part, "text")) for part in parts if dig(part, "text") and not dig(part, "synthetic")), "")
