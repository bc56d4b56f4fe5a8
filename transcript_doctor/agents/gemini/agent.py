"""The parts of Gemini CLI, put together."""

from __future__ import annotations

from collections.abc import Iterator

from ...adapter.abilities import CountsTokens, RepeatsMessages, WritesNewSessions
from ...adapter.agent import Agent
from ...adapter.authorship import SummarisesSample
from ...adapter.genai_parts import call_block, part_blocks
from ...adapter.home import Remnant, Summary
from ...adapter.rescue import Draft, NewSession
from ...conversation.summaries import summary_of
from ...core.blocks import Block, Role
from ...core.entry import Entry
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, array, dig, string, total
from .authors import GeminiAuthors
from .detect import GeminiDetector
from .editor import GeminiEditor
from .home import HOME
from .loader import GeminiLoader
from .reader import GeminiReader, is_written_by_client, opening_text
from .requests import GeminiRequests
from .rescue import new_session
from .rows import is_indented_document
from .rules import CHECKS, patches_without_messages
from .session import GeminiSession
from .subagents import GeminiSubagents
from .writer import GeminiWriter


class Gemini(
    GeminiDetector,
    GeminiAuthors,
    GeminiSubagents,
    SummarisesSample,
    Agent[GeminiSession],
    GeminiRequests,
    CountsTokens[GeminiSession],
    RepeatsMessages[GeminiSession],
    WritesNewSessions[GeminiSession],
    GeminiWriter,
):
    home = HOME
    checks = CHECKS

    def read(self, origin: Origin) -> GeminiSession:
        return GeminiReader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        content = record.get("content")
        if record.get("type") == "gemini":
            return list(_reply_blocks(record))
        is_typed = record.get("type") == "user" and not is_written_by_client(opening_text(content))
        role: Role = "user" if is_typed else "system"
        return part_blocks(content, role, ("content",))

    def input_tokens(self, session: GeminiSession, row: Entry) -> float:
        return total(session.record(row).get("tokens"), "input")

    def output_tokens(self, session: GeminiSession, row: Entry) -> float:
        return total(session.record(row).get("tokens"), "output")

    def remnants(self, session: GeminiSession) -> list[Remnant]:
        return patches_without_messages(session)

    def summarise(self, sample: Sample) -> Summary:
        """A document parses only as a whole. The time is the one that the cleanup goes by."""
        is_document = is_indented_document(sample.source)
        session = self.read(Origin(sample.path, sample.source if is_document else sample.ends()))
        summary = summary_of(session)
        return summary._replace(size=sample.source.size, last_active=session.updated or summary.last_active)

    def loader(self, session: GeminiSession) -> GeminiLoader:
        return GeminiLoader(session)

    def editor(self, session: GeminiSession) -> GeminiEditor:
        return GeminiEditor(session)

    def rescue(self, draft: Draft[GeminiSession]) -> NewSession:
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
                if block.call not in ("", made.call):
                    continue
                is_media = block.kind == "media"
                yield (block if is_media else block._replace(kind="result", name=made.name))._replace(call=made.call)


AGENT = Gemini()
