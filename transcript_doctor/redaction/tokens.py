"""Redact JSON token by token. Spacing, key order and damage stay as they are, and a fragment needs no parse."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ..adapter.agent import Agent
from ..storage.lines import read_rows
from ..storage.salvage import BadLine
from ..storage.source import Source
from .strings import Strings
from .vocabulary import ANY_KEY, ANYWHERE, Field, Keeps, Vocabulary

# The inside of a string. In a fragment, a string also ends where its line does, or where NULs begin.
_IN_A_RECORD = rb'[^"\\]*+(?:\\.[^"\\]*+)*+'
_IN_A_FRAGMENT = rb'[^"\\\n\0]*+(?:\\[^\n\0][^"\\\n\0]*+)*+'
# One match is one member of an object, or a part of one. Any of its groups may be empty.
_MEMBER = rb"""
    (?: (?P<key> "%(text)s" ) (?P<colon> [ \t\r\n]*+ : [ \t\r\n]*+ ) )?
    (?: (?P<string> "%(text)s ) (?P<quote> "? )
      | (?P<bracket> [{}\[\]] )
      | (?!\xef\xbb\xbf) (?P<bare> [^"{}\[\],: \t\r\n\0] [^"{}\[\],:\r\n\0]*+ )
    )?
    (?P<separators> (?: [,: \t\r\n\0]++ | \xef\xbb\xbf )*+ )
"""
_IN_RECORDS, _IN_FRAGMENTS = (
    re.compile(_MEMBER % {b"text": text}, re.DOTALL | re.VERBOSE) for text in (_IN_A_RECORD, _IN_A_FRAGMENT)
)
_END_OF_A_STRING = re.compile(rb'(?![\s{]*")(%s)"(?=\s*[,}\]])' % _IN_A_FRAGMENT)
_NULS_OR_NEW_RECORD = re.compile(rb"(\0+|(?<=\n)(?=\{))")
_CONSTANT = re.compile(rb"(true|false|null)(\s*)")
_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?(\s*)")
_FREE = Field()


class Redactor:
    def __init__(self, vocabulary: Vocabulary, same_lengths: bool) -> None:
        self.strings = Strings(vocabulary, same_lengths)
        # Keys are held as they stand in a file, with their quotes, so that no key has to be decoded.
        self._shapes = {
            name: {f'"{key}"'.encode(): field for key, field in fields.items() if key != ANY_KEY}
            for name, fields in vocabulary.shapes.items()
        }
        self._for_any_key = {name: fields[ANY_KEY] for name, fields in vocabulary.shapes.items() if ANY_KEY in fields}

    def lines(self, source: Source, agent: Agent[Any], shape: str) -> Iterator[bytes]:
        """Redact a JSON lines file whose records have that shape."""
        bad_lines: list[BadLine] = []
        done = 0
        for _, start, raw, record, is_salvaged in read_rows(source, bad_lines, agent.is_row):
            if start > done:
                yield from self._fragments(source.read(done, start), shape)
            # An object that is no row of the agent's may be a piece of a tool's input.
            is_own = ("type" in record and not is_salvaged) or agent.is_row(record)
            yield self._redact(_IN_RECORDS, raw, shape, keeps_facts=is_own)
            done = start + len(raw)
        yield from self._fragments(source.read(done, source.size), shape)

    def document(self, data: bytes, shape: str) -> bytes:
        """Redact one JSON value of that shape, which may be torn."""
        return self._redact(_IN_FRAGMENTS, data, shape, keeps_facts=True)

    def _fragments(self, data: bytes, shape: str) -> Iterator[bytes]:
        """A fragment may be a part of anything, such as a tool's input, so no time, version or number of it stays."""
        for at, piece in enumerate(_NULS_OR_NEW_RECORD.split(data)):
            if at % 2:
                yield piece
            elif ending := _END_OF_A_STRING.match(piece):
                yield self.strings.replace(ending[1], Keeps.FREE) + b'"'
                yield self._redact(_IN_FRAGMENTS, piece[ending.end() :], ANYWHERE, keeps_facts=False)
            else:
                yield self._redact(_IN_FRAGMENTS, piece, shape if piece[:1] == b"{" else ANYWHERE, keeps_facts=False)

    def _redact(self, members: re.Pattern[bytes], data: bytes, shape: str, keeps_facts: bool) -> bytes:
        """This loop runs for every member of every record, so it holds its state in local names."""
        replace, shapes, facts = self.strings.replace, self._shapes, Keeps.FACTS
        pieces: list[bytes] = []
        # These describe the innermost open bracket: the fields of its listed keys, the field of any other key, and the
        # field of a value that has no key.
        listed, unlisted, keyless = shapes.get(shape, {}), _FREE, Field(shape=shape)
        enclosing: list[tuple[dict[bytes, Field], Field, Field]] = []
        for key, colon, string, quote, bracket, bare, separators in members.findall(data):
            field = listed.get(key) if key else keyless
            if field is None:
                key, field = b'"%s"' % replace(key[1:-1], Keeps.FREE), unlisted
            keeps = Keeps.NAMES if field.keeps is facts and not keeps_facts else field.keeps
            if string:
                pieces += key, colon, b'"', replace(string[1:], keeps), quote, separators
                continue
            pieces += key, colon, _bare(bare, keeps) if bare else bracket, separators
            if bracket == b"{":
                enclosing.append((listed, unlisted, keyless))
                listed, unlisted = shapes.get(field.shape, {}), self._for_any_key.get(field.shape, _FREE)
                keyless = _FREE
            elif bracket == b"[":
                enclosing.append((listed, unlisted, keyless))
                listed, unlisted, keyless = {}, _FREE, field
            elif bracket and enclosing:
                listed, unlisted, keyless = enclosing.pop()
        return b"".join(pieces)


@lru_cache(maxsize=1024)
def _bare(token: bytes, keeps: Keeps) -> bytes:
    """What takes the place of a value without quotes: a constant, a number, or text that is not JSON."""
    if constant := _CONSTANT.fullmatch(token):
        return b"false" + constant[2] if constant[1] == b"true" and keeps is Keeps.FREE else token
    if number := _NUMBER.fullmatch(token):
        return token if keeps is Keeps.FACTS else b"0" + number[1]
    return b"text"
