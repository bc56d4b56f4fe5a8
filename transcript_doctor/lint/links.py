"""Links that cut history off. The walk in `history` finds them; these checks ask what each one costs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from ..analysis.history import Relink
from ..analysis.loss import Analysis
from ..core.entry import NAMELESS, NOTICE, PROGRESS, REPLY, RESULT, Entry, by_position
from ..core.fix import Fix, Waiver
from ..core.session import Session
from ..words import cut_off
from .rule import Fault, Layer, Place, Rule, error_if

SKIPPED_PARENT = Rule("skipped-parent", Layer.GRAPH)
STRAY_RESULT = Rule("stray-result", Layer.GRAPH)

# The rule for each cause of a relink.
BROKEN_LINKS = {
    "missing": Rule("dangling-parent", Layer.GRAPH),
    "null": Rule("null-parent", Layer.GRAPH),
    "cycle": Rule("parent-cycle", Layer.GRAPH),
    "retry": Rule("orphaned-retry", Layer.GRAPH),
    "stranded": Rule("stranded-branch", Layer.GRAPH),
    "compaction": Rule("skipped-compaction", Layer.GRAPH),
}


def broken_links(cause: str, session: Session, analysis: Analysis) -> Iterator[Fault]:
    # A nameless row has a finding of its own, which covers its link too.
    for relink, lost, has_history in _costs(analysis, cause):
        harmful = lost or (cause == "cycle" and any(loss.resumed.failure for loss in analysis.by_links))
        if not relink.row.flags & NAMELESS and (harmful or (has_history and cause in ("missing", "cycle"))):
            effect = cut_off(lost) if lost else "resume hangs" if harmful else "resume still loads everything"
            edits = analysis.editor.relink(relink.row, relink.parent)
            fix = Fix(relink.is_proven, edits, waivers=relink.waivers)
            related = (
                [Place(relink.parent, "its rightful parent" if relink.is_proven else "its likely parent")]
                if relink.parent
                else []
            )
            message = f"{_describe(analysis, relink)}; {effect}{relink.guess}"
            yield Fault(error_if(harmful), relink.row.line, message, fix, related)
    for relink in analysis.history.rejected_relinks:
        if relink.cause == cause and relink.parent and not relink.row.flags & NAMELESS:
            fix = Fix(False, analysis.editor.relink(relink.row, relink.parent), waivers=relink.waivers)
            related = [Place(relink.parent, "the row before it")]
            yield Fault("warning", relink.row.line, _describe_rejected(analysis, relink), fix, related)


def _has_relinks(analysis: Analysis) -> bool:
    return bool(analysis.history.relinks or analysis.history.rejected_relinks)


BROKEN_LINK_CHECKS = [
    rule.check(Session, only_if=_has_relinks)(partial(broken_links, cause)) for cause, rule in BROKEN_LINKS.items()
]


def _costs(analysis: Analysis, cause: str) -> Iterator[tuple[Relink, int, bool]]:
    """Each such relink, with the messages lost between it and the relink before, and whether any lies behind it."""
    if not any(relink.cause == cause for relink in analysis.history.relinks.values()):
        return
    lost, sent = analysis.lost_by_links, set(analysis.messages)
    companions: dict[str | None, int] = {}  # lost rows that hang off the chain, by their parent
    for row in lost - analysis.chain_index.keys():
        companions[row.parent] = companions.get(row.parent, 0) + 1
    cost, is_settled, has_history = 0, False, False
    for row in analysis.history.chain:
        if relink := analysis.history.relinks.get(row):
            if relink.cause == cause:
                yield relink, cost, has_history
            is_settled = True  # but a next relink with no message in between shares the cost
        if row in sent:
            cost = (0 if is_settled else cost) + (row in lost) + (companions.get(row.id, 0) if row in lost else 0)
            is_settled, has_history = False, True


def _describe_rejected(analysis: Analysis, relink: Relink) -> str:
    shape = "history starts again here" if relink.cause == "null" else _describe(analysis, relink)
    if relink.doubt and relink.doubt.risk == Waiver.JOINS:
        return f"{shape}, and {relink.doubt.reason}; the fix would join the two"
    guess = "a rewind or /clear" if relink.cause == "null" else "a rewind"
    return f"{shape}, and nothing shows that the model kept the rest: probably {guess}, which the fix would undo"


def _describe(analysis: Analysis, relink: Relink) -> str:
    row, evidence = relink.row, relink.evidence
    written = analysis.graph.by_id.get(row.parent or "")
    stale = f"a stale {written.kind} row (line {written.line})" if written else "a row that is not in the file"
    if relink.cause == "retry" and relink.parent:
        return f"the retried prompt hangs off {stale}, not the turn it followed (line {relink.parent.line})"
    if relink.cause == "stranded" and relink.parent and evidence:
        lines = (
            f"line {evidence.line}" if evidence is relink.parent else f"lines {evidence.line} to {relink.parent.line}"
        )
        return f"this {row.kind} row hangs off {stale} and strands {lines}"
    if relink.cause == "compaction" and evidence:
        return f"this {row.kind} row links back past the compaction at line {evidence.line}"
    if relink.cause == "cycle" and evidence:
        return f"this {row.kind} row's parent (line {evidence.line}) is its own descendant"
    if relink.cause == "null":
        return f"this {row.kind} row has no parent although the conversation goes on"
    return f"this {row.kind} row's parent is not in the file"


@SKIPPED_PARENT.check(Session)
def skipped_parents(session: Session, analysis: Analysis) -> Iterator[Fault]:
    """A chain that runs through a row which some client does not load."""
    if not analysis.lost_by_links:
        return
    chain, costs = analysis.history.chain, _lost_behind_skipped(analysis)
    dropped = {row.parent for loss in analysis.by_links for row in loss.resumed.skipped}
    parent, cost = None, 0
    for row in chain if costs else ():
        cost = max(cost, costs.get(row, 0))
        if row.kind == PROGRESS and row is not chain[-1]:
            continue  # a run of progress rows is one fault, of the row that follows it
        if cost:
            message = f"this {row.kind} row hangs off a bookkeeping row that resume does not load; {cut_off(cost)}"
            yield Fault("error", row.line, message, Fix(True, analysis.editor.relink(row, parent)))
        parent, cost = parent if row.id in dropped else row, 0


def _lost_behind_skipped(analysis: Analysis) -> dict[Entry, int]:
    """The rows whose parent some client does not load, each with the number of messages that it loses before them."""
    costs: dict[Entry, int] = {}
    for resumed, lost in analysis.by_links:
        if lost and resumed.skipped:
            behind = list(accumulate(row in lost for row in analysis.history.chain))
            for row in resumed.skipped:
                if (index := analysis.chain_index.get(row)) and behind[index - 1]:
                    costs[row] = max(costs.get(row, 0), behind[index - 1])
    return costs


@STRAY_RESULT.check(Session)
def stray_results(session: Session, analysis: Analysis) -> Iterator[Fault]:
    """A result off the chain is loaded only if it hangs off its call."""
    results = [row for row in analysis.lost_by_links if row.kind == RESULT and row not in analysis.chain_index]
    if not (strays := [row for row in results if not _hangs_off_a_caller(analysis, row)]):
        return
    callers = {tool: row for row in analysis.messages if row.kind == REPLY for tool in row.tools}
    for row in sorted(strays, key=by_position):
        if call := callers.get(row.tools[0]):
            message = f"this tool result does not hang off its call (line {call.line}), so resume drops both"
            fix = Fix(True, analysis.editor.relink(row, call))
            yield Fault("error", row.line, message, fix, [Place(call, "its call")])


def _hangs_off_a_caller(analysis: Analysis, result: Entry) -> bool:
    parent = analysis.graph.by_id.get(result.parent or "")
    return parent is not None and parent.kind in (REPLY, NOTICE)
