"""An export in the format that the user chose. It is written piece by piece, so a session of any size fits."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from ..commands.export import Export
from ..conversation.model import Message
from ..values import Record
from .documents import as_text
from .escape import readable
from .markdown import markdown


def render(export: Export, format: str) -> Iterator[bytes]:
    if format == "html":
        from .page import page

        pieces = page(export)
    else:
        pieces = _json(export) if format == "json" else markdown(export)
    return (piece.encode(errors="replace") for piece in pieces)


def _json(export: Export) -> Iterator[str]:
    facts = {
        "version": 1,
        "path": readable(export.path),
        "title": export.title,
        "project": export.project,
        "subagents_left_out": export.subagents_left_out,
    }
    yield "{" + "".join(f'"{key}": {as_text(value)}, ' for key, value in facts.items()) + '"messages": ['
    own = map(_fields, chain(export.conversation, export.found))
    others = (_fields(message) | {"subagent": name} for name, messages in export.subagents for message in messages)
    for number, fields in enumerate(chain(own, others)):
        yield f"{',' if number else ''}\n{as_text(fields)}"
    yield "\n]}\n"


def _fields(message: Message) -> Record:
    return {key: getattr(message, key) for key in ("line", "role", "status", "text", "source", "time")}
