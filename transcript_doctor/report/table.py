"""`list` as a table that fits the screen."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from ..adapter.home import DELETED
from ..commands.list import Listed, SessionList
from ..words import short_ids, shortened
from .escape import argument, path_text, plain
from .terminal import Part, Terminal

_AGES = ((365 * 86_400, "y"), (86_400, "d"), (3600, "h"), (60, "m"))
_HEALTH_STYLES = {"healthy": "green", "warnings": "yellow", "damaged": "bold red", DELETED: "dim"}
_WIDEST_PROJECT = 16
_NARROWEST_TITLE = 28
_GAP = "  "
_INDENT = 4  # of the lines below a row


class _Row(NamedTuple):
    id: str
    age: str
    health: str
    agent: str
    project: str
    title: str
    notes: str


def print_sessions(sessions: SessionList, by_path: bool) -> None:
    """With `by_path`, the sessions lie outside the agents' folders, where an id would not find them."""
    out, shown = Terminal(), sessions.shown
    ids = short_ids(each.id for each in sessions.found)
    heading, rows = _Row(*_Row._fields), [_row(each, ids[each.summary.id]) for each in shown]
    widths, notes_width = _widths([heading, *rows], out.width)
    has_notes = any(0 < len(row.notes) <= notes_width for row in rows)
    out.line((("".join(_cells(heading, widths).values()) + heading.notes * has_notes).rstrip(), "bold"))
    for row, (summary, _) in zip(rows, shown, strict=True):
        cells = _cells(row, widths)
        if 0 < len(row.notes) <= notes_width:
            cells["notes"] = row.notes
        else:
            cells["title"] = cells["title"].rstrip()
        styles = {"health": _HEALTH_STYLES[row.health], "notes": "yellow"}
        parts: list[Part] = [(text, styles.get(column, "")) for column, text in cells.items()]
        out.line(*parts)
        if len(row.notes) > notes_width:
            out.paragraph([" " * _INDENT], f"notes: {row.notes}", _INDENT)
        # A match in the title needs no line of its own, unless the table has cut the title.
        if summary.match and plain(summary.match) not in cells["title"]:
            out.quotation([" " * _INDENT], summary.match)
    if older := len(sessions.found) - len(shown):
        out.line(f"... and {older:,} older; --limit 0 lists all.")
    first, health = next((each for each in shown if each.health == "damaged"), shown[0])
    goal = "To see what is wrong" if health == "damaged" else "To look into one"
    out.suggest(goal, ["show", argument(first.path) if by_path else ids[first.id]])


def print_nothing_found(message: str, places: list[str]) -> None:
    out = Terminal()
    for line in (message, *places):
        out.line(plain(line))


def _row(listed: Listed, id: str) -> _Row:
    summary = listed.summary
    return _Row(
        id=path_text(id),
        age=_age(summary.last_active),
        health=DELETED if summary.is_deleted else listed.health,
        agent=summary.format,
        project=plain(os.path.basename(summary.project.replace("\\", "/").rstrip("/"))),
        title=plain(shortened(summary.title)),
        notes=", ".join(note.id for note in summary.notes if note.id != DELETED),
    )


def _widths(rows: list[_Row], screen: int) -> tuple[dict[str, int], int]:
    """The width of each column before the notes, and that of the notes. The first row holds the headings.

    The title gets the room that is left. Notes that would crowd it out go on a line of their own.
    """
    widths = {column: max(cell_len(getattr(row, column)) for row in rows) for column in _Row._fields[:-1]}
    if len({row.agent for row in rows[1:]}) == 1:
        del widths["agent"]
    widths["project"] = min(widths["project"], _WIDEST_PROJECT)
    longest_title = widths.pop("title")
    room = screen - sum(width + len(_GAP) for width in widths.values())
    most_for_notes = room - min(longest_title, _NARROWEST_TITLE) - len(_GAP)
    notes = max((len(row.notes) for row in rows[1:] if len(row.notes) <= most_for_notes), default=0)
    widths["title"] = max(8, min(longest_title, room - notes - len(_GAP) if notes else room))
    return widths, notes


def _cells(row: _Row, widths: dict[str, int]) -> dict[str, str]:
    return {column: _fit(getattr(row, column), width) + _GAP for column, width in widths.items()}


def _age(seconds: float) -> str:
    age = time.time() - seconds
    return next((f"{age // unit:.0f}{letter}" for unit, letter in _AGES if age >= unit), "now")


def _fit(text: str, width: int) -> str:
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."
