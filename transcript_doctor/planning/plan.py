"""Work out a repair in memory and prove it on the new bytes. Nothing here writes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from ..analysis.loss import Analysis
from ..commands import opening as formats
from ..commands.results import Step
from ..core.entry import MESSAGES, NAMELESS, STAND_IN, Edit, Entry, Fault, Fix, by_position
from ..lint.engine import diagnose
from ..storage.source import Source, SplicedSource
from ..words import count

MAX_ROUNDS = 25


@dataclass
class Plan:
    analysis: Analysis  # of the bytes as they would be
    faults: list[list[Fault]]
    steps: list[Step] = field(default_factory=list)
    given_up: set[str] = field(default_factory=set)  # ids of messages that the fixes say they remove
    revives: bool = False
    objection: str = ""  # why a fix that was wanted is not in the plan


def plan(analysis: Analysis, faults: list[list[Fault]], wanted: Callable[[Fault], bool]) -> Plan:
    """The fullest repair that can be proved; at worst, one with no steps."""
    full = _converge(analysis, faults, wanted)
    if not full.steps or not (objection := full.objection or _objection(analysis, faults, full)):
        return full
    rules = list(dict.fromkeys(step.rule for step in full.steps))
    del full
    for left_out in rules[::-1] if len(rules) > 1 else ():
        partial = _converge(analysis, faults, wanted, left_out)
        if partial.steps and not (partial.objection or _objection(analysis, faults, partial)):
            partial.objection = f"the fix for {left_out} was withheld: {objection}"
            return partial
    return Plan(analysis, faults, objection=f"the repair was withheld: {objection}")


def _converge(
    analysis: Analysis, faults: list[list[Fault]], wanted: Callable[[Fault], bool], left_out: str = ""
) -> Plan:
    """Fix the earliest faulty layer, read the result, and repeat until nothing is left to fix."""
    state, tip = Plan(analysis, faults), analysis.chosen.id if analysis.chosen else None
    for _ in range(MAX_ROUNDS):
        layers = (
            [(fault.rule, fault.fix) for fault in layer if fault.fix and fault.rule != left_out and wanted(fault)]
            for layer in state.faults
        )
        if not (fixes := next(filter(None, layers), None)):
            return state
        source = _apply(state, fixes)
        state.analysis = Analysis(formats.reload(analysis.transcript, source), analysis.clients, tip)
        state.faults = diagnose(state.analysis)
    state.objection = "the fixes do not settle"
    return state


def _apply(state: Plan, fixes: list[tuple[str, Fix]]) -> Source:
    transcript = state.analysis.transcript
    removed = {row: rule for rule, fix in fixes for row in fix.removes}
    edits = [(rule, edit) for rule, fix in fixes for edit in fix.edits] + list(_removals(state.analysis, removed))
    state.steps += sorted((Step(rule, edit.line, edit.note) for rule, edit in edits if edit.note), key=lambda s: s.line)
    state.given_up.update(row.id for _, fix in fixes for row in (*fix.removes, *fix.drops))
    state.revives |= any(fix.revives for _, fix in fixes)

    def span(edit: Edit) -> tuple[int, int]:
        return edit.start, edit.end

    splices: list[tuple[int, int, bytes]] = []
    for (start, end), group in groupby(sorted((edit for _, edit in edits), key=span), key=span):
        if splices and start < splices[-1][1]:
            continue  # overlaps the edit before it; its fault will come up again in the next round
        data = transcript.source.read(start, end)
        for edit in group:
            data = edit.change(data) if data or start == end else data
        splices.append((start, end, data))
    return SplicedSource(transcript.source, splices)


def _removals(analysis: Analysis, removed: dict[Entry, str]) -> Iterator[tuple[str, Edit]]:
    """Take rows out, and hand their children to the nearest ancestor that stays."""
    if not removed:
        return
    transcript, graph = analysis.transcript, analysis.graph
    by_id = {row.id: row for row in removed}
    heirs: dict[str, Entry | None] = {}
    for row in sorted(removed, key=by_position):
        mend = analysis.history.mends.get(row) if row.flags & NAMELESS else None
        parent = mend.parent if mend else graph.by_id.get(row.parent or "")
        heirs[row.id] = heirs.get(parent.id) if parent and parent.id in by_id else parent
        if not row.flags & STAND_IN:  # whose bytes go with the damage around them
            yield removed[row], row.removal("remove the row")
    for row in transcript.entries:
        if row.parent in by_id and row not in removed:
            gone, heir = by_id[row.parent], heirs[row.parent]
            if heir or not gone.parent:
                yield removed[gone], transcript.relink(row, heir)
    rule = next(iter(removed.values()))
    yield from ((rule, edit) for edit in transcript.redirect(by_id))


def _objection(before: Analysis, faults: list[list[Fault]], plan: Plan) -> str:
    """Why the new bytes would be worse than the old ones; empty if they are proved not to be."""
    after = plan.analysis
    known = after.graph.by_id
    if gone := sum(
        row.kind in MESSAGES and row.id not in known and row.id not in plan.given_up for row in before.graph.rows
    ):
        return f"it would delete {count(gone, 'message')}"
    intended = {row.id for row in before.messages}
    pairs = zip(before.as_written, after.as_written, strict=True)
    for old, new in {(id(old.resumed.rows), id(new.resumed.rows)): (old, new) for old, new in pairs}.values():
        had = {row.id for row in before.counted(old.resumed.rows)}
        has = {row.id for row in after.counted(new.resumed.rows) if row.kind in MESSAGES}
        if missing := ((had - has) & intended) - plan.given_up:
            return f"{before.label([old])} would lose {count(len(missing), 'message')} that it loads now"
        gained = (before.graph.by_id.get(name) for name in has - intended - had)
        if not plan.revives and (back := sum(bool(row and row not in before.chain_index) for row in gained)):
            return f"{before.label([old])} would get {count(back, 'discarded message')} back"
    if new_rules := _error_rules(plan.faults) - _error_rules(faults):
        needs_unsafe = any(
            fault.fix and not fault.fix.safe for layer in plan.faults for fault in layer if fault.rule in new_rules
        )
        advice = ", which needs --unsafe" if needs_unsafe else ""
        return f"it would bring out {', '.join(sorted(new_rules))}{advice}"
    return ""


def _error_rules(faults: list[list[Fault]]) -> set[str]:
    return {fault.rule for layer in faults for fault in layer if fault.severity == "error"}
