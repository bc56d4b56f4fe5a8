"""What `move` says, as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..adapter.home import Summary
from ..adapter.moving import Left
from ..commands.move import Outcome
from ..registry import agent_for
from ..sessions.lost_projects import lost_projects
from ..values import Record
from ..words import count, short_ids
from .escape import command, in_project, path_text, plain, readable
from .terminal import Terminal

_MAX_LISTED = 10


def print_moved(outcome: Outcome) -> None:
    out, ids = Terminal(), short_ids(session.id for session in outcome.others)
    if outcome.moved:
        verb, number = "Moved" if outcome.written else "Would move", count(len(outcome.moved), "session")
        out.line(f"{verb} {number} to ", (path_text(outcome.relocation.new), "bold"), ":")
        newest = sorted(outcome.moved, key=lambda session: -session.last_active)
        for session in newest[:_MAX_LISTED]:
            out.quotation([f"  {plain(ids[session.id])}  {agent_for(session.format).name}  "], session.title)
        if more := newest[_MAX_LISTED:]:
            out.line(f"  and {len(more):,} more")
    elif not outcome.left:
        out.line(f"No session belongs to {path_text(outcome.relocation.old_names[0])}.")
        if lost := lost_projects(outcome.others):  # The shell cannot complete an old path, so it is easily mistyped.
            out.line("These folders have sessions and are gone:", *(f"\n  {path_text(line)}" for line in lost))
    _print_left(out, outcome.left, ids)
    if outcome.clashes:
        out.line(f"Nothing is overwritten, so compare and merge {count(len(outcome.clashes), 'file')} by hand:")
        for clash in outcome.clashes:
            out.line(f"  {path_text(clash.source)}\n    differs from {path_text(clash.target)}")
    for note in _notes(outcome):
        out.paragraph(["note: "], plain(note), 2)
    if not outcome.written:
        out.line("Nothing was written.")


def move_document(outcome: Outcome) -> Record:
    return {
        "version": 1,
        "written": outcome.written,
        "moved": [_session(session) for session in outcome.moved],
        "left": [
            _session(each.session) | {"reason": _reason(each), "command": list(map(readable, each.command)) or None}
            for each in outcome.left
        ],
        "clashes": [{"path": readable(each.source), "with": readable(each.target)} for each in outcome.clashes],
        "notes": _notes(outcome),
    }


def _session(session: Summary) -> Record:
    return {"id": readable(session.id), "format": session.format, "path": readable(session.path)}


def _reason(left: Left) -> str:
    return readable(f"{left.reason}: {'; '.join(_command_lines(left))}" if left.command else left.reason)


def _command_lines(left: Left) -> list[str]:
    export = [f"{command(left.export.command)} > {command([left.export.file])}"] if left.export else []
    if left.folder:
        return [*export, *in_project(left.folder, left.command)]
    return [*export, command(left.command)] if left.command else []


def _print_left(out: Terminal, left: Sequence[Left], ids: dict[str, str]) -> None:
    for reason, number in Counter(each.reason for each in left).items():
        out.paragraph([f"Left {count(number, 'session')}: "], plain(readable(reason)), 2)
        for each in (each for each in left if each.reason == reason):
            out.quotation([f"  {plain(ids[each.session.id])}  "], each.session.title)
            for line in _command_lines(each):
                out.line("    ", (line, "bold cyan"))


def _notes(outcome: Outcome) -> list[str]:
    """Some clients clean up a project only when they start in it, so a move can expose sessions that were spared."""
    expiring = sum(any(note.id == "expires-soon" for note in session.notes) for session in outcome.moved)
    warning = (
        f"a client's cleanup will soon delete {expiring:,} of these sessions for their age; "
        "run `transcript-doctor keep` before you start the client"
    )
    return [*outcome.notes, *([warning] if expiring else [])]
