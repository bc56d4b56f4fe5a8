"""Clients that start their walk from the wrong row."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from ..analysis.loss import Analysis, Loss
from ..core.entry import ATTACHMENT, MESSAGES, PROGRESS, STAND_IN, SYSTEM, THINKING, Entry, Fault, Fix, Place
from ..core.session import Transcript
from ..words import cut_off


class Lure(NamedTuple):
    """What draws a client away from the end of the conversation."""

    kind: Literal["stray", "rival", "misjudged"]
    row: Entry | None = None  # the root of the stray bookkeeping, or the last message of the rival branch


def wrong_tips(transcript: Transcript, analysis: Analysis) -> Iterator[Fault]:
    misled: dict[Lure, list[tuple[Loss, int]]] = {}
    chain = analysis.history.chain
    for loss in analysis.by_links:
        if loss.lost and not (loss.resumed.failure or loss.resumed.misread):
            branch, fork = _off_the_chain(analysis, loss.resumed.tip)
            if not loss.lost.isdisjoint(chain[fork + 1 :]):
                lost = len(loss.lost.difference(chain[: max(fork, 0)]))
                misled.setdefault(_lure(analysis, branch), []).append((loss, lost))
    for lure, costs in misled.items():
        yield _fault(analysis, lure, [loss for loss, _ in costs], max(lost for _, lost in costs))


def _off_the_chain(analysis: Analysis, row: Entry | None) -> tuple[list[Entry], int]:
    """The rows from this one up to the intended chain, and the index at which they join it, or -1."""
    branch: dict[Entry, None] = {}
    while row and row not in analysis.chain_index and row not in branch:
        branch[row] = None
        row = analysis.graph.by_id.get(analysis.graph.parent_id(row) or "")
    return list(branch), analysis.chain_index.get(row, -1) if row else -1


def _lure(analysis: Analysis, branch: list[Entry]) -> Lure:
    bookkeeping = list(takewhile(lambda row: row.kind in (PROGRESS, SYSTEM, ATTACHMENT), branch))
    intended = set(analysis.history.rows)
    others = [row for row in branch if row.kind in MESSAGES and row not in intended]
    # An unanswered call or lone thinking is no conversation to choose.
    rival = others[0] if any(not (row.tools or row.flags & THINKING) for row in others) else None
    if rival and analysis.chosen:
        return Lure("misjudged")
    # On a discarded branch, only the bookkeeping that was written after the conversation's end is astray.
    if stray := [row for row in bookkeeping if not rival or row.start > analysis.history.chain[-1].start]:
        return Lure("stray", stray[-1])
    return Lure("rival", rival) if rival else Lure("misjudged")


def _fault(analysis: Analysis, lure: Lure, losses: list[Loss], lost: int) -> Fault:
    end, tip, who = analysis.history.chain[-1], losses[0].resumed.tip, analysis.label(losses)
    instead = f"not from line {end.line} where the conversation ends; {cut_off(lost)}"
    real = [Place(end, "the end of the conversation")]
    if lure.kind == "rival" and lure.row:
        message = (
            f"two branches compete: {who} resumes the one that ends here, not the one written last "
            f"(line {end.line}); choose with --tip"
        )
        choices = [Place(end, "written last"), Place(lure.row, f"resumed by {who}")]
        return Fault("competing-tips", "error", lure.row.line, message, None, choices)
    if lure.kind == "stray" and lure.row and tip:
        rule = "progress-tip" if tip.kind is PROGRESS else "late-system-row"
        message = f"{who} resumes from a late {tip.kind} row (line {tip.line}), {instead}"
        return Fault(
            rule, "error", lure.row.line, message, Fix(True, [analysis.transcript.relink(lure.row, end)]), real
        )
    message = f"{who} resumes from {f'line {tip.line}' if tip else 'no row'}, {instead}"
    fix = None if end.flags & STAND_IN else Fix(True, analysis.transcript.retip(end))
    return Fault("wrong-tip", "error", (tip or end).line, message, fix, real)
