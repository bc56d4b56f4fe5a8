"""What outlives a Codex rollout: its prompts in `history.jsonl`, its rows in the databases and its subagents."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from ...adapter.home import Remnant, Summary, Trace
from ...adapter.stores import Store
from ...adapter.traces import Traces, is_command
from ...storage import salvage
from ...storage.database import rows_if_readable
from ...storage.side_files import side_records
from ...values import UUID_PATTERN, Record, array, dig, string, total
from . import state
from .places import home_of, links_of, name_of, rollouts_near

_HISTORY = "history.jsonl"


class CodexTraces(Traces):
    def of_deleted(self, store: Store, living: Mapping[str, Summary]) -> Iterator[Trace]:
        home = store.path
        # A subagent's thread is not among the living sessions, although its rollout exists.
        rollouts = rollouts_near(_place_for(home, "any"))
        threads = {path: name.thread for path in rollouts if (name := name_of(path))}
        existing, unlisted = set(threads.values()), [path for path, id in threads.items() if id not in living]
        for trace in (*_in_index(home), *_in_history(home), *_subagents(home, unlisted)):
            if trace.id not in living and trace.id not in existing and UUID_PATTERN.fullmatch(trace.id):
                yield trace._replace(title=state.title_of(home, trace.id) or trace.title)

    def remnants(self, path: str, id: str) -> list[Remnant]:
        home = home_of(path) or state.default_home()
        shown = [] if os.path.exists(path) else list(_in_history_view(home, id))
        typed = (entry["text"] for entry in _history(home) if entry.get("session_id") == id)
        known = {remnant.text for remnant in shown}
        return [*shown, *(Remnant("user", text, _HISTORY) for text in typed if text not in known)]


def _place_for(home: str, thread: str) -> str:
    """A path that stands for a rollout whose real name is no longer known."""
    return os.path.join(home, "sessions", f"rollout-{thread}.jsonl")


def _in_index(home: str) -> Iterator[Trace]:
    query = "SELECT id, cwd, title, updated_at FROM threads WHERE title != '' AND source NOT LIKE '%subagent%'"
    for row in rows_if_readable(state.database_named(home, "state"), query):
        id = string(row["id"])
        entry = state.indexed(home, id)
        is_at_home = entry and home_of(entry.path) == os.path.abspath(home)
        path = entry.path if entry and is_at_home else _place_for(home, id)
        yield Trace(id, path, string(row["cwd"]), total(row, "updated_at"), string(row["title"]))


def _in_history(home: str) -> Iterator[Trace]:
    for entry in _history(home):
        id = string(entry.get("session_id"))
        yield Trace(id, _place_for(home, id), time=total(entry, "ts"), prompt=entry["text"])


def _history(home: str) -> Iterator[Record]:
    for entry in side_records(os.path.join(home, _HISTORY), lambda record: "ts" in record):
        if (text := string(entry.get("text"))).strip() and not is_command(text):
            yield entry


def _subagents(home: str, rollouts: list[str]) -> Iterator[Trace]:
    for path in rollouts:
        if parent := string(dig(links_of(path), "source", "subagent", "thread_spawn", "parent_thread_id")):
            yield Trace(parent, _place_for(home, parent), subagent=path)


def _in_history_view(home: str, thread: str) -> Iterator[Remnant]:
    """The prompts and replies that Codex has stored to draw the thread on the screen."""
    query = "SELECT item_json FROM thread_items WHERE thread_id = ? ORDER BY rollout_ordinal"
    for row in rows_if_readable(state.database_named(home, "thread_history"), query, thread):
        item = salvage.record_in(string(row["item_json"]).encode())
        if item.get("type") == "userMessage":
            text = "\n".join(filter(None, (string(dig(part, "text")) for part in array(item.get("content")))))
            yield Remnant("user", text, "history view")
        elif item.get("type") == "agentMessage":
            yield Remnant("assistant", string(item.get("text")), "history view")


TRACES = CodexTraces()
