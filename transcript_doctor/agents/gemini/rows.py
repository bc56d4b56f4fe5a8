"""Tell the kinds of Gemini CLI's records and files apart."""

from __future__ import annotations

from codecs import BOM_UTF8

from ...patterns import lazy_pattern
from ...storage import salvage
from ...storage.source import Source
from ...values import Record

# The client begins a document with these keys. A document on one line needs no special handling, since it reads as a
# header that lists messages.
DOCUMENT_OPENING = lazy_pattern(rb'(?:\xef\xbb\xbf)?\s*\{\s*[\r\n]\s*"sessionId"\s*:\s*"([^"]*)"\s*,\s*"projectHash"')
ONE_LINE_OPENING = lazy_pattern(rb'\{\s*"sessionId"\s*:\s*"[^"]*"\s*,\s*"projectHash"')
_INDENTED_OPENING = lazy_pattern(rb"(?:\xef\xbb\xbf)?\s*\{\s*[\r\n]")
_HEADER_KEYS = (b'"projectHash"', b'"sessionId"')
_PEEK = 1 << 16
MAX_DOCUMENT = 256 << 20


def is_indented_document(source: Source) -> bool:
    """Whether the file is an older session, which is one JSON document on many lines."""
    head = source.read(0, 1000)
    return bool(_INDENTED_OPENING.match(head)) and (bool(DOCUMENT_OPENING.match(head)) or _parses_as_document(source))


def is_one_line_document(source: Source) -> bool:
    return bool(ONE_LINE_OPENING.match(source.read(0, 1000))) or _parses_as_document(source)


def _parses_as_document(source: Source) -> bool:
    """A database or `jq --sort-keys` changes the order of the keys, so that the opening no longer tells."""
    ends = source.read(0, _PEEK) + source.read(max(_PEEK, source.size - _PEEK), source.size)
    if source.size > MAX_DOCUMENT or not all(key in ends for key in _HEADER_KEYS):  # Ordinary JSON is not parsed.
        return False
    document = salvage.record_in(source.read(0, source.size).removeprefix(BOM_UTF8))
    return is_header(document) and isinstance(document.get("messages"), list)


def is_header(record: Record) -> bool:
    return isinstance(record.get("projectHash"), str) and isinstance(record.get("sessionId"), str)
