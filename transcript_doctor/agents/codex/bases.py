"""The rollouts that a fork or a revert inherits its first rows from."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import accumulate
from weakref import finalize

from ...errors import DoctorError
from ...storage.lines import read_rows
from ...storage.salvage import BadLine, Row
from ...storage.source import Source
from ...values import UUID_PATTERN, dig
from .detect import is_row
from .header import problem_in
from .numbering import Anchor
from .places import base_in, find_rollout, name_of, open_rollout


class Joined(Source):
    """Several sources, one after another."""

    def __init__(self, parts: list[Source]) -> None:
        self._parts = parts
        *self.starts, self.size = accumulate((part.size for part in parts), initial=0)

    def read(self, start: int, end: int) -> bytes:
        pieces = []
        at = max(0, bisect_right(self.starts, start) - 1)
        while at < len(self._parts) and (offset := self.starts[at]) < end:
            pieces.append(self._parts[at].read(max(0, start - offset), end - offset))
            at += 1
        return b"".join(pieces)


class Base:
    """One inherited rollout. `end`, `is_cut_rightly` and `is_whole` are known once `rows` has been gone through."""

    def __init__(self, path: str, source: Source, cut: Anchor) -> None:
        self.path, self.source, self.cut = path, source, cut
        self.bad_lines: list[BadLine] = []
        _, _, _, first, _ = next(read_rows(source, self.bad_lines, is_row), (0, 0, b"", {}, 0))
        self.is_refused = bool(source.has_bom() or self.bad_lines or problem_in(first, name_of(path)))
        self.link = dig(first, "payload", "history_base")
        self.end = 0  # the end offset of the last row that is meant to be inherited
        self.is_cut_rightly = self.is_whole = False

    def rows(self) -> Iterator[Row]:
        """The rows that are meant to be inherited.

        They are chosen by ordinal, because an edit of the base changes the byte offsets.
        """
        offset, last = self.cut.offset, self.cut.ordinal - 1
        following, highest = self.source.size, -1
        for row in read_rows(self.source, self.bad_lines, is_row):
            _, start, raw, record, _ = row
            ordinal = record["ordinal"] if type(record.get("ordinal")) is int else highest
            if ordinal > last or (highest == last and start >= offset):
                following = start
                break
            highest, self.end = max(highest, ordinal), start + len(raw)
            yield row
        self.is_cut_rightly = self.end <= offset <= following and self.source.read(max(0, offset - 1), offset) == b"\n"
        self.is_whole = highest == last or following < self.source.size


class Ancestry:
    """All the bases of a rollout, the oldest first. They stay open for as long as this object lives."""

    def __init__(self, path: str, link: object) -> None:
        self.bases: list[Base] = []
        self.missing = ""  # a description of the base that could not be opened, if there is one
        files = ExitStack()
        finalize(self, files.close)
        seen = {name.rollout} if (name := name_of(path)) else set()
        while link is not None:
            id, cut = base_in(link)
            if not cut or id in seen or not UUID_PATTERN.fullmatch(id):
                self.missing = "a `history_base` that is not valid"
                break
            seen.add(id)
            try:
                found = find_rollout(id, path)
                self.bases.append(Base(found, open_rollout(found, files), cut))
            except (OSError, DoctorError):
                self.missing = f"rollout {id}, which {'cannot be read' if found else 'is missing'}"
                break
            link = self.bases[-1].link
        self.bases.reverse()
        self.source = Joined([base.source for base in self.bases])

    def placed(self) -> Iterator[tuple[Base, int]]:
        """Each base, with the offset of its first byte.

        The offsets are negative, because inherited rows come before the file's own.
        """
        return zip(self.bases, (start - self.source.size for start in self.source.starts), strict=True)

    def read(self, start: int, end: int) -> bytes:
        return self.source.read(start + self.source.size, end + self.source.size)

    @property
    def is_refused(self) -> bool:
        return any(base.is_refused or base.cut.offset > base.source.size for base in self.bases)
