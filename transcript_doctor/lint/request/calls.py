"""Tool calls whose id, name or arguments break a limit of the API."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ...adapter.apis import Api
from ...adapter.requests import Defect, RewritesBlocks, ToolField
from ...analysis.loss import Analysis
from ...core.blocks import Block
from ...core.entry import REPLY, Entry
from ...storage import salvage, splice
from ...values import JsonPath, new_id, string, value_at
from .breaches import Breach, Change

_SHORT_NAME = 54  # With its suffix, it has the 64 characters that every API allows a tool.
_KEPT_ARGUMENTS = 2000  # characters
_JSON_STRING = r'(?s)"((?:[^"\\]++|\\.)*+)(?:"(\s*+:)?|\\?\Z)'  # with its colon, if it is a key


class Half(NamedTuple):
    """A call or a result, with the places of its fields. It holds no text, so that many fit in memory."""

    row: Entry
    path: JsonPath
    name: str
    fields: dict[ToolField, JsonPath]  # empty if the agent's editor cannot change them


class Exchange(NamedTuple):
    id: str
    call: Half
    results: list[Half]

    def changes(self, field: ToolField, value: str) -> list[Change]:
        """Set a field of the call, and of each result that repeats it."""
        return [
            Change(half.row, half.fields[field], value) for half in (self.call, *self.results) if field in half.fields
        ]


def malformed_calls(analysis: Analysis, sent: Sequence[Entry], suspects: Iterable[Entry], api: Api) -> Iterator[Breach]:
    """Only the calls among `suspects` are read. Their results are looked for in all of `sent`."""
    faulty_ids = set()
    for row in suspects:
        if row.kind == REPLY and row.tools:
            record = analysis.session.record(row)
            for block in analysis.session.agent.blocks(record):
                if block.kind == "call" and block.call in row.tools:
                    if _defect_of_id(block.call, api) or _defect_of_name(block.name, api):
                        faulty_ids.add(block.call)
                    yield from _long_arguments(analysis, row, block, api)
    for exchange in exchanges(analysis, sent, faulty_ids) if faulty_ids else ():
        if defect := _defect_of_id(exchange.id, api):
            yield with_new_id(defect, exchange, api)
        if defect := _defect_of_name(exchange.call.name, api):
            yield _with_valid_name(defect, exchange, api)


def exchanges(analysis: Analysis, rows: Iterable[Entry], ids: Collection[str]) -> list[Exchange]:
    """Each call that has one of the ids. Among the calls of a reply that share an id, results answer in order."""
    found: list[Exchange] = []
    latest: dict[str, Exchange] = {}
    waiting: dict[str, deque[Exchange]] = {}
    for row in rows:
        for id, half in _halves(analysis, row, ids) if any(tool in ids for tool in row.tools) else ():
            if row.kind == REPLY:
                earlier = latest[id].call.row if id in latest else None
                if not earlier or (earlier.reply or earlier.id) != (row.reply or row.id):
                    waiting[id] = deque()
                latest[id] = Exchange(id, half, [])
                waiting[id].append(latest[id])
                found.append(latest[id])
            elif id in latest:
                (waiting[id].popleft() if waiting[id] else latest[id]).results.append(half)
    return found


def _halves(analysis: Analysis, row: Entry, ids: Collection[str]) -> Iterator[tuple[str, Half]]:
    record, editor = analysis.session.record(row), analysis.editor
    blocks = [block for block in analysis.session.agent.blocks(record) if block.call in ids]
    halves = [block for block in blocks if block.kind == ("call" if row.kind == REPLY else "result")]
    if row.kind != REPLY and len(row.tools) == 1:  # One result may be several blocks, or hold nothing but an image.
        halves = halves[:1] or [Block("result", "tool", "", (), call=row.tools[0])]
    for block in halves:
        fields: dict[ToolField, JsonPath] = {}
        for field in ("id", "name"):
            if isinstance(editor, RewritesBlocks) and (path := editor.field_path(record, block, field)):
                fields[field] = path
        yield block.call, Half(row, block.path, block.name, fields)


def _defect_of_id(id: str, api: Api) -> Defect | None:
    if not id:
        return Defect.EMPTY_CALL_ID if api.needs_call_ids else None
    is_malformed = len(id) > api.call_id_length or _has_other_characters(id, api.call_id_characters)
    return Defect.MALFORMED_CALL_ID if is_malformed else None


def _defect_of_name(name: str, api: Api) -> Defect | None:
    if not name:
        return Defect.EMPTY_TOOL_NAME
    if len(name) > api.tool_name_length:
        return Defect.LONG_TOOL_NAME
    return Defect.MALFORMED_TOOL_NAME if _has_other_characters(name, api.tool_name_characters) else None


def _has_other_characters(text: str, allowed: str) -> bool:
    return bool(allowed and re.search(f"[^{allowed}]", text))


def with_new_id(defect: Defect, exchange: Exchange, api: Api) -> Breach:
    """The id is wholly new, since two that differ only in forbidden characters would collide if those were replaced."""
    call = exchange.call
    fresh = api.call_id_prefix + new_id(exchange.id, call.row.id, *filter(None, call.path[-1:])).replace("-", "")[:24]
    # A client may stop sending a call that has no result, once the call no longer shares another's id.
    return Breach(
        defect, call.row, exchange.changes("id", fresh), "give the tool call a new id", True, not exchange.results
    )


def _with_valid_name(defect: Defect, exchange: Exchange, api: Api) -> Breach:
    name = "".join(filter(str.isprintable, exchange.call.name))
    if api.tool_name_characters:
        name = re.sub(f"[^{api.tool_name_characters}]", "_", name)
    if defect == Defect.LONG_TOOL_NAME:
        changes = exchange.changes("name", f"{name[:_SHORT_NAME]}_shortened")
        return Breach(defect, exchange.call.row, changes, "shorten the tool's name")
    step = "clean the tool's name" if name else "give the tool call a name"
    return Breach(defect, exchange.call.row, exchange.changes("name", name or "tool"), step, safe=True)


def _long_arguments(analysis: Analysis, row: Entry, call: Block, api: Api) -> Iterator[Breach]:
    if len(call.text) <= min(api.argument_key_length, api.arguments_length):
        return
    if (shorter := _shortened(call.text, api)) == call.text:
        return
    record, editor = analysis.session.record(row), analysis.editor
    if not isinstance(editor, RewritesBlocks):
        yield Breach(Defect.LONG_ARGUMENTS, row)
    elif path := editor.field_path(record, call, "arguments"):  # Some tools take free text, which has no such limits.
        value = shorter if isinstance(value_at(record, path), str) else salvage.record_in(shorter.encode())
        yield Breach(Defect.LONG_ARGUMENTS, row, [Change(row, path, value)], "shorten the arguments")


def _shortened(arguments: str, api: Api) -> str:
    """The arguments within the limits. They are not parsed, since a model may have written broken JSON."""
    if len(arguments) > api.arguments_length:
        return splice.encode({"truncated": " ".join(arguments[:_KEPT_ARGUMENTS].split())}).decode()
    longest = api.argument_key_length

    def cut(token: re.Match[str]) -> str:
        if not token[2] or len(token[1]) <= longest:
            return token[0]
        key = string(salvage.record_in(f'{{"key":"{token[1]}"}}'.encode()).get("key"))
        return splice.encode(key[:longest]).decode() + token[2] if len(key) > longest else token[0]

    return re.sub(_JSON_STRING, cut, arguments)
