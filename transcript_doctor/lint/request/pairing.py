"""Tool calls and results that lack their other half."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...adapter.requests import Defect, MendsStrayResults
from ...analysis.loss import Analysis
from ...core.entry import ERROR, PROMPT, REPLY, RESULT, Entry, by_position
from ...core.fix import Fix


class Unpaired(NamedTuple):
    defect: Defect
    row: Entry
    calls: list[str]  # the ids that have no other half
    follows: Entry | None = None  # for results, the row before the run of results that they belong to


def calls_without_results(analysis: Analysis) -> Iterator[Unpaired]:
    """A call in the last turn is left out, since it may simply not have finished."""
    history = analysis.history
    if not (unpaired := history.context.unpaired) or not analysis.messages:
        return
    first = min(history.rows[:2], key=by_position).start
    ends = (row for row in reversed(history.rows) if row.kind == PROMPT or (row.kind == REPLY and not row.tools))
    last_turn = next((row.start for row in ends), 0)
    for row in history.chain:
        if row.kind == REPLY and first <= row.start < last_turn and not unpaired.isdisjoint(row.tools):
            yield Unpaired(Defect.CALL_WITHOUT_RESULT, row, [call for call in row.tools if call in unpaired])


def results_without_calls(analysis: Analysis, rows: Iterable[Entry]) -> Iterator[Unpaired]:
    """Results that no earlier call awaits. Where a call has no id, any result after it may be its own."""
    if not (unpaired := analysis.history.context.unpaired):
        return
    called: set[str] = set()
    follows: Entry | None = None
    has_call_without_id = False
    for row in rows:
        if row.kind == REPLY:
            called.update(row.tools)
            has_call_without_id = "" in row.tools
        if row.kind != RESULT:
            follows = follows if row.kind == ERROR else row
        elif not has_call_without_id and (calls := [id for id in row.tools if id in unpaired and id not in called]):
            yield Unpaired(Defect.RESULT_WITHOUT_CALL if any(calls) else Defect.RESULT_WITHOUT_ID, row, calls, follows)
            called.update(filter(None, calls))


def healed_halves(analysis: Analysis) -> Iterator[tuple[Entry, str]]:
    """Each unpaired call or result with a message, for an agent that warns of them although its client copes."""
    history = analysis.history
    if not history.context.unpaired or not analysis.messages or analysis.session.stand_ins:
        return
    # Such a client does not send a result that has no call, so results are looked for on the chain.
    first = min(history.rows[:2], key=by_position).start
    chain = (row for row in history.chain if row.start >= first)
    for call in calls_without_results(analysis):
        yield call.row, "this tool call has no result; resume copes with it"
    for result in results_without_calls(analysis, chain):
        if result.defect == Defect.RESULT_WITHOUT_CALL:
            yield result.row, "this tool result has no call; resume copes with it"


def fix_for_result(analysis: Analysis, result: Unpaired) -> Fix | None:
    editor = analysis.editor
    if not isinstance(editor, MendsStrayResults):
        return None
    fix = editor.mend_stray_results(result.row, result.calls, result.follows)
    # While a link is broken, a made-up call might only hide that the rows were joined wrongly.
    return fix._replace(safe=False) if fix and analysis.history.relinks else fix
