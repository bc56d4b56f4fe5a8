"""The runs of releases that may resume a file."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from ...adapter.loader import Client
from ...adapter.versions import release_number
from .behaviours import DROPS_PROGRESS, LOADING, OLDEST_RUN, Behaviour

AGENT = "Claude Code"
LARGE = 5 << 20  # above this, most releases skim the file: they pick a branch before they parse it
CONTENT = ("message", "content")


def runs_from(writer: str, behaviours: Iterable[Behaviour]) -> list[Client]:
    """The runs of releases within which none of the behaviours begins, from the writer's own on."""
    changes = sorted(set(behaviours), key=lambda behaviour: release_number(behaviour.first))
    firsts = [OLDEST_RUN, *(behaviour.first for behaviour in changes)]
    lasts = [*(behaviour.last_without for behaviour in changes), ""]
    own = sum(release_number(writer) >= release_number(behaviour.first) for behaviour in changes)
    return [Client(AGENT, first, last) for first, last in zip(firsts[own:], lasts[own:], strict=True)]


@lru_cache(maxsize=256)
def loaders_from(writer: str) -> tuple[Client, ...]:
    """One release cuts the chain at every progress row. That is its own fault, so it judges only files it wrote."""
    own, *later = runs_from(writer, LOADING)
    return own, *(client for client in later if client.first != DROPS_PROGRESS.first)
