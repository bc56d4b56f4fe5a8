"""Copilot CLI's events as entries."""

from __future__ import annotations

from dataclasses import replace

from ...adapter.agent import Agent
from ...adapter.reading import Reading
from ...core.entry import ASIDE, BOUNDARY, COMMAND, HIDDEN, NOTICE, PROMPT, REPLY, RESULT, SUMMARY, SYSTEM, Entry
from ...core.session import Compaction, InvalidRecord, Origin
from ...storage import salvage
from ...values import Record, array, dig, mapping, string
from .detect import id_in_path
from .fields import wrong_fields
from .home import is_recovery_backup, workspace_of
from .session import COMPACTING, CopilotSession


class CopilotReader(Reading):
    def __init__(self, agent: Agent[CopilotSession], origin: Origin) -> None:
        why = "it is Copilot CLI's own backup, which repair never edits; `rescue` makes a session of it"
        super().__init__(agent, replace(origin, read_only=why) if is_recovery_backup(origin.path) else origin)
        self.by_id: dict[str, Entry] = {}
        self.tip: str | None = None
        self.start: Record = {}
        self.has_header = self.header_is_legible = False
        self.project = ""
        self.tool_starts: dict[str, Entry] = {}
        self.unanswered: dict[str, None] = {}  # calls of the last reply

    def session(self) -> CopilotSession:
        for line, start, raw, event, flags in self.rows():
            # A line that parses can have two faults, and they are listed just before its event comes.
            if any(bad.start == start and bad.kind == salvage.INVALID_UTF8 for bad in self.bad_lines[-2:]):
                flags |= HIDDEN
            entry = Entry(line, start, len(raw), string(event.get("id")), self.tip, SYSTEM, flags=flags)
            entry.time = string(event.get("timestamp"))
            self._classify(entry, event)
            if field := next(wrong_fields(event, line), None):
                problem = f"`{'.'.join(map(str, field.path))}` {field.problem}"
                self.invalid.append(InvalidRecord(line, problem, entry))
            self._link(entry, raw)
        workspace = workspace_of(self.origin.path)
        return CopilotSession(
            **self.finish(),
            id=id_in_path(self.origin.path) or string(self.start.get("sessionId")),
            title=workspace.get("name") or workspace.get("summary", ""),
            project=workspace.get("cwd") or self.project,  # The client lists a session by the workspace.
            writer=string(self.start.get("copilotVersion")),
            start=self.start,
            has_header=self.has_header,
            header_is_legible=self.header_is_legible,
            tool_starts=self.tool_starts,
        )

    def _link(self, entry: Entry, raw: bytes) -> None:
        self.entries.append(entry)
        first = self.by_id.get(entry.id)
        if first and self.origin.source.read(first.start, first.end).strip() == raw.strip():
            entry.parent = first.parent  # a repeat, which has no place of its own in the conversation
            return
        if first or not entry.id:
            entry.id = f"{entry.id}#{len(self.entries)}"
        self.by_id[entry.id] = entry
        if entry.kind == BOUNDARY:
            self.compactions.append(Compaction(entry, keeps_rows=False))
        if not entry.flags & ASIDE:
            self.tip = entry.id

    def _classify(self, entry: Entry, event: Record) -> None:
        type_, data = event.get("type"), mapping(event.get("data"))
        if type_ == "user.message":
            entry.kind = PROMPT
        elif type_ == "assistant.message":
            entry.tools = tuple([string(dig(call, "toolCallId")) for call in array(data.get("toolRequests"))])
            entry.kind = REPLY if entry.tools or data.get("content") else SYSTEM
            self.unanswered = dict.fromkeys(entry.tools[::-1])
        elif type_ == "tool.user_requested":  # a shell command that the user ran with `!`
            entry.kind = COMMAND
        elif type_ == "tool.execution_complete" and data.get("isUserRequested") is True:
            entry.kind = NOTICE  # The client sends this output as text, since it answers no call of the model.
        elif type_ == "tool.execution_complete":
            call = string(data.get("toolCallId")) or next(reversed(self.unanswered), "")
            entry.kind, entry.tools = RESULT, (call,)
            self.unanswered.pop(call, None)
        elif type_ == "tool.execution_start":
            self.tool_starts[string(data.get("toolCallId"))] = entry
        elif type_ == "session.compaction_start":
            entry.flags |= COMPACTING
        elif type_ == "session.compaction_complete" and data.get("success") is not False and data.get("summaryContent"):
            entry.kind = SUMMARY
        elif type_ == "session.context_cleared":
            entry.kind = BOUNDARY
        elif type_ in ("session.start", "session.resume"):
            self._open(entry, type_ == "session.start", data)
        if event.get("agentId") or data.get("parentToolCallId") or event.get("ephemeral") is True:
            entry.flags |= ASIDE

    def _open(self, entry: Entry, is_start: bool, data: Record) -> None:
        """Record a header. The client accepts `session.start` anywhere, but `session.resume` only as the first row."""
        self.project = string(dig(data, "context", "cwd")) or self.project
        if is_start:
            self.start = self.start or data
        if is_start or not (self.entries or any(bad.start < entry.start for bad in self.bad_lines[:1])):
            self.has_header = True
            self.header_is_legible |= not entry.flags & HIDDEN
