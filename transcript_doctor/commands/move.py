"""`move`: put the sessions of a project where each client looks for the project's new path."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

from .. import registry
from ..adapter.home import Summary
from ..adapter.moving import Left, Relocation, Task
from ..checking.in_use import user_of
from ..errors import DoctorError, Failure, reason
from ..sessions.find import Filter, find_sessions
from ..sessions.stores import all_stores
from ..sessions.summarise import is_exported
from ..storage.backups import transcript_of
from ..storage.moving import Carry
from ..system.paths import is_foreign, local_path, parse, require_unicode
from ..words import count, shortened


@dataclass
class Outcome:
    relocation: Relocation
    written: bool
    moved: list[Summary] = field(default_factory=list)  # each with its new path
    left: list[Left] = field(default_factory=list)
    clashes: list[Carry] = field(default_factory=list)  # files that stay, because another file has their new name
    notes: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    others: list[Summary] = field(default_factory=list)  # all sessions that were looked at


def move(old: str, new: str, format: str | None, dry_run: bool) -> Outcome:
    """Nothing is written until every store has been planned, and no session of the plans is open."""
    outcome = Outcome(_relocation(old, new), written=not dry_run)
    plans = list(_plans(format, outcome))
    _refuse_if_open([task.session for plan in plans for task in plan if task.session], outcome.relocation)
    for plan in plans:
        _carry_out(plan, outcome)
    return outcome


def _relocation(old: str, new: str) -> Relocation:
    if not (old and new):
        raise DoctorError("OLD and NEW must each name a folder")
    old, new = os.path.expanduser(old), os.path.expanduser(new)
    if not is_foreign(new) and not os.path.isdir(new):
        raise DoctorError(f"{new}: no such folder; move the project's own folder first, and then its sessions")
    new = str(parse(new)) if is_foreign(new) else os.path.realpath(new)
    require_unicode(new)
    if is_foreign(old):
        names = [str(parse(old))]
    else:
        # Clients record real paths. The old path may by now be a link that leads to the new one.
        parent, name = os.path.split(absolute := os.path.abspath(old))
        names = [absolute, os.path.join(os.path.realpath(parent), name), os.path.realpath(old)]
    spellings = dict.fromkeys(each for name in names for each in (name, normalize("NFC", name), normalize("NFD", name)))
    if parse(names[0]) == parse(new):
        raise DoctorError("OLD and NEW are the same folder")
    return Relocation([name for name in spellings if parse(name) != parse(new)], new)


def _plans(format: str | None, outcome: Outcome) -> Iterator[list[Task]]:
    """The tasks of each store. Sessions that have none, and stores that cannot be read, go into the outcome."""
    movers = registry.movers()
    if format and format not in movers:
        outcome.notes.append(f"{registry.agent_for(format).name} resumes a session from any folder")
    for store in all_stores():
        if store.format not in movers or format not in (None, store.format) or not (paths := store.paths()):
            continue
        sessions, failures = find_sessions(paths, Filter(format=store.format))
        sessions = [each for each in sessions if not is_exported(each)]  # A mover would edit them as JSON lines.
        outcome.others += sessions
        outcome.failures += failures
        try:
            plan = list(movers[store.format].plan(store, sessions, outcome.relocation))
        except (OSError, DoctorError) as error:
            outcome.failures.append(Failure(getattr(error, "filename", None) or store.path, reason(error)))
            continue
        outcome.left += [each for each in plan if isinstance(each, Left)]
        tasks = [each for each in plan if isinstance(each, Task)]
        if store.is_archive:
            why = f"it lies in {store.what}, which the client does not use now and which may be a backup"
            outcome.left += [Left(task.session, why) for task in tasks if task.session]
        else:
            yield tasks


def _refuse_if_open(sessions: Sequence[Summary], relocation: Relocation) -> None:
    """An idle client counts too, because it would write its next turn to the old place."""
    lines = []
    for session in sessions:
        # A process that works in a folder follows it through a rename.
        folders = (local_path(session.project), local_path(relocation.target(session.project)))
        if user := user_of(session, folders):
            lines.append(f"{session.id}  {user}  {shortened(session.title, 50)}")
    if lines:
        is_one = len(lines) == 1
        what = f"{count(len(lines), 'session')} of the project {'is' if is_one else 'are'} open"
        raise DoctorError(f"nothing was moved, because {what}; quit the client and run this again:", *lines)


def _carry_out(plan: Sequence[Task], outcome: Outcome) -> None:
    """Run the tasks of one store. A session that fails does not stop the others.

    If shared files fail, the later sessions stay too, because a second run finds those files through the sessions.
    """
    problem = ""
    for task in _without_early_arrivals(plan):
        why = problem or _run(task, outcome)
        if not task.session:
            problem = why
        elif why:
            outcome.left.append(Left(task.session, why))
        else:
            outcome.moved.append(task.session._replace(path=task.path))


def _without_early_arrivals(plan: Sequence[Task]) -> Iterator[Task]:
    """A run that was killed can leave a session's backups, or a copy of the session, in the new place.

    Such a file is listed as a session of its own, but must not be edited before the rest has arrived.
    """
    awaited = {transcript_of(task.path) for task in plan if task.session and task.session.path != task.path}
    for task in plan:
        if not (task.session and task.session.path == task.path and transcript_of(task.path) in awaited):
            yield task


def _run(task: Task, outcome: Outcome) -> str:
    """Returns the reason if the task could not be done."""
    path = task.session.path if task.session else ""
    try:
        clashes = [step for step in task.steps if isinstance(step, Carry) and step.is_blocked()]
        if own := [clash for clash in clashes if clash.source == path]:
            outcome.clashes += own
            return "the new project has a different file of the same name"
        for step in task.steps if outcome.written else ():
            path = step[0]
            if step not in clashes:
                step.run()
    except (OSError, DoctorError) as error:
        outcome.failures.append(Failure(path, f"{reason(error)}; once that is put right, run this again"))
        return f"the move stopped at {path}: {reason(error)}"
    outcome.clashes += clashes
    outcome.notes += task.notes
    return ""
