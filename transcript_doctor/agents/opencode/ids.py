"""New ids in OpenCode's form: a prefix, twelve hexadecimal digits that follow the clock, and fourteen random ones."""

from __future__ import annotations

from itertools import count

from ...values import new_id

_PER_MILLISECOND = 4096
_CLOCK_RANGE = 1 << 48


class Ids:
    """Each id is greater than those before it, and less than any that the client will make from now on."""

    def __init__(self, seed: str, now: int) -> None:
        self._seed = seed
        self._clock = count((now - 10_000) * _PER_MILLISECOND)  # ten seconds leave room for 40 million ids
        self.session = self._id("ses", ~(now * _PER_MILLISECOND))  # The ids of sessions fall with time.

    def new(self, prefix: str) -> str:
        return self._id(prefix, next(self._clock))

    def _id(self, prefix: str, clock: int) -> str:
        return f"{prefix}_{clock % _CLOCK_RANGE:012x}{new_id(self._seed, clock).replace('-', '')[-14:]}"
