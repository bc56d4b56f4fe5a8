"""Claude Code's records as entries. This loop runs for every line, so it is written for speed."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from ...adapter.agent import Agent
from ...adapter.gaps import UNKNOWN_PARENT
from ...adapter.reading import Reading
from ...adapter.versions import release_number
from ...catalog import schema_problem
from ...core.entry import ASIDE, BOUNDARY, HIDDEN, UNREADABLE, Entry
from ...core.session import Compaction, InvalidRecord, Origin
from ...storage import salvage
from ...values import Record, dig, string, total
from .behaviours import NEWEST_RUN
from .clients import LARGE
from .detect import CHAINED, session_record_spending
from .flags import REFORMATTED, SLASH, SUSPECT, UNKNOWN
from .kept import Kept
from .session import ClaudeSession, Pointer
from .shapes import shape_of_bookkeeping, shape_of_reply, shape_of_user
from .slash_commands import promote_answered

# The key of the title in each type of row. The preferred type comes first.
TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}

_AS_WRITTEN = (b'{"parentUuid":"', b'{"parentUuid":n')
_MODEL_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
# Reading a message that has the wrong shape raises one of these. Only then is the schema asked what is wrong.
_WRONG_SHAPE = (KeyError, TypeError, AttributeError)


class Reader(Reading):
    def __init__(self, agent: Agent[ClaudeSession], origin: Origin) -> None:
        super().__init__(agent, origin)
        self.pointers: list[tuple[str, bool, int]] = []  # id, whether explicit, and how many entries precede it
        self.kept: Kept | None = None
        self.flags_met = 0
        self.titles: dict[str, str] = {}
        self.tokens = self.cost = 0.0

    def session(self) -> ClaudeSession:
        writer, last = self._read()
        if release_number(writer) > release_number(NEWEST_RUN):  # a later release knows the types that it writes
            for row in [row for row in self.entries if row.flags & UNKNOWN]:
                row.flags &= ~UNKNOWN
        if self.flags_met & SLASH:
            promote_answered(self.entries)
        id, project = self._last_field("sessionId", last), self._last_field("cwd", last)
        return ClaudeSession(
            pointer=self._last_pointer(),
            **self.finish(),
            id=id,
            title=best_title(self.titles),
            project=project,
            writer=writer,
            kept=self._with_forked_ids(self.kept) if self.kept else None,
            has_suspects=bool(self.flags_met & SUSPECT),
            has_reformatted=bool(self.flags_met & REFORMATTED),
            has_generated_title=bool(self.titles.get("ai-title")),
            tokens=self.tokens,
            cost=self.cost,
        )

    def _read(self) -> tuple[str, Record]:
        """Returns the version that wrote last, and the record of the last row."""
        add, new_entry = self.entries.append, object.__new__
        large = self.origin.source.size > LARGE
        previous_id: str | None = None
        writer, flags_met = None, 0
        last: Record = {}
        id: Any
        for line, start, raw, record, flags in self.rows():
            type_ = record.get("type")
            if type_ == "assistant":
                shape_of = shape_of_reply
            elif type_ == "user":
                shape_of = shape_of_user
            elif record.get("uuid") is not None and ("parentUuid" in record or string(type_) in CHAINED):
                shape_of = shape_of_bookkeeping
            else:
                self._note_metadata(record)
                continue
            # The fields are set here because a call of `Entry.__init__` takes twice as long.
            entry = new_entry(Entry)
            try:
                kind, more, entry.reply, entry.tools = shape_of(record)
            except _WRONG_SHAPE:
                kind, more, entry.reply, entry.tools = UNREADABLE, 0, None, ()
            if record.get("isSidechain"):
                more |= ASIDE
            if large and not raw.startswith(_AS_WRITTEN):
                more |= REFORMATTED
            flags_met |= more
            entry.line = line
            entry.start = start
            entry.size = len(raw)
            entry.kind = kind
            entry.flags = flags | more
            id = record.get("uuid")
            entry.id = id
            entry.time = time = record.get("timestamp", "")
            add(entry)
            if (parent := record.get("parentUuid")) == previous_id:
                entry.parent = previous_id  # Sharing one string object saves a sixth of the memory.
                has_odd_parent = False
            else:
                entry.parent = parent
                has_odd_parent = parent is not None and type(parent) is not str
            if has_odd_parent or type(id) is not str or not id or type(time) is not str or kind == UNREADABLE:
                self._note_irregular(entry, record)
            if kind == BOUNDARY and not more & ASIDE:
                self._note_compaction(entry, record)
            writer = record.get("version", writer)
            last = record
            previous_id = entry.id
        self.flags_met = flags_met
        return string(writer), last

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

    def _with_forked_ids(self, kept: Kept) -> Kept:
        """Add the new id of each kept row, if the session is a fork.

        The SDK's fork gives each row a new id and records the old one, but does not update the ids that a compaction
        lists.
        """
        present = {row.id for row in self.entries}
        if kept.named() <= present or "forkedFrom" not in self._record(kept.boundary):
            return kept
        renewed = {string(dig(self._record(row), "forkedFrom", "messageUuid")): row.id for row in self.entries}
        forked_ids = {old: new for old, new in renewed.items() if old and old not in present}
        return kept._replace(forked_ids=forked_ids) if kept.named() & forked_ids.keys() else kept

    def _record(self, row: Entry) -> Record:
        return salvage.record_in(self.origin.source.read(row.start, row.end))

    def _last_pointer(self) -> Pointer | None:
        """A pointer stays explicit until it moves or another row is written."""
        if not self.pointers:
            return None
        id = self.pointers[-1][0]
        unmoved = takewhile(lambda pointer: pointer[0] == id, reversed(self.pointers))
        set_at = next((rows for _, explicit, rows in unmoved if explicit), None)
        return Pointer(id, set_at is not None and all(row.flags & ASIDE for row in self.entries[set_at:]))

    def _last_field(self, key: str, last: Record) -> str:
        if value := string(last.get(key)):
            return value
        return next(filter(None, (string(self._record(row).get(key)) for row in self.entries[:-20:-1])), "")


def best_title(titles: Mapping[str, str]) -> str:
    """The title to show. `titles` holds the latest title from each type of row."""
    return next(filter(None, map(titles.get, TITLES)), "")
