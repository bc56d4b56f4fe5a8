"""The ranges of Claude Code's releases that may resume a file."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from ...adapter.loader import Client
from ...adapter.versions import release_number
from .behaviours import DROPS_PROGRESS, LOADING, OLDEST_RUN, Behaviour

AGENT = "Claude Code"
LARGE = 5 << 20  # Above this size, most releases skim a file: they pick a branch before they parse any row.
CONTENT = ("message", "content")


def runs_from(writer: str, behaviours: Iterable[Behaviour]) -> list[Client]:
    """Split the releases into ranges wherever one of the behaviours begins. Ranges before `writer`'s are left out."""
    changes = sorted(set(behaviours), key=lambda behaviour: release_number(behaviour.first))
    firsts = [OLDEST_RUN, *(behaviour.first for behaviour in changes)]
    lasts = [*(behaviour.last_without for behaviour in changes), ""]
    own = sum(release_number(writer) >= release_number(behaviour.first) for behaviour in changes)
    return [Client(AGENT, first, last) for first, last in zip(firsts[own:], lasts[own:], strict=True)]


@lru_cache(maxsize=256)
def loaders_from(writer: str) -> tuple[Client, ...]:
    """The ranges of releases whose loaders differ, starting with the range of `writer`.

    One release has a bug that cuts the chain at every progress row. It is included only for the files that it wrote.
    """
    own, *later = runs_from(writer, LOADING)
    return own, *(client for client in later if client.first != DROPS_PROGRESS.first)
