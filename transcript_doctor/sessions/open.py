"""Open the sessions in a file, whether it is plain text, a JSON array of rows, compressed, or a database."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import Any

from .. import registry
from ..adapter.agent import Agent
from ..adapter.databases import IndexesSessions, StoresInDatabase
from ..adapter.detector import Detector
from ..adapter.home import Summary
from ..adapter.versions import unknown_format
from ..core.session import Origin, Session
from ..errors import DoctorError
from ..storage import backups
from ..storage.packing import compression_of
from ..storage.row_arrays import NotOneArray, begins_as_array, first_rows, write_array_as_lines
from ..storage.sample import HEAD_REACH
from ..storage.source import BLOCK, MAX_UNPACKED, FileSource, Source
from ..storage.spool import new_spool
from ..storage.status import link_target
from .identify import Identity, foreign_share, identify, sample_of, until_sure_match

# A small archive that unpacks to far more bytes or lines than it has is no session, and would take minutes to read.
# It may unpack to this many bytes plus its size times the ratio, and to this many lines plus one for each byte.
_FREELY_UNPACKED = 32 << 20
_MAX_RATIO = {"zstd": 1000, "gzip": 100}  # gzip never gets much past 1000, even on a run of one byte.
_FREE_LINES = 10_000

SQLITE_MAGIC = b"SQLite format 3\0"

Keys = Collection[str | None]  # of sessions in a database


def sessions_in(path: str, source: FileSource, keys: Keys | None = None) -> Iterator[Session]:
    """The sessions in the file: none, one, or many for a database. Each is valid only until the next is asked for."""
    return read_sessions(origins_in(path, source, keys))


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


def origins_in(path: str, source: FileSource, keys: Keys | None = None) -> Iterator[tuple[Agent[Any], Origin]]:
    """The agent and the bytes of each session in the file, without reading the sessions yet.

    With `keys`, a database that has an index gives only those sessions. Any other file still gives all that it holds.
    """
    head = source.read(0, len(SQLITE_MAGIC))
    if head == SQLITE_MAGIC:
        yield from _in_database(path, keys)
    elif source.size and _named_for(path):
        raise DoctorError("this database is damaged: its first page is not SQLite's. Restore it from a backup")
    elif compression := compression_of(head):
        yield from _in_archive(path, source, compression)
    elif not path.endswith(".sqlite"):
        yield from _in_text(path, source)


def _in_text(path: str, source: Source, most_rows: int = MAX_UNPACKED) -> Iterator[tuple[Agent[Any], Origin]]:
    if begins_as_array(source) and until_sure_match(first_rows(source))[1]:
        with suppress(NotOneArray), new_spool() as spool:
            lines = write_array_as_lines(source, spool, most_rows)
            if identity := _identify_live_session(path, lines):
                yield identity.agent, _exported_as("a JSON array", Origin(path, lines))
            return
    if identity := _identify_live_session(path, source):
        read_only = _read_only_if_set_aside(path, identity.agent) or identity.doubt
        yield identity.agent, Origin(path, source, read_only, is_wiped=identity.is_wiped)
    elif not (encoding := json.detect_encoding(source.read(0, 4))).startswith("utf-8"):
        yield from _in_utf16_or_utf32(path, source, encoding)


def _exported_as(form: str, origin: Origin) -> Origin:
    why = f"it is {form}, which no client loads and repair does not edit; `rescue` makes a session of it"
    return replace(origin, read_only=why, export_form=form)


def _in_database(path: str, keys: Keys | None) -> Iterator[tuple[Agent[Any], Origin]]:
    for agent in _possible_owners(path):
        if isinstance(agent, IndexesSessions) and keys is not None:
            yield from ((agent, origin) for origin in agent.sessions_with_keys(path, sorted(filter(None, keys))))
        elif isinstance(agent, StoresInDatabase):
            yield from ((agent, origin) for origin in agent.sessions_in_database(path))


def is_indexed(path: str, source: Source) -> bool:
    """Whether the file may be a database whose sessions can be listed and opened without reading the others."""
    return bool(_indexing_agents(path, source))


def indexed_summaries(path: str, source: Source) -> list[Summary]:
    """The sessions that the index of such a database lists. Empty for any other file."""
    return [summary for agent in _indexing_agents(path, source) for summary in agent.summaries_in_database(path)]


def _indexing_agents(path: str, source: Source) -> list[IndexesSessions[Any]]:
    agents = _possible_owners(path) if source.read(0, len(SQLITE_MAGIC)) == SQLITE_MAGIC else []
    return [agent for agent in agents if isinstance(agent, IndexesSessions)]


def _possible_owners(database: str) -> list[Agent[Any]]:
    """The agent that gives its database this name. For any other name, each agent that keeps a database is asked."""
    detectors = _named_for(database) or [detector for detector in registry.detectors() if detector.database_name]
    return [registry.agent_for(detector.format) for detector in detectors]


def _named_for(path: str) -> list[Detector]:
    name = os.path.basename(path)
    return [detector for detector in registry.detectors() if detector.database_name and detector.is_database_name(name)]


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
        why = "repair edits only UTF-8; `rescue` makes a session of it"
        yield identity.agent, Origin(path, FileSource(BytesIO()), why, encoding[:6].upper(), undecoded=source)


def read_as_utf8(session: Session) -> Session:
    """A file in UTF-16 or UTF-32 was read as empty; read its real content. Any other session is returned as it is."""
    if not (undecoded := session.origin.undecoded):
        return session
    data = undecoded.read(0, undecoded.size)
    text = data.decode(json.detect_encoding(data), errors="replace")
    agent: Agent[Session] = session.agent
    return agent.read(Origin(session.path, FileSource(BytesIO(text.encode()))))


def _in_archive(path: str, packed: FileSource, compression: str) -> Iterator[tuple[Agent[Any], Origin]]:
    from ..storage.compressed import open_unpacked  # A scan of plain files is spared the decompressors.

    # The file may be a large data set, so only its beginning is unpacked until it is known to be a session.
    for reach in (BLOCK, HEAD_REACH):
        with open_unpacked(packed, reach) as beginning:
            if _begins_as_session(path, beginning):
                break
            if not _is_within_first_record(path, beginning, reach):
                return
    else:
        return
    limit = min(MAX_UNPACKED, _FREELY_UNPACKED + _MAX_RATIO[compression] * packed.size)
    most_rows = _FREE_LINES + packed.size
    with open_unpacked(packed, limit) as content:
        if content.size > limit:
            raise DoctorError(f"not checked: it unpacks to more than {limit >> 20:,} MiB; unpack it yourself first")
        if not begins_as_array(content) and sum(block.count(b"\n") for block in content.blocks()) > most_rows:
            raise DoctorError("not checked: it unpacks to more lines than it has bytes, so they cannot be records")
        for agent, origin in _in_text(path, content, most_rows):
            if compression == "gzip":  # Some clients load their own zstd files, but none loads gzip.
                yield agent, _exported_as("compressed with gzip", origin)
            else:
                yield agent, replace(origin, read_only="repair does not write compressed files; `rescue` reads them")


def _begins_as_session(path: str, beginning: Source) -> bool:
    if begins_as_array(beginning):
        return until_sure_match(first_rows(beginning))[1]
    return any(_in_text(path, beginning))


def _is_within_first_record(path: str, beginning: Source, reach: int) -> bool:
    """Whether the unpacked part ends inside the first record, which may hold an image, for example."""
    if beginning.size <= reach:
        return False
    if begins_as_array(beginning):
        return next(first_rows(beginning), None) is None
    is_json_lines = beginning.read(0, 1) == b"{" and not sample_of(path, beginning).is_document()
    return is_json_lines and not any(b"\n" in block for block in beginning.blocks())
