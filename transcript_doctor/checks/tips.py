"""Clients that start their walk from the wrong row."""

from __future__ import annotations

from collections.abc import Iterator

from ..loss import Analysis, Loss
from ..model import ATTACHMENT, MESSAGES, PROGRESS, SYSTEM, Entry, Fault, Fix, Place
from ..words import cut_off

_BOOKKEEPING = (PROGRESS, SYSTEM, ATTACHMENT)


def wrong_tips(analysis: Analysis) -> Iterator[Fault]:
    astray: dict[Entry | None, list[tuple[Loss, list[Entry], int]]] = {}
    for loss in analysis.by_links:
        if loss.lost and not (loss.resumed.failure or loss.resumed.misread):
            branch, fork = _off_the_chain(analysis, loss.resumed.tip)
            if any(row in loss.lost for row in analysis.history.chain[fork + 1 :]):
                is_stray = branch and all(row.kind in _BOOKKEEPING for row in branch)
                is_rival = any(row.kind in MESSAGES for row in set(branch).difference(analysis.messages))
                # Clients led astray by one branch have one fault, and so do all that merely misjudge the tip.
                key = branch[-1] if is_stray or (is_rival and not analysis.chosen) else None
                astray.setdefault(key, []).append((loss, branch, fork))
    for root, misled in astray.items():
        tip, (loss, branch, _) = analysis.history.chain[-1], misled[0]
        who = analysis.label([loss for loss, *_ in misled])
        effect = cut_off(max(_lost_after(analysis, loss, fork) for loss, _, fork in misled))
        real = Place(tip, "the end of the conversation")
        if root is None:
            start = f"resumes from line {loss.resumed.tip.line}" if loss.resumed.tip else "finds no row to resume from"
            message = f"{who} {start}, not from line {tip.line} where the conversation ends; {effect}"
            line = (loss.resumed.tip or tip).line
            yield Fault("wrong-tip", "error", line, message, Fix(True, analysis.transcript.retip(tip)), [real])
        elif any(row.kind in MESSAGES for row in branch):
            rival = next(row for row in branch if row.kind in MESSAGES)
            message = (
                f"two branches compete: {who} resumes the one that ends here, not the one written last "
                f"(line {tip.line}); choose with --tip"
            )
            choices = [Place(tip, "written last"), Place(rival, f"resumed by {who}")]
            yield Fault("competing-tips", "error", rival.line, message, None, choices)
        else:
            kind = branch[0].kind
            message = (
                f"{who} resumes from a late {kind} row (line {branch[0].line}), not from line {tip.line} "
                f"where the conversation ends; {effect}"
            )
            fix = Fix(True, [analysis.transcript.relink(root, tip)])
            yield Fault(
                "progress-tip" if kind is PROGRESS else "late-system-row", "error", root.line, message, fix, [real]
            )


def _off_the_chain(analysis: Analysis, row: Entry | None) -> tuple[list[Entry], int]:
    """The rows from this one up to the intended chain, and the index at which they join it, or -1."""
    branch: dict[Entry, None] = {}
    while row and row not in analysis.chain_index and row not in branch:
        branch[row] = None
        row = analysis.graph.by_id.get(analysis.graph.parent_id(row) or "")
    return list(branch), analysis.chain_index.get(row, -1) if row else -1


def _lost_after(analysis: Analysis, loss: Loss, fork: int) -> int:
    return len(loss.lost.difference(analysis.history.chain[: max(fork, 0)]))
