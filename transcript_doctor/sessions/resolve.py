"""Turn what the user typed into one session, and open that session."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from .. import registry
from ..adapter.home import Summary
from ..collector import collector_paused
from ..conversation.summaries import summary_of
from ..core.session import Session
from ..errors import DoctorError, Failure, reason
from ..storage.source import FileSource, open_source
from ..system.paths import has_separator, local_path, working_folder
from ..words import short_ids, shortened
from . import discover
from .deleted import with_survivors_named
from .find import Filter, find_sessions
from .lost_projects import lost_projects
from .open import indexed_summaries, is_indexed, sessions_in
from .search import folded, words_in
from .stores import places_searched, unreadable_settings
from .unchecked import why_no_session

_SHORTEST_PREFIX = 4
_MAX_CANDIDATES = 10
_LIKE_AN_ID = re.compile(r"(?=.*\d)[0-9a-fA-F-]{4,}|[0-9a-fA-F-]{8,}")


class Target(NamedTuple):
    """A session that the user named."""

    path: str
    key: str | None = None  # tells the session from the others in the same database
    id: str = ""  # a short id that names this session in a later command; empty if the path must be used
    deleted: Summary | None = None  # if set, `path` is a backup or does not exist


class Resolver:
    """Finds the session that the user means. If several match, it asks, unless the client itself would pick one."""

    @cached_property
    def _search(self) -> tuple[list[Summary], list[Failure]]:
        return find_sessions((), Filter())

    @property
    def sessions(self) -> list[Summary]:
        return self._search[0]

    def one(self, name: str | None, key: str | None = None) -> Target:
        """`name` is a path, an id, the beginning of an id, or words that `list` would find.

        Without a name, take the session that started this process, or else the newest one of the working folder.
        """
        if name is None:
            name = next(filter(None, (home.current_session() for home in registry.homes())), None)
        if name is None:
            return self._target(self._newest_here())
        if os.path.lexists(name):
            return Target(name, key)
        if name == discover.STANDARD_INPUT:
            raise DoctorError("only `scan` reads standard input; save the input in a file, and name that file")
        if target := self.by_id(name) or self._only(name, self._titled(name) or self._mentioning(name)):
            return target._replace(key=key, id="") if key and target.key else target
        if _looks_like_a_path(name):
            return Target(name, key)  # Opening the path will say what is wrong with it.
        message = f"no file, session id, title or message matches {name!r}"
        raise DoctorError(message, *self.where_it_looked())

    def where_it_looked(self) -> list[str]:
        """Lines that name the places searched, and what could not be read there."""
        problems = [*self._search[1], *unreadable_settings()]
        return [*places_searched(), *(f"{path}: {message}" for path, message in problems[:_MAX_CANDIDATES])]

    def by_id(self, name: str) -> Target | None:
        if _looks_like_a_path(name):
            return None
        exact = [each for each in self.sessions if name == each.id or name in each.aliases]
        if exact or len(name) < _SHORTEST_PREFIX:
            return self._only(name, _without_outranked(exact))
        begun = [each for each in self.sessions if each.id.lower().startswith(name.lower())]
        return self._only(name, _without_outranked(begun))

    def _titled(self, name: str) -> list[Summary]:
        """The sessions whose title has all the words."""
        words = words_in(name)
        found = [each for each in self.sessions if words and all(word in folded(each.title) for word in words)]
        return _likeliest(found)

    def _mentioning(self, name: str) -> list[Summary]:
        """The sessions that `list` finds for the words. A mistyped id or path must not open one that mentions it."""
        if not name.strip() or _looks_like_a_path(name) or _LIKE_AN_ID.fullmatch(name):
            return []
        return _likeliest(find_sessions((), Filter(name))[0])

    def _only(self, name: str, found: list[Summary]) -> Target | None:
        """The one session that was found; None if none was. If several were, raise an error that lists them."""
        if len(found) > 1:
            ids = short_ids(each.id for each in self.sessions)
            is_told_by_id = len({each.id for each in found}) == len(found)
            lines = [f"{ids[each.id] if is_told_by_id else each.path}  {shortened(each.title, 60)}" for each in found]
            more = [f"and {len(found) - _MAX_CANDIDATES:,} more"] if found[_MAX_CANDIDATES:] else []
            raise DoctorError(f"{name!r} matches {len(found):,} sessions; name one:", *lines[:_MAX_CANDIDATES], *more)
        return self._target(found[0]) if found else None

    def _target(self, summary: Summary) -> Target:
        named_by_id = [each for each in self.sessions if each.id == summary.id and not each.is_outranked]
        id = short_ids(each.id for each in self.sessions)[summary.id] if named_by_id == [summary] else ""
        is_usable = re.fullmatch(r"\w[\w-]+", id) and not os.path.lexists(id)
        if summary.is_deleted and not os.path.lexists(summary.path):
            summary = with_survivors_named(summary)
        return Target(summary.path, summary.key, id if is_usable else "", summary if summary.is_deleted else None)

    def _newest_here(self) -> Summary:
        """The newest session of the working folder, or of the nearest folder above it that is not the home folder."""
        by_project: dict[Path, Summary] = {}
        # A session that its client cannot find counts only if the folder has no other.
        for each in sorted(self.sessions, key=_is_out_of_reach):
            if (project := local_path(each.project)) and "\0" not in project and not each.is_deleted:
                by_project.setdefault(Path(os.path.realpath(project)), each)
        if not working_folder():
            raise DoctorError("the working folder has been deleted, so name a session that `list` shows")
        here, home = Path(os.path.realpath(working_folder())), Path.home()
        for folder in (here, *takewhile(lambda folder: folder not in (home, folder.parent), here.parents)):
            if folder in by_project:
                return by_project[folder]
        message = "no session was held in this folder; `transcript-doctor list` shows those of all folders"
        if lost := lost_projects(self.sessions):
            message += ". If it was one of these before, run `transcript-doctor move OLD .` first:"
        raise DoctorError(message, *lost)


def _likeliest(found: list[Summary]) -> list[Summary]:
    """Deleted sessions count only if no other was found."""
    return _without_outranked([each for each in found if not each.is_deleted] or found)


def _without_outranked(found: list[Summary]) -> list[Summary]:
    """Of several files with one id, keep only the one that the id opens, if that file is among them."""
    leading = {each.id for each in found if not each.is_outranked}
    return [each for each in found if not (each.is_outranked and each.id in leading)]


def _is_out_of_reach(summary: Summary) -> bool:
    return summary.is_outranked or any(note.id in ("archived", "exported", "other-folder") for note in summary.notes)


def _looks_like_a_path(name: str) -> bool:
    return has_separator(name) or discover.may_be_transcript(name)


@contextmanager
def open_session(target: Target, any_encoding: bool = False) -> Iterator[Session]:
    with ExitStack() as stack:
        stack.enter_context(collector_paused())
        try:
            if target.deleted and not os.path.exists(target.path):
                raise DoctorError("the file is gone, and no whole copy was found; `export` gives what survives")
            source = stack.enter_context(open_source(target.path))
            sessions = sessions_in(target.path, source)  # An unpacked copy stays open for as long as this lives.
            session = _by_index(target, source) or _choose(sessions, target)
            if session.origin.encoding and not any_encoding:
                raise DoctorError(f"the file is saved as {session.origin.encoding}; save it as UTF-8, or `rescue` it")
        except (OSError, DoctorError) as error:
            raise DoctorError(f"{target.path}: {reason(error)}") from error
        yield session


def _by_index(target: Target, source: FileSource) -> Session | None:
    """The session, if its database can give it without reading the others."""
    if not is_indexed(target.path, source):
        return None
    named = sessions_in(target.path, source, [target.key]) if target.key else ()
    if session := next((each for each in named if each.origin.key == target.key), None):
        return session
    listed = sorted(indexed_summaries(target.path, source), key=lambda summary: -summary.last_active)
    keys = [summary.key or "" for summary in listed]
    if keys and (target.key or keys[1:]):
        raise _name_one_of(keys)
    return next(sessions_in(target.path, source, keys)) if keys else None


def _name_one_of(keys: list[str]) -> DoctorError:
    return DoctorError(f"name one of its sessions with --session: {', '.join(keys[:20])}")


def _choose(sessions: Iterator[Session], target: Target) -> Session:
    """The session with the target's key or alias, or the file's only session. A database may hold many."""
    key, keys, last = target.key, [], None
    for last in sessions:
        if last.origin.key in (None, key) or (key and key in summary_of(last).aliases):
            return last
        keys.append(last.id)
    if not last:
        raise DoctorError(f"not a transcript: {why_no_session(target.path)}")
    if key is None and len(keys) == 1:
        return last
    raise _name_one_of(keys)
