"""Signs that a session does not work, although no row in it is known to be wrong."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...analysis.loss import Analysis
from ...lint.rule import Fault, Layer, Rule
from ...storage.side_files import names_in
from .session import ClaudeSession

EMPTIED_SESSION = Rule("emptied-session", Layer.RECORDS)


@EMPTIED_SESSION.check(ClaudeSession)
def emptied_session(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    if session.entries or session.bad_lines or session.tokens or session.cost:  # the last two have their own rule
        return
    if session.pointer and session.pointer.id.strip("0-"):
        sign = "it points to a row that is gone"
    elif session.has_generated_title:
        sign = "it has a title that was generated from a prompt"
    elif names_in(os.path.join(os.path.splitext(session.path)[0], "subagents")):
        sign = "its subagents' files lie beside it"
    else:
        return
    yield Fault("warning", 1, f"the file holds no message, though {sign}: it was emptied", way_out=["export"])
