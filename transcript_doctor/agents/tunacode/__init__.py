"""TunaCode: `~/.local/share/tunacode/sessions/<project hash>_<session id>.json`."""

from __future__ import annotations

import os
import re
from codecs import BOM_UTF8
from itertools import pairwise

from ...core.agent import Agent, Match
from ...core.blocks import Block, Role, as_json, content_blocks
from ...core.chains import Index
from ...core.editor import Editor
from ...core.home import Home, folder_from
from ...core.loader import Client, Loader, Resumed
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import JsonPath, Record, array, dig, string, total
from ...words import spending
from . import rules  # noqa: F401  (importing a rule declares it)
from .session import TunaSession, parse_document, read_session

_NAME = re.compile(r"[0-9a-f]{16}_[0-9a-f-]{36}\.json")
_OPENING = re.compile(rb'\s*\{\s*"version"\s*:\s*1\s*,\s*"session_id"\s*:\s*"[^"]*"\s*,\s*"project_id"')
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "tool_result": "tool"}
_PEEK = 1 << 16


class TunaHome(Home):
    def folders(self) -> list[str]:
        return [os.path.join(folder_from("XDG_DATA_HOME", "~/.local/share"), "tunacode", "sessions")]


class TunaLoader(Loader[TunaSession]):
    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        session = self.session
        if as_written and (session.torn_line or session.source.has_bom() or any(each.row for each in session.invalid)):
            return [Resumed(client, failure="fails to load the file") for client in clients]
        return super().resume(index, clients, as_written)


class TunaEditor(Editor[TunaSession]):
    append_only = False


class TunaCode(Agent[TunaSession]):
    format = "tunacode"
    name = "TunaCode"
    home = TunaHome()

    def match(self, record: Record) -> Match:
        return Match.SURE if {"session_id", "session_total_usage", "messages"} <= record.keys() else Match.NONE

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if len(records) > 2:  # a log, and not a document that shows as its own first and last record
            return Match.NONE
        source = sample.source
        ends = source.read(0, _PEEK) + source.read(max(_PEEK, source.size - _PEEK), source.size)
        begins_as_one = _OPENING.match(ends.removeprefix(BOM_UTF8)) or _NAME.fullmatch(os.path.basename(sample.path))
        if not begins_as_one and b'"session_total_usage"' not in ends:  # so that ordinary JSON is not parsed
            return Match.NONE
        _, document, torn_line = parse_document(source)
        return Match.SURE if torn_line and begins_as_one else self.match(document)

    def read(self, origin: Origin) -> TunaSession:
        return read_session(self, origin)

    def blocks(self, record: Record) -> list[Block]:
        if not isinstance(parts := record.get("parts"), list):
            return content_blocks(record.get("content"), _ROLES.get(string(record.get("role")), "system"), ("content",))
        role: Role = "assistant" if record.get("kind") == "response" else "user"
        wanted = [(at, part) for at, part in enumerate(parts) if dig(part, "part_kind") != "system-prompt"]
        return [_part(part, role, ("parts", at)) for at, part in wanted if isinstance(part, dict)]

    def spent(self, session: TunaSession) -> str:
        usage = session.document.get("session_total_usage")
        cost = total(usage, "cost") or total(dig(usage, "cost"), "total")
        spent = spending(session.tokens or total(usage, "total_tokens"), cost)
        # The scratchpad notes every second iteration, and counts from the start in each turn.
        notes = [string(dig(step, "thoughts")) for step in array(dig(session.document, "react_scratchpad", "timeline"))]
        counts = [int(found[1]) for note in notes if (found := re.search(r"iteration (\d{1,9})", note))]
        iterations = sum(count for count, following in pairwise([*counts, 0]) if following <= count)
        return f"{spent} over at least {iterations} iterations" if spent and iterations else spent

    def loader(self, session: TunaSession) -> TunaLoader:
        return TunaLoader(session)

    def editor(self, session: TunaSession) -> TunaEditor:
        return TunaEditor(session)


def _part(part: Record, role: Role, path: JsonPath) -> Block:
    """A part of a message of 0.1.61 or earlier."""
    name, call = string(part.get("tool_name")), string(part.get("tool_call_id"))
    if call and role == "assistant":
        return Block("call", role, as_json(part.get("args")), path, name, call)
    if call:
        return Block("result", "tool", as_json(part.get("content")), path, name, call)
    return Block(
        "thinking" if part.get("part_kind") == "thinking" else "text", role, as_json(part.get("content", "")), path
    )
