"""Messages that OpenClaw's import left out of the database, although the archived original holds them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from ...adapter.home import Remnant
from ...analysis.loss import Analysis
from ...core.blocks import content_blocks
from ...lint.accounting import EXPORT_LOST, MISSING_MESSAGE
from ...lint.rule import Fault
from ...storage.remembering import while_unchanged
from ...storage.side_files import names_in, side_records
from ...values import Record, mapping, string
from ...words import count
from .detect import IMPORT_ARCHIVE, is_bookkeeping
from .places import artifacts_of
from .session import StoredSession


def texts_of_originals(session: StoredSession) -> list[Remnant]:
    """What was said in the archived originals, whether or not the database holds it too."""
    records = (record for path in _originals_of(session) for record in side_records(path))
    return [Remnant(record["message"]["role"], text, "archive") for record in records for text in _texts_in(record)]


def _originals_of(session: StoredSession) -> list[str]:
    """The files from which the session was imported, oldest first."""
    folder = os.path.join(os.path.dirname(artifacts_of(session.path)), IMPORT_ARCHIVE)
    return _originals_by_id(folder).get(session.id, [])


@while_unchanged
def _originals_by_id(folder: str) -> dict[str, list[str]]:
    originals: dict[str, list[str]] = {}
    for name in names_in(folder):
        if found := re.search(r"([^.]+?)(?:-topic-[^.]*)?\.jsonl\.imported-\d+$", name):
            originals.setdefault(found[1], []).append(os.path.join(folder, name))
    return originals


@MISSING_MESSAGE.check(StoredSession)
def dropped_by_import(session: StoredSession, analysis: Analysis) -> Iterator[Fault]:
    if session.origin.is_cold or session.bad_lines or not (originals := _originals_of(session)):
        return
    messages = [record for record in _last_branch(originals[-1]) if _texts_in(record)]
    by_id = {row.id: row for row in session.entries}
    if all(record.get("id") in by_id for record in messages):
        return
    # The import gives new ids to the rows of old formats, so a row counts as kept if its text is there.
    texts = {_texts_in(session.record(row)) for row in session.entries}
    is_kept = [record.get("id") in by_id or _texts_in(record) in texts for record in messages]
    # Rows before the first one that was kept may have been trimmed on purpose since the import.
    if True in is_kept and (missing := is_kept[is_kept.index(True) :].count(False)):
        before = messages[is_kept.index(False, is_kept.index(True)) - 1]
        row = by_id.get(string(before.get("id")))
        message = (
            f"the import left out {count(missing, 'message')} that the archived original holds; "
            f"`rescue` of {originals[-1]} gives the conversation as it was before the import"
        )
        yield Fault("warning", row.line if row else 1, message, way_out=EXPORT_LOST)


def _last_branch(path: str) -> list[Record]:
    """The rows from the root to the tip, since the import may drop branches that were abandoned."""
    rows: dict[str, tuple[Record, str]] = {}
    tip = ""
    for record in side_records(path):
        if record.get("type") == "leaf":
            tip = string(record.get("targetId"))
        elif record.get("type") != "session" and record.get("appendMode") != "side":
            id = string(record.get("id")) or f"line {len(rows)}"
            rows[id], tip = (record | {"id": id}, string(record.get("parentId", tip))), id
    branch = []
    while tip in rows:
        record, tip = rows.pop(tip)
        branch.append(record)
    return branch[::-1]


def _texts_in(record: Record) -> tuple[str, ...]:
    """What the user or the model wrote in the row; nothing for any other row."""
    message = mapping(record.get("message"))
    if message.get("role") not in ("user", "assistant") or is_bookkeeping(message):
        return ()
    blocks = content_blocks(message.get("content"), "user", ())
    return tuple(block.text for block in blocks if block.kind == "text" and block.text.strip())
