"""Cut a file down to a few rows that still break the same rules."""

from __future__ import annotations

from collections.abc import Callable
from io import BytesIO
from itertools import accumulate

from ..analysis.loss import Analysis
from ..core.entry import STAND_IN
from ..core.fix import Fix
from ..core.session import Session
from ..lint.engine import diagnose
from ..planning.edits import splices_for
from ..storage.source import Splice, SplicedSource

_BUDGET = 40  # The search stops when it has read this many times the file's size.
_LEAST_BUDGET = 20 << 20  # It may always read this many bytes, however small the file is.


def rules_in(analysis: Analysis) -> set[tuple[str, str]]:
    return {(fault.rule, fault.severity) for fault in diagnose(analysis)}


def minimised(session: Session, gives_the_same: Callable[[bytes], Session | None]) -> Session:
    """Remove ever shorter runs of rows, and then of lines, wherever the findings stay the same without them.

    `gives_the_same` returns the session that the bytes hold if it has the original's findings, and otherwise None.
    """
    budget = max(_BUDGET * session.source.size, _LEAST_BUDGET)
    analysis = Analysis(session)
    for cut in (_without_rows, _without_lines) if analysis.editor.append_only else ():
        length = sum(block.count(b"\n") for block in analysis.session.source.blocks()) + 1
        while (length := length // 2) and budget > 0:
            start = 0
            while budget > 0 and (splices := cut(analysis, start, length)) is not None:
                source = SplicedSource(analysis.session.source, splices)
                budget -= analysis.session.source.size
                if splices and (smaller := gives_the_same(source.read(0, source.size))):
                    analysis = Analysis(smaller)
                else:
                    start += length
    return analysis.session


def _without_rows(analysis: Analysis, start: int, length: int) -> list[Splice] | None:
    """Splices that remove a run of rows and relink their children; None if `start` is past the last row."""
    rows = [row for row in analysis.session.entries if not row.flags & STAND_IN and row.start >= 0]
    return splices_for(analysis, [("", Fix(False, removes=run))])[0] if (run := rows[start : start + length]) else None


def _without_lines(analysis: Analysis, start: int, length: int) -> list[Splice] | None:
    """The splice that removes a run of lines; None if `start` is past the last line."""
    source = analysis.session.source
    offsets = [0, *accumulate(map(len, BytesIO(source.read(0, source.size))))]
    if start >= len(offsets) - 1:
        return None
    return [Splice(offsets[start], offsets[min(start + length, len(offsets) - 1)], b"")]
