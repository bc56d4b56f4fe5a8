"""Run the checks over a transcript."""

from __future__ import annotations

from ..analysis.loss import Analysis
from ..core.entry import NAMELESS, Fault
from ..words import cut_off
from . import LAYERS


def diagnose(analysis: Analysis) -> list[list[Fault]]:
    """The faults of each layer, earliest layer first."""
    if encoding := analysis.transcript.encoding:
        message = f"the file is saved as {encoding}, which the client cannot read; save it as UTF-8 and scan again"
        return [[Fault("not-utf8", "error", 1, message)]]
    transcript = analysis.transcript
    layers: dict[str, list[Fault]] = {name: [] for name in LAYERS}
    for name, checks in LAYERS.items():
        for takes, check in checks:
            if isinstance(transcript, takes):
                layers[name] += check(transcript, analysis)
    if unexplained := _unexplained(analysis, layers):
        layers["graph"].append(unexplained)
    return list(layers.values())


def _unexplained(analysis: Analysis, layers: dict[str, list[Fault]]) -> Fault | None:
    """Loss is reported even when no rule knows its cause."""
    if not analysis.worst.lost:
        return None
    blamed = {name for name, faults in layers.items() if any(fault.severity == "error" for fault in faults)}
    if "graph" in blamed:
        return None
    if blamed - {"content"} and (
        not analysis.lost_by_links or any(row.flags & NAMELESS for row in analysis.history.mends)
    ):
        return None
    losses = analysis.by_links if analysis.lost_by_links else analysis.as_written
    losing = [loss for loss in losses if loss.lost]
    line = min(row.line for row in losing[0].lost)
    message = f"on {analysis.label(losing)}, {cut_off(len(losing[0].lost))}, from this line on, for no known cause"
    return Fault("unexplained-loss", "error", line, message)
