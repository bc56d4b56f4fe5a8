"""Turn the breaches of an API's limits into faults.

We know the limits only from documents and bug reports, so a breach is an error only if a recorded refusal confirms it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...adapter.requests import Defect, FailedRequest
from ...core.entry import Entry
from ...core.fix import Fix
from ...words import count
from ..rule import Fault, error_if
from .breaches import Breach, fix_for
from .view import Request

_CALL_ID = r"(?i)call_?id|tool_use(\.|_)id|\bcall\b.{0,20}\bid\b|tool_calls\W+\d+\W+id"
_TOOL_NAME = r"(?i)\.name\b|(tool|function|call)[ _]?name"
_LONG_STRING = r"(?i)string.(too.long|above.max.length)"
# For each defect, a pattern for the words with which servers refuse it.
_COMPLAINTS = {
    Defect.EMPTY_CALL_ID: _CALL_ID,
    Defect.MALFORMED_CALL_ID: _CALL_ID,
    Defect.EMPTY_TOOL_NAME: _TOOL_NAME,
    Defect.MALFORMED_TOOL_NAME: _TOOL_NAME,
    Defect.LONG_TOOL_NAME: _TOOL_NAME,
    Defect.LONG_ARGUMENTS: r"\.arguments|property_name_above_max_length",
    Defect.LONG_RESULT: _LONG_STRING,
    Defect.LONG_TEXT: _LONG_STRING,
    Defect.LARGE_IMAGE: r"(?i)image",
    Defect.LARGE_REQUEST: r"(?i)too.large|\b413\b|exceeds",
    Defect.RESULT_WITHOUT_ID: _CALL_ID,
}
_REFUSED_EVERYWHERE = (Defect.EMPTY_CALL_ID, Defect.EMPTY_TOOL_NAME, Defect.RESULT_WITHOUT_ID)


class Suspicion(NamedTuple):
    """The rows that have one kind of defect."""

    what: str  # completes "this item has"
    complaint: str  # a pattern for the words with which servers refuse it
    rows: Sequence[Entry]
    fix: Fix | None
    way_out: Sequence[str] = ()  # the rescue that mends it, if there is no room for a fix in the file
    needs_complaint: bool = False  # whether only a refusal can show that the rows are wrong
    is_refused_everywhere: bool = False  # whether every API refuses it, and not only the session's


def suspicion_of(defect: Defect, rows: Sequence[Entry], fix: Fix | None) -> Suspicion:
    return Suspicion(defect.value, _COMPLAINTS[defect], rows, fix, is_refused_everywhere=defect in _REFUSED_EVERYWHERE)


def suspicions_of(request: Request, breaches: Iterable[Breach]) -> Iterator[Suspicion]:
    """One for each kind of defect that the client does not heal."""
    by_defect: dict[Defect, list[Breach]] = {}
    for breach in breaches:
        if breach.defect not in request.heals:
            by_defect.setdefault(breach.defect, []).append(breach)
    for defect, group in by_defect.items():
        fix = fix_for(request.analysis.editor, group)
        suspicion = suspicion_of(defect, list(dict.fromkeys(breach.row for breach in group)), fix)
        if not fix and all(breach.changes for breach in group):
            suspicion = suspicion._replace(way_out=rescue_that_applies(all(breach.safe for breach in group)))
        yield suspicion


def rescue_that_applies(is_safe: bool) -> list[str]:
    return ["rescue"] if is_safe else ["rescue", "--unsafe"]


def judged(request: Request, suspicions: Sequence[Suspicion], refusal: FailedRequest | None) -> Iterator[Fault]:
    """The faults are errors if the refusal confirms one of them, since the API would refuse the others next."""
    is_strict = request.api is not None and not request.api.is_assumed
    untried_from = request.untried[0].start if request.untried else None

    def is_untried(suspicion: Suspicion) -> bool:
        return untried_from is not None and suspicion.rows[0].start >= untried_from

    def is_confirmed(suspicion: Suspicion) -> bool:
        if not refusal:
            return False
        is_named = re.search(suspicion.complaint, f"{refusal.code} {refusal.message}") is not None
        return is_named or (suspicion.is_refused_everywhere and is_untried(suspicion))

    is_sure = any(map(is_confirmed, suspicions))
    for suspicion in suspicions:
        is_likely = is_strict or (refusal is not None and is_untried(suspicion))
        if is_confirmed(suspicion) or (is_likely and not suspicion.needs_complaint):
            yield _fault(suspicion, refusal, is_sure)


def _fault(suspicion: Suspicion, refusal: FailedRequest | None, is_sure: bool) -> Fault:
    rows = suspicion.rows
    subject = f"{count(len(rows), 'item')} from here on have" if len(rows) > 1 else "this item has"
    if rows[0].start < 0:
        subject = "the history inherited from another session has"
    effect = "the API is reported to refuse that"
    if refusal and is_sure:
        effect = f"the request of line {refusal.line} was refused, and every later one will be"
    message, quote = f"{subject} {suspicion.what}; {effect}", refusal.message if refusal else ""
    return Fault(error_if(is_sure), rows[0].line, message, suspicion.fix, quote=quote, way_out=suspicion.way_out)
