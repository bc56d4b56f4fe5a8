"""Faults for which the server refuses every request of a thread."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import cast

from ...analysis.loss import Analysis
from ...core.entry import BOUNDARY, REPLY, SYSTEM, Entry
from ...core.fix import Fix, Waiver
from ...lint.rule import Fault, Layer, Rule, error_if
from ...lint.shared import REFUSED_TURNS
from ...storage import salvage
from ...words import count
from .editor import CodexEditor
from .items import item_in
from .refusals import API_RULES, ApiRule, disabled
from .session import KEPT, CodexSession
from .state import DEFAULT_PROVIDER

REFUSED_ITEM = Rule("refused-item", Layer.CONTENT)


@REFUSED_ITEM.check(CodexSession)
def refused_items(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    """The rules are OpenAI's, and other providers are more lenient. So a refusal on record counts for most."""
    refusal, is_strict = session.refusal, session.provider == DEFAULT_PROVIDER
    if session.surroundings.is_superseded or not (refusal or is_strict):
        return
    sent = [row for row in analysis.history.chain if row.kind not in (BOUNDARY, SYSTEM)]
    untried = _never_accepted(sent)
    named = [api_rule for api_rule in API_RULES if refusal and api_rule.is_named_in(refusal.message)]
    for api_rule, rows in _rows_breaking(session, sent if refusal else untried).items():
        is_suspect = not api_rule.needs_complaint and (is_strict or (untried and rows[0].start >= untried[0].start))
        if api_rule in named or is_suspect:
            yield _fault(session, analysis, api_rule, rows, is_sure=bool(named))


@REFUSED_TURNS.check(CodexSession)
def refused_turns(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    """Refusals for a cause that we do not know. A single one proves nothing."""
    refusal = session.refusal
    if not refusal or len(refusal.prompts) < 2 or session.surroundings.is_superseded:
        return
    if any(api_rule.is_named_in(refusal.message) for api_rule in API_RULES):
        return
    first = refusal.prompts[0]
    can_cut = first.start >= 0 and any(row.start < first.start for row in analysis.messages[:1])
    way_out = ["rescue", "--before", str(first.line)] if can_cut else ["export"]
    message = f"the API refused the last {len(refusal.prompts)} requests, for a cause that no rule knows"
    yield Fault("warning", first.line, message, quote=refusal.message, way_out=way_out)


def _never_accepted(sent: list[Entry]) -> list[Entry]:
    """The rows from the model's last answer on."""
    at = len(sent)
    while at and sent[at - 1].kind != REPLY:
        at -= 1
    while at and sent[at - 1].kind == REPLY:
        at -= 1
    return sent[at:]


def _rows_breaking(session: CodexSession, rows: list[Entry]) -> dict[ApiRule, list[Entry]]:
    found: dict[ApiRule, list[Entry]] = {api_rule: [] for api_rule in API_RULES}
    for row in rows:
        item, _ = item_in(session.record(row))
        for api_rule in API_RULES:
            if api_rule.is_in(item):
                found[api_rule].append(row)
    return {api_rule: rows for api_rule, rows in found.items() if rows}


def _fault(session: CodexSession, analysis: Analysis, api_rule: ApiRule, rows: list[Entry], is_sure: bool) -> Fault:
    editor, first, refusal = cast(CodexEditor, analysis.editor), rows[0], session.refusal
    if api_rule.cure:
        is_safe = not any(api_rule.loses_text(item_in(session.record(row))[0]) for row in rows)
        edits = [editor.rewrite(row, api_rule.note, api_rule.cure) for row in rows]
        changed = [row for row in rows if not is_safe or _renames_tool(session, row, api_rule.cure)]
        fix = Fix(is_safe, [edit for each in edits for edit in each], rewrites=changed)
    else:
        whole, affected = _to_disable(session, api_rule)
        edits = [editor.rewrite(row, api_rule.note, disabled) for row in whole]
        waivers = [Waiver.UNLOADS, Waiver.REVIVES] if any(row.kind == BOUNDARY for row in whole) else []
        fix = Fix(False, [edit for each in edits for edit in each], rewrites=affected, waivers=waivers)
    subject = f"{count(len(rows), 'item')} from here on have" if len(rows) > 1 else "this item has"
    if first.start < 0:
        subject = f"the history inherited from {os.path.basename(session.ancestry.base_at(first.start).path)} has"
    effect = "the API is reported to refuse that"
    if refusal and is_sure:
        effect = f"the request of line {refusal.line} was refused, and every later one will be"
    is_curable = edits and all(edits)
    return Fault(
        error_if(is_sure),
        first.line,
        f"{subject} {api_rule.what}; {effect}",
        fix if is_curable else None,
        quote=refusal.message if refusal else "",
        way_out=[] if is_curable else ["rescue"] if fix.safe else ["rescue", "--unsafe"],
    )


def _renames_tool(session: CodexSession, row: Entry, cure: Callable[[bytes], bytes]) -> bool:
    before, after = (item_in(record)[0] for record in (session.record(row), salvage.record_in(cure(session.raw(row)))))
    return before.get("name") != after.get("name")


def _to_disable(session: CodexSession, api_rule: ApiRule) -> tuple[list[Entry], list[Entry]]:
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
            if not any(api_rule.is_in(session.record(each)) for each in kept):
                break
            whole.append(row)
            affected += [row, *kept]
            parent, kept = session.replaced.get(row), []
        elif row.flags & KEPT:
            kept.append(row)
        elif api_rule.is_in(item_in(session.record(row))[0]):
            whole.append(row)
            affected.append(row)
        row = parent
    return whole[::-1], affected
