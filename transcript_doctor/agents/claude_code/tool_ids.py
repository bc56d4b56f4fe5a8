"""Tool calls whose ids the API refuses: malformed ones, and those used twice."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ...core.entry import Entry
from ...core.fix import Edit, Fix
from ...values import new_id, string
from .editor import ClaudeEditor
from .parts import Part, read_parts
from .session import ClaudeSession


class Exchange(NamedTuple):
    id: str
    call: Part
    results: list[Part]


def exchanges(session: ClaudeSession, rows: Iterable[Entry], ids: Collection[str]) -> list[Exchange]:
    """Each call that has one of the ids. Among the calls of a reply that share an id, results answer in order."""
    found: list[Exchange] = []
    latest: dict[str, Exchange] = {}
    waiting: dict[str, deque[Exchange]] = {}
    for row in rows:
        for part in read_parts(session, row) if any(tool in ids for tool in row.tools) else ():
            if part.type == "tool_use" and (id := string(part.block.get("id"))) in ids:
                earlier = latest[id].call.row if id in latest else None
                if not earlier or (earlier.reply or earlier.id) != (row.reply or row.id):
                    waiting[id] = deque()
                latest[id] = Exchange(id, part._replace(block={}), [])
                waiting[id].append(latest[id])
                found.append(latest[id])
            elif part.type == "tool_result" and (id := string(part.block.get("tool_use_id"))) in latest:
                (waiting[id].popleft() if waiting[id] else latest[id]).results.append(part._replace(block={}))
    return found


def renaming(session: ClaudeSession, exchange: Exchange) -> Fix:
    """A wholly new id, since two that differ only in forbidden characters would collide if those were replaced."""
    call, editor = exchange.call, ClaudeEditor(session)
    fresh = "toolu_" + new_id(exchange.id, call.row.id, *filter(None, call.path)).replace("-", "")[:24]
    step = "give the tool call a new id"
    edits: list[Edit] = [editor.change_content(call.row, step, {(*call.path, "id"): fresh})]
    edits += [editor.change_content(part.row, step, {(*part.path, "tool_use_id"): fresh}) for part in exchange.results]
    # Without a result it is no longer sent.
    return Fix(True, edits, rewrites=[] if exchange.results else [call.row])
