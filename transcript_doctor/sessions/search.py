"""Search a session's title, prompts and replies for words, in any order and letter case."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate, islice
from typing import Any

from ..adapter.agent import Agent
from ..adapter.home import Summary
from ..conversation.records import searchable_text
from ..core.session import Origin
from ..storage import salvage
from ..storage.lines import line_blocks
from ..storage.packing import unpacked_name

# Given a word, this yields the texts of a session that may hold it.
Texts = Callable[[str], Iterable[str]]

_FOLDED_FROM = {"ss": "\N{LATIN SMALL LETTER SHARP S}", "\u03c3": "\N{GREEK SMALL LETTER FINAL SIGMA}"}
_SHORTEST_PART_OF_ID = 4  # A shorter word, such as "add", would be found in many ids by chance.
_TEXTS_FOR_A_BETTER_MATCH = 30
_BEFORE, _LENGTH = 24, 160  # how many characters a match has before its first word, and in all


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


def words_in(query: str) -> list[str]:
    return list(dict.fromkeys(folded(query).split()))


def match_in(summary: Summary, words: list[str], texts: Texts) -> str | None:
    """The text around the words, or None unless the session has them all. They may lie in different messages."""
    names = folded(" ".join([summary.title, *summary.aliases]))
    in_id = {word for word in words if len(word) >= _SHORTEST_PART_OF_ID and word in summary.id.casefold()}
    # The longest word is likely the rarest, and one absent word ends the search.
    missing = sorted((word for word in words if word not in names and word not in in_id), key=len, reverse=True)
    found: list[str] = []
    unread: Iterator[str] = iter(())
    while missing:
        unread = iter(texts(missing[0]))
        if (text := next((text for text in unread if missing[0] in text.casefold()), None)) is None:
            return None
        found.append(text)
        missing = [word for word in missing if word not in text.casefold()]
    if found and len(words) > 1:  # A later message may have more of the words together.
        found += islice(unread, _TEXTS_FOR_A_BETTER_MATCH)
    return _excerpt(max(found or [summary.title], key=lambda text: _closeness(folded(text), words)), words)


def _closeness(text: str, words: list[str]) -> tuple[bool, int]:
    return " ".join(words) in text, sum(word in text for word in words)


def _excerpt(text: str, words: list[str]) -> str:
    """The part of the text where most of the words stand together, on one line."""
    text = " ".join(text.split())
    lowered = text.casefold()
    starts = [at for each in (" ".join(words), *words) if (at := lowered.find(each)) >= 0]
    at = max(starts, key=lambda at: _closeness(lowered[at : at + _LENGTH - _BEFORE], words), default=0)
    if len(lowered) != len(text):  # Folding has made some letters longer.
        at = bisect_right(list(accumulate(len(letter.casefold()) for letter in text[: at + 1])), at)
    start = 0 if at <= _BEFORE else text.find(" ", at - _BEFORE, at) + 1 or at - _BEFORE
    end = start + _LENGTH
    return f"{'...' if start else ''}{text[start:end]}{'...' if end < len(text) else ''}"


def texts_of(agent: Agent[Any], origin: Origin) -> Texts:
    """The prompts and replies of a stored session. In a log, only the lines whose bytes spell the word are parsed."""

    @cache
    def in_document() -> list[str]:
        session = agent.read(origin)
        return [searchable_text(agent, session.record(row)) for row in session.entries]

    def in_log(word: str) -> Iterator[str]:
        return (searchable_text(agent, salvage.record_in(line)) for line in _lines_spelling(word, origin))

    return (lambda _: in_document()) if unpacked_name(origin.path).endswith(".json") else in_log


def _lines_spelling(word: str, origin: Origin) -> Iterator[bytes]:
    spelling, pieces = _spelling(word), re.findall(rb"[a-rt-z0-9]{3,}", word.encode(errors="replace"))
    for start, end, block in line_blocks(origin.source, origin.source.size):
        lowered = block.lower() if block else b""
        if not block or not all(piece in lowered for piece in pieces):  # This is far quicker than the pattern.
            continue
        at, stop = 0, end - start
        while found := spelling.search(lowered, at, stop):
            begin, at = block.rfind(b"\n", 0, found.start()) + 1, block.find(b"\n", found.end()) + 1 or stop
            yield block[begin:at]


@cache
def _spelling(word: str) -> re.Pattern[bytes]:
    """A pattern for the word inside a JSON string whose ASCII letters are in lower case."""
    return re.compile(b"".join(map(_spellings, re.findall("ss|.", word))))


def _spellings(letter: str) -> bytes:
    forms = {letter, letter.upper(), *_FOLDED_FROM.get(letter, "")}
    spelled = {json.dumps(form, ensure_ascii=escapes)[1:-1] for form in forms for escapes in (False, True)}
    if not letter.isalnum():  # Some writers escape more than they must.
        spelled |= {f"\\u{ord(letter):04x}", f"\\{letter}"}
    choices = sorted({re.escape(each.encode(errors="replace").lower()) for each in spelled})
    return choices[0] if len(choices) == 1 else b"(?:%s)" % b"|".join(choices)
