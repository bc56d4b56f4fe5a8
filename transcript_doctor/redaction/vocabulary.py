"""The list of what may stay in a redacted file. Each agent has one in its folder, as `redact.toml`."""

from __future__ import annotations

import inspect
import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from ..adapter.agent import Agent
from ..errors import DoctorError


class Vocabulary(NamedTuple):
    keys: frozenset[str]  # these keys stay, and their strings and numbers are replaced
    facts: frozenset[str]  # so do these, and with them their numbers, times, versions and `words`
    opaque: frozenset[str]  # these keys stay, and nothing in the objects below them; so it is below any unlisted key
    maps: frozenset[str]  # the keys below these are free names, but what lies below those is structure again
    media: frozenset[str]  # these keys hold base64, of which the type and the size in pixels stay
    words: frozenset[str]
    marks: re.Pattern[str]  # what the client itself writes into text, and a rule looks for

    def knows(self, key: str) -> bool:
        return any(key in keys for keys in (self.keys, self.facts, self.opaque, self.maps, self.media))


def vocabulary_of(agent: Agent[Any]) -> Vocabulary:
    """An agent that is built on another has that one's list too."""
    files = (
        Path(inspect.getfile(kind)).with_name("redact.toml") for kind in type(agent).__mro__ if issubclass(kind, Agent)
    )
    if not (tables := [tomllib.loads(file.read_text(encoding="utf-8")) for file in files if file.exists()]):
        raise DoctorError(f"there is no list of what may stay in a file of {agent.name}")

    def names(kind: str) -> frozenset[str]:
        return frozenset(name for table in tables for name in table.get(kind, "").split())

    marks = "|".join(f"(?:{mark})" for table in tables for mark in table.get("marks", ())) or "(?!)"
    keys, facts, opaque, maps, media, words = map(names, ("keys", "facts", "opaque", "maps", "media", "words"))
    return Vocabulary(keys, facts, opaque, maps, media, words, re.compile(f"({marks})"))
