"""From what the user typed to one session."""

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
from ..errors import DoctorError, reason
from ..storage.source import open_source
from ..system.paths import has_separator, local_path, working_folder
from ..words import short_ids, shortened
from . import discover
from .find import DELETED, Filter, find_sessions
from .open import sessions_in
from .search import folded

_SHORTEST_PREFIX = 4
_MAX_CANDIDATES = 10


class Target(NamedTuple):
    """A session that the user named."""

    path: str
    key: str | None = None  # in a database
    id: str = ""  # set if it was looked up, and this finds it again
    deleted: Summary | None = None  # if set, `path` is a backup or does not exist


class Resolver:
    """From what the user typed to a session. It never guesses between several."""

    @cached_property
    def sessions(self) -> list[Summary]:
        return find_sessions((), Filter())[0]

    def one(self, name: str | None, key: str | None = None) -> Target:
        """A path, an id, the beginning of one, or words of a title. With none, the obvious session."""
        if name is None:
            name = next(filter(None, (home.current_session() for home in registry.homes())), None)
        if name is None:
            return self._target(self._newest_here())
        if os.path.lexists(name):
            return Target(name, key)
        if target := self.by_id(name) or self._only(name, self._titled(name)):
            return target
        if _looks_like_a_path(name):
            return Target(name, key)  # opening it will say what is wrong
        raise DoctorError(f"no file, session id or title matches {name!r}; `list WORDS` also searches what you typed")

    def by_id(self, name: str) -> Target | None:
        if _looks_like_a_path(name):
            return None
        exact = [each for each in self.sessions if name == each.id or name in each.aliases]
        # A copy under another name has the id of its original.
        exact = [each for each in exact if name in os.path.basename(each.path)] or exact
        if exact or len(name) < _SHORTEST_PREFIX:
            return self._only(name, exact)
        return self._only(name, [each for each in self.sessions if each.id.lower().startswith(name.lower())])

    def _titled(self, name: str) -> list[Summary]:
        words = folded(name).split()
        found = [each for each in self.sessions if words and all(word in folded(each.title) for word in words)]
        return [each for each in found if DELETED not in each.notes] or found

    def _only(self, name: str, found: list[Summary]) -> Target | None:
        if len(found) > 1:
            ids = short_ids(each.id for each in self.sessions)
            is_told_by_id = len({each.id for each in found}) == len(found)
            lines = [f"{ids[each.id] if is_told_by_id else each.path}  {shortened(each.title, 60)}" for each in found]
            more = [f"and {len(found) - _MAX_CANDIDATES:,} more"] if found[_MAX_CANDIDATES:] else []
            raise DoctorError(f"{name!r} matches {len(found):,} sessions; name one:", *lines[:_MAX_CANDIDATES], *more)
        return self._target(found[0]) if found else None

    def _target(self, summary: Summary) -> Target:
        is_unique = sum(each.id == summary.id for each in self.sessions) == 1
        id = short_ids(each.id for each in self.sessions)[summary.id] if is_unique else ""
        is_usable = re.fullmatch(r"\w[\w-]+", id) and not os.path.lexists(id)
        return Target(summary.path, summary.key, id if is_usable else "", summary if DELETED in summary.notes else None)

    def _newest_here(self) -> Summary:
        """Of this folder, or else of the nearest one above it that has any, short of the home folder."""
        by_project: dict[Path, Summary] = {}
        for each in self.sessions:
            if (project := local_path(each.project)) and "\0" not in project and DELETED not in each.notes:
                by_project.setdefault(Path(os.path.realpath(project)), each)
        if not working_folder():
            raise DoctorError("the working folder has been deleted, so name a session that `list` shows")
        here, home = Path(os.path.realpath(working_folder())), Path.home()
        for folder in (here, *takewhile(lambda folder: folder not in (home, folder.parent), here.parents)):
            if folder in by_project:
                return by_project[folder]
        raise DoctorError("no session was held in this folder; `transcript-doctor list` shows those of all folders")


def _looks_like_a_path(name: str) -> bool:
    return has_separator(name) or discover.may_be_transcript(name)


@contextmanager
def open_session(target: Target, any_encoding: bool = False) -> Iterator[Session]:
    with ExitStack() as stack:
        stack.enter_context(collector_paused())
        try:
            if target.deleted and not os.path.exists(target.path):
                raise DoctorError("the file is gone; `export` gives the prompts that are left of it")
            sessions = sessions_in(target.path, stack.enter_context(open_source(target.path)))
            session = _choose(sessions, target.key)
            if session.origin.encoding and not any_encoding:
                raise DoctorError(f"the file is saved as {session.origin.encoding}; save it as UTF-8")
        except (OSError, DoctorError) as error:
            raise DoctorError(f"{target.path}: {reason(error)}") from error
        yield session


def _choose(sessions: Iterator[Session], key: str | None) -> Session:
    keys, last = [], None
    for last in sessions:
        if last.origin.key in (None, key) or (key and key in summary_of(last).aliases):
            return last
        keys.append(last.id)
    if not last:
        raise DoctorError("not a transcript")
    if key is None and len(keys) == 1:
        return last
    raise DoctorError(f"name one of its sessions with --session: {', '.join(keys[:20])}")
