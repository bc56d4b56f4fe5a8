"""The general request check, with the items that only Codex has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from ...analysis.loss import Analysis
from ...core.entry import BOUNDARY, SYSTEM, Entry
from ...core.fix import Fix, Waiver
from ...lint.request import checks
from ...lint.request.causes import Cause
from ...lint.request.pairing import healed_halves
from ...lint.request.verdicts import Suspicion, rescue_that_applies
from ...lint.request.view import Request, never_accepted
from ...lint.rule import Fault
from .editor import CodexEditor
from .items import item_in
from .refusals import ITEM_RULES, ItemRule, disabled
from .session import KEPT, CodexSession


@checks.REFUSED_ITEM.check(CodexSession)
def refused_items(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    return iter(analysis.once(_refused_items))


@checks.REFUSED_TURNS.check(CodexSession)
def refused_turns(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    """An error of `refused-item` already quotes the refusal and says that every request will fail."""
    if not any(fault.severity == "error" for fault in analysis.once(_refused_items)):
        yield from checks.refused_turns(session, analysis)


@checks.UNPAIRED_TOOL_CALL.check(CodexSession)
def unpaired_calls(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    """Codex heals the request, so this is only a warning that a row of the rollout may have been lost."""
    return (Fault("warning", row.line, message) for row, message in healed_halves(analysis))


def _refused_items(analysis: Analysis) -> list[Fault]:
    request = analysis.once(Request)
    is_refused = request.last_refusal(Cause.CONTENT) is not None
    if not request.api or (request.api.is_assumed and not is_refused):
        return []
    sent = [row for row in analysis.history.chain if row.kind not in (BOUNDARY, SYSTEM)]
    found: dict[ItemRule, list[Entry]] = {item_rule: [] for item_rule in ITEM_RULES}
    for row in sent if is_refused else never_accepted(sent):
        item, _ = item_in(analysis.session.record(row))
        for item_rule in ITEM_RULES:
            if item_rule.is_broken_by(item):
                found[item_rule].append(row)
    own = [_suspicion(analysis, item_rule, rows) for item_rule, rows in found.items() if rows]
    return list(checks.refused_items_with(analysis, own))


def _suspicion(analysis: Analysis, item_rule: ItemRule, rows: list[Entry]) -> Suspicion:
    session, editor = cast(CodexSession, analysis.session), cast(CodexEditor, analysis.editor)
    if item_rule.cure:
        is_safe = not any(item_rule.loses_text(item_in(session.record(row))[0]) for row in rows)
        edits = [editor.rewrite(row, item_rule.note, item_rule.cure) for row in rows]
        fix = Fix(is_safe, [edit for each in edits for edit in each], rewrites=[] if is_safe else rows)
    else:
        whole, affected = _to_disable(session, item_rule)
        edits = [editor.rewrite(row, item_rule.note, disabled) for row in whole]
        waivers = [Waiver.UNLOADS, Waiver.REVIVES] if any(row.kind == BOUNDARY for row in whole) else []
        fix = Fix(False, [edit for each in edits for edit in each], rewrites=affected, waivers=waivers)
    suspicion = Suspicion(item_rule.what, item_rule.complaint, rows, fix, needs_complaint=item_rule.needs_complaint)
    has_room = edits and all(edits)
    return suspicion if has_room else suspicion._replace(fix=None, way_out=rescue_that_applies(fix.safe))


def _to_disable(session: CodexSession, item_rule: ItemRule) -> tuple[list[Entry], list[Entry]]:
    """The rows to disable, and the entries that go with them.

    An unknown item inside a compaction is sent all the same, so the whole compaction goes. That brings back the
    history before it, which must be cleared in the same way.
    """
    by_id = {row.id: row for row in session.entries}
    row = session.entries[-1] if session.entries else None
    whole: list[Entry] = []
    affected: list[Entry] = []
    kept: list[Entry] = []
    while row:
        parent = by_id.get(row.parent or "")
        if row.kind == BOUNDARY:
            if not any(item_rule.is_broken_by(session.record(each)) for each in kept):
                break
            whole.append(row)
            affected += [row, *kept]
            parent, kept = session.replaced.get(row), []
        elif row.flags & KEPT:
            kept.append(row)
        elif item_rule.is_broken_by(item_in(session.record(row))[0]):
            whole.append(row)
            affected.append(row)
        row = parent
    return whole[::-1], affected
