"""Whether the user typed a phrase in a session."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..core.agent import Agent
from ..core.entry import PROMPT
from ..core.session import Origin
from ..storage import salvage
from ..storage.lines import line_blocks
from ..values import Record


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


def holds_phrase(agent: Agent[Any], origin: Origin, phrase: str) -> bool:
    """`phrase` is folded."""
    return any(
        block.kind == "text" and block.role == "user" and phrase in folded(block.text)
        for record in _candidates(agent, origin, phrase)
        for block in agent.blocks(record)
    )


def _candidates(agent: Agent[Any], origin: Origin, phrase: str) -> Iterator[Record]:
    """Records that may hold it. In a log, only lines with the phrase's longest plain word are parsed."""
    if origin.path.endswith(".json"):
        session = agent.read(origin)
        yield from (session.record(row) for row in session.entries if row.kind == PROMPT)
        return
    needle = max(re.findall(r"[a-z0-9]+", phrase), key=len, default="").encode() if phrase.isascii() else b""
    for start, end, block in line_blocks(origin.source, origin.source.size):
        if block is None or needle not in (lowered := block.lower()):
            continue
        at, stop = 0, end - start
        while at < stop and (found := lowered.find(needle, at, stop)) >= 0:
            begin, at = block.rfind(b"\n", 0, found) + 1, block.find(b"\n", found) + 1 or stop
            if block.find(b"user", begin, at) >= 0:
                yield salvage.record_in(block[begin:at])
