"""The edits that are particular to Gemini CLI's log."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Collection
from hashlib import sha256

from ...adapter.abilities import RecordsLastUse
from ...adapter.editor import Editor
from ...adapter.requests import MendsStrayResults
from ...core.entry import Entry
from ...core.fix import Edit, Fix, Waiver
from ...observations import now
from ...storage import splice
from ...values import UUID_PATTERN, new_id, timestamp
from .detect import suffix_of
from .retention import expires_soon, session_limit, sessions_beside
from .session import NESTED, GeminiSession

_TORN_ID = re.compile(rf'"sessionId"\s*:\s*"({UUID_PATTERN.pattern})')


def hash_of(project: str) -> str:
    """The project's hash for a header. The client requires the field, but never checks its value."""
    return sha256(project.encode(errors="replace")).hexdigest()


class GeminiEditor(Editor[GeminiSession], RecordsLastUse, MendsStrayResults):
    def renew_if_expiring(self) -> list[Edit]:
        path, updated = self.session.path, self.session.updated or self.session.last_active()
        if not updated or not expires_soon(path, updated):
            return []
        if (limit := session_limit(path)) and len(sessions_beside(path)) >= limit:
            return []  # The cleanup would then delete another session in this one's place.
        note = "Gemini CLI was about to delete the session for its age, so it is now marked as updated today"
        return self.append(1, note, splice.encode({"$set": {"lastUpdated": timestamp(now())}}))

    def new_header(self) -> Edit:
        session = self.session
        time = next((row.time for row in session.entries if row.time), "")
        header = {"sessionId": self._lost_id(time), "projectHash": session.project_hash or hash_of(session.project)}
        header |= {"startTime": time} if time else {}
        top = len(BOM_UTF8) if session.source.has_bom() else 0
        return Edit.inserting(1, top, "write a session header", splice.encode(header) + self.newline)

    def _lost_id(self, time: str) -> str:
        """The session's id for a new header.

        It comes from a row that a resume wrote, or from the torn header. Otherwise it is made up, and begins with the
        characters that end the file's name.
        """
        session = self.session
        torn = _TORN_ID.search(session.source.read(0, 1 << 12).decode(errors="replace"))
        suffix = suffix_of(session.path)
        return session.id or (torn[1] if torn else suffix + new_id(time, session.entries[0].id)[len(suffix) :])

    def mend_stray_results(self, row: Entry, calls: Collection[str], follows: Entry | None) -> Fix:
        names = {block.call: block.name for block in self.session.blocks(row) if block.kind == "result"}
        parts = [{"functionCall": {"id": id, "name": names.get(id, ""), "args": {}}} for id in calls if id]
        reply = {"id": new_id("call", row.id), "timestamp": row.time, "type": "gemini", "content": parts}
        separator = b"," if row.flags & NESTED else self.newline
        edit = Edit.inserting(row.line, row.start, "add the call, with no arguments", splice.encode(reply) + separator)
        return Fix(True, [edit], waivers=[Waiver.ADDS])
