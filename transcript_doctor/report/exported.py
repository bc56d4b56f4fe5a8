"""An export as Markdown or as JSON. Both are written piece by piece, so a session of any size fits."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..commands.export import Export
from ..conversation.model import block_text
from .documents import as_text
from .escape import printable, readable

_HEADINGS = {"user": "User", "assistant": "Assistant", "tool": "Tool result", "summary": "Summary of earlier turns"}


def render(export: Export, format: str) -> Iterator[bytes]:
    if format == "html":
        from .page import page

        pieces = page(export)
    else:
        pieces = _json(export) if format == "json" else _markdown(export)
    return (piece.encode(errors="replace") for piece in pieces)


def _json(export: Export) -> Iterator[str]:
    yield f'{{"version": 1, "path": {as_text(readable(export.path))}, "messages": ['
    for number, message in enumerate(export.messages()):
        fields = {key: getattr(message, key) for key in ("line", "role", "status", "text", "source")}
        yield f"{',' if number else ''}\n{as_text(fields)}"
    yield "\n]}\n"


def _markdown(export: Export) -> Iterator[str]:
    """Text stands in fences: it stays as it was written, and can neither pose as a heading nor load anything."""
    yield f"# A session of {export.agent}\n"
    heading = ""
    for message in export.messages():
        if message.role == "system" and message.source == "transcript":
            continue
        marks: list[str] = [] if message.status == "resumed" else [message.status]
        marks += [] if message.source == "transcript" else [f"from {message.source}"]
        previous, heading = heading, _HEADINGS.get(message.role, "Text") + (f" ({', '.join(marks)})" if marks else "")
        if heading != previous:
            yield f"\n## {heading}\n"
        for block in message.blocks:
            text = printable(block_text(block))
            fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", text)), default=0))
            yield f"\n{fence}{block.kind}\n{text}\n{fence}\n"
