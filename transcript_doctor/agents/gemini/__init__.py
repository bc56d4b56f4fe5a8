"""Gemini CLI: `~/.gemini/tmp/<project>/chats/session-<time>-<first 8 of the id>.jsonl`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ...core.agent import Agent, Match
from ...core.blocks import Block, Role, gist
from ...core.genai_parts import call_block, part_blocks
from ...core.home import Remnant, Summary
from ...core.rescue import Draft, NewSession
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, array, dig, string, total
from .home import GeminiHome, suffix_of
from .rows import DOCUMENT, is_header

if TYPE_CHECKING:
    from .editor import GeminiEditor
    from .loader import GeminiLoader
    from .session import GeminiSession

_TYPES = ("user", "gemini", "info", "error", "warning")
_MESSAGE_KEYS = {"id", "timestamp", "type", "content", "displayContent"}
_EDITS = ("$set", "$patch", "$rewindTo")
_ONE_LINE_DOCUMENT = re.compile(rb'\{\s*"sessionId"\s*:\s*"[^"]*"\s*,\s*"projectHash"')
_FORKS_REPLY = re.compile(rb'"type"\s*:\s*"qwen"')  # Qwen Code's early sessions are otherwise the same
_PEEK = 1 << 16


class Gemini(Agent["GeminiSession"]):
    format = "gemini"
    name = "Gemini CLI"
    opening = _ONE_LINE_DOCUMENT
    home = GeminiHome()

    def match(self, record: Record) -> Match:
        if "projectHash" in record:
            return Match.SURE if is_header(record) else Match.NONE
        if len(record) == 1:  # these are also what an update looks like in MongoDB
            return Match.WEAK if next(iter(record)) in _EDITS else Match.NONE
        if "content" not in record or not self.is_row(record):
            return Match.NONE
        if record["type"] == "gemini" and ("thoughts" in record or "tokens" in record or "toolCalls" in record):
            return Match.SURE
        return Match.WEAK if record.keys() <= _MESSAGE_KEYS else Match.NONE

    def is_row(self, record: Record) -> bool:
        if "timestamp" in record and record.get("type") in _TYPES:
            return isinstance(record.get("id"), str)
        return is_header(record) or (len(record) == 1 and next(iter(record)) in _EDITS)

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records:
            if suffix_of(sample.path) and sample.is_blank_log():
                return Match.SURE
            head = sample.source.read(0, _PEEK)
            if DOCUMENT.match(head) or (sample.path.endswith(".json") and _ONE_LINE_DOCUMENT.match(head)):
                return Match.NONE if _FORKS_REPLY.search(head) else Match.SURE
        match = super().recognise(sample, records)
        if match != Match.WEAK or not records:
            return match
        # With no header: a plain message proves nothing, and an edit nothing, but the two together do.
        more = list(islice(sample.head(), 50))
        has_edits = any(len(each) == 1 for each in more)
        has_messages = any(len(each) > 1 or self._lists_a_message(each) for each in more)
        is_own = all(map(self.match, more)) and has_messages and (has_edits or suffix_of(sample.path))
        return Match.SURE if is_own else Match.NONE

    def _lists_a_message(self, record: Record) -> bool:
        return any(isinstance(each, dict) and self.match(each) for each in array(dig(record, "$set", "messages")))

    def read(self, origin: Origin) -> GeminiSession:
        from . import rules  # noqa: F401  (importing a rule declares it)
        from .reader import GeminiReader

        return GeminiReader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        content = record.get("content")
        if record.get("type") == "gemini":
            return list(_reply_blocks(record))
        from .reader import is_written_by_client, opening_text

        is_typed = record.get("type") == "user" and not is_written_by_client(opening_text(content))
        role: Role = "user" if is_typed else "system"
        return part_blocks(content, role, ("content",))

    def input_tokens(self, record: Record) -> float:
        return total(record.get("tokens"), "input")

    def remnants(self, session: GeminiSession) -> list[Remnant]:
        """A resume writes each reply again as a patch, which outlives the reply's own row."""
        from .reader import is_written_by_client, opening_text, updates_in

        known = {row.id for row in session.entries}
        patches = [(row.line, updates_in(session.record(row).get("$patch", {}))) for row in session.patches]
        lost = [(line, each.get("content")) for line, updates in patches for each in updates if each["id"] not in known]
        spoken = [(line, content) for line, content in lost if not is_written_by_client(opening_text(content))]
        return [Remnant(None, gist(part_blocks(content, "system", ())), "patch", line) for line, content in spoken]

    def summarise(self, sample: Sample) -> Summary:
        """A document parses only as a whole. The time is the one that the cleanup goes by."""
        is_document = DOCUMENT.match(sample.source.read(0, 1000))
        session = self.read(Origin(sample.path, sample.source if is_document else sample.ends()))
        summary = self.summary_of(session)
        return summary._replace(size=sample.source.size, last_active=session.updated or summary.last_active)

    def loader(self, session: GeminiSession) -> GeminiLoader:
        from .loader import GeminiLoader

        return GeminiLoader(session)

    def editor(self, session: GeminiSession) -> GeminiEditor:
        from .editor import GeminiEditor

        return GeminiEditor(session)

    def rescue(self, draft: Draft[GeminiSession]) -> NewSession:
        from .rescue import new_session

        return new_session(draft)


def _reply_blocks(record: Record) -> Iterator[Block]:
    """Thoughts and calls are either among the parts of the content, or else in lists beside it."""
    spoken = part_blocks(record.get("content"), "assistant", ("content",))
    kinds = {block.kind for block in spoken}
    for at, thought in enumerate(array(record.get("thoughts")) if "thinking" not in kinds else ()):
        text = "\n".join(filter(None, (string(dig(thought, key)) for key in ("subject", "description"))))
        yield Block("thinking", "assistant", text, ("thoughts", at))
    yield from spoken
    for at, call in enumerate(array(record.get("toolCalls"))):
        if isinstance(call, dict):
            made = call_block(call, ("toolCalls", at))
            if "call" not in kinds:
                yield made
            for block in part_blocks(call.get("result"), "tool", ("toolCalls", at, "result")):
                if block.kind != "media" and block.call in ("", made.call):
                    yield block._replace(kind="result", name=made.name, call=made.call)
