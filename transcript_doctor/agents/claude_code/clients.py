"""The generations of Claude Code, and how their loaders differ."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ...core.entry import FIRST_FORMAT_FLAG
from ...core.loader import Client

AGENT = "Claude Code"

TURN = FIRST_FORMAT_FLAG  # a `user` or `assistant` row
EPHEMERAL = TURN << 1  # progress that even the oldest generation does not load
UNKNOWN = TURN << 2  # a chained row of a type that no modelled generation knows
REFORMATTED = TURN << 3  # the line does not begin as the client writes it
EXPANSION = TURN << 4  # text that the client put in for a slash command

LARGE = 5 << 20  # above this, the clients pick a branch before they parse the file
CONTENT = ("message", "content")


class Generation(NamedTuple):
    first: str
    last: str
    loads_progress: bool = False
    uses_pointer: bool = False  # and bridges a missing parent
    heals_records: bool = False  # and finds a result by its call's id


GENERATIONS = (
    Generation("2.1.81", "2.1.86", loads_progress=True),
    Generation("2.1.87", "2.1.145"),
    Generation("2.1.146", "2.1.357", uses_pointer=True),
    Generation("2.1.358", "", uses_pointer=True, heals_records=True),
)
CLIENTS = [Client(AGENT, generation.first, generation.last) for generation in GENERATIONS]


@lru_cache
def release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))


_FIRST_RELEASES = [release(generation.first) for generation in GENERATIONS]


@lru_cache
def index_of(version: str) -> int:
    """The generation of a release. The oldest also stands for all releases before it."""
    number = release(version)
    return sum(number >= first for first in _FIRST_RELEASES[1:])


@lru_cache
def generation_of(client: Client) -> Generation:
    return GENERATIONS[index_of(client.first)]
