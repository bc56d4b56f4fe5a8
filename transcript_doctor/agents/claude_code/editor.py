"""The edits that are particular to Claude Code."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ...core.editor import Editor
from ...core.entry import ASIDE, PROMPT, Entry
from ...core.fix import Edit, Fix
from ...storage import salvage, splice
from ...values import dig, moment, string, timestamp
from .clients import CONTENT
from .session import ClaudeSession

_LAST_MOMENT = 253_370_764_800  # the year 9999


class ClaudeEditor(Editor[ClaudeSession]):
    def retip(self, tip: Entry) -> list[Edit]:
        """The oldest clients go by time, large files by the last line, and the newest clients by the pointer."""
        session = self.session
        raw, notes = session.raw(tip), ["point resume at it"]
        others = [row for row in session.entries if row.id != tip.id and not row.flags & ASIDE]
        newest = max((seconds for row in others if (seconds := moment(row.time)) is not None), default=0.0)
        if (moment(tip.time) or 0) <= newest:
            raw = splice.set_value(raw, ("timestamp",), timestamp(min(max(newest, 0), _LAST_MOMENT) + 0.001))
            notes.insert(0, "date it newest")
        prompt = next((row for row in reversed(others) if row.kind == PROMPT and row.start < tip.start), tip)
        pointer = {
            "type": "last-prompt",
            "lastPrompt": session.text(tip if tip.kind == PROMPT else prompt)[:200],
            "leafUuid": tip.id,
            "sessionId": session.id,
        }
        note = f"move to the end of the file, {' and '.join(notes)}"
        return self.append(tip.line, note, raw, splice.encode(pointer)) + self.remove(tip)

    def drop_tool_blocks(self, row: Entry, calls: Collection[str]) -> Fix:
        return self.drop_blocks(
            row, False, lambda block: string(dig(block, "id") or dig(block, "tool_use_id")) in calls
        )

    def drop_blocks(self, row: Entry, safe: bool, unwanted: Callable[[object], bool]) -> Fix:
        """Blocks are picked when the edit runs, so that several such edits of one row compose."""
        if all(map(unwanted, dig(self.session.record(row), *CONTENT))):
            return Fix(safe, removes=[row])

        def change(raw: bytes) -> bytes:
            blocks = dig(salvage.record_in(raw), *CONTENT) or []
            return splice.remove(raw, CONTENT, {index for index, block in enumerate(blocks) if unwanted(block)})

        return Fix(safe, [Edit.of(row, "remove the block", change)], rewrites=[] if safe else [row])
