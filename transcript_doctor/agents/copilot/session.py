"""A Copilot CLI session as it was read. The client goes by file order, so our reader sets the entries' parents."""

from __future__ import annotations

from dataclasses import dataclass

from ...core.entry import FIRST_FORMAT_FLAG, Entry
from ...core.session import Session
from ...values import Record

COMPACTING = FIRST_FORMAT_FLAG  # a compaction begins here, and keeps what comes while it runs


@dataclass(frozen=True, eq=False, kw_only=True)
class CopilotSession(Session):
    start: Record  # the data of `session.start`; empty if there is none
    has_header: bool
    header_is_legible: bool
    tool_starts: dict[str, Entry]  # by the id of the call
