"""Other programs' SQLite databases. They are only ever read, and no file beside them is made, changed or removed."""

from __future__ import annotations

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import quote

from ..errors import DoctorError, reason
from ..observations import mark_unrepeatable
from ..system.locks import LOCKLESS_SQLITE_VFS
from ..system.paths import parse
from .status import exists, is_file, note_content, real_path

_READS_STRICT_TABLES = (3, 37)
_LOG_HEADER, _FRAME_HEADER = 32, 24
_BYTE_ORDERS = {b"\x37\x7f\x06\x82": "<", b"\x37\x7f\x06\x83": ">"}  # of a log's checksums, by its first bytes


@contextmanager
def read_database(path: str) -> Iterator[sqlite3.Connection]:
    """Open one consistent view of the database, which gives text as bytes. SQLite's errors become `DoctorError`s."""
    real = real_path(path)
    note_content(real)
    note_content(real + "-wal")
    options = _options(real)
    try:
        with closing(sqlite3.connect(f"{sqlite_uri(real)}?mode=ro&{options}", uri=True)) as database:
            database.text_factory = bytes
            if options.startswith("vfs"):
                database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("BEGIN")
            database.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()  # fails if the schema cannot be read
            yield database
    except sqlite3.Error as error:
        if "no such " not in str(error):
            mark_unrepeatable()  # Unlike a missing table or column, a lock or a failed read may pass.
        if "schema" in str(error) and sqlite3.sqlite_version_info < _READS_STRICT_TABLES:
            raise DoctorError(
                f"this Python has SQLite {sqlite3.sqlite_version}, which is too old for this database; "
                "run transcript-doctor with a Python that has SQLite 3.37 or later"
            ) from error
        raise DoctorError(f"SQLite cannot read this database: {error}") from error


def _options(path: str) -> str:
    """The URI options that keep SQLite from creating a `-shm` file, its index of the write-ahead log."""
    try:
        is_empty, has_commit = not os.path.getsize(path + "-wal"), _holds_a_commit(path + "-wal")
    except FileNotFoundError:
        return "immutable=1"  # Without a log, no program has the database open.
    except OSError as error:
        mark_unrepeatable()
        raise DoctorError(f"its write-ahead log cannot be read: {reason(error)}") from error
    if exists(path + "-shm") and (has_commit or is_empty):
        return "readonly_shm=1"
    # An exclusive connection keeps the index in memory, and this VFS takes no lock for it. On closing, though, it would
    # delete a log that holds nothing to write back.
    if has_commit:
        return f"vfs={LOCKLESS_SQLITE_VFS}"
    return "immutable=1"


def _holds_a_commit(log: str) -> bool:
    """Whether the write-ahead log begins with a whole transaction, as SQLite's file format defines that."""
    with open(log, "rb") as file:
        header = file.read(_LOG_HEADER)
        order, page_size = _BYTE_ORDERS.get(header[:4]), int.from_bytes(header[8:12])
        if not order or len(header) < _LOG_HEADER or page_size not in [1 << bits for bits in range(9, 17)]:
            return False
        sums = _checksum(order, header[:24], (0, 0))
        if sums != struct.unpack(">2I", header[24:]):
            return False
        while len(frame := file.read(_FRAME_HEADER + page_size)) == _FRAME_HEADER + page_size:
            sums = _checksum(order, frame[:8] + frame[_FRAME_HEADER:], sums)
            if frame[8:16] != header[16:24] or sums != struct.unpack(">2I", frame[16:24]):
                return False
            if any(frame[4:8]):
                return True
    return False


def _checksum(order: str, data: bytes, sums: tuple[int, int]) -> tuple[int, int]:
    first, second = sums
    for one, other in struct.iter_unpack(f"{order}2I", data):
        first = (first + one + second) & 0xFFFFFFFF
        second = (second + other + first) & 0xFFFFFFFF
    return first, second


def rows_if_readable(path: str, query: str, *values: str) -> list[dict[str, object]]:
    """The rows of a query, by column name. A database that is missing, damaged or of another shape gives none."""
    if not is_file(path):
        return []
    try:
        with read_database(path) as database:
            database.text_factory = lambda raw: raw.decode(errors="replace")
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(query, values)]
    except (OSError, DoctorError):
        return []


def sqlite_uri(path: str) -> str:
    """The URI of an absolute path. SQLite refuses a host in a URI, so a UNC path goes whole into the URI's path."""
    slashed = parse(path).as_posix()
    return "file://" + quote(os.fsencode(slashed if slashed.startswith("/") else f"/{slashed}"), safe="/:")
