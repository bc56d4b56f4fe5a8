"""Tool calls and results that lack their other half."""

from __future__ import annotations

from collections.abc import Iterator

from ..adapter.abilities import DropsToolBlocks
from ..analysis.loss import Analysis
from ..core.entry import PROMPT, REPLY, RESULT, Entry, by_position
from ..core.session import Session
from .rule import Fault, Layer, Rule

UNPAIRED_TOOL_CALL = Rule("unpaired-tool-call", Layer.CONTENT)


@UNPAIRED_TOOL_CALL.check(Session)
def unpaired_calls(session: Session, analysis: Analysis) -> Iterator[Fault]:
    history = analysis.history
    unpaired = history.context.unpaired
    if not unpaired or not analysis.messages or session.stand_ins:  # an unreadable row may be the other half
        return
    odd = [row for row in history.chain if not unpaired.isdisjoint(row.tools)]
    first = min(history.rows[:2], key=by_position).start
    # A call in the last turn may simply not have finished.
    last_turn = next((row.start for row in reversed(history.rows) if row.kind == PROMPT or _is_answer(row)), 0)
    for row in odd:
        if first <= row.start and (row.kind == RESULT or row.start < last_turn):
            what = "result has no call" if row.kind == RESULT else "call has no result"
            editor = analysis.editor
            fix = editor.drop_tool_blocks(row, unpaired) if isinstance(editor, DropsToolBlocks) else None
            yield Fault("warning", row.line, f"this tool {what}; resume copes with it", fix)


def _is_answer(row: Entry) -> bool:
    return row.kind == REPLY and not row.tools
