"""Work out, in memory, the fullest repair that the proof accepts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace

from ..analysis.loss import Analysis
from ..core.entry import STAND_IN
from ..core.fix import Fix, Step
from ..lint.engine import diagnose
from ..lint.rule import Fault
from ..storage.source import SplicedSource
from .contents import Objection
from .edits import splices_for
from .proof import Proof

MAX_ROUNDS = 25

Wanted = Callable[[Fault], bool]


@dataclass
class Plan:
    analysis: Analysis  # of the file as the steps would leave it
    faults: list[Fault]
    steps: list[Step] = field(default_factory=list)
    exceptions: list[str] = field(default_factory=list)  # the exceptions to the proof that the fixes declared
    objection: str = ""  # the harm for which a wanted fix was left out; it completes "it would"
    refused: str = "the repair"  # what was left out, in words
    proof: Proof | None = None

    @property
    def withheld(self) -> str:
        """A sentence that says what was left out and why; empty if nothing was."""
        return f"{self.refused} was withheld: it would {self.objection}" if self.objection else ""


def plan_repair(analysis: Analysis, faults: list[Fault], wanted: Wanted) -> Plan:
    """The plan may have no steps. Planning again on its result never finds more steps."""
    plan = _fullest(analysis, faults, wanted)
    # A partial repair is dropped if a second repair could then make the very edit that the proof has just refused.
    if plan.withheld and plan.steps and _fullest(plan.analysis, plan.faults, wanted).steps:
        return Plan(analysis, faults, objection=plan.objection, refused=plan.refused)
    return plan


def _fullest(analysis: Analysis, faults: list[Fault], wanted: Wanted) -> Plan:
    """Try all the fixes together. If the proof objects, leave out the fixes of one rule at a time."""
    done = Plan(analysis, faults)
    for _ in range(MAX_ROUNDS):
        attempt = _attempt(done, wanted)
        if not attempt.withheld:
            return attempt
        objection = attempt.objection
        rules = list(dict.fromkeys(step.rule for step in attempt.steps[len(done.steps) :]))
        del attempt  # it holds a whole reading of the file
        # One bad fix must not cost the user the good ones.
        partials = (_attempt(done, wanted, left_out) for left_out in (rules[::-1] if len(rules) > 1 else ()))
        if not (partial := next((each for each in partials if not each.withheld and each.steps != done.steps), None)):
            what = f"the fix for {', '.join(rules)}" if done.steps else "the repair"
            return replace(done, objection=objection, refused=what)
        done = partial
    return Plan(analysis, faults, objection="never settle")


def _attempt(start: Plan, wanted: Wanted, left_out: str = "") -> Plan:
    """Fix the earliest faulty layer, read the result, and repeat until nothing is left to fix."""
    # Each attempt is proved against the original file. Otherwise two harmless attempts could add up to harm.
    proof = copy(start.proof) if start.proof else Proof(start.analysis)
    state = Plan(start.analysis, start.faults, [*start.steps], [*start.exceptions], proof=proof)
    try:
        for _ in range(MAX_ROUNDS):
            due = [fault for fault in state.faults if fault.fix and fault.rule != left_out and wanted(fault)]
            if not due:
                proof.conclude(state.analysis)
                _require_no_new_error(start.faults, state.faults, wanted)
                return state
            earliest = [(fault.rule, fault.fix) for fault in due if fault.fix and fault.layer == due[0].layer]
            _apply(state, earliest, proof)
        raise Objection("never settle")
    except Objection as objection:
        state.objection = str(objection)
        return state


def _apply(state: Plan, fixes: list[tuple[str, Fix]], proof: Proof) -> None:
    """Make one round of edits in memory, check that round, and put the new analysis and faults into `state`."""
    analysis, old = state.analysis, state.analysis.session
    splices, steps = splices_for(analysis, fixes)
    state.steps += steps or [Step(rule, 1, "") for rule, _ in fixes]
    if not splices:
        raise Objection("change nothing")
    state.exceptions = list(
        dict.fromkeys([*state.exceptions, *(text for each in fixes for text in _exceptions(*each))])
    )
    new = old.agent.read(replace(old.origin, source=SplicedSource(old.source, splices)))
    proof.follow(old, new, splices, [fix for _, fix in fixes])
    state.analysis = Analysis(new, analysis.client, analysis.chosen.id if analysis.chosen else None)
    state.faults = diagnose(state.analysis)


def _exceptions(rule: str, fix: Fix) -> Iterator[str]:
    if any(not row.flags & STAND_IN for row in fix.removes):
        yield f"the fix for {rule} takes a whole row out"
    if fix.rewrites:
        yield f"the fix for {rule} changes what a row sends"
    yield from (f"the fix for {rule} {waiver.value}" for waiver in fix.waivers)


def _require_no_new_error(before: list[Fault], after: list[Fault], wanted: Wanted) -> None:
    known = {fault.rule for fault in before if fault.severity == "error"}
    if new := [fault for fault in after if fault.severity == "error" and fault.rule not in known]:
        needs_unsafe = any(
            fault.fix and not wanted(fault) and wanted(fault._replace(fix=fault.fix._replace(safe=True)))
            for fault in new
        )
        rules = ", ".join(sorted({fault.rule for fault in new}))
        raise Objection(f"cause {rules}{', which needs --unsafe' if needs_unsafe else ''}")
