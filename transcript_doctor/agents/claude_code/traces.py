"""What outlives a Claude Code transcript: its prompts in `history.jsonl`, its subagents and its side folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache, partial

from ...adapter.home import Remnant, Summary, Trace
from ...adapter.stores import Store
from ...adapter.traces import Traces, files_below, is_command
from ...storage.side_files import names_in, side_document, side_records
from ...values import UUID_PATTERN, Record, dig, string, total
from .home import config_folder, name_of, place_of
from .projects import project_folder

_HISTORY = "history.jsonl"
_PASTE = re.compile(r"\[Pasted text #(\d+)[^\]]*\]")


class ClaudeTraces(Traces):
    def of_deleted(self, store: Store, living: Mapping[str, Summary]) -> Iterator[Trace]:
        # The history is still there when the whole folder of projects has been deleted.
        for projects in store.paths() if store.parts else [store.path]:
            folders = [os.path.join(projects, name) for name in names_in(projects)]
            traces = [trace for folder in folders for trace in _in_side_folders(folder, living)]
            traces += _in_history(os.path.dirname(projects), living)
            yield from traces
            yield from _old_subagents({trace.id: trace.path for trace in traces})

    def remnants(self, path: str, id: str) -> list[Remnant]:
        config, ids = (place_of(path) or (config_folder(),))[0], {id, name_of(path)}
        return [Remnant("user", _typed(entry), _HISTORY) for entry in _history(config) if entry["sessionId"] in ids]


def _in_side_folders(folder: str, living: Mapping[str, Summary]) -> Iterator[Trace]:
    for id in names_in(folder):
        if id not in living and UUID_PATTERN.fullmatch(id):
            trace = Trace(id, os.path.join(folder, f"{id}.jsonl"))
            for file in files_below(os.path.join(folder, id)):
                if _is_subagent(name := os.path.basename(file)):
                    yield trace._replace(subagent=file)
                elif name == "custom-title.json":
                    yield trace._replace(title=string(dig(side_document(file), "customTitle")))
                elif not name.endswith((".meta.json", ".td-undo")):
                    yield trace._replace(side_file=file)


def _in_history(config: str, living: Mapping[str, Summary]) -> Iterator[Trace]:
    folder_of = cache(partial(project_folder, config))
    for entry in _history(config):
        if (id := entry["sessionId"]) not in living:
            project = string(entry.get("project"))
            path = os.path.join(folder_of(project or "/"), f"{id}.jsonl")
            yield Trace(id, path, project, total(entry, "timestamp") / 1000, prompt=_typed(entry))


def _old_subagents(paths: Mapping[str, str]) -> Iterator[Trace]:
    """Older releases keep subagents beside the sessions, even for sessions that they never saved.

    So such a file counts only for a session that is known already. `paths` holds these sessions by id.
    """
    for folder in dict.fromkeys(map(os.path.dirname, paths.values())):
        for file in (os.path.join(folder, name) for name in names_in(folder) if _is_subagent(name)):
            if (id := string(next(side_records(file), {}).get("sessionId"))) in paths:
                yield Trace(id, paths[id], subagent=file)


def _is_subagent(name: str) -> bool:
    return name.startswith("agent-") and name.endswith(".jsonl")


def _history(config: str) -> Iterator[Record]:
    """The entries for the prompts that the user typed, without slash commands and shell commands."""
    for entry in side_records(os.path.join(config, _HISTORY), lambda record: "display" in record):
        text = string(entry.get("display"))
        if text.strip() and not is_command(text) and UUID_PATTERN.fullmatch(string(entry.get("sessionId"))):
            yield entry


def _typed(entry: Record) -> str:
    """The prompt, with each pasted text in the place of its placeholder."""
    return _PASTE.sub(
        lambda paste: string(dig(entry, "pastedContents", paste[1], "content")) or paste[0], entry["display"]
    )


TRACES = ClaudeTraces()
