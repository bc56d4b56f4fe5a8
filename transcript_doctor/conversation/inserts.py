"""Tell the text that a client inserted into a prompt from the text that the user typed.

Clients add text before and after a prompt. The same markup in the middle of a prompt is something that the user
quoted, so it stays the user's.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice

from ..core.blocks import Block
from .records import COMMAND_LINE, typed_text

_MOST_INSERTS = 200  # before one prompt; a pattern may search the whole text for each, so this bounds the time
_SPACE = re.compile(r"\s*")


class Inserts:
    """What one client inserts. Each mapping gives the kind of text in a word or two, which becomes the block's name.

    `tags` are elements, such as `<note>…</note>`, at either end of a prompt. `openings` are patterns for text at its
    start. `endings` are patterns for the start of a line from which on all text is the client's.
    """

    def __init__(
        self,
        tags: Mapping[str, str] | None = None,
        openings: Mapping[str, str] | None = None,
        endings: Mapping[str, str] | None = None,
    ) -> None:
        self.tags, self.openings, self.endings = tags or {}, openings or {}, endings or {}

    @cached_property
    def _openings(self) -> list[tuple[re.Pattern[str], str]]:
        """Patterns are compiled at first use, because a scan imports this module and needs none of them."""
        elements = {rf"<{tag}(?:\s[^<>]*)?>.*?</{tag}>": name for tag, name in self.tags.items()}
        return [(re.compile(pattern, re.DOTALL), name) for pattern, name in {**self.openings, **elements}.items()]

    def separated(self, blocks: Iterable[Block]) -> list[Block]:
        """The blocks, with each text of the user's split by author. Only white space at the cuts is dropped."""
        result: list[Block] = []
        ending = ""
        for block in blocks:
            if not is_typed(block):
                result.append(block)
            elif ending:
                result.append(by_client(block, ending))
            else:
                end, ending = self._ending_in(block.text)
                result += self._split(block, end)
                if ending:
                    result.append(by_client(block, ending, block.text[end:].strip()))
        return result

    def _ending_in(self, text: str) -> tuple[int, str]:
        matches = ((re.search(f"(?m)^(?:{pattern})", text), name) for pattern, name in self.endings.items())
        return min(((match.start(), name) for match, name in matches if match), default=(len(text), ""))

    def _split(self, block: Block, end: int) -> list[Block]:
        """The block's text up to `end`, as the inserts before the typed text, that text, and the inserts after it."""
        leading = list(islice(self._leading(block.text, end), _MOST_INSERTS))
        start = leading[-1][0] if leading else 0
        trailing = list(self._trailing(block.text, start, end))[::-1]
        end = trailing[0][0] if trailing else end
        if (start, end) == (0, len(block.text)):
            return [block]
        before, after = ([by_client(block, name, text) for _, text, name in side] for side in (leading, trailing))
        typed = block.text[start:end].strip()
        return [*before, block._replace(text=typed), *after] if typed else before + after

    def _leading(self, text: str, end: int) -> Iterator[tuple[int, str, str]]:
        """Where each insert at the start of the text ends, with its text and its name."""
        at = 0
        while space := _SPACE.match(text, at, end):
            matches = ((pattern.match(text, space.end(), end), name) for pattern, name in self._openings)
            if not (found := next(((match, name) for match, name in matches if match), None)):
                return
            at = found[0].end()
            yield at, found[0][0].strip(), found[1]

    def _trailing(self, text: str, start: int, end: int) -> Iterator[tuple[int, str, str]]:
        """Where each element that ends the text begins, the last one first. It must begin a line."""
        while True:
            while end > start and text[end - 1].isspace():
                end -= 1
            tag = next((tag for tag in self.tags if text.endswith(f"</{tag}>", start, end)), None)
            if not tag or (begin := text.rfind(f"\n<{tag}>", start, end)) < 0:
                return
            yield begin, text[begin + 1 : end], self.tags[tag]
            end = begin


def is_typed(block: Block) -> bool:
    """Whether the block is text that so far counts as the user's, and is no command."""
    return block.kind == "text" and block.role == "user" and not block.name


def by_client(block: Block, name: str, text: str | None = None) -> Block:
    """The block, or this part of its text, as the client's. Media keeps its own name."""
    name = name if block.kind == "text" else block.name
    return block._replace(role="system", name=name, text=block.text if text is None else text)


def all_by_client(blocks: Iterable[Block], name: str) -> list[Block]:
    """For a record that the client wrote in the user's or the model's voice. Calls and results keep their authors."""
    return [by_client(block, name) if block.role != "tool" and block.kind != "call" else block for block in blocks]


def command_line(block: Block, text: str) -> Block:
    """A command as the user typed it, in place of the markup in which the client stored it."""
    return block._replace(role="user", name=COMMAND_LINE, text=text)


def expanded_from(typed: list[Block], sent: list[Block]) -> list[Block]:
    """For a client that stores what the user typed beside what it made of that, such as a custom command's text."""
    if typed_text(typed).split() in ([], typed_text(sent).split()):
        return sent
    texts = [block for block in typed if is_typed(block)]
    return [*texts, *(by_client(block, "expanded prompt") if is_typed(block) else block for block in sent)]
