"""Open the sessions in a file, whether it is plain text, compressed with zstd, or a database."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from typing import Any

from .. import registry
from ..adapter.abilities import StoresInDatabase
from ..adapter.agent import Agent
from ..adapter.versions import unknown_format
from ..core.session import Origin, Session
from ..errors import DoctorError
from ..storage import backups
from ..storage.source import BLOCK, MAX_UNPACKED, FileSource, Source
from ..storage.status import link_target
from .identify import Identity, foreign_share, identify, sample_of

# A small archive that unpacks to far more bytes or lines than it has is no session, and would take minutes to read.
# It may unpack to this many bytes plus its size times the ratio, and to this many lines plus one for each byte.
_FREELY_UNPACKED = 32 << 20
_MAX_RATIO = 1000
_FREE_LINES = 10_000

SQLITE_MAGIC = b"SQLite format 3\0"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def sessions_in(path: str, source: FileSource) -> Iterator[Session]:
    """The sessions in the file: none, one, or many for a database. Each is valid only until the next is asked for."""
    return read_sessions(origins_in(path, source))


def read_sessions(origins: Iterable[tuple[Agent[Any], Origin]]) -> Iterator[Session]:
    """Read each session. A file that is mostly other text gives none, and a doubtful one becomes read-only."""
    for agent, origin in origins:
        session = agent.read(origin)
        is_other_text, is_other_bytes = foreign_share(session) if session.bad_lines else (False, False)
        if not session.origin.read_only and (why := _why_never_edited(session, is_other_bytes)):
            session = replace(session, origin=replace(session.origin, read_only=f"{why}, so repair never edits it"))
        if origin.in_database or not is_other_text:
            yield session


def _why_never_edited(session: Session, is_mostly_other_bytes: bool) -> str:
    if format := unknown_format(session):
        return f"it has {format}, which we do not know"
    return "most of its bytes are not records" if is_mostly_other_bytes else ""


def origins_in(path: str, source: FileSource) -> Iterator[tuple[Agent[Any], Origin]]:
    """The agent and the bytes of each session in the file, without reading the sessions yet."""
    head = source.read(0, len(SQLITE_MAGIC))
    if head == SQLITE_MAGIC:
        yield from _in_database(path)
    elif source.size and os.path.basename(path) in [detector.database_name for detector in registry.detectors()]:
        raise DoctorError("this database is damaged: its first page is not SQLite's. Restore it from a backup")
    elif head.startswith(ZSTD_MAGIC):
        yield from _in_archive(path, source)
    elif path.endswith(".sqlite"):
        return
    elif identity := _identify_live_session(path, source):
        read_only = _read_only_if_set_aside(path, identity.agent) or identity.doubt
        yield identity.agent, Origin(path, source, read_only, is_wiped=identity.is_wiped)
    elif not (encoding := json.detect_encoding(head)).startswith("utf-8"):
        yield from _in_utf16_or_utf32(path, source, encoding)


def _in_database(path: str) -> Iterator[tuple[Agent[Any], Origin]]:
    for detector in registry.detectors():
        if detector.database_name and isinstance(agent := registry.agent_for(detector.format), StoresInDatabase):
            yield from ((agent, origin) for origin in agent.sessions_in_database(path))


def _identify_live_session(path: str, source: Source) -> Identity | None:
    """None also for a log or a working copy that an agent keeps beside its sessions."""
    identity = identify(sample_of(path, source))
    return None if not identity or identity.agent.home.is_side_file(path) else identity


def _read_only_if_set_aside(path: str, agent: Agent[Any]) -> str:
    name = link_target(path)
    what = "a backup" if backups.is_ours(name) else "an archive" if agent.home.is_archive(name) else ""
    return what and f"it is {what}, which repair never edits; `rescue` makes a session of it"


def _in_utf16_or_utf32(path: str, source: Source, encoding: str) -> Iterator[tuple[Agent[Any], Origin]]:
    """No client reads these encodings, so such a session is given as an empty one."""
    text = source.read(0, BLOCK).decode(encoding, errors="replace").encode()
    if text.strip() and (identity := _identify_live_session(path, FileSource(BytesIO(text)))):
        yield identity.agent, Origin(path, FileSource(BytesIO()), "the file is not UTF-8", encoding[:6].upper())


def _in_archive(path: str, source: FileSource) -> Iterator[tuple[Agent[Any], Origin]]:
    from ..storage.compressed import open_unpacked

    with open_unpacked(source, BLOCK) as beginning:  # It may be a large data set, which is not worth unpacking.
        if not (identity := _identify_live_session(path, beginning)):
            return
    limit = min(MAX_UNPACKED, _FREELY_UNPACKED + _MAX_RATIO * source.size)
    with open_unpacked(source, limit) as lines:
        if lines.size > limit:
            raise DoctorError(f"not checked: it unpacks to more than {limit >> 20:,} MiB")
        if sum(block.count(b"\n") for block in lines.blocks()) > _FREE_LINES + source.size:
            raise DoctorError("not checked: it unpacks to more lines than it has bytes, so they cannot be records")
        yield (
            identity.agent,
            Origin(path, lines, "repair does not write compressed files", is_wiped=identity.is_wiped),
        )
