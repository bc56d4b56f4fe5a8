"""Redact JSON token by token. Spacing, key order and damage stay as they are, and a fragment needs no parse."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..adapter.agent import Agent
from ..storage.lines import read_rows
from ..storage.salvage import BadLine
from ..storage.source import Source
from .strings import Strings
from .vocabulary import Vocabulary

_IN_A_RECORD = rb'(?:[^"\\]++|\\.)*+'
_IN_A_FRAGMENT = rb'(?:[^"\\\n\0]++|\\[^\n\0])*+'
_REST = rb'|(?P<mark>[{}\[\],:])|(?P<space>[ \t\r\n\0]+|\xef\xbb\xbf)|(?P<bare>[^"{}\[\],:\r\n\0]+)'
_TOKENS = {
    is_whole: re.compile(rb'"(?P<text>%s)(?P<quote>"?)(?P<colon>(?=[ \t\r\n]*:))?%s' % (text, _REST), re.DOTALL)
    for is_whole, text in ((True, _IN_A_RECORD), (False, _IN_A_FRAGMENT))
}
_END_OF_A_STRING = re.compile(rb'(?![\s{]*")(%s)"(?=\s*[,}\]])' % _IN_A_FRAGMENT)
_FREE_NAME = "(a free name)"
_CONSTANT = re.compile(rb"(?:true|false|null)\s*")
_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?(\s*)")


class Scope(NamedTuple):
    """Inside an object or an array."""

    key: str | None  # the listed key that the next value belongs to
    is_opaque: bool = False  # nothing in it stays
    has_free_names: bool = False


class Redactor:
    def __init__(self, vocabulary: Vocabulary, same_lengths: bool) -> None:
        self.vocabulary = vocabulary
        self.strings = Strings(vocabulary, same_lengths)

    def lines(self, source: Source, agent: Agent[Any]) -> Iterator[bytes]:
        bad_lines: list[BadLine] = []
        done = 0
        for _, start, raw, record, salvaged in read_rows(source, bad_lines, agent.is_row):
            yield from self.fragments(source.read(done, start)) if start > done else ()
            yield self._tokens(
                raw, is_whole=True, keeps_facts=agent.is_row(record) or ("type" in record and not salvaged)
            )
            done = start + len(raw)
        yield from self.fragments(source.read(done, source.size))

    def document(self, data: bytes, has_free_names: bool = False) -> bytes:
        return self._tokens(data, is_whole=False, top=Scope("" if has_free_names else None))

    def fragments(self, data: bytes) -> Iterator[bytes]:
        """A fragment may be a part of anything, such as a tool's input, so no time, version or number of it stays."""
        for at, piece in enumerate(re.split(rb"(\0+)", data)):
            if at % 2:
                yield piece
            elif ending := _END_OF_A_STRING.match(piece):
                yield self.strings.replace(ending[1], None) + b'"'
                yield self._tokens(piece[ending.end() :], is_whole=False, keeps_facts=False)
            else:
                yield self._tokens(piece, is_whole=False, keeps_facts=False)

    def _tokens(self, data: bytes, is_whole: bool, keeps_facts: bool = True, top: Scope | None = None) -> bytes:
        scopes = [top or Scope(None)]

        def replace(token: re.Match[bytes]) -> bytes:
            scope = scopes[-1]
            if token["text"] is None:
                if token["mark"]:
                    self._move(scopes, token[0])
                return (
                    self._bare(token[0], keeps_facts and scope.key in self.vocabulary.facts)
                    if token["bare"]
                    else token[0]
                )
            if token["colon"] is None:
                return b'"' + self.strings.replace(token["text"], scope.key, keeps_facts) + token["quote"]
            name = token["text"].decode(errors="replace")
            if not (scope.is_opaque or scope.has_free_names) and self.vocabulary.knows(name):
                scopes[-1] = scope._replace(key=name)
                return token[0]
            scopes[-1] = scope._replace(key=_FREE_NAME if scope.has_free_names else None)
            return b'"' + self.strings.replace(token["text"], None) + token["quote"]

        return _TOKENS[is_whole].sub(replace, data)

    def _move(self, scopes: list[Scope], mark: bytes) -> None:
        key, is_opaque, _ = scopes[-1]
        if mark in b"{[":
            is_opaque = is_opaque or key in self.vocabulary.opaque or (key is None and len(scopes) > 1)
            is_array = mark == b"[" and not is_opaque
            has_free_names = not is_opaque and (key == "" or key in self.vocabulary.maps)
            scopes.append(Scope(key if is_array else None, is_opaque, has_free_names))
        elif mark in b"}]" and len(scopes) > 1:
            scopes.pop()

    def _bare(self, token: bytes, is_fact: bool) -> bytes:
        if _CONSTANT.fullmatch(token):
            return token
        if number := _NUMBER.fullmatch(token):
            return token if is_fact else b"0" + number[1]
        return b"text"
