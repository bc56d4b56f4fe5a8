"""Ordinals, and the places in a rollout that Codex has stored by byte offset."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple


class Numbered(NamedTuple):
    """A row of a paginated rollout."""

    line: int
    start: int
    end: int
    ordinal: int | None
    shown: str | None  # the id of the item that it puts into the history view, if any
    is_legible: bool


class Anchor(NamedTuple):
    """A place that Codex has stored: the history view's cursor, or the end of a fork's inherited rows.

    Every row with an ordinal below `ordinal` should lie before the byte `offset`.
    """

    offset: int
    ordinal: int

    @classmethod
    def of(cls, offset: object, ordinal: object) -> Anchor | None:
        return cls(offset, ordinal) if type(offset) is int and type(ordinal) is int and offset >= 0 else None

    def drift(self, rows: list[Numbered]) -> int:
        """By how many bytes the file has grown before this place since it was stored; 0 if that cannot be told."""
        at = next((at for at, row in enumerate(rows) if row.ordinal == self.ordinal - 1), None)
        if at is None:
            return 0
        following = (row.start for row in rows[at:] if row.ordinal is not None and row.ordinal >= self.ordinal)
        return 0 if rows[at].end <= self.offset <= next(following, rows[-1].end) else rows[at].end - self.offset


def out_of_order(rows: list[Numbered]) -> Iterator[Numbered]:
    """The rows that the history view leaves out: those with no ordinal, or one that is not above all before it."""
    highest = -1
    for row in rows:
        if row.ordinal is None or row.ordinal <= highest:
            yield row
        else:
            highest = row.ordinal


def renumbered(rows: list[Numbered], first: int) -> Iterator[tuple[Numbered, int]]:
    """The rows that need a new ordinal so that all ordinals increase, each with its new ordinal."""
    due = first
    for row in rows:
        if row.ordinal is None or row.ordinal < due:
            yield row, due
        due = max(due, row.ordinal or 0) + 1
