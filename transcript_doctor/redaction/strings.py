"""What takes the place of a string. Equal strings get equal stand-ins, so links and repeats stay what they were."""

from __future__ import annotations

import json
import re

import orjson
from xxhash import xxh3_128_digest

from ..storage import salvage
from ..values import UUID_PATTERN
from . import media
from .error_phrases import ERROR_PHRASES
from .vocabulary import Keeps, Vocabulary

_LONG = 200  # characters; some rules depend on whether a string is longer than this
_PADDED = 300  # the most characters that the stand-in for a long string is padded to
_LONGEST_ID = 40  # characters; an API may refuse a longer id, so its length matters
_MOST_REMEMBERED = 50_000  # short strings whose stand-ins are kept for their next use
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)?")
_VERSION = re.compile(r"\d{1,4}(?:\.\d{1,4}){0,2}")
_DATA_URL = re.compile(r"data:(?:image/(?:png|jpeg|gif|webp)|application/pdf);base64,(?!data:)")
_TOKEN = re.compile(r"[A-Za-z0-9_-]+")
_DOTTED_TOKEN = re.compile(r"[A-Za-z0-9_.:-]+")
_CONTROL = re.compile(rb"[\x01-\x09\x0b\x0c\x0e-\x1f]")
_LINE_SEPARATORS = "\u2028\u2029"


class Strings:
    def __init__(self, vocabulary: Vocabulary, same_lengths: bool) -> None:
        self._words = vocabulary.words
        self._each_mark = [re.compile(mark) for mark in vocabulary.marks]
        marks = "|".join(vocabulary.marks) or "(?!)"
        self._any_mark = re.compile(f"({marks})")
        self._any_mark_in_an_error = re.compile(f"({marks}|{ERROR_PHRASES})")
        self._same_lengths = same_lengths  # for the faults that depend on size
        self._numbers: dict[bytes, int] = {}  # the number of each distinct text, by its hash
        self._remembered: list[dict[bytes, bytes]] = [{} for _ in Keeps]

    def replace(self, raw: bytes, keeps: Keeps) -> bytes:
        """Take the bytes between a string's quotes, and return the bytes that go there instead."""
        if len(raw) > _LONG:
            return self._replaced(raw, keeps)
        remembered = self._remembered[keeps]
        if (new := remembered.get(raw)) is None:
            if len(remembered) >= _MOST_REMEMBERED:
                remembered.clear()
            new = remembered[raw] = self._replaced(raw, keeps)
        return new

    def text(self, text: str) -> str:
        """The marks in the text, with a stand-in for each piece between them."""
        # In a long text, a search for each mark alone is many times faster than one search for them all.
        may_have_marks = len(text) <= _LONG or any(mark.search(text) for mark in self._each_mark)
        return self._keeping(self._any_mark, text) if may_have_marks else self._stand_in(text)

    def _keeping(self, marks: re.Pattern[str], text: str) -> str:
        if len(pieces := marks.split(text)) == 1:
            return self._stand_in(text)
        return "".join(
            piece if at % 2 else _gap(piece[:1]) + self._stand_in(piece.strip()) + _gap(piece[-1:])
            for at, piece in enumerate(pieces)
        )

    def _replaced(self, raw: bytes, keeps: Keeps) -> bytes:
        text, damage = _decoded(raw)
        if not text or text.isspace() or (keeps >= Keeps.NAMES and self._may_stay(text, keeps)):
            return _encoded(text[:_PADDED])
        if keeps is Keeps.MEDIA and (label := _DATA_URL.match(text)):
            return label[0].encode() + self._replaced(_encoded(text[label.end() :]), keeps)
        if keeps is Keeps.MEDIA and (header := media.stand_in(text)):
            return header.encode().ljust(len(raw) if self._same_lengths else 0, b"A")
        if keeps is Keeps.ERRORS:
            new = _encoded(self._keeping(self._any_mark_in_an_error, text))
        else:
            new = _encoded(self.text(text)) if keeps else self._stand_in(text).encode()
        return new.ljust(self._padded_length(raw, text), b"x") + damage

    def _padded_length(self, raw: bytes, text: str) -> int:
        if len(text) > _LONG:
            return len(raw) if self._same_lengths else min(len(text), _PADDED)
        if not self._same_lengths or self._any_mark.fullmatch(text):
            return 0
        # An ordinary id must get the same stand-in alone as it does in a file's name or inside a text.
        return 0 if len(text) <= _LONGEST_ID and _DOTTED_TOKEN.fullmatch(text) else len(raw)

    def _may_stay(self, text: str, keeps: Keeps) -> bool:
        return text in self._words or (keeps is Keeps.FACTS and bool(_TIME.fullmatch(text) or _VERSION.fullmatch(text)))

    def _stand_in(self, text: str) -> str:
        if not (stripped := text.strip()):
            return text[:1]
        number = self._numbers.setdefault(xxh3_128_digest(stripped.encode()), len(self._numbers) + 1)
        if UUID_PATTERN.fullmatch(text):
            return f"{number:08x}-0000-4000-8000-000000000000" if text.strip("0-") else text
        # Some rules depend on whether an id has a prefix, and on whether it has characters that an API refuses.
        return f"x{'.' if not _TOKEN.fullmatch(text) else '_' if '_' in text else ''}{number}"


def _gap(character: str) -> str:
    """The space that keeps a mark apart from the stand-in beside it, if this character kept it apart from the text."""
    return "\n" if character == "\n" else " " if character and not _TOKEN.match(character) else ""


def _encoded(text: str) -> bytes:
    return json.dumps(text)[1:-1].encode()


def _decoded(raw: bytes) -> tuple[str, bytes]:
    """The text of a string, and bytes that would make a line unreadable to a client in the same way as it does."""
    quoted = b'"%s"' % raw
    try:
        text, damage = orjson.loads(quoted), b""
    except orjson.JSONDecodeError:
        damage = _damage_in(raw)
        try:
            text = salvage.parse(quoted)
        except ValueError:
            text = raw.decode(errors="replace")
    if not text.isascii():
        separators = (each.encode() for each in _LINE_SEPARATORS if each in text)
        damage += next((each for each in separators if each in raw), b"")
    return text, damage


def _damage_in(raw: bytes) -> bytes:
    """Every line break stays, so that lines keep their numbers. One example stands for each other kind of damage."""
    damage = b"\n" * raw.count(b"\n") + min(_CONTROL.findall(raw), default=b"")
    if salvage.without_lone_surrogates(raw) != raw:
        damage += rb"\ud83d"
    return damage + (b"\xff" if salvage.as_valid_utf8(raw) != raw else b"")
