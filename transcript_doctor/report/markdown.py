"""An export as Markdown that reads as a conversation. Every heading in it is ours, and it loads nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

from ..commands.export import Export
from ..conversation.model import Message, block_text
from ..conversation.records import COMMAND_LINE
from ..core.blocks import Block
from . import captions
from .prose import fenced, literal, prose


def markdown(export: Export) -> Iterator[str]:
    yield f"# {literal(captions.title(export))}\n\n"
    yield from (f"- {label}: {literal(value)}\n" for label, value in captions.facts(export))
    yield from _sections(export.conversation)
    if export.found:
        yield f"\n# {captions.FOUND}\n\n{captions.FOUND_EXPLAINED}\n"
        yield from _sections(export.found)
    for subagent in export.subagents:
        yield f"\n# Subagent {literal(subagent.name)}\n"
        yield from _sections(subagent.messages, is_of_subagent=True)


def _sections(messages: Iterable[Message], is_of_subagent: bool = False) -> Iterator[str]:
    """A heading for each change of speaker or of status."""

    def heading(message: Message) -> str:
        marks = captions.marks(message, is_of_subagent)
        return captions.SPEAKERS[captions.speaker(message)] + (f" ({literal(', '.join(marks))})" if marks else "")

    for text, section in groupby(messages, key=heading):
        yield f"\n## {text}\n"
        yield from (f"\n{_block(block, message)}\n" for message in section for block in message.blocks)


def _block(block: Block, message: Message) -> str:
    if block.kind == "media":
        return literal(block_text(block))
    if block.kind == "thinking":
        return f"> *Thinking*\n\n{prose(block.text)}".replace("\n", "\n> ")
    if block.kind == "call":
        return f"*Tool call: {literal(captions.label(block))}*\n\n{fenced(block.text)}"
    if block.kind == "result" or message.role == "system":
        return f"*{literal(captions.label(block).capitalize())}*\n\n{fenced(block.text)}"
    return fenced(block.text) if block.name == COMMAND_LINE and block.text.startswith("!") else prose(block.text)
