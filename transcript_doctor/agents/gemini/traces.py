"""What outlives a Gemini CLI session: its prompts in `logs.json`, its subagents and its long tool output."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from ...adapter.home import Remnant, Summary, Trace
from ...adapter.prompt_log import prompts_logged_in, remnants_logged_in
from ...adapter.stores import Store
from ...adapter.traces import Traces, files_below
from ...storage.side_files import logs_in, names_in
from ...values import UUID_PATTERN
from .home import chats_folder, project_in, suffix_of


class GeminiTraces(Traces):
    def of_deleted(self, store: Store, living: Mapping[str, Summary]) -> Iterator[Trace]:
        for folder in (os.path.join(store.path, name) for name in names_in(store.path)):
            chats, project = os.path.join(folder, "chats"), project_in(folder)
            # A file that has lost its header is not among the living by its id, but its name has the id's beginning.
            suffixes = set(map(suffix_of, names_in(chats)))
            for trace in _in_project_folder(folder):
                if trace.id not in living and trace.id[:8] not in suffixes:
                    yield trace._replace(path=os.path.join(chats, f"session-{trace.id[:8]}.jsonl"), project=project)

    def remnants(self, path: str, id: str) -> list[Remnant]:
        chats = chats_folder(path)
        return remnants_logged_in(str(chats.parent), id) if chats else []


def _in_project_folder(folder: str) -> Iterator[Trace]:
    yield from (Trace(each.session, "", time=each.time, prompt=each.text) for each in prompts_logged_in(folder))
    chats, outputs = os.path.join(folder, "chats"), os.path.join(folder, "tool-outputs")
    for id in filter(UUID_PATTERN.fullmatch, names_in(chats)):
        yield from (Trace(id, "", subagent=file) for file in logs_in(chats, id))
    for name in names_in(outputs):
        if UUID_PATTERN.fullmatch(id := name.removeprefix("session-")):
            yield from (Trace(id, "", side_file=file) for file in files_below(os.path.join(outputs, name)))


TRACES = GeminiTraces()
