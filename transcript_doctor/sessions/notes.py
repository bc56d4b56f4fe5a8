"""The notes that a session's surroundings give: its store, its project's folder, its copies and running clients."""

from __future__ import annotations

from .. import registry
from ..adapter.home import Note, Summary
from ..core.session import Session
from .copies import note_on_copies
from .deleted import backup_note, is_backup_of_deleted
from .lost_projects import note_on_project
from .stores import all_stores
from .summarise import is_exported, summary_for
from .whereabouts import Whereabouts


def with_notes(summary: Summary, whereabouts: Whereabouts) -> Summary:
    """Add the notes that are cheap enough for `list` to ask for every session."""
    if is_backup_of_deleted(summary.path):
        return summary._replace(notes=[backup_note()])
    if is_exported(summary):  # The other notes are about what the client does with a file that it can load.
        return summary
    home = registry.agent_for(summary.format).home
    on_place = whereabouts.note_on(summary)
    notes = [*filter(None, [on_place]), *summary.notes, *home.notes(summary)]
    if (cleanup := registry.cleanup_for(summary.format)) and (expiry := cleanup.note(summary)):
        notes.append(expiry)
    # The command that fetches a session from another store already puts it in a project that exists.
    if (
        home.lists_by_project
        and not (on_place and on_place.command)
        and (note := note_on_project(summary, whereabouts))
    ):
        notes.append(note)
    if holder := home.holder(summary.path, summary.id):
        notes.append(Note("open-in-client", f"{holder.who} has it open: {holder.advice}"))
    return summary._replace(notes=notes)


def notes_for(session: Session) -> list[Note]:
    """All the notes for one session, including the comparison with other files of the same id."""
    summary, whereabouts = summary_for(session), Whereabouts(all_stores())
    on_copies = None if session.is_of_subagent else note_on_copies(session, summary, whereabouts)
    return [*with_notes(summary, whereabouts).notes, *filter(None, [on_copies])]
