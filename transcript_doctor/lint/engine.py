"""Run the rules over a session."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from ..analysis.loss import Analysis
from ..core.entry import NAMELESS
from ..core.session import Session
from ..words import cut_off
from . import branches, files, lines, links, records, tips, tools  # noqa: F401  (importing a rule declares it)
from .rule import DECLARED, Check, Fault, Layer, Rule

UNEXPLAINED_LOSS = Rule("unexplained-loss", Layer.GRAPH)

_CHECKS: dict[tuple[str, type[Session]], list[tuple[Rule, Check[Any]]]] = {}  # by format and kind of session


def diagnose(analysis: Analysis) -> list[Fault]:
    """Every fault, with the id of its rule, earliest layer first."""
    session = analysis.session
    faults: list[Fault] = []
    for rule, check in _checks(session):
        for fault in check(session, analysis):
            faults.append(fault._replace(rule=rule.id))
        if faults and rule.layer == Layer.FILE:
            return faults
    return _with_danger(analysis, sorted([*faults, *_unexplained(analysis, faults)], key=layer_of))


def _with_danger(analysis: Analysis, faults: list[Fault]) -> list[Fault]:
    """If the client will destroy the file, the first error is urgent, whichever rule found it."""
    at = next((at for at, fault in enumerate(faults) if fault.severity == "error"), None)
    if at is not None and (danger := analysis.loader.danger(analysis.newest.resumed)):
        faults[at] = faults[at]._replace(message=f"{faults[at].message}. URGENT: {danger}", urgent=True)
    return faults


def layer_of(fault: Fault) -> Layer:
    return DECLARED[fault.rule].layer


def _checks(session: Session) -> list[tuple[Rule, Check[Any]]]:
    key = session.agent.format, type(session)
    if key not in _CHECKS:
        rules = sorted(DECLARED.values(), key=attrgetter("layer"))
        _CHECKS[key] = [(rule, check) for rule in rules if (check := rule.check_for(session))]
    return _CHECKS[key]


def _unexplained(analysis: Analysis, faults: list[Fault]) -> Iterator[Fault]:
    """Loss is reported even when no rule knows its cause."""
    if not analysis.worst.lost:
        return
    blamed = {layer_of(fault) for fault in faults if fault.severity == "error"}
    is_by_records = not analysis.lost_by_links or any(row.flags & NAMELESS for row in analysis.history.mends)
    if Layer.GRAPH in blamed or (blamed - {Layer.CONTENT} and is_by_records):
        return
    losses = analysis.by_links if analysis.lost_by_links else analysis.as_written
    losing = [loss for loss in losses if loss.lost]
    line = min(row.line for row in losing[0].lost)
    message = f"on {analysis.label(losing)}, {cut_off(len(losing[0].lost))}, from this line on, for no known cause"
    yield Fault("error", line, message, rule=UNEXPLAINED_LOSS.id)
