"""Tell what a crash leaves of a record from bytes that never were one, such as the lines of a log."""

from __future__ import annotations

import re
from codecs import BOM_UTF8

_BINARY = re.compile(rb"[\x01-\x08\x0b\x0c\x0e-\x1f]")
_HOLDS_NO_TEXT = re.compile(rb"null|true|false|[-\d.,\[\]{}\s]*")
_MEMBER = re.compile(rb'"[^"]*"\s*(?::|,?\Z)|"[^"]*\Z')


def foreign_lines(unreadable: bytes) -> list[bytes]:
    """The lines, among bytes that hold no whole record, that are neither NULs nor fragments of a record."""
    return [line for line in unreadable.split(b"\n") if not _is_remains(line.removeprefix(BOM_UTF8).strip())]


def is_text(line: bytes) -> bool:
    return not _BINARY.search(line) and "\ufffd" not in line.decode(errors="replace")


def _is_remains(line: bytes) -> bool:
    if _BINARY.search(line):
        return False
    is_beginning = line.startswith((b"{", b"}", b"]")) or _MEMBER.match(line)
    is_end = line.endswith(b"}") and line.count(b"}") != line.count(b"{")
    return bool(b"\0" in line or is_beginning or is_end or _HOLDS_NO_TEXT.fullmatch(line))
