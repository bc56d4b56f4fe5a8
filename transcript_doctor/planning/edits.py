"""Turn fixes into byte splices, and into the steps that the report shows."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter, itemgetter

from ..adapter.abilities import RedirectsReferences
from ..analysis.loss import Analysis
from ..core.entry import NAMELESS, STAND_IN, Entry, by_position
from ..core.fix import Edit, Fix, Step
from ..storage import salvage
from ..storage.source import Splice


def splices_for(analysis: Analysis, fixes: list[tuple[str, Fix]]) -> tuple[list[Splice], list[Step]]:
    """The splices that carry out the fixes, and their steps. `fixes` holds each fix with the id of its rule."""
    removed = {row: rule for rule, fix in fixes for row in fix.removes}
    steps: list[Step] = []
    by_span: dict[tuple[int, int], list[tuple[Edit, int]]] = {}  # each edit, with the number of its step
    for rule, edit in [*((rule, edit) for rule, fix in fixes for edit in fix.edits), *_removals(analysis, removed)]:
        if edit.note or not steps:
            steps.append(Step(rule, edit.line, edit.note))
        by_span.setdefault((edit.start, edit.end), []).append((edit, len(steps) - 1))
    source = analysis.session.source
    splices: list[Splice] = []
    taken: dict[int, tuple[int, int]] = {}  # lines and bytes, by step
    for (start, end), edits in sorted(by_span.items(), key=itemgetter(0)):
        if splices and start < splices[-1].end:
            continue  # overlaps the edit before it; its fault will come up again in the next round
        data = source.read(start, end)
        for edit, step in edits:
            old, data = data, edit.change(data) if data or start == end else data
            lines, size = _removed(old, data, end == source.size)
            earlier_lines, earlier_size = taken.get(step, (0, 0))
            taken[step] = earlier_lines + lines, earlier_size + size
        splices.append(Splice(start, end, data))
    done = [
        steps[at]._replace(removed_lines=max(lines, 0), removed_bytes=max(size, 0))
        for at, (lines, size) in taken.items()
    ]
    return splices, sorted(done, key=attrgetter("line"))


def _removed(old: bytes, new: bytes, ends_the_file: bool) -> tuple[int, int]:
    """How many lines and bytes an edit removes on balance. Overwritten bytes that were no record count in full."""
    lines = old.count(b"\n") - new.count(b"\n")
    if ends_the_file and old and not new and not old.endswith(b"\n"):
        lines += 1
    is_overwritten = old.strip() and old not in new and not salvage.record_in(old)
    return lines, len(old) if is_overwritten else len(old) - len(new)


def _removals(analysis: Analysis, removed: dict[Entry, str]) -> Iterator[tuple[str, Edit]]:
    """Take rows out, and hand their children to the nearest ancestor that stays."""
    if not removed:
        return
    editor, graph = analysis.editor, analysis.graph
    by_id = {row.id: row for row in removed}
    rejected = {relink.row for relink in analysis.history.rejected_relinks if relink.cause == "missing"}
    heirs: dict[str, Entry | None] = {}
    for row in sorted(removed, key=by_position):
        relink = analysis.history.relinks.get(row) if row.flags & NAMELESS else None
        parent = relink.parent if relink else None if row in rejected else graph.by_id.get(row.parent or "")
        heirs[row.id] = heirs.get(parent.id) if parent and parent.id in by_id else parent
        if not row.flags & STAND_IN:  # a stand-in's bytes are removed with its bad line
            yield from ((removed[row], edit) for edit in editor.remove(row, "remove the row"))
    for row in analysis.session.entries:
        if row.parent in by_id and row not in removed:
            gone, heir = by_id[row.parent], heirs[row.parent]
            # A torn root may have been a compaction, whose kept rows a client still finds while the link dangles.
            if heir or not (gone.parent or gone.flags & STAND_IN):
                yield from ((removed[gone], edit) for edit in editor.relink(row, heir))
    rule = next(iter(removed.values()))
    if isinstance(editor, RedirectsReferences):
        yield from ((rule, edit) for edit in editor.redirect(by_id))
