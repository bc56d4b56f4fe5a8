"""Run the rules over a session."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from .. import catalog
from ..adapter.abilities import DestroysSessions
from ..analysis.loss import Analysis
from ..core.entry import NAMELESS
from ..core.session import Session
from ..words import cut_off
from .checks import CHECKS
from .rule import Check, Fault, Layer, Rule

UNEXPLAINED_LOSS = Rule("unexplained-loss", Layer.GRAPH)


_CHOSEN: dict[tuple[str, type[Session]], list[Check[Any]]] = {}  # by format and kind of session


def diagnose(analysis: Analysis) -> list[Fault]:
    """Every fault, with the id of its rule, earliest layer first."""
    session = analysis.session
    faults: list[Fault] = []
    for check in _checks_for(session):
        rule = check.rule
        for fault in check.function(session, analysis):
            faults.append(fault._replace(rule=rule.id, layer=rule.layer))
        if faults and rule.layer == Layer.FILE:
            return faults
    return _with_danger(analysis, sorted([*faults, *_unexplained(analysis, faults)], key=attrgetter("layer")))


def _with_danger(analysis: Analysis, faults: list[Fault]) -> list[Fault]:
    """If the client will destroy the file, the first error is urgent, whichever rule found it."""
    if not isinstance(analysis.loader, DestroysSessions):
        return faults
    at = next((at for at, fault in enumerate(faults) if fault.severity == "error"), None)
    if at is not None and (danger := analysis.loader.danger(analysis.newest.resumed)):
        faults[at] = faults[at]._replace(message=f"{faults[at].message}. URGENT: {danger}", urgent=True)
    return faults


def _checks_for(session: Session) -> list[Check[Any]]:
    """One check for each rule that covers the format, earliest layer first. An agent's own replaces the general one."""
    format = session.agent.format
    key = format, type(session)
    if key not in _CHOSEN:
        by_rule = {
            check.rule.id: check
            for check in (*CHECKS, *session.agent.checks)
            if isinstance(session, check.takes) and catalog.page(check.rule.id).covers(format)
        }
        _CHOSEN[key] = sorted(by_rule.values(), key=lambda check: check.rule.layer)
    return _CHOSEN[key]


def _unexplained(analysis: Analysis, faults: list[Fault]) -> Iterator[Fault]:
    """Loss is reported even when no rule knows its cause."""
    if not analysis.worst.lost:
        return
    blamed = {fault.layer for fault in faults if fault.severity == "error"}
    is_by_records = not analysis.lost_by_links or any(row.flags & NAMELESS for row in analysis.history.relinks)
    if Layer.GRAPH in blamed or (blamed - {Layer.CONTENT} and is_by_records):
        return
    losses = analysis.by_links if analysis.lost_by_links else analysis.as_written
    losing = [loss for loss in losses if loss.lost]
    line = min(row.line for row in losing[0].lost)
    message = f"on {analysis.label(losing)}, {cut_off(len(losing[0].lost))}, from this line on, for no known cause"
    yield Fault("error", line, message, rule=UNEXPLAINED_LOSS.id, layer=UNEXPLAINED_LOSS.layer)
