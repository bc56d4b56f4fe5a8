"""Read a TunaCode session, which is one JSON document in the old format (up to 0.1.61) or the new one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...adapter.agent import Agent
from ...adapter.reading import Reading
from ...catalog import schema_problem
from ...core.entry import ASIDE, ERROR, NOTICE, PROMPT, REPLY, RESULT, SUMMARY, SYSTEM, UNREADABLE, Entry, by_position
from ...core.session import InvalidRecord, Origin, Session
from ...values import Record, array, dig, string, total
from .content import call_of, is_old
from .detect import parse_document
from .document import Layout, Span, layout_of, whole_part

TOKENS = ("prompt_tokens", "completion_tokens", "input", "output", "input_tokens", "output_tokens")

_KINDS = {"user": PROMPT, "assistant": REPLY, "tool_result": RESULT}


@dataclass(frozen=True, eq=False, kw_only=True)
class TunaSession(Session):
    document: Record  # of a torn document, only the values that are whole
    torn_line: int  # the line at which the document breaks off; 0 if it parses
    read_to: int  # the offset at which its whole values end
    is_old: bool  # written by 0.1.61 or earlier, which loads a bad message as it is
    tokens: float
    replied_tokens: float

    @property
    def is_refused(self) -> bool:
        """Whether the releases that write this format fail to load the session."""
        return bool(self.torn_line or self.source.has_bom() or (self.invalid and not self.is_old))


def read_session(agent: Agent[TunaSession], origin: Origin, validates: bool = True) -> TunaSession:
    raw, document, torn_line = parse_document(origin.source)
    layout = layout_of(raw)
    if torn_line:
        document, origin = whole_part(raw, layout), replace(origin, read_only="repair does not edit a torn document")
    messages = array(document.get("messages"))
    reading = _TunaReading(agent, origin, raw, document)
    reading.read(layout, validates)
    if validates and not (torn_line or reading.is_old):
        reading.validate_the_rest(layout)
    return TunaSession(
        **reading.finish(),
        id=string(document.get("session_id")),
        project=string(document.get("working_directory")),
        document=document,
        torn_line=torn_line,
        read_to=layout.end,
        is_old=reading.is_old,
        tokens=total(document.get("session_total_usage"), *TOKENS),
        replied_tokens=sum(total(dig(message, "usage"), *TOKENS) for message in messages),
    )


class _TunaReading(Reading):
    def __init__(self, agent: Agent[TunaSession], origin: Origin, raw: bytes, document: Record) -> None:
        super().__init__(agent, origin)
        self.raw = raw
        self.document = document
        self.is_old = dig(document, "session_total_usage", "prompt_tokens") is not None
        self._line, self._counted = 1, 0

    def read(self, layout: Layout, validates: bool) -> None:
        parent = None
        for number, (span, message) in enumerate(zip(layout.items, array(self.document.get("messages")), strict=False)):
            if validates and (problem := self._problem(message)):
                self.invalid.append(InvalidRecord(self._line_at(span[0]), problem))
            for at, (piece, kind, tools) in enumerate(self._pieces(span, message)):
                self.entries.append(row := self._entry(piece, f"#{number}.{at}" if at else f"#{number}", parent, kind))
                row.tools, parent = tools, row.id
        if string(dig(self.document, "compaction", "summary")).strip() and "compaction" in layout.values:
            summary = self._entry(layout.values["compaction"], "#summary", None, SUMMARY)
            summary.flags = ASIDE
            self.entries = sorted([*self.entries, summary], key=by_position)

    def validate_the_rest(self, layout: Layout) -> None:
        if problem := schema_problem("tunacode-document", self.document):
            key = problem.split("`")[1].partition(".")[0]
            self.invalid.append(InvalidRecord(self._line_at(layout.values.get(key, (0, 0))[0]), problem))

    def _problem(self, message: object) -> str | None:
        if not self.is_old and isinstance(message, dict) and is_old(message) and "thought" not in message:
            return "this message has the form of 0.1.61 and earlier"
        return schema_problem("tunacode", message)

    def _entry(self, span: Span, id: str, parent: str | None, kind: str) -> Entry:
        time = string(self.document.get("last_modified"))  # the messages' own times are from a clock with no epoch
        return Entry(self._line_at(span[0]), span[0], span[1] - span[0], id, parent, kind, time)

    def _line_at(self, offset: int) -> int:
        if offset < self._counted:
            self._line, self._counted = 1, 0
        self._line += self.raw.count(b"\n", self._counted, offset)
        self._counted = offset
        return self._line

    def _pieces(self, span: Span, message: Any) -> Iterator[tuple[Span, str, tuple[str, ...]]]:
        """A message is one row, but an old request is a row for each part, as in later releases."""
        if not isinstance(message, dict):
            yield span, UNREADABLE, ()
        elif not is_old(message):
            yield span, *_classify(message)
        elif message.get("kind") == "response":
            parts = [part for part in array(message.get("parts")) if isinstance(part, dict)]
            yield span, REPLY, tuple(filter(None, map(call_of, parts)))
        else:
            places = layout_of(self.raw[slice(*span)], "parts").items
            for (start, end), part in zip(places, array(message.get("parts")), strict=False):
                if isinstance(part, dict) and part.get("part_kind", "system-prompt") != "system-prompt":
                    call = call_of(part)
                    yield (span[0] + start, span[0] + end), RESULT if call else PROMPT, (call,) if call else ()


def _classify(message: Record) -> tuple[str, tuple[str, ...]]:
    kind, content = _KINDS.get(string(message.get("role")), NOTICE), message.get("content")
    if "thought" in message:  # the loader takes it out of the messages
        return SYSTEM, ()
    if kind == RESULT:
        return kind, (string(message.get("tool_call_id")),)
    if kind != REPLY:
        return kind, ()
    calls = tuple(string(block.get("id")) for block in array(content) if dig(block, "type") == "tool_call")
    return (REPLY, calls) if content else (ERROR, ())
