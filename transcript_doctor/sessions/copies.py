"""Several files with one session id: which of them the client resumes, and what the others hold."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import itemgetter

from .. import registry
from ..adapter.home import Note, Rank, Summary
from ..core.entry import MESSAGES
from ..core.session import Session
from ..errors import DoctorError
from ..storage import backups
from ..storage.source import open_source
from ..words import count
from . import discover
from .open import origins_in, read_sessions
from .stores import paths_of
from .summarise import is_exported, summarise
from .whereabouts import Whereabouts

OTHER_COPY = "other-copy"
_SET_ASIDE = -1  # The rank of an archive or a backup, which is below every `Rank`.


class Copies:
    """The files that share one id."""

    def __init__(self, copies: Sequence[Summary], whereabouts: Whereabouts) -> None:
        self.copies = copies
        self._whereabouts = whereabouts
        self._ranks = {each.path: self._rank(each) for each in copies}
        best = max(self._ranks.values())
        self.is_resumed = best > Rank.NOT_FOUND
        leading = [each for each in copies if self._ranks[each.path] == best]
        if self.is_resumed or best == _SET_ASIDE:  # Among copies of equal rank in a folder, the newest is taken.
            leading.sort(key=lambda each: (each.last_active, each.size))
            leading = list({os.path.dirname(each.path) if self.is_resumed else "": each for each in leading}.values())
        self.leading = leading  # the copy that is opened for the id; several if only the user can choose

    def _rank(self, summary: Summary) -> int:
        home = registry.agent_for(summary.format).home
        if backups.is_ours(summary.path) or home.is_archive(summary.path) or is_exported(summary):
            return _SET_ASIDE
        is_seen = any(store.client_looks_here for store in self._whereabouts.stores_holding(summary))
        return home.rank_among_copies(summary) if is_seen else Rank.NOT_FOUND

    def leads(self, summary: Summary) -> bool:
        return any(summary.path == each.path for each in self.leading)

    def is_spare(self, summary: Summary) -> bool:
        """Whether this copy is an archive or a backup, and the id opens another copy."""
        is_in_archive = any(store.is_archive for store in self._whereabouts.stores_holding(summary))
        return not self.leads(summary) and (self._ranks[summary.path] == _SET_ASIDE or is_in_archive)

    def which_is_resumed(self, summary: Summary) -> str:
        name = registry.agent_for(summary.format).name
        if not self.is_resumed:
            return f"{name} resumes none of them by that id"
        if len(self.leading) > 1:
            return f"which one {name} resumes depends on the folder in which you start it"
        return f"{name} resumes this one" if self.leads(summary) else f"{name} resumes {self.leading[0].path} instead"

    def brief_note(self, summary: Summary) -> Note | None:
        """The note for `list`, which compares no content. A spare copy is worth a note only if it is larger."""
        others = (each for each in self.copies if each.path != summary.path)
        if any(not self.is_spare(each) or each.size > summary.size for each in others):
            return Note(OTHER_COPY, f"another file has the same id, and {self.which_is_resumed(summary)}")
        return None


def note_on_copies(session: Session, summary: Summary, whereabouts: Whereabouts) -> Note | None:
    """The note for `show`: which copy the client resumes, and how the messages of each other copy differ."""
    others = [(other, _messages_of(copy)) for other, copy in other_copies(session, summary.id, whereabouts)]
    if not others:
        return None
    copies, own = Copies([summary, *(other for other, _ in others)], whereabouts), _messages_of(session)
    sentences = []
    for other, messages in others:
        if more := (messages - own).total():
            holds = f"holds {count(more, 'message')} that this one lacks, and `rescue` of it gives them back"
            sentences.append(f"{other.path} {holds}")
        elif not copies.is_spare(other):
            fewer = (own - messages).total()
            lacks = f"holds nothing more, and lacks {count(fewer, 'message')} of this one"
            sentences.append(f"{other.path} {lacks if fewer else 'holds the same messages'}")
    opening = f"{len(others) + 1} files have this id, and {copies.which_is_resumed(summary)}"
    # Only a copy that holds all of this session and more is surely the one that the user wants.
    fuller = [(messages.total(), other) for other, messages in others if messages > own and not other.key]
    command = ["rescue", os.path.abspath(max(fuller, key=itemgetter(0))[1].path)] if fuller else []
    return Note(OTHER_COPY, ". ".join([opening, *sentences]), command) if sentences else None


def other_copies(session: Session, id: str, whereabouts: Whereabouts) -> Iterator[tuple[Summary, Session]]:
    """The other sessions with this id in the agent's stores. Each is valid only until the next is asked for.

    Only databases and the files whose path holds the beginning of the id are opened.
    """
    agent, own_path = session.agent, os.path.realpath(session.path)
    stores = [store for store in whereabouts.stores if store.format == agent.format]
    files, _ = discover.find_all(paths_of(stores), discover.may_hold_a_session) if id else ([], [])
    for path in files:
        is_candidate = id[:8] in path or agent.is_database_name(os.path.basename(path))
        if is_candidate and not backups.is_ours(path) and os.path.realpath(path) != own_path:
            with suppress(OSError, DoctorError):
                yield from _with_id(path, id)


def _with_id(path: str, id: str) -> Iterator[tuple[Summary, Session]]:
    with open_source(path) as source:
        for agent, origin in origins_in(path, source, [id]):
            is_candidate = origin.key in (None, id) and agent.home.is_listed(path)
            if is_candidate and (summary := summarise(agent, origin)).id == id:
                yield from ((summary, session) for session in read_sessions([(agent, origin)]))


def _messages_of(session: Session) -> Counter[int]:
    """A hash of each message's content. Ids are left out, since a client may renew them when it copies rows."""
    rows = (row for row in session.entries if row.kind in MESSAGES)
    return Counter(hash((row.kind, *(block.text for block in session.blocks(row)))) for row in rows)
