"""The cures for a session whose last requests all failed, where no rule knows what is to blame."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis.loss import Analysis
from ..core.entry import REPLY, RESULT, SUMMARY, Entry
from ..lint.request.causes import Cause
from ..lint.request.stuck import Stuck
from .rescuing import RESCUED, RescueOptions
from .results import Advice
from .trials import EXPORT, Trials
from .weight import Weight

_SMALL_WINDOW = 32_000  # tokens
_OTHER_MODEL = Advice(
    "The transcript is not the cause. Resume it with `--model` and a model that your provider serves."
)
_NOTHING_TO_DROP = Advice(
    "The session holds only plain text, so a rescue would send the same. If an empty session fails too, the cause is "
    "in the client's settings or your account.",
    alternatives=[EXPORT],
)


def cures_for_refusals(trials: Trials, stuck: Stuck) -> Iterator[Advice]:
    """The least destructive first."""
    analysis = trials.analysis
    if stuck.cause == Cause.MODEL:
        yield _OTHER_MODEL
    if stuck.cause in (Cause.SIZE, Cause.DROPPED):
        yield from trials.smaller_rescues(stuck.failures[-1].message)
    turn = stuck.named_turn or stuck.first_turn
    before = RescueOptions(before=turn.line) if turn and turn.start >= 0 else None
    if turn and before and stuck.cause == Cause.POLICY and _only_prompts_from(analysis, turn):
        # The filter may object to the prompt or to an older tool output. Both go, and no answered turn is cut.
        goal = "To go on as plain text, without the blocked prompts"
        for advice in trials.rescue_by_any_means(goal, before._replace(text_only=True)):
            yield advice._replace(alternatives=list(trials.rescue("To drop only the blocked prompts", before)))
    if stuck.cause in (Cause.CONTENT, Cause.POLICY) and not trials.damage and _is_bare_text(analysis):
        if stuck.cause == Cause.CONTENT and analysis.once(Weight).tokens >= _SMALL_WINDOW:
            yield from trials.smaller_rescues()  # Some servers do not say that the size is what they refuse.
        yield _NOTHING_TO_DROP
    for advice in trials.plain_text_rescues():
        cut = trials.rescue(f"To drop the turns from line {before.before} on instead", before) if before else ()
        yield advice._replace(alternatives=list(cut))


def _is_bare_text(analysis: Analysis) -> bool:
    """Whether `--text-only` would change nothing: there is only text, which the user typed or a rescue wrote."""
    session, messages = analysis.session, analysis.messages
    if any(row.kind in (REPLY, SUMMARY) for row in messages) and not session.title.endswith(RESCUED):
        return False
    return all(block.kind == "text" for row in messages for block in session.blocks(row))


def _only_prompts_from(analysis: Analysis, prompt: Entry) -> bool:
    return not any(row.kind in (REPLY, RESULT) and row.start > prompt.start for row in analysis.messages)
