"""What outlives a Gemini CLI session: its prompts in `logs.json`, its subagents and its long tool output."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

import orjson

from ...adapter.home import Remnant, Summary, Trace
from ...adapter.prompt_log import LoggedPrompt, prompts_logged_in
from ...adapter.stores import Store
from ...adapter.traces import Traces, files_below
from ...errors import DoctorError
from ...storage.side_files import MAX_SIDE_FILE, logs_in, names_in
from ...storage.source import open_source
from ...values import UUID_PATTERN, moment
from .detect import SESSION_NAME, suffix_of
from .home import chats_folder, project_in

_SLACK = 60  # The log and the session may record one prompt this many seconds apart.
_COMPARED = 200  # A prompt is recognised by this many characters of its beginning.


class GeminiTraces(Traces):
    def of_deleted(self, store: Store, living: Mapping[str, Summary]) -> Iterator[Trace]:
        for folder in (os.path.join(store.path, name) for name in names_in(store.path)):
            chats, project = os.path.join(folder, "chats"), project_in(folder)
            existing = _existing_in(chats)
            prompts = [each for each in prompts_logged_in(folder) if each.session[:8] not in existing]
            traces = [Trace(id, "", time=time, prompt=text) for id, text, time in _unsaved(prompts, chats)]
            for trace in (*traces, *_in_side_folders(folder)):
                if trace.id not in living and trace.id[:8] not in existing:
                    yield trace._replace(path=os.path.join(chats, f"session-{trace.id[:8]}.jsonl"), project=project)

    def remnants(self, path: str, id: str) -> list[Remnant]:
        if not (chats := chats_folder(path)):
            return []
        prompts = [each for each in prompts_logged_in(str(chats.parent)) if each.session == id]
        return [prompt.as_remnant() for prompt in _unsaved(prompts, str(chats))]


def _existing_in(chats: str) -> set[str]:
    """The first 8 characters of each session's and subagent's id. Names are used, since a header may be lost."""
    names = names_in(chats)
    subagents = (file for name in filter(UUID_PATTERN.fullmatch, names) for file in logs_in(chats, name))
    return {*map(suffix_of, names), *(os.path.basename(file)[:8] for file in subagents)}


def _unsaved(prompts: list[LoggedPrompt], chats: str) -> list[LoggedPrompt]:
    """The prompts that no session holds.

    The log keeps the id that the client started with, even after `/resume` or `/clear` has changed the session. So a
    prompt is looked for in each session that was in use when the prompt was typed.
    """
    for name in filter(SESSION_NAME.fullmatch, names_in(chats) if prompts else ()):
        began = moment(f"{name[8:21]}:{name[22:24]}") or 0
        with suppress(OSError, DoctorError), open_source(os.path.join(chats, name)) as source:
            during = [each for each in prompts if began - _SLACK <= each.time <= source.status.st_mtime + _SLACK]
            content = source.read(0, MAX_SIDE_FILE) if during else b""
            saved = {each for each in during if orjson.dumps(each.text[:_COMPARED])[:-1] in content}
            prompts = [each for each in prompts if each not in saved]
    return prompts


def _in_side_folders(folder: str) -> Iterator[Trace]:
    chats, outputs = os.path.join(folder, "chats"), os.path.join(folder, "tool-outputs")
    for id in filter(UUID_PATTERN.fullmatch, names_in(chats)):
        yield from (Trace(id, "", subagent=file) for file in logs_in(chats, id))
    for name in names_in(outputs):
        if UUID_PATTERN.fullmatch(id := name.removeprefix("session-")):
            yield from (Trace(id, "", side_file=file) for file in files_below(os.path.join(outputs, name)))


TRACES = GeminiTraces()
