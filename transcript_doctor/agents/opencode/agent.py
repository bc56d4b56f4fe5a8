"""The parts of OpenCode, put together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

from ...adapter.abilities import RepeatsMessages, WritesNewSessions
from ...adapter.agent import Agent
from ...adapter.authorship import CompletesSummary, KeepsSubagentFiles, SummarisesSample, TellsAuthors
from ...adapter.databases import IndexesSessions
from ...adapter.home import Remnant, Summary
from ...adapter.rescue import Draft, NewSession
from ...adapter.versions import HasVersions
from ...conversation.inserts import by_client, command_line
from ...conversation.summaries import summary_of
from ...core.blocks import Block
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, dig, mapping, string, total, value_at
from . import database, tree
from .assembly import FORMAT_VERSION
from .content import blocks_of, output_of, parts_of
from .detect import HEADER_KEY, OpenCodeDetector
from .editor import OpenCodeEditor
from .home import HOME
from .loader import OpenCodeLoader
from .places import tree_of
from .projects import Projects
from .reader import read_session
from .requests import OpenCodeRequests
from .rescue import for_todays_client, new_session
from .rules import CHECKS
from .session import OpenCodeSession
from .writer import OpenCodeWriter


class OpenCode(
    OpenCodeDetector,
    HasVersions,
    TellsAuthors,
    SummarisesSample,
    Agent[OpenCodeSession],
    IndexesSessions[OpenCodeSession],
    CompletesSummary[OpenCodeSession],
    KeepsSubagentFiles[OpenCodeSession],
    RepeatsMessages[OpenCodeSession],
    OpenCodeRequests,
    WritesNewSessions[OpenCodeSession],
    OpenCodeWriter,
):
    id_key = "id"
    home = HOME
    checks = CHECKS
    newest_release = "2.2.5"
    known_formats: ClassVar = {"sample version": (str(FORMAT_VERSION),)}

    def read(self, origin: Origin) -> OpenCodeSession:
        return read_session(self, origin)

    def blocks(self, record: Record) -> list[Block]:
        return blocks_of(record)

    def declared_formats(self, session: OpenCodeSession) -> Mapping[str, object]:
        return {"sample version": session.header.get(HEADER_KEY)}

    def attributed(self, record: Record, blocks: list[Block]) -> list[Block]:
        return [_with_author(record, block) for block in blocks]

    def sessions_in_database(self, path: str) -> Iterator[Origin]:
        return database.sessions(path)

    def sessions_with_keys(self, path: str, keys: Iterable[str]) -> Iterator[Origin]:
        return database.sessions(path, keys)

    def summaries_in_database(self, path: str) -> list[Summary]:
        return database.summaries(path)

    def subagent_keys(self, session: OpenCodeSession) -> list[str]:
        return database.subagent_keys(session.path, session.id)

    def subagent_files(self, session: OpenCodeSession) -> list[str]:
        return tree.subagent_files(session.path) if tree_of(session.path) else []

    def summarise(self, sample: Sample) -> Summary:
        """A session of the old tree is many files, and its own file is enough if that gives a title."""
        info = tree.info_in(sample.path) if tree_of(sample.path) else {}
        if title := database.given_title(info):
            facts = title, string(info.get("directory")), total(info.get("time"), "updated") / 1000
            return Summary(info["id"], sample.path, self.format, *facts)
        return summary_of(self.read(Origin(sample.path, sample.source)))._replace(
            size=0 if info else sample.source.size
        )

    def completed(self, summary: Summary, session: OpenCodeSession) -> Summary:
        notes = database.notes_on(session.header, Projects()) if session.origin.in_database else []
        return summary._replace(notes=notes)

    def remnants(self, session: OpenCodeSession) -> list[Remnant]:
        """The outputs that the client has pruned from its requests, but still stores."""
        states = (
            (row.line, mapping(part.get("state")))
            for row in session.entries
            if row.tools
            for part in parts_of(session.record(row))
        )
        pruned = ((line, state) for line, state in states if dig(state, "time", "compacted"))
        return [Remnant("tool", output_of(state), "pruned tool output", line) for line, state in pruned]

    def loader(self, session: OpenCodeSession) -> OpenCodeLoader:
        return OpenCodeLoader(session)

    def editor(self, session: OpenCodeSession) -> OpenCodeEditor:
        return OpenCodeEditor(session)

    def detached(self, session: OpenCodeSession) -> OpenCodeSession:
        return for_todays_client(session)

    def rescue(self, draft: Draft[OpenCodeSession]) -> NewSession:
        return new_session(draft)


def _with_author(record: Record, block: Block) -> Block:
    """OpenCode marks the text that it writes itself as synthetic."""
    type_ = record.get("type")
    if block.kind != "text":
        return block
    if type_ == "shell":
        return command_line(block, f"!{block.text}")
    if type_ in ("synthetic", "system", "skill"):
        return by_client(block, "skill" if type_ == "skill" else "reminder")
    if block.role == "user" and dig(value_at(record, block.path[:-1]), "synthetic"):
        has_file = any(part.get("type") == "file" for part in parts_of(record))
        return by_client(block, "attached file" if has_file else "reminder")
    return block


AGENT = OpenCode()
