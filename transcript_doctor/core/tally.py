"""A count of what a new session or an export leaves out."""

from __future__ import annotations

from typing import NamedTuple


class LeftOut(NamedTuple):
    what: str  # a plural noun phrase, such as "tool outputs"
    number: int
    size: int  # in bytes


class Tally:
    def __init__(self) -> None:
        self._totals: dict[str, tuple[int, int]] = {}

    def add(self, what: str, size: int, number: int = 1) -> None:
        so_far, size_so_far = self._totals.get(what, (0, 0))
        self._totals[what] = so_far + number, size_so_far + size

    def totals(self) -> list[LeftOut]:
        """The total for each kind of content, the largest in bytes first."""
        totals = (LeftOut(what, number, size) for what, (number, size) in self._totals.items())
        return sorted(totals, key=lambda each: -each.size)
