"""Clients that start their walk from the wrong row."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import Literal, NamedTuple

from ..analysis.loss import Analysis, Loss
from ..core.entry import ASIDE, ATTACHMENT, BOUNDARY, MESSAGES, PROGRESS, STAND_IN, SYSTEM, THINKING, Entry
from ..core.fix import Edit, Fix, Waiver
from ..core.session import Session
from ..words import cut_off
from .rule import Fault, Layer, Place, Rule

Cause = Literal["progress", "bookkeeping", "rival", "other"]

# The rule for each cause of a wrong start.
WRONG_STARTS: dict[Cause, Rule] = {
    "progress": Rule("progress-tip", Layer.GRAPH),
    "bookkeeping": Rule("late-system-row", Layer.GRAPH),
    "rival": Rule("competing-tips", Layer.GRAPH),
    "other": Rule("wrong-tip", Layer.GRAPH),
}


class WrongStart(NamedTuple):
    """What draws a client away from the end of the conversation."""

    cause: Cause
    row: Entry | None = None  # the root of the stray bookkeeping, or the last message of the rival branch


def wrong_tips(cause: Cause, session: Session, analysis: Analysis) -> Iterator[Fault]:
    for start, costs in analysis.once(_wrong_starts).items():
        if start.cause == cause:
            yield _fault(analysis, start, [loss for loss, _ in costs], max(lost for _, lost in costs))


def _wrong_starts(analysis: Analysis) -> dict[WrongStart, list[tuple[Loss, int]]]:
    """The clients that each one misleads, with the number of messages that it costs them."""
    misled: dict[WrongStart, list[tuple[Loss, int]]] = {}
    chain = analysis.history.chain
    for loss in analysis.by_links:
        if loss.lost and not (loss.resumed.failure or loss.resumed.misread):
            branch, fork = _off_the_chain(analysis, loss.resumed.tip)
            if not loss.lost.isdisjoint(chain[fork + 1 :]):
                lost = len(loss.lost.difference(chain[: max(fork, 0)]))
                misled.setdefault(_wrong_start(analysis, branch), []).append((loss, lost))
    return misled


WRONG_TIP_CHECKS = [
    rule.check(Session, only_if=_wrong_starts)(partial(wrong_tips, cause)) for cause, rule in WRONG_STARTS.items()
]


def _off_the_chain(analysis: Analysis, row: Entry | None) -> tuple[list[Entry], int]:
    """The rows from this one up to the intended chain, and the index at which they join it, or -1."""
    branch: dict[Entry, None] = {}
    while row and row not in analysis.chain_index and row not in branch:
        branch[row] = None
        row = analysis.graph.by_id.get(analysis.graph.parent_id(row) or "")
    return list(branch), analysis.chain_index.get(row, -1) if row else -1


def _wrong_start(analysis: Analysis, branch: list[Entry]) -> WrongStart:
    bookkeeping = list(takewhile(lambda row: row.kind in (PROGRESS, SYSTEM, ATTACHMENT), branch))
    intended = set(analysis.history.rows)
    others = [row for row in branch if row.kind in MESSAGES and row not in intended]
    # An unanswered call or lone thinking is no conversation to choose.
    rival = others[0] if any(not (row.tools or row.flags & THINKING) for row in others) else None
    if rival and (
        analysis.chosen or (analysis.messages and analysis.graph.is_from_another_session(rival, analysis.messages[0]))
    ):
        return WrongStart("other")
    # On a discarded branch, only the bookkeeping that was written after the conversation's end is astray.
    late = [row for row in bookkeeping if row.start > analysis.history.chain[-1].start]
    if stray := late if late or rival else bookkeeping:
        return WrongStart("progress" if branch[0].kind == PROGRESS else "bookkeeping", stray[-1])
    return WrongStart("rival", rival) if rival and not _was_summarised(analysis, rival) else WrongStart("other")


def _was_summarised(analysis: Analysis, message: Entry) -> bool:
    """Whether it led up to the compaction that the conversation goes on from, and so is no branch of its own."""
    graph, root = analysis.graph, analysis.history.chain[0]
    earlier = reversed(graph.main[: graph.position(root)]) if root.kind == BOUNDARY else ()
    last = next((row for row in earlier if row.kind in MESSAGES), None)
    return last is not None and graph.index.chain(last).holds(message)


def _fault(analysis: Analysis, start: WrongStart, losses: list[Loss], lost: int) -> Fault:
    end, tip, who = analysis.history.chain[-1], losses[0].resumed.tip, analysis.label(losses)
    instead = f"not from line {end.line} where the conversation ends; {cut_off(lost)}"
    real = [Place(end, "the end of the conversation")]
    if start.cause == "rival" and start.row:
        message = (
            f"two branches compete: {who} resumes the one that ends here, not the one written last "
            f"(line {end.line}); choose with --tip"
        )
        choices = [Place(end, "written last"), Place(start.row, f"resumed by {who}")]
        return Fault("error", start.row.line, message, None, choices, needs_choice=True)
    if start.row and tip:
        message = f"{who} resumes from a late {tip.kind} row (line {tip.line}), {instead}"
        relinking = steering_fix(analysis, losses, analysis.editor.relink(start.row, end))
        return Fault("error", start.row.line, message + _guess(relinking), relinking, real)
    message = f"{who} resumes from {f'line {tip.line}' if tip else 'no row'}, {instead}"
    fix = None if end.flags & STAND_IN else steering_fix(analysis, losses, analysis.editor.retip(end))
    return Fault("error", (tip or end).line, message + _guess(fix), fix, real)


def _guess(fix: Fix | None) -> str:
    return "; the fix would guess that what is resumed now was left on purpose" if fix and not fix.safe else ""


def steering_fix(analysis: Analysis, losses: list[Loss], edits: list[Edit]) -> Fix:
    """A fix that leads these clients to the last turn. Unsafe if they then stop short of what they load now."""
    graph, history = analysis.graph, analysis.history
    loaded = [row for loss in losses for row in analysis.counted(loss.resumed.rows) if row.kind in MESSAGES]
    if analysis.chosen or not loaded or not analysis.messages:
        return Fix(True, edits)
    root, opening = history.chain[0], analysis.messages[0]
    above_the_root = (row for row in loaded if row.start < root.start and not row.flags & ASIDE)
    unloaded = [row for row in above_the_root if row not in analysis.chain_index]
    guesses = [relink.row for relink in history.relinks.values() if not relink.is_proven]
    last_guess, places = max((row.start for row in guesses), default=0), analysis.chain_index
    last_place = max((places.get(row, 0) for row in guesses), default=0)
    stops_at_a_guess = any(row.start < last_guess or places.get(row, last_place) < last_place for row in loaded)
    is_safe = not stops_at_a_guess and all(graph.restarts_between(row, opening) for row in unloaded)
    return Fix(is_safe, edits, waivers=[Waiver.UNLOADS] if unloaded else [])
