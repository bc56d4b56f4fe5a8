"""`list` as a table that fits the screen."""

from __future__ import annotations

import os
import time

from rich.cells import cell_len, set_cell_size

from ..adapter.home import Summary
from ..words import short_ids, shortened
from .escape import argument, path_text, plain
from .terminal import Terminal

_AGES = ((365 * 86_400, "y"), (86_400, "d"), (3600, "h"), (60, "m"))
_HEADINGS = ("id", "age", "agent", "project", "title", "notes")
_WIDEST_PROJECT = 16
_NARROWEST_TITLE = 20
_GAP = "  "


def print_sessions(sessions: list[Summary], limit: int, by_path: bool) -> None:
    """`by_path`: they lie outside the agents' folders, where an id would not find them."""
    out = Terminal()
    if not (shown := sessions[:limit]):
        out.line("No session found.")
        return
    ids = short_ids(each.id for each in sessions)
    rows = [_HEADINGS, *(_cells(each, ids[each.id]) for each in shown)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    if len({each.format for each in shown}) == 1:
        widths[2] = 0
    widths[3] = min(widths[3], _WIDEST_PROJECT)
    # The title gets what is left. Notes that would crowd it out go on a line of their own.
    room = out.width - sum(width + len(_GAP) for width in widths[:4] if width)
    notes_width = max((len(row[5]) for row in rows if len(row[5]) + len(_GAP) + _NARROWEST_TITLE <= room), default=0)
    widths[4] = max(8, min(widths[4], room - notes_width - len(_GAP)))
    lines = [
        _GAP.join(_fit(cell, width) for cell, width in zip(row, widths[:5], strict=False) if width) for row in rows
    ]
    out.line((lines[0] + _GAP + _HEADINGS[5], "bold"))
    for line, (*_, notes) in zip(lines[1:], rows[1:], strict=True):
        if 0 < len(notes) <= notes_width:
            out.line(line + _GAP, (notes, "yellow"))
        else:
            out.line(line.rstrip())
        if len(notes) > notes_width:
            out.paragraph([" " * 4], notes, 4)
    if len(sessions) > limit:
        out.line(f"... and {len(sessions) - limit:,} older; --limit 0 lists all.")
    out.suggest("To look into one", ["show", argument(shown[0].path) if by_path else ids[shown[0].id]])


def print_places(lines: list[str]) -> None:
    out = Terminal()
    for line in lines:
        out.line(plain(line))


def _cells(summary: Summary, id: str) -> tuple[str, ...]:
    project = os.path.basename(summary.project.replace("\\", "/").rstrip("/"))
    notes = ", ".join(note.id for note in summary.notes)
    return (
        path_text(id),
        _age(summary.last_active),
        summary.format,
        plain(project),
        plain(shortened(summary.title)),
        notes,
    )


def _age(seconds: float) -> str:
    age = time.time() - seconds
    return next((f"{age // unit:.0f}{letter}" for unit, letter in _AGES if age >= unit), "now")


def _fit(text: str, width: int) -> str:
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."
