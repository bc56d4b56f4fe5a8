"""The one place that chooses the next command for a session. `show`, `scan`, `repair` and the hook all ask here."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

from ..adapter.home import Note
from ..analysis.loss import Analysis
from ..errors import DoctorError
from ..lint.engine import diagnose
from ..lint.rule import Fault
from ..sessions.open import sessions_in
from ..sessions.tips import resolve_tip
from ..storage.source import open_source
from .config import Settings
from .results import REPAIR, Advice, FileReport

_LARGEST_TRIAL = 16 << 20  # bytes; trying the cures of a larger file would hold up a scan or a client's start
_SHOW = Advice("To see what helps", ["show"])

# What the command of each note achieves, the most pressing note first.
_GOALS = {
    "other-copy": "To go on from the fuller copy",
    "deleted": "To bring it back as a new session",
    "archived": "To bring it back as a new session",
    "exported": "To get a session that the client loads",
    "other-folder": "To get a session that the client finds",
    "request-failed": "To go on in a smaller session",
    "hidden-from-picker": "To get a session that the picker lists",
    "other-branch": "To go on from the other branch",
    "compacted": "To read the compacted turns",
    "project-moved": "To bring it to the project's present folder",
    "superseded": "To go on in it under a new key",
    "expires-soon": "To keep it",
}
# With any other note the session works as it is, so its command is only an offer, unless the note `is_pressing`.
_CALLS_FOR_ACTION = ("deleted", "archived", "exported", "other-folder")


def next_step(analysis: Analysis, faults: list[Fault], settings: Settings, notes: Sequence[Note] = ()) -> Advice | None:
    """What to do next; None for a healthy session.

    A fuller copy comes first, since no cure of this file can equal it. A `move` is next, since the client finds no
    cured session without it. Then comes damage, and then the other notes.
    """
    first = [note for note in notes if note.id == "other-copy" or (note.is_pressing and "move" in note.command[:1])]
    if offer := offer_for(first):
        return offer
    if faults:
        from .cures import cures  # It imports all that repair and rescue need, which a healthy scan does not.

        if cure := next(cures(analysis, faults, settings), None):
            return cure
    return offer_for([note for note in notes if note.id in _CALLS_FOR_ACTION or note.is_pressing])


def offer_for(notes: Sequence[Note]) -> Advice | None:
    """The command of the most pressing note that has one."""
    commands = {note.id: note.command for note in notes if note.command}
    id = next((id for id in (*_GOALS, *commands) if id in commands), None)
    return Advice(_GOALS.get(id, f"To deal with {id}"), commands[id]) if id else None


def advice_for(file: FileReport, settings: Settings, tip: str | None = None) -> Advice:
    """The next step for a scanned file, which is read again. Where that would be slow, the advice is to run `show`.

    `tip` is the argument of `--tip`, if the user chose a branch.
    """
    with suppress(OSError, DoctorError):
        if os.path.isfile(file.path) and (file.session or os.path.getsize(file.path) <= _LARGEST_TRIAL):
            with open_source(file.path) as source:
                for session in sessions_in(file.path, source, [file.session]):
                    is_too_large = session.origin.in_database and session.source.size > _LARGEST_TRIAL
                    if session.origin.key == file.session and not is_too_large:
                        analysis = Analysis(session, settings.client, resolve_tip(session, tip) if tip else None)
                        return next_step(analysis, diagnose(analysis), settings) or _SHOW
    # A repair proves its own plan, and says so if it must withhold a fix.
    return REPAIR if not file.repair and _needs_only_repair(file) else _SHOW


def _needs_only_repair(file: FileReport) -> bool:
    """Whether each error has a safe fix, and no warning quotes a refusal that such a fix may not end."""
    errors = [finding for finding in file.findings if finding.severity == "error"]
    is_refused = any(finding.quote and not finding.fix for finding in file.findings)
    return bool(errors) and not is_refused and all(finding.fix == "safe" for finding in errors)
