"""Tell from a file's content which agent wrote it, and load it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from io import BytesIO
from typing import TypeVar

from ..agents.claude_code import ClaudeCode
from ..agents.codex import Codex
from ..agents.openclaw import side_files as openclaw
from ..agents.pi import Pi
from ..agents.tunacode import TunaCode
from ..core.entry import DoctorError, Record
from ..core.gaps import fill_gaps
from ..core.session import Transcript
from ..storage.lines import read_rows
from ..storage.salvage import Damage
from ..storage.source import BLOCK, FileSource, Source

LineFormat = type[ClaudeCode] | type[Pi] | type[Codex]
_Loaded = TypeVar("_Loaded", bound=ClaudeCode | Pi | Codex)

MAX_DECOMPRESSED = 1 << 30

# Each format, and how its first line begins, for a file in which no record is whole.
_LINE_FORMATS: dict[LineFormat, re.Pattern[bytes]] = {
    ClaudeCode: re.compile(rb'\{\s*"parentUuid"\s*:'),
    Pi: re.compile(rb'\{\s*"type"\s*:\s*"session"\s*,\s*"version"\s*:'),
    Codex: re.compile(rb'\{"timestamp":"[^"]*",(?:"ordinal":0,)?"type":"session_meta"'),
}
_SQLITE = b"SQLite format 3\0"
_ZSTD = b"\x28\xb5\x2f\xfd"
_FOREIGN_RECORDS = 3  # this many records with no `type` make a file a data set


def load(path: str, source: FileSource) -> Iterator[Transcript]:
    """The transcripts in a file: one, or many for a database, or none."""
    if openclaw.is_side_file(path):
        return
    head = source.read(0, len(_SQLITE))
    if head == _SQLITE:
        from ..agents.openclaw.database import sessions

        yield from sessions(path, lambda lines: _read(Pi, path, lines))
    elif head.startswith(_ZSTD):
        yield from _load_compressed(path, source)
    elif transcript := _load_text(path, source) or _load_wide_text(path, source, head):
        yield transcript


def reload(transcript: Transcript, source: Source) -> Transcript:
    """Other bytes, read in the same format."""
    if isinstance(transcript, ClaudeCode | Pi | Codex):
        return _read(type(transcript), transcript.path, source)
    return TunaCode(transcript.path, source)


def _read(format: type[_Loaded], path: str, source: Source) -> _Loaded:
    damage: list[Damage] = []
    transcript = format(path, source, read_rows(source, damage, _is_row), damage)
    fill_gaps(transcript)
    return transcript


def _load_text(path: str, source: Source) -> Transcript | None:
    if format := _line_format(path, source):
        return _read(format, path, source)
    if TunaCode.may_be(path, source) and (document := TunaCode(path, source)).is_session():
        return document
    return None


def _line_format(path: str, source: Source) -> LineFormat | None:
    # In a `.json` file, one record or one spread over lines is a document, and no business of ours.
    is_json = path.endswith(".json")
    if is_json and not re.match(rb"[^\n]*\}\s*\n\s*\{", source.read(0, BLOCK)):
        return None
    damage: list[Damage] = []
    records = foreign = 0
    for *_, record, _ in read_rows(source, damage, _is_row, BLOCK):
        for format in _LINE_FORMATS:
            if format.claims(record):
                return format
        records += 1
        if (foreign := foreign + ("type" not in record)) == _FOREIGN_RECORDS:
            break
    if records or is_json:
        return None
    if damage:
        opening = source.read(damage[0].start, damage[0].start + 200)
        return next((format for format, pattern in _LINE_FORMATS.items() if pattern.match(opening)), None)
    if source.size > BLOCK or not path.removesuffix(".zst").endswith(".jsonl"):
        return None
    # An empty file has only its name and place to go by.
    return Codex if os.path.basename(path).startswith("rollout-") else Pi if openclaw.is_home_of(path) else ClaudeCode


def _is_row(record: Record) -> bool:
    """Whether an object found among fragments is a record in its own right."""
    is_metadata = "type" in record and "sessionId" in record and "uuid" not in record
    has_link = "type" in record and "id" in record and "parentId" in record
    return is_metadata or has_link or any(format.claims(record) for format in _LINE_FORMATS)


def _load_wide_text(path: str, source: Source, head: bytes) -> Transcript | None:
    """A transcript saved as UTF-16 or UTF-32: no client reads it, so it loads as empty."""
    if (encoding := json.detect_encoding(head)).startswith("utf-8"):
        return None
    text = source.read(0, BLOCK).decode(encoding, errors="replace").encode()
    if not text.strip() or not (transcript := _load_text(path, FileSource(BytesIO(text)))):
        return None
    transcript = reload(transcript, FileSource(BytesIO()))
    transcript.encoding = encoding[:6].upper()
    return transcript


def _load_compressed(path: str, source: FileSource) -> Iterator[Transcript]:
    from tempfile import SpooledTemporaryFile

    from ..storage.compressed import decompress

    with SpooledTemporaryFile(32 << 20) as unpacked:

        def unpack(limit: int) -> FileSource:
            source.file.seek(0)
            unpacked.seek(0)
            decompress(source.file, unpacked, limit)
            return FileSource(unpacked)

        if not (format := _line_format(path, unpack(BLOCK))):  # a look first, in case it is a large data set
            return
        if (lines := unpack(MAX_DECOMPRESSED)).size > MAX_DECOMPRESSED:
            raise DoctorError(f"not checked: it unpacks to more than {MAX_DECOMPRESSED >> 30} GiB")
        transcript = _read(format, path, lines)
        transcript.read_only = transcript.read_only or "repair does not write compressed files"
        yield transcript
