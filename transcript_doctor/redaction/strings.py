"""What takes the place of a string. Equal strings get equal stand-ins, so links and repeats stay what they were."""

from __future__ import annotations

import json
import re

from xxhash import xxh3_128_digest

from ..storage import salvage
from ..values import UUID_PATTERN
from . import media
from .vocabulary import Vocabulary

_LONG = 200  # characters; some rules turn on a string being longer than this
_PADDED = 300
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)?")
_VERSION = re.compile(r"\d{1,4}(?:\.\d{1,4}){0,2}")
_TOKEN = re.compile(r"[A-Za-z0-9_-]+")
_DOTTED_TOKEN = re.compile(r"[A-Za-z0-9_.:-]+")
# What makes a line unreadable to some client, although it lies inside a string.
_TROUBLE = re.compile(rb"[\x01-\x1f]|\xe2\x80[\xa8\xa9]")


class Strings:
    def __init__(self, vocabulary: Vocabulary, same_lengths: bool) -> None:
        self.vocabulary = vocabulary
        self.same_lengths = same_lengths  # for the faults that turn on size
        self._numbers: dict[bytes, int] = {}

    def replace(self, raw: bytes, key: str | None, keeps_facts: bool = False) -> bytes:
        """The bytes between a string's quotes. `key` is the listed key that it is the value of, if any."""
        try:
            text = salvage.parse(b'"' + raw + b'"')
        except ValueError:
            text = raw.decode(errors="replace")
        if not text.strip() or (key in self.vocabulary.facts and self._is_fact(text, key, keeps_facts)):
            return json.dumps(text[:_PADDED])[1:-1].encode()
        if key in self.vocabulary.media and (header := media.stand_in(text)):
            return header.encode().ljust(len(raw) if self.same_lengths else 0, b"A")
        new = json.dumps(self.text(text, with_marks=key is not None))[1:-1].encode()
        length = len(raw) if self.same_lengths else min(len(text), _PADDED) if len(text) > _LONG else 0
        is_text = len(text) > _LONG or not _DOTTED_TOKEN.fullmatch(text)  # an id must stay as the others of it are
        return new.ljust(length if is_text and not self.vocabulary.marks.fullmatch(text) else 0, b"x") + _trouble(raw)

    def text(self, text: str, with_marks: bool = True) -> str:
        pieces = self.vocabulary.marks.split(text) if with_marks else [text]
        if len(pieces) == 1:
            return self._stand_in(text)
        return "".join(
            piece if at % 2 else _edge(piece[:1]) + self._stand_in(piece.strip()) + _edge(piece[-1:])
            for at, piece in enumerate(pieces)
        )

    def _is_fact(self, text: str, key: str | None, keeps_facts: bool) -> bool:
        is_version = "version" in (key or "").lower() and _VERSION.fullmatch(text)
        return text in self.vocabulary.words or (keeps_facts and bool(is_version or _TIME.fullmatch(text)))

    def _stand_in(self, text: str) -> str:
        if not text.strip():
            return text[:1]
        number = self._numbers.setdefault(xxh3_128_digest(text.strip().encode()), len(self._numbers) + 1)
        if UUID_PATTERN.fullmatch(text):
            return f"{number:08x}-0000-4000-8000-000000000000" if text.strip("0-") else text
        # Rules turn on whether an id has a prefix, and on whether it has characters that an API refuses.
        return f"x{'.' if not _TOKEN.fullmatch(text) else '_' if '_' in text else ''}{number}"


def _edge(character: str) -> str:
    """A mark keeps the gap between it and the words beside it."""
    return "\n" if character == "\n" else " " if character and not _TOKEN.match(character) else ""


def _trouble(raw: bytes) -> bytes:
    """Bytes that are wrong in the same way. Each line break stays, so that lines keep their numbers."""
    found = _TROUBLE.findall(raw)
    trouble = b"\n" * found.count(b"\n") + b"".join(sorted({each for each in found if each not in b"\r\n"})[:1])
    if salvage.without_lone_surrogates(raw) != raw:
        trouble += rb"\ud83d"
    return trouble + (b"\xff" if salvage.as_valid_utf8(raw) != raw else b"")
