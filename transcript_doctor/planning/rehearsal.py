"""Try the safe fixes in memory before a report calls them safe, so that `repair` never withholds one of them."""

from __future__ import annotations

from ..analysis.loss import Analysis
from ..lint.rule import Fault
from .plan import Plan, Wanted, plan_repair

FaultKey = tuple[str, str]  # a fault's rule, and the id of the row on its line


def as_rehearsed(analysis: Analysis, faults: list[Fault], is_due: Wanted) -> list[Fault]:
    """The faults, with each safe fix that a repair would not carry out marked as unsafe, or taken away.

    `is_due` says which faults a repair is to fix. A file with no such fault, as a healthy one, costs nothing.
    """

    def is_promised(fault: Fault) -> bool:
        return fault.fix is not None and fault.fix.safe and is_due(fault)

    if analysis.session.origin.read_only or not any(map(is_promised, faults)):
        return faults
    plan = plan_repair(analysis, faults, is_promised)
    if not (unfixed := _unfixed(analysis, faults, plan, is_due, is_promised)):
        return faults
    why = f"a safe repair would {plan.objection}" if plan.objection else "its fix depends on an unsafe one"
    del plan  # it holds a whole reading of the file
    unfixable = _unfixed(analysis, faults, plan_repair(analysis, faults, is_due), is_due, is_promised)

    def revised(fault: Fault) -> Fault:
        fix = fault.fix._replace(safe=False) if fault.fix and _key(analysis, fault) not in unfixable else None
        return fault._replace(fix=fix, message=f"{fault.message}; {why}")

    return [revised(fault) if is_promised(fault) and _key(analysis, fault) in unfixed else fault for fault in faults]


def _unfixed(analysis: Analysis, faults: list[Fault], plan: Plan, is_due: Wanted, is_promised: Wanted) -> set[FaultKey]:
    """Those of the faults with a safe fix that are still there after the plan."""
    left = {_key(plan.analysis, fault): fault for fault in plan.faults if is_due(fault)}
    if not left:
        return set()
    known = {_key(analysis, fault) for fault in faults}
    promised = {_key(analysis, fault) for fault in faults if is_promised(fault)}
    # Earlier edits can change a row's id. A withheld fix that cannot be traced back counts against its whole rule.
    untraced = {fault.rule for key, fault in left.items() if key not in known and is_promised(fault)}
    return {key for key in promised if key in left or key[0] in untraced}


def _key(analysis: Analysis, fault: Fault) -> FaultKey:
    """Identifies a fault across edits, which move lines. The id is empty if the line holds no row."""
    row = analysis.session.row_on(fault.line)
    return fault.rule, row.id if row else ""
