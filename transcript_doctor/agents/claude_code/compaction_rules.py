"""Compactions that lose the rows which they meant to keep, or bring back those which they dropped."""

from __future__ import annotations

from collections.abc import Iterator

from ...analysis.loss import Analysis, Loss
from ...core.entry import BOUNDARY, MESSAGES, Entry
from ...core.fix import Edit, Fix
from ...lint.rule import Fault, Layer, Place, Rule, error_if
from ...lint.shared import MISSING_KEPT_ROWS
from ...values import new_id
from ...words import count, cut_off
from .session import ClaudeSession

REVIVED_ROWS = Rule("revived-rows", Layer.GRAPH)

_REPLY_ROWS = 50  # that a copy is compared with, which keeps the cost linear


@MISSING_KEPT_ROWS.check(ClaudeSession)
def missing_kept_rows(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    if not (kept := session.kept):
        return
    record = session.record(kept.boundary)
    if kept.forked_ids:
        problem = "names the rows that it keeps by their ids from before the session was forked"
        edit: Edit | None = kept.rename(record)
    else:
        problem, edit = "keeps rows that are not in the file", kept.trim(analysis.graph.by_id, record)
    if edit:
        lost = [row for row in analysis.lost_by_links if row.start < edit.start]
        effect = f", so resume keeps none of them; {cut_off(len(lost))}" if lost else ""
        yield Fault(error_if(lost), edit.line, f"this compaction {problem}{effect}", Fix(True, [edit]))


@REVIVED_ROWS.check(ClaudeSession)
def revived_rows(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    """A plugin's compaction writes the rows that it keeps again, with the ids of their replies and their old links."""
    chain = analysis.history.chain
    if not chain or chain[0].kind != BOUNDARY or not (copies := _copies(session, analysis, chain[0])):
        return
    boundary, intended = chain[0], set(analysis.history.rows)

    def revived(loss: Loss) -> list[Entry]:
        rows = analysis.counted(loss.resumed.rows)
        return [row for row in rows if row.start < boundary.start and row.kind in MESSAGES and row not in intended]

    if not (reviving := [loss for loss in analysis.by_links if revived(loss)]):
        return
    edits: list[Edit] = []
    for row in copies:
        fresh = "msg_" + new_id(row.reply, boundary.id).replace("-", "")[:24]
        edits += analysis.editor.set_field(row, ("message", "id"), fresh, "give the copied reply a new id")
    for mend in analysis.history.mends.values():
        if mend.cause == "compaction" and not analysis.lost_by_links:  # otherwise `skipped-compaction` does it
            edits += analysis.editor.relink(mend.row, mend.parent)
    dropped = list({row: None for loss in reviving for row in revived(loss)})
    message = (
        f"this reply was written again after the compaction under its old id, so {analysis.label(reviving)} "
        f"brings back {count(len(dropped), 'message')} that the compaction dropped"
    )
    yield Fault(
        "error", copies[0].line, message, Fix(True, edits, rewrites=dropped), [Place(boundary, "the compaction")]
    )


def _copies(session: ClaudeSession, analysis: Analysis, boundary: Entry) -> list[Entry]:
    """The rows after the compaction of replies that it copied. A reply that it merely cut in two is not one."""
    before: dict[str, list[Entry]] = {}
    after = [row for row in analysis.graph.main if row.reply and row.start > boundary.start]
    replies = {row.reply for row in after}
    for row in analysis.graph.main:
        if row.reply in replies and row.reply and row.start < boundary.start:
            before.setdefault(row.reply, []).append(row)

    def is_copy(row: Entry) -> bool:
        originals = before.get(row.reply or "", [])[-_REPLY_ROWS:]
        return any((row.time and row.time == old.time) or session.same_content(row, old) for old in originals)

    copied = {row.reply for row in after if is_copy(row)}
    return [row for row in after if row.reply in copied]
