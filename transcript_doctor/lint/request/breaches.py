"""A place where a request breaks a limit of its API, and the changes that mend it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...adapter.requests import Defect, RewritesBlocks
from ...core.entry import Entry
from ...core.fix import Fix
from ...values import JsonPath


class Change(NamedTuple):
    """A new value for a place in a row's record."""

    row: Entry
    path: JsonPath
    value: object


class Breach(NamedTuple):
    defect: Defect
    row: Entry
    changes: Sequence[Change] = ()  # empty if the agent's editor cannot mend it
    step: str = ""  # what the changes do, as the dry run puts it
    safe: bool = False
    rewrites_row: bool = True  # whether the changes alter what the row says


def removal_note(what: str) -> str:
    return f"[{what} was removed here, because the API refuses it.]"


def fix_for(editor: object, breaches: Sequence[Breach]) -> Fix | None:
    """One fix for breaches of one kind. None unless every change can be made in place."""
    if not isinstance(editor, RewritesBlocks) or not all(breach.changes for breach in breaches):
        return None
    by_row: dict[Entry, dict[JsonPath, object]] = {}
    for row, path, value in (change for breach in breaches for change in breach.changes):
        by_row.setdefault(row, {})[path] = value
    edits = [editor.set_values(row, values, breaches[0].step) for row, values in by_row.items()]
    if not all(edits):
        return None
    rewrites = [breach.row for breach in breaches if breach.rewrites_row]
    return Fix(all(breach.safe for breach in breaches), [edit for each in edits for edit in each], rewrites=rewrites)
