"""The rules about requests. Most sessions have no row to check, so the modules that read rows are imported late."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ...adapter.requests import Defect
from ...analysis.loss import Analysis
from ...core.session import Session
from ..rule import Check, Fault, Layer, Rule, error_if
from .causes import Cause
from .pairing import calls_without_results, fix_for_result, results_without_calls
from .view import Request

if TYPE_CHECKING:
    from .verdicts import Suspicion

OVERSIZED_IMAGE = Rule("oversized-image", Layer.REQUEST)
OVERSIZED_REQUEST = Rule("oversized-request", Layer.REQUEST)
REFUSED_ITEM = Rule("refused-item", Layer.REQUEST)
REFUSED_TURNS = Rule("refused-turns", Layer.REQUEST)
UNPAIRED_TOOL_CALL = Rule("unpaired-tool-call", Layer.REQUEST)


@UNPAIRED_TOOL_CALL.check(Session)
def unpaired_calls(session: Session, analysis: Analysis) -> Iterator[Fault]:
    if not analysis.history.context.unpaired or session.stand_ins:  # An unreadable row may be the other half.
        return
    request = analysis.once(Request)
    is_refused = request.last_refusal(Cause.CONTENT) is not None
    if Defect.CALL_WITHOUT_RESULT not in request.heals:
        for call in calls_without_results(analysis):
            yield Fault(error_if(is_refused), call.row.line, "this tool call has no result, which an API may refuse")
    # A later reply is no sign that the API takes it: the client may have had the call in its memory then.
    if Defect.RESULT_WITHOUT_CALL not in request.heals:
        for result in results_without_calls(analysis, request.rows):
            if result.defect == Defect.RESULT_WITHOUT_CALL:
                fix = fix_for_result(analysis, result)
                message = "this tool result has no call, and the client sends it all the same; APIs refuse that"
                yield Fault(error_if(is_refused or (fix and fix.safe)), result.row.line, message, fix)


@REFUSED_ITEM.check(Session)
def refused_items(session: Session, analysis: Analysis) -> Iterator[Fault]:
    return refused_items_with(analysis, ())


def refused_items_with(analysis: Analysis, own: Sequence[Suspicion]) -> Iterator[Fault]:
    """The faults of `refused-item`. With `own`, an agent adds suspicions about fields that only its format has."""
    request = analysis.once(Request)
    refusal = request.last_refusal(Cause.CONTENT)
    suspects = [row for row in request.suspects(refusal) if row.tools]
    if not (suspects or own) or not (api := request.api) or (api.is_assumed and not refusal):
        return
    from . import calls, verdicts

    suspicions = [*own, *verdicts.suspicions_of(request, calls.malformed_calls(analysis, request.rows, suspects, api))]
    if refusal and Defect.RESULT_WITHOUT_ID not in request.heals:
        strays = (
            each for each in results_without_calls(analysis, request.rows) if each.defect == Defect.RESULT_WITHOUT_ID
        )
        for stray in strays if api.needs_call_ids else ():
            suspicion = verdicts.suspicion_of(stray.defect, [stray.row], fix_for_result(analysis, stray))
            suspicions.append(suspicion._replace(needs_complaint=True))
    yield from verdicts.judged(request, suspicions, refusal)


def _size_faults(analysis: Analysis) -> dict[Rule, list[Fault]]:
    request = analysis.once(Request)
    refusal = request.last_refusal(Cause.SIZE, Cause.CONTENT, Cause.DROPPED)
    if not (suspects := request.suspects(refusal)) or not (api := request.api):
        return {}
    if sum(row.size for row in request.rows) <= min(api.text_length, api.image_bytes, api.request_bytes):
        return {}
    from . import sizes, verdicts

    breaches = list(sizes.oversized(analysis, request.rows, suspects, api))
    by_rule = {
        OVERSIZED_IMAGE: [breach for breach in breaches if breach.defect == Defect.LARGE_IMAGE],
        OVERSIZED_REQUEST: [breach for breach in breaches if breach.defect != Defect.LARGE_IMAGE],
    }
    return {
        rule: list(verdicts.judged(request, list(verdicts.suspicions_of(request, own)), refusal))
        for rule, own in by_rule.items()
    }


def oversized_content(rule: Rule, session: Session, analysis: Analysis) -> list[Fault]:
    return analysis.once(_size_faults).get(rule, [])


@REFUSED_TURNS.check(Session)
def refused_turns(session: Session, analysis: Analysis) -> Iterator[Fault]:
    if analysis.once(Request).refusals:
        from .stuck import stuck_on

        if stuck := analysis.once(stuck_on):
            yield Fault("warning", stuck.failures[0].line, stuck.in_words(), quote=stuck.failures[-1].message)


def is_about_size(fault: Fault) -> bool:
    return fault.rule in (OVERSIZED_IMAGE.id, OVERSIZED_REQUEST.id)


CHECKS: list[Check[Any]] = [
    unpaired_calls,
    refused_items,
    *(
        rule.check(Session, only_if=_size_faults)(partial(oversized_content, rule))
        for rule in (OVERSIZED_IMAGE, OVERSIZED_REQUEST)
    ),
    refused_turns,
]
