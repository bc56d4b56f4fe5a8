"""Run the rules over a session."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from .. import catalog
from ..adapter.abilities import DestroysSessions
from ..analysis.loss import Analysis
from ..core.session import Session
from .accounting import unreported_losses
from .checks import CHECKS
from .rule import Check, Fault, Layer

_CHECKS_BY_FORMAT: dict[tuple[str, type[Session]], list[Check[Any]]] = {}


def diagnose(analysis: Analysis) -> list[Fault]:
    """Run every check that applies. Returns the faults, each with the id of its rule, earliest layer first."""
    session = analysis.session
    faults: list[Fault] = []
    unmet = None  # Checks that share a condition stand together, so the last one that was not met is remembered.
    for check in _checks_for(session):
        if (condition := check.only_if) and (condition is unmet or not analysis.once(condition)):
            unmet = condition
            continue
        rule = check.rule
        for fault in check.function(session, analysis):
            faults.append(fault._replace(rule=rule.id, layer=rule.layer))
        if faults and rule.layer == Layer.FILE:
            return faults
    return _with_urgency(analysis, sorted([*faults, *unreported_losses(analysis, faults)], key=attrgetter("layer")))


def _with_urgency(analysis: Analysis, faults: list[Fault]) -> list[Fault]:
    """If the client will delete or overwrite the file, mark the first error as urgent, whichever rule found it."""
    if not isinstance(analysis.loader, DestroysSessions):
        return faults
    at = next((at for at, fault in enumerate(faults) if fault.severity == "error"), None)
    if at is not None and (danger := analysis.loader.danger(analysis.newest.resumed)):
        faults[at] = faults[at]._replace(message=f"{faults[at].message}. URGENT: {danger}", urgent=True)
    return faults


def _checks_for(session: Session) -> list[Check[Any]]:
    """One check for each rule that covers the format, earliest layer first.

    Where an agent has a check of its own for a rule, that check replaces the general one.
    """
    format = session.agent.format
    key = format, type(session)
    if key not in _CHECKS_BY_FORMAT:
        by_rule = {
            check.rule.id: check
            for check in (*CHECKS, *session.agent.checks)
            if isinstance(session, check.takes) and catalog.page(check.rule.id).covers(format)
        }
        _CHECKS_BY_FORMAT[key] = sorted(by_rule.values(), key=lambda check: check.rule.layer)
    return _CHECKS_BY_FORMAT[key]
