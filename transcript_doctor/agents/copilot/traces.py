"""What outlives Copilot CLI's `events.jsonl`: the turns in its search index, and the rest of the session's folder."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from ...adapter.home import Remnant, Summary, Trace
from ...adapter.stores import Store
from ...adapter.traces import Traces, files_below
from ...storage.database import rows_if_readable
from ...storage.side_files import names_in
from ...values import UUID_PATTERN, moment, string
from .detect import EVENTS, id_in_path
from .home import workspace_of

_INDEX = "session-store.db"


class CopilotTraces(Traces):
    def of_deleted(self, store: Store, living: Mapping[str, Summary]) -> Iterator[Trace]:
        yield from _in_index(store.path, living)
        for id in names_in(store.path):
            if id not in living and UUID_PATTERN.fullmatch(id):
                yield from _in_folder(os.path.join(store.path, id, EVENTS), id)

    def remnants(self, path: str, id: str) -> list[Remnant]:
        """The index also keeps turns that were taken back, so it is read only once the session's own file is gone."""
        if os.path.exists(path) or not id_in_path(path):
            return []
        query = "SELECT user_message, assistant_response FROM turns WHERE session_id = ? ORDER BY turn_index"
        remnants = []
        for turn in rows_if_readable(_index_of(os.path.dirname(os.path.dirname(path))), query, id):
            remnants.append(Remnant("user", string(turn["user_message"]), _INDEX))
            remnants.append(Remnant("assistant", string(turn["assistant_response"]), _INDEX))
        return remnants


def _index_of(sessions_folder: str) -> str:
    return os.path.join(os.path.dirname(sessions_folder), _INDEX)


def _in_index(sessions_folder: str, living: Mapping[str, Summary]) -> Iterator[Trace]:
    query = """SELECT session_id, cwd, user_message, timestamp
        FROM turns JOIN sessions ON sessions.id = session_id ORDER BY turn_index"""
    for turn in rows_if_readable(_index_of(sessions_folder), query):
        if (id := string(turn["session_id"])) not in living and UUID_PATTERN.fullmatch(id):
            path, time = os.path.join(sessions_folder, id, EVENTS), moment(turn["timestamp"]) or 0
            yield Trace(id, path, string(turn["cwd"]), time, prompt=string(turn["user_message"]))


def _in_folder(path: str, id: str) -> Iterator[Trace]:
    """Every session gets a folder with an empty list of checkpoints, even if it never has a turn."""
    folder, workspace = os.path.dirname(path), workspace_of(path)
    trace = Trace(id, path, workspace.get("cwd", ""), title=workspace.get("name", ""))
    files = [os.path.join(folder, "plan.md")] if "plan.md" in names_in(folder) else []
    files += [file for file in files_below(os.path.join(folder, "checkpoints")) if not file.endswith("index.md")]
    yield trace
    yield from (trace._replace(side_file=file) for file in files)


TRACES = CopilotTraces()
