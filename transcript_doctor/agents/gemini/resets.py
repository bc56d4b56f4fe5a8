"""Tell a `$set.messages` that drops messages by accident from one that the client meant, such as a compression."""

from __future__ import annotations

from ...core.entry import MESSAGES, REPLY, Entry
from ...values import moment
from .session import Reset, ResetCause


class Resets:
    def __init__(self) -> None:
        self.found: list[Reset] = []
        self._earlier_lists: set[int] = set()  # the hash of each record that has held a list
        self._session_id = ""
        self._after_header: ResetCause | None = None  # what an empty list would mean at this point

    def note_header(self, session_id: str) -> None:
        self._after_header = "new chat" if self._session_id in ("", session_id) else "other session"
        self._session_id = session_id

    def note_message(self) -> None:
        self._after_header = None

    def examine(self, row: Entry, raw: bytes, listed: list[Entry], live: dict[str, Entry]) -> Reset | None:
        """Record the list if it drops a message of `live` for any reason but a compression or a rewind."""
        is_repeat = hash(raw.strip()) in self._earlier_lists
        self._earlier_lists.add(hash(raw.strip()))
        kept = {entry.id for entry in listed}
        dropped = next((each for id, each in reversed(live.items()) if each.kind in MESSAGES and id not in kept), None)
        if not dropped or not (cause := self._cause(row, listed, dropped, is_repeat)):
            return None
        self.found.append(Reset(row, listed, dropped, cause))
        return self.found[-1]

    def _cause(self, row: Entry, listed: list[Entry], dropped: Entry, is_repeat: bool) -> ResetCause | None:
        is_empty = not any(entry.kind in MESSAGES for entry in listed)
        # Loading a session through ACP starts a new chat in the same file: a header, then only the context.
        if self._after_header and is_empty:
            return self._after_header
        if is_repeat and 0 < (moment(row.time) or 0) < (moment(dropped.time) or 0):
            return "old copy"
        # After a failed first request the client rightly takes its prompt back, so only a reply counts here.
        return "unknown" if is_empty and dropped.kind == REPLY else None
