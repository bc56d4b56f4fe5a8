"""How an agent's files are told from all others. Every agent's detector is loaded for a scan, so keep it light."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from enum import IntEnum
from typing import ClassVar

from ..storage.sample import Sample
from ..values import Record


class Match(IntEnum):
    NONE = 0
    WEAK = 1  # it could be this agent's; such a file is checked but never edited
    SURE = 2  # it has something that only this agent writes


class Detector(ABC):
    format: ClassVar[str]  # the name in reports and on the rules' pages
    name: ClassVar[str]  # the name that the agent's users know
    fork_of: ClassVar[str] = ""  # another format that this agent's files also match; this agent wins the tie
    opening: ClassVar[re.Pattern[bytes] | None] = None  # the first bytes of a file, for when no record is whole
    # The file name of the agent's database, if it keeps its sessions in one. A `*` stands for any characters.
    database_name: ClassVar[str] = ""

    @abstractmethod
    def match(self, record: Record) -> Match:
        """How sure it is that this agent wrote the record. Any field may have any type."""

    def is_database_name(self, name: str) -> bool:
        start, star, end = self.database_name.partition("*")
        return name.startswith(start) and name.endswith(end) if star else name == self.database_name

    def is_row(self, record: Record) -> bool:
        """Whether an object found among fragments is a whole record, and not a part of a torn one."""
        return self.match(record) != Match.NONE

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        """How sure it is that this agent wrote the file, given a few records from its ends, or none."""
        if records:
            return Match.SURE if Match.SURE in map(self.match, records) else min(map(self.match, records))
        beginnings = (sample.source.read(bad.start, bad.start + 200) for bad in sample.bad_lines[:1])
        return Match.WEAK if self.opening and any(map(self.opening.match, beginnings)) else Match.NONE
