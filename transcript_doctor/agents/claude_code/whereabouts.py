"""Which project a session belongs to.

Claude Code goes by the folder that the file lies in. A row's `cwd` is only where the row was written, so after a move
it names the old path. A folder's name does not tell `a/b` from `a-b`, so `move` notes the new path in the folder.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

import orjson

from ...adapter.folder_names import folders_dashed_as
from ...conversation.summaries import OPENING_RECORDS
from ...errors import DoctorError
from ...observations import observed
from ...storage.remembering import while_unchanged
from ...storage.sample import Sample
from ...storage.side_files import side_document
from ...system.paths import local_path
from ...values import Record, dig, mapping, moment, string
from .home import place_of
from .projects import is_named_for

MOVES = ".td-moves"  # The format is in docs/safety.md.
_VERSION = 1
_WORKTREE = re.compile(r"(.+?)[\\/]\.claude[\\/]worktrees[\\/]")


def recorded_projects(sample: Sample, first: Record, last: Record) -> list[str]:
    """The folders that the session names. The first is where the client last put it; `first` and `last` are rows."""
    relocated = next((each for each in sample.tail(b'"relocatedCwd"') if each.get("type") == "relocated"), {})
    paths = (relocated.get("relocatedCwd"), first.get("cwd"), last.get("cwd"))
    return list(dict.fromkeys(filter(None, map(string, paths))))


def recorded_in(sample: Sample) -> list[str]:
    """Like `recorded_projects`, for a caller that has read no rows yet."""
    first = next((record for record in islice(sample.head(), OPENING_RECORDS) if "parentUuid" in record), {})
    return recorded_projects(sample, first, last_row(sample))


def last_row(sample: Sample) -> Record:
    return next((record for record in sample.tail(b'"parentUuid"') if moment(record.get("timestamp"))), {})


def project_by_record(folder: str, recorded: Sequence[str]) -> str:
    """The project that a session in this folder belongs to; empty if no record of it agrees with the folder."""
    moves = moves_in(folder)
    noted = next((moves[project] for project in recorded if project in moves), "")
    return noted or next((project for project in recorded if is_named_for(project, folder)), "")


def listed_under(path: str, recorded: Sequence[str]) -> str:
    """The project in whose picker the session stands. If no such folder exists, the one that the session last had."""
    place = place_of(path)
    return (place and _project_of_folder(place[1], *recorded)) or (recorded[0] if recorded else "")


@observed
def _project_of_folder(folder: str, *recorded: str) -> str:
    project = project_by_record(folder, recorded)
    if _exists(project):
        return project
    return next(iter(folders_dashed_as(os.path.basename(folder))), project)


def checkout_of_removed_worktree(project: str) -> str:
    """If the project is a worktree that has been removed from a checkout that still exists, that checkout."""
    found = _WORKTREE.match(project)
    return found[1] if found and not _exists(project) and _exists(found[1]) else ""


def moves_in(folder: str) -> Mapping[str, str]:
    """For the sessions that `move` has put into this folder, the present project by the one that they record."""
    return _moves(os.path.join(folder, MOVES))


def with_move(recorded: str, project: str, content: bytes) -> bytes:
    """The content of a folder's note of moves, with one entry more."""
    return _encoded({**_decoded(content), recorded: project})


def without_moves_to(has_left: Callable[[str], object], content: bytes) -> bytes:
    """The content of a folder's note of moves, less the entries of projects that have left the folder."""
    return _encoded({recorded: project for recorded, project in _decoded(content).items() if not has_left(project)})


def _decoded(content: bytes) -> dict[str, str]:
    try:
        document = orjson.loads(content)
    except ValueError:
        return {}
    if mapping(document).get("version", _VERSION) != _VERSION:
        raise DoctorError(f"a {MOVES} file has a format that only a later transcript-doctor reads")
    return _projects_in(document)


def _encoded(projects: Mapping[str, str]) -> bytes:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SORT_KEYS
    return orjson.dumps({"version": _VERSION, "projects": projects}, option=options) if projects else b""


@while_unchanged
def _moves(path: str) -> dict[str, str]:
    return _projects_in(side_document(path))


def _projects_in(document: object) -> dict[str, str]:
    projects = mapping(dig(document, "projects")) if dig(document, "version") == _VERSION else {}
    return {old: new for old, new in projects.items() if string(new)}


def _exists(project: str) -> bool:
    return os.path.isdir(local_path(project))
