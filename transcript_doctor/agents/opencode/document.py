"""The document that `opencode export` prints and `opencode import` takes, in the form of either generation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...adapter.rescue import as_line
from ...errors import DoctorError
from ...storage.source import Source
from ...values import Record, dig, mapping
from .assembly import assembled, header_of, in_order, parsed

MAX_DOCUMENT = 1 << 30


def document_session(source: Source) -> Source:
    if source.size > MAX_DOCUMENT:
        raise DoctorError(f"not checked: a JSON document may have at most {MAX_DOCUMENT >> 20:,} MiB")
    document = parsed(source.read(3 if source.has_bom() else 0, source.size)) or {}
    info, messages = mapping(document.get("info")), document.get("messages")
    if not isinstance(messages, list):
        raise DoctorError("not checked: it begins as an export of OpenCode, but is not a whole one; export it again")
    if "location" in info:
        header = header_of(info | {"directory": dig(info, "location", "directory")}, 2)
        return assembled(header, map(mapping, messages))
    records = [{**mapping(dig(message, "info")), "parts": dig(message, "parts")} for message in messages]
    return assembled(header_of(info, 1), in_order(records))


def document_lines(info: Record, messages: Iterable[Record]) -> Iterator[bytes]:
    """Each message gets the line that it has once the document is assembled, so that line numbers agree."""
    line, separator = b'{"info":%s,"messages":[' % as_line(info).rstrip(), b"\n"
    for message in messages:
        yield line + separator
        line, separator = as_line(message).rstrip(), b",\n"
    yield line + b"\n]}\n"
