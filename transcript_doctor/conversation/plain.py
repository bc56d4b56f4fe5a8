"""The filter behind `--text-only`: prompts, replies and summaries as plain text, with a line for each tool call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..core.blocks import Block
from ..core.entry import ATTACHMENT, ERROR
from ..core.tally import Tally
from ..words import shortened
from .fit import LONG_ARGUMENTS, MEDIA, OUTPUTS
from .model import Message, Speaker
from .size import media_bytes, size_in_bytes

SEALED_SUMMARIES = "encrypted summaries"

_ARGUMENTS_LENGTH = 200
# Of the text that a client writes, these kinds say what the task is. An extension's message has no name.
_PART_OF_THE_TASK = ("", "summary", "expanded prompt", "skill", "attached file", "message from another agent")


def as_plain_text(messages: Iterable[Message], tally: Tally) -> Iterator[Message]:
    """Each message as the user's, the assistant's or a summary, with one block of text. Others are left out."""
    for message in messages:
        if message.row and message.row.kind == ERROR:
            continue
        if text := "\n\n".join(filter(None, (_text_of(block, message, tally) for block in message.blocks))):
            role: Speaker = message.role if message.role in ("assistant", "summary") else "user"
            yield with_text(message._replace(role=role), text)


def with_text(message: Message, text: str) -> Message:
    return message._replace(blocks=[Block("text", "assistant" if message.role == "assistant" else "user", text, ())])


def joined(messages: Iterable[Message], longest: float = float("inf")) -> Iterator[Message]:
    """Plain messages, with each run by one speaker and of one fate as one message of at most `longest` characters."""
    run: list[Message] = []
    length = 0
    for message in messages:
        size = len(message.text) + 2
        if run and ((run[0].role, run[0].fate) != (message.role, message.fate) or length + size > longest):
            yield _as_one(run)
            run, length = [], 0
        run.append(message)
        length += size
    if run:
        yield _as_one(run)


def _as_one(run: list[Message]) -> Message:
    return with_text(run[0], "\n\n".join(message.text for message in run))


def _text_of(block: Block, message: Message, tally: Tally) -> str:
    if block.kind == "call":
        return _call_line(block, tally)
    if block.kind == "media":
        return _media_line(block, message, tally)
    if block.kind == "text" and (message.role != "system" or _is_part_of_the_task(block, message)):
        return block.text if block.text.strip() else ""
    what = {"result": OUTPUTS, "thinking": "thinking blocks"}.get(block.kind, "texts that the client added")
    tally.add(what, size_in_bytes(block.text))
    return ""


def _is_part_of_the_task(block: Block, message: Message) -> bool:
    """Instructions in a row of the conversation are a command's text. Those in an attachment are sent anew anyway."""
    is_attached = message.row is not None and message.row.kind == ATTACHMENT
    return block.name in _PART_OF_THE_TASK or (block.name == "instructions" and not is_attached)


def _call_line(block: Block, tally: Tally) -> str:
    arguments = shortened(block.text, _ARGUMENTS_LENGTH)
    if len(block.text) > _ARGUMENTS_LENGTH:
        tally.add(LONG_ARGUMENTS, max(0, size_in_bytes(block.text) - size_in_bytes(arguments)))
    return f"[Called {shortened(block.name, 60) or 'a tool'}: {arguments}]"


def _media_line(block: Block, message: Message, tally: Tally) -> str:
    size = media_bytes(message.row, message.blocks) if message.row else 0
    if message.role == "summary" and block.name == "encrypted summary":
        tally.add(SEALED_SUMMARIES, size)
        return "[The summary was encrypted, and was left out here.]"
    tally.add(MEDIA, size)
    return "[An image or a file was left out here.]" if message.role == "user" else ""
