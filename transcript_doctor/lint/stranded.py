"""Records that were written during a repair, and that exist only at the end of its backup."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..analysis.loss import Analysis
from ..core.fix import Edit, Fix, Waiver
from ..core.session import Session
from ..storage.listing import may_have_backups
from ..storage.stranded import stranded_records
from ..values import Record
from ..words import count
from .rule import Fault, Layer, Rule, error_if

STRANDED_LINE = Rule("stranded-line", Layer.BYTES)


@STRANDED_LINE.check(Session)
def stranded_lines(session: Session, analysis: Analysis) -> Iterator[Fault]:
    if not may_have_backups(session.path) or not analysis.editor.append_only:
        return
    source, newline = session.source, analysis.editor.newline
    for backup, records, place in stranded_records(session.path, source, session.agent.is_row):
        missing = {raw: record for raw, record in records.items() if not _holds_edited_copy(session, record)}
        if not missing:
            continue
        offset = source.size if place is None else place
        line = 1 + sum(block.count(b"\n") for block in source.blocks(0, offset))
        text = b"".join(raw + newline for raw in missing)
        if offset and source.read(offset - 1, offset) != b"\n":
            text = newline + text
        lines = count(len(missing), "line")
        message = f"{lines} that the client wrote during a repair reached only the end of {os.path.basename(backup)}"
        if place is None:
            message += "; the file has been repaired again since, so the fix can only append to it"
        edit = Edit.inserting(line, offset, f"put back {lines} from the backup", text)
        fix = Fix(place is not None, [edit], waivers=[Waiver.RESTORES])
        yield Fault(error_if(any(map(session.agent.blocks, missing.values()))), line, message, fix)


def _holds_edited_copy(session: Session, record: Record) -> bool:
    """Whether a row has the record's id and content, as when a later repair has changed only its link."""
    id, content = record.get(session.agent.id_key), session.agent.blocks(record)
    return any(row.id == id and session.blocks(row) == content for row in session.entries)
