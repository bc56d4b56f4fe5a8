"""Codex rollouts: checked, never edited."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...analysis.loss import Analysis
from ...core.agent import Agent, Match
from ...core.blocks import Block, Role, as_json, content_blocks, gist
from ...core.chains import Index
from ...core.entry import ATTACHMENT, FRESH, PROMPT, REPLY, RESULT, SUMMARY, SYSTEM, Entry
from ...core.home import Home, folder_from
from ...core.loader import Client, Loader, Resumed
from ...core.reading import Reading
from ...core.session import Origin, Session
from ...lint.rule import Fault, Layer, Rule
from ...lint.shared import MISSING_HEADER
from ...storage.sample import Sample
from ...values import Record, dig, string, total
from ...words import spending

_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_INJECTED = ("<environment_context", "<user_instructions", "<turn_aborted", "<permissions", "<skill", "# AGENTS.md")


MISSING_ORDINAL = Rule("missing-ordinal", Layer.RECORDS)
REPEATED_ORDINAL = Rule("repeated-ordinal", Layer.RECORDS)


@dataclass(frozen=True, eq=False, kw_only=True)
class CodexSession(Session):
    header: Record | None
    repeated_ordinals: list[int]  # lines
    unnumbered_last_line: int | None
    tokens: float


class CodexHome(Home):
    def folders(self) -> list[str]:
        return [os.path.join(folder_from("CODEX_HOME", "~/.codex"), name) for name in ("sessions", "archived_sessions")]


class CodexLoader(Loader[CodexSession]):
    survives_bad_lines = True

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        if as_written and (self.session.header is None or self.session.unnumbered_last_line):
            return [Resumed(client, failure="refuses to resume") for client in clients]
        return super().resume(index, clients, as_written)


class Codex(Agent[CodexSession]):
    format = "codex"
    name = "Codex"
    opening = re.compile(rb'\{"timestamp":"[^"]*",(?:"ordinal":0,)?"type":"session_meta"')
    home = CodexHome()

    def match(self, record: Record) -> Match:
        is_own = record.get("type") in _TYPES and isinstance(record.get("payload"), dict) and "timestamp" in record
        return Match.SURE if is_own else Match.NONE

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and sample.is_blank_log():
            return Match.SURE if os.path.basename(sample.path).startswith("rollout-") else Match.NONE
        return super().recognise(sample, records)

    def read(self, origin: Origin) -> CodexSession:
        why = "repair never edits a Codex rollout, because Codex stores byte offsets into it"
        reading = Reading(self, replace(origin, read_only=why))
        header: Record | None = None
        ordinals: set[int] = set()
        repeated: list[int] = []
        prompts: list[Entry] = []
        tip: str | None = None
        unnumbered, tokens = None, 0.0
        for index, (line, start, raw, record, flags) in enumerate(reading.rows()):
            type_, ordinal, payload = record.get("type"), record.get("ordinal"), record.get("payload")
            payload = payload if isinstance(payload, dict) else {}
            if index == 0 and type_ == "session_meta":
                header = payload
            unnumbered = line if dig(header, "history_mode") == "paginated" and type(ordinal) is not int else None
            if type(ordinal) is int:
                if ordinal in ordinals:
                    repeated.append(line)
                ordinals.add(ordinal)
            tokens = max(tokens, total(dig(payload, "info", "total_token_usage"), "total_tokens"))
            entry = Entry(line, start, len(raw), f"#{index}", tip, SYSTEM, string(record.get("timestamp")), flags)
            if type_ == "response_item":
                _classify(entry, payload)
                if entry.kind == PROMPT:
                    prompts.append(entry)
            elif type_ == "compacted":
                entry.kind, entry.parent, entry.flags = SUMMARY, None, flags | FRESH
            elif (
                payload.get("type") == "thread_rolled_back" and prompts and (turns := int(total(payload, "num_turns")))
            ):
                entry.parent, entry.flags = prompts[-turns:][0].parent, flags | FRESH
                del prompts[-turns:]
            else:
                continue
            reading.entries.append(entry)
            tip = entry.id
        return CodexSession(
            **reading.finish(),
            id=string(dig(header, "id")),
            project=string(dig(header, "cwd")),
            header=header,
            repeated_ordinals=repeated,
            unnumbered_last_line=unnumbered,
            tokens=tokens,
        )

    def blocks(self, record: Record) -> list[Block]:
        item = record.get("payload")
        name, call, role = (string(dig(item, key)) for key in ("name", "call_id", "role"))
        if dig(item, "output"):
            return content_blocks(dig(item, "output"), "tool", ("payload", "output"))
        if name:
            arguments = as_json(dig(item, "arguments") or dig(item, "input"))
            return [Block("call", "assistant", arguments, ("payload",), name, call)]
        key = "content" if dig(item, "content") else "message"
        speaker: Role = "user" if role == "user" else "assistant" if role == "assistant" else "system"
        return content_blocks(dig(item, key), speaker, ("payload", key))

    def spent(self, session: CodexSession) -> str:
        return spending(session.tokens)

    def loader(self, session: CodexSession) -> CodexLoader:
        return CodexLoader(session)


@MISSING_HEADER.check(CodexSession)
def missing_header(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    if session.header is None:
        yield Fault("error", 1, "the file does not begin with `session_meta`, so Codex refuses it")


@MISSING_ORDINAL.check(CodexSession)
def missing_ordinal(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    if line := session.unnumbered_last_line:
        yield Fault("error", line, "the last row has no `ordinal`, so Codex refuses to resume")


@REPEATED_ORDINAL.check(CodexSession)
def repeated_ordinals(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    for line in session.repeated_ordinals:
        yield Fault("warning", line, "this row repeats an `ordinal`, which can freeze the history view")


def _classify(entry: Entry, item: Record) -> None:
    type_, role, call = string(item.get("type")), item.get("role"), string(item.get("call_id"))
    if type_ != "message":
        entry.kind, entry.tools = RESULT if call and type_.endswith("_output") else REPLY, (call,) if call else ()
    elif role == "assistant":
        entry.kind = REPLY
    else:
        typed = role == "user" and not gist(content_blocks(item.get("content"), "user", ())).lstrip().startswith(
            _INJECTED
        )
        entry.kind = PROMPT if typed else ATTACHMENT
