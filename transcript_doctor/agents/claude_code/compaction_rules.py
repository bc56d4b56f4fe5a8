"""Compactions that lose the rows which they meant to keep, or bring back those which they dropped."""

from __future__ import annotations

from collections.abc import Iterator

from ...analysis.loss import Analysis, Loss
from ...core.entry import BOUNDARY, MESSAGES, REPLY, RESULT, SUMMARY, Entry
from ...core.fix import Edit, Fix
from ...lint.rule import Fault, Layer, Place, Rule, error_if
from ...lint.shared import MISSING_KEPT_ROWS
from ...values import new_id
from ...words import count, cut_off
from .session import ClaudeSession

REVIVED_ROWS = Rule("revived-rows", Layer.GRAPH)

_REPLY_ROWS = 50  # A copy is compared with at most this many rows, which keeps the cost linear.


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
        lost = [row for row in analysis.lost_by_links if row.start < edit.start or row.kind == SUMMARY]
        effect = f", so resume keeps none of them; {cut_off(len(lost))}" if lost else ""
        yield Fault(error_if(lost), edit.line, f"this compaction {problem}{effect}", Fix(True, [edit]))


@REVIVED_ROWS.check(ClaudeSession)
def revived_rows(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    """Report dropped rows that a resume loads again.

    When a plugin compacts a session, it writes new copies of the kept rows. The copies still have their old reply ids
    and parent links, which lead the client back to the dropped rows.
    """
    chain = analysis.history.chain
    if not chain or chain[0].kind != BOUNDARY:
        return
    boundary = chain[0]
    old_links = [relink for relink in analysis.history.relinks.values() if relink.cause == "compaction"]
    calls = {tool for row in chain if row.kind == REPLY for tool in row.tools} if old_links else set()
    # Any other link to the old rows may be the user going on from them, after a compaction that never finished.
    if any(relink.row.kind != RESULT or calls.isdisjoint(relink.row.tools) for relink in old_links):
        return
    copies = _copies(session, analysis, boundary, has_summary=any(row.kind == SUMMARY for row in chain))
    if not (copies or old_links):
        return
    intended = set(analysis.history.rows)

    def revived(loss: Loss) -> list[Entry]:
        rows = analysis.counted(loss.resumed.rows)
        return [row for row in rows if row.start < boundary.start and row.kind in MESSAGES and row not in intended]

    if not (reviving := [loss for loss in analysis.by_links if revived(loss)]):
        return
    edits: list[Edit] = []
    for row in copies:
        fresh = "msg_" + new_id(row.reply, boundary.id).replace("-", "")[:24]
        edits += analysis.editor.set_field(row, ("message", "id"), fresh, "give the copied reply a new id")
    if not (copies and analysis.lost_by_links):  # Otherwise `skipped-compaction` relinks them in this round.
        edits += [edit for relink in old_links for edit in analysis.editor.relink(relink.row, relink.parent)]
    dropped = list({row: None for loss in reviving for row in revived(loss)})
    message = (
        f"this row was written again after the compaction with its old {'id' if copies else 'parent'}, so "
        f"{analysis.label(reviving)} brings back {count(len(dropped), 'message')} that the compaction dropped"
    )
    line = (copies[0] if copies else old_links[0].row).line
    yield Fault("error", line, message, Fix(True, edits, rewrites=dropped), [Place(boundary, "the compaction")])


def _copies(session: ClaudeSession, analysis: Analysis, boundary: Entry, has_summary: bool) -> list[Entry]:
    """The rows after the compaction that belong to a copied reply.

    A shared reply id does not prove a copy, because the client's own compaction can fall in the middle of a reply.
    """
    before: dict[str, list[Entry]] = {}
    after = [row for row in analysis.graph.main if row.reply and row.start > boundary.start]
    replies = {row.reply for row in after}
    for row in analysis.graph.main:
        if row.reply in replies and row.reply and row.start < boundary.start:
            before.setdefault(row.reply, []).append(row)

    def is_copy(row: Entry) -> bool:
        originals = before.get(row.reply or "", [])[-_REPLY_ROWS:]
        return any((row.time and row.time == old.time) or session.same_content(row, old) for old in originals)

    copied = {row.reply for row in after if row.reply in before and (not has_summary or is_copy(row))}
    return [row for row in after if row.reply in copied]
