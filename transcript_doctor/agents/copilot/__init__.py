"""GitHub Copilot CLI: `~/.copilot/session-state/<session id>/events.jsonl`."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from ...core.agent import Agent, Match
from ...core.blocks import Block, BlockKind, Role, as_json
from ...core.rescue import Draft, NewSession
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import JsonPath, Record, array, dig, string
from .home import EVENTS, CopilotHome, id_in_path

if TYPE_CHECKING:
    from .loader import CopilotLoader
    from .session import CopilotSession

# Types of event, each with a key of its data that tells it from another program's event of that name.
_OWN_EVENTS = {
    "session.start": "copilotVersion",
    "session.resume": "eventCount",
    "session.shutdown": "shutdownType",
    "user.message": "transformedContent",
    "assistant.message": "toolRequests",
    "assistant.turn_start": "turnId",
    "tool.execution_start": "toolCallId",
    "tool.execution_complete": "toolCallId",
}


class Copilot(Agent["CopilotSession"]):
    format = "copilot"
    name = "Copilot CLI"
    opening = re.compile(rb'\{"type":"session\.start","data":\{"sessionId":')
    home = CopilotHome()

    def match(self, record: Record) -> Match:
        if "parentId" not in record or not isinstance(data := record.get("data"), dict):
            return Match.NONE
        is_own = _OWN_EVENTS.get(string(record.get("type"))) in data
        return Match.SURE if is_own and self.is_row(record) else Match.NONE

    def is_row(self, record: Record) -> bool:
        return "parentId" in record and "data" in record and "timestamp" in record and "type" in record

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if (
            not records
            and os.path.basename(sample.path) == EVENTS
            and id_in_path(sample.path)
            and sample.is_blank_log()
        ):
            return Match.SURE
        if (match := super().recognise(sample, records)) == Match.NONE:
            return match
        # The extension for VS Code logs the same events, in files that this client never loads.
        is_editors = records and dig(records[0], "data", "vscodeVersion") is not None
        # What it prints with `--output-format json` has no header, and has events that no session keeps.
        has_header = any(record.get("type") in ("session.start", "session.resume") for record in records)
        is_output = not has_header and any(each.get("ephemeral") or each.get("type") == "result" for each in records)
        return Match.NONE if is_editors or is_output else match

    def read(self, origin: Origin) -> CopilotSession:
        from . import rules  # noqa: F401  (importing a rule declares it)
        from .reader import CopilotReader

        return CopilotReader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        type_, data = record.get("type"), record.get("data")
        if type_ == "user.message":
            attached = enumerate(array(dig(data, "attachments")))
            media = [
                Block("media", "user", "", ("data", "attachments", at), string(dig(each, "type")))
                for at, each in attached
            ]
            return [*_text(record, "text", "user", "content"), *media]
        if type_ == "assistant.message":
            calls = [
                _call(call, ("data", "toolRequests", at)) for at, call in enumerate(array(dig(data, "toolRequests")))
            ]
            thinking = _text(record, "thinking", "assistant", "reasoningText")
            return [*thinking, *_text(record, "text", "assistant", "content"), *calls]
        if type_ == "tool.execution_complete":
            blocks = [*_outcome(record, "result", "content"), *_outcome(record, "error", "message")]
            return [block._replace(call=string(dig(data, "toolCallId"))) for block in blocks]
        return _text(record, "text", "system", "summaryContent")

    def loader(self, session: CopilotSession) -> CopilotLoader:
        from .loader import CopilotLoader

        return CopilotLoader(session)

    def rescue(self, draft: Draft[CopilotSession]) -> NewSession:
        from .rescue import new_session

        return new_session(draft)


def _text(record: Record, kind: BlockKind, role: Role, *keys: str) -> list[Block]:
    """A value of the wrong type counts as its JSON, which is also what repair makes of it."""
    value = dig(record, "data", *keys)
    return [] if value is None else [Block(kind, role, as_json(value), ("data", *keys))]


def _outcome(record: Record, key: str, inner: str) -> list[Block]:
    keys = (key, inner) if isinstance(dig(record, "data", key), dict) else (key,)
    return _text(record, "result", "tool", *keys)


def _call(call: object, path: JsonPath) -> Block:
    name, id = string(dig(call, "name")), string(dig(call, "toolCallId"))
    return Block("call", "assistant", as_json(dig(call, "arguments")), path, name, id)
