"""Threads that Codex leaves out of its list although nothing is wrong with them."""

from __future__ import annotations

import re

from ...adapter.home import Note
from ...core.entry import PROMPT
from .session import CodexSession

_EMPTY_REQUEST = re.compile(r"## My request(?: for Codex)?:\s*\Z")

NO_PREVIEW = Note(
    "hidden-from-picker",
    "Codex does not list it, because its prompts are attachments with no request after them. "
    "Resume it by its id and type one more prompt",
)


def has_only_empty_requests(session: CodexSession) -> bool:
    """Codex lists a thread by the first request that the user typed. An editor wraps attached files around it."""
    prompts = [row for row in session.entries if row.kind == PROMPT]
    return bool(prompts) and all(_EMPTY_REQUEST.search(session.text(row)[-200:]) for row in prompts)
