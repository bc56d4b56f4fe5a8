"""Whether the user typed a phrase in a session."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from ..adapter.agent import Agent
from ..conversation.records import attributed, typed_text
from ..core.entry import PROMPT
from ..core.session import Origin
from ..storage import salvage
from ..storage.lines import line_blocks
from ..values import Record

_FOLDED_FROM = {"ss": "\N{LATIN SMALL LETTER SHARP S}", "\u03c3": "\N{GREEK SMALL LETTER FINAL SIGMA}"}


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


def holds_phrase(agent: Agent[Any], origin: Origin, phrase: str) -> bool:
    """`phrase` is folded."""
    records = _candidates(agent, origin, phrase)
    return any(phrase in folded(typed_text(attributed(agent, record))) for record in records)


def _candidates(agent: Agent[Any], origin: Origin, phrase: str) -> Iterator[Record]:
    """Records that may hold it. In a log, only the lines whose bytes spell it are parsed."""
    if origin.path.endswith(".json"):
        session = agent.read(origin)
        yield from (session.record(row) for row in session.entries if row.kind == PROMPT)
        return
    spelling, words = _spelling(phrase), re.findall(rb"[a-rt-z0-9]{3,}", phrase.encode(errors="replace"))
    for start, end, block in line_blocks(origin.source, origin.source.size):
        lowered = block.lower() if block else b""
        if not block or not all(word in lowered for word in words):  # far quicker than the pattern
            continue
        at, stop = 0, end - start
        while found := spelling.search(lowered, at, stop):
            begin, at = block.rfind(b"\n", 0, found.start()) + 1, block.find(b"\n", found.end()) + 1 or stop
            yield salvage.record_in(block[begin:at])


@cache
def _spelling(phrase: str) -> re.Pattern[bytes]:
    """The phrase inside a JSON string whose ASCII letters are in lower case."""
    return re.compile(b"".join(map(_spellings, re.findall("ss|.", phrase))))


def _spellings(letter: str) -> bytes:
    if letter == " ":
        return rb"(?:[ \x80-\xff]|\\[nrtf]|\\u[0-9a-f]{4})+"
    forms = {letter, letter.upper(), *_FOLDED_FROM.get(letter, "")}
    spelled = {json.dumps(form, ensure_ascii=escapes)[1:-1] for form in forms for escapes in (False, True)}
    if not letter.isalnum():  # some writers escape more than they must
        spelled |= {f"\\u{ord(letter):04x}", f"\\{letter}"}
    choices = sorted({re.escape(each.encode(errors="replace").lower()) for each in spelled})
    return choices[0] if len(choices) == 1 else b"(?:%s)" % b"|".join(choices)
