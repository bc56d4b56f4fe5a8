"""A subagent of OpenClaw is a session of its own. Its entry in the index names the session that started it."""

from __future__ import annotations

import os
from typing import cast

from ...adapter.authorship import KeepsSubagentFiles
from ...storage.side_files import names_in, side_document
from ...values import dig, mapping
from ..pi.session import PiSession
from .detect import INDEX
from .session import ClawSession


class OpenClawSubagents(KeepsSubagentFiles[PiSession]):
    def subagent_files(self, session: PiSession) -> list[str]:
        key, folder = cast(ClawSession, session).listed.key, os.path.dirname(os.path.abspath(session.path))
        entries = mapping(side_document(os.path.join(folder, INDEX))).values() if key else ()
        names = {f"{entry.get('sessionId')}.jsonl" for entry in entries if dig(entry, "spawnedBy") == key}
        return [os.path.join(folder, name) for name in names_in(folder) if name in names]
