"""The sessions of all agents, and the one that a user means."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from .. import registry
from ..collector import collector_paused
from ..core.agent import Agent
from ..core.home import Note, Summary
from ..core.session import Origin, Session
from ..errors import DoctorError, reason
from ..storage import backups
from ..storage.source import open_source
from ..words import short_ids, shortened
from . import discover
from .identify import sample_of
from .opening import origins_in, sessions_in
from .results import Failure
from .search import folded, holds_phrase

_SHORTEST_PREFIX = 4
_MAX_CANDIDATES = 10
DELETED = Note("deleted", "its file is gone; only the prompt history or a backup of ours still knows it", ["export"])


class Target(NamedTuple):
    """A session that the user named."""

    path: str
    key: str | None = None  # in a database
    id: str = ""  # set if it was looked up, and this finds it again
    deleted: Summary | None = None  # if set, `path` is a backup or does not exist


class Filter(NamedTuple):
    query: str = ""
    project: str | None = None
    format: str | None = None
    since: float | None = None

    def admits(self, summary: Summary) -> bool:
        """All but the query."""
        is_in_project = self.project is None or _is_within(summary.project, self.project)
        is_recent = self.since is None or summary.last_active >= self.since
        return is_in_project and is_recent and self.format in (None, summary.format)


@backups.listing_each_folder_once()
def find_sessions(places: Sequence[str], wanted: Filter) -> tuple[list[Summary], list[Failure]]:
    """Newest first. With no places, in the agents' own folders."""
    files, failures = discover.find(places or discover.default_paths(), lambda _: False, _may_hold_a_session)
    phrase = folded(wanted.query)
    found: list[Summary] = []
    seen: set[str] = set()
    for path in sorted(files, key=backups.is_ours):
        original = backups.original_of(path)
        if original and (os.path.lexists(original) or backups.all_of(original)[-1:] != [path]):
            continue
        try:
            for summary, matches in _in_file(path, wanted, phrase):
                seen.add(summary.id)
                if matches:
                    found.append(summary._replace(notes=[DELETED]) if original else with_notes(summary))
        except Exception as error:
            failures.append(Failure(path, reason(error)))
    for summary in () if places else (each for agent in registry.AGENTS for each in agent.home.deleted()):
        is_gone = summary.id not in seen and not os.path.lexists(summary.path)
        is_typed = (phrase in folded(text) for text in summary.typed)
        if is_gone and wanted.admits(summary) and (_is_named(summary, phrase) or any(is_typed)):
            found.append(summary._replace(notes=[DELETED]))
    return sorted(found, key=lambda summary: -summary.last_active), failures


def _may_hold_a_session(name: str) -> bool:
    return discover.may_be_transcript(name) or name.endswith(".td-backup")


def _in_file(path: str, wanted: Filter, phrase: str) -> Iterator[tuple[Summary, bool]]:
    with open_source(path) as source:
        for agent, origin in origins_in(path, source):
            if agent.home.is_listed(path):
                summary = summarise(agent, origin)
                summary = summary._replace(last_active=summary.last_active or source.status.st_mtime)
                is_admitted = wanted.admits(summary)
                yield summary, is_admitted and (_is_named(summary, phrase) or holds_phrase(agent, origin, phrase))


def summarise(agent: Agent[Any], origin: Origin) -> Summary:
    if origin.in_database:
        return agent.summary_of(agent.read(origin))
    return agent.summarise(sample_of(origin.path, origin.source))


def summary_for(session: Session) -> Summary:
    """As `list` gives it, for a session that is read already."""
    return session.agent.summary_of(session) if session.origin.in_database else summarise(session.agent, session.origin)


def with_notes(summary: Summary) -> Summary:
    """With what its surroundings say."""
    home = registry.agent_for(summary.format).home
    notes = [*summary.notes, *home.notes(summary)]
    if home.lists_by_project and os.path.isabs(summary.project) and not os.path.isdir(summary.project):
        message = "its project's folder is not on this machine, and the client lists sessions by their folder"
        notes.append(Note("project-moved", message, ["rescue", "--project", "."]))
    if holder := home.holder(summary.path, summary.id):
        notes.append(Note("open-in-client", f"{holder.who} has it open: {holder.advice}"))
    return summary._replace(notes=notes)


def _is_named(summary: Summary, phrase: str) -> bool:
    return any(phrase in folded(name) for name in (summary.title, summary.id, *summary.aliases))


def _is_within(project: str, folder: str) -> bool:
    """Whether the project is that folder or lies below it, under either of the folder's names."""
    names = {os.path.abspath(folder), os.path.realpath(folder)}
    return bool(project) and any(os.path.join(project, "").startswith(os.path.join(name, "")) for name in names)


class Resolver:
    """From what the user typed to a session. It never guesses between several."""

    @cached_property
    def sessions(self) -> list[Summary]:
        return find_sessions((), Filter())[0]

    def one(self, name: str | None, key: str | None = None) -> Target:
        """A path, an id, the beginning of one, or words of a title. With none, the obvious session."""
        if name is None:
            name = next(filter(None, (agent.home.current_session() for agent in registry.AGENTS)), None)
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
        by_project: dict[str, Summary] = {}
        for each in self.sessions:
            if os.path.isabs(each.project) and "\0" not in each.project and DELETED not in each.notes:
                by_project.setdefault(os.path.realpath(each.project), each)
        here, home = Path.cwd(), Path.home()
        for folder in (here, *takewhile(lambda folder: folder not in (home, folder.parent), here.parents)):
            if str(folder) in by_project:
                return by_project[str(folder)]
        raise DoctorError("no session was held in this folder; `transcript-doctor list` shows those of all folders")


def _looks_like_a_path(name: str) -> bool:
    return os.sep in name or discover.may_be_transcript(name)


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
        if last.origin.key in (None, key) or (key and key in last.agent.summary_of(last).aliases):
            return last
        keys.append(last.id)
    if not last:
        raise DoctorError("not a transcript")
    if key is None and len(keys) == 1:
        return last
    raise DoctorError(f"name one of its sessions with --session: {', '.join(keys[:20])}")
