"""Tell what a crash leaves of a JSON record from text that never was one, such as a log line or a pasted note.

A safe fix may delete a fragment of a record, but no other text. So bytes count as a fragment only if they read as a
stretch of JSON: whole tokens, with at most one cut token at each end.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8

from ..patterns import lazy_pattern

_BINARY = lazy_pattern(rb"[\x01-\x08\x0b\x0c\x0e-\x1f]")
_HOLDS_NO_TEXT = lazy_pattern(rb'(?:null|true|false|\de|[-\d.,:\[\]{}\s])*+"?')

_STRING_CONTENT = rb'(?:[^"\\]++|\\.)*+'
_WHOLE_STRING = rb'"%b"(?=\s*+(?:[,:\]}]|\Z))' % _STRING_CONTENT
_WHOLE_TOKENS = rb"(?:[\s,:\[\]{}]++|[-\d][-+.\deE]*+|true|false|null|NaN|Infinity|%b)*+" % _WHOLE_STRING
_START_OF_TOKEN = rb'(?:"%b\\?|t|tr|tru|f|fa|fal|fals|n|nu|nul)?' % _STRING_CONTENT
# A quote at the very start may be an escaped one that has lost its backslash, and a backslash likewise.
_END_OF_TOKEN = rb'(?:["\\]??%b"|rue|ue|alse|lse|se|ull|ll|l|[-+.\deE]++)(?=\s*+[,:\]}])' % _STRING_CONTENT

_FROM_A_TOKEN = lazy_pattern(_WHOLE_TOKENS + _START_OF_TOKEN, re.DOTALL)
_FROM_INSIDE_A_TOKEN = lazy_pattern(_END_OF_TOKEN + _WHOLE_TOKENS + _START_OF_TOKEN, re.DOTALL)
# Prose in quotation marks is valid JSON too, so a fragment must also show a key, or the end of an array or object.
_STRUCTURE = lazy_pattern(rb'"\s*+:|[\]}]\s*+,?\Z|\A[{,]?\s*+"[\w$]*+"?\Z')
# Both ends are there and a syntax error lies between them, as when a record has lost its middle.
_BOTH_ENDS_OF_A_RECORD = lazy_pattern(rb'\{\s*+"[^"]*+"\s*+:[^\0]*\},?')
# A record can be cut where a run of NULs lies, and where the client began to write the next one.
_CUT = lazy_pattern(rb'\0++|(?=\{"[\w$]++(?:"|\0|\Z)|\{"?\Z)')


def foreign_lines(unreadable: bytes) -> list[bytes]:
    """The lines, among bytes that hold no whole record, that are neither NULs nor fragments of a record."""
    return [line for line in unreadable.split(b"\n") if not _is_fragments(line.removeprefix(BOM_UTF8).strip())]


def is_text(line: bytes) -> bool:
    """Whether the line is UTF-8 without control characters."""
    return not _BINARY.search(line) and "\ufffd" not in line.decode(errors="replace")


def _is_fragments(line: bytes) -> bool:
    if _BINARY.search(line):
        return False
    if _BOTH_ENDS_OF_A_RECORD.fullmatch(line):
        return True
    return all(_is_fragment(piece.strip()) for piece in _CUT.split(line))


def _is_fragment(piece: bytes) -> bool:
    if _HOLDS_NO_TEXT.fullmatch(piece) or _FROM_INSIDE_A_TOKEN.fullmatch(piece):
        return True
    return bool(_FROM_A_TOKEN.fullmatch(piece) and _STRUCTURE.search(piece))
