"""What outlives a Qwen Code session: its prompts in `logs.json`, and its subagents."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from hashlib import sha256

from ...adapter.home import Remnant, Summary, Trace
from ...adapter.prompt_log import prompts_logged_in
from ...adapter.stores import Store
from ...adapter.traces import Traces
from ...storage.side_files import logs_in, names_in
from ...system.paths import is_windows_path, working_folder
from ...values import UUID_PATTERN
from .home import folder_name, project_folder


class QwenTraces(Traces):
    def of_deleted(self, store: Store, living: Mapping[str, Summary]) -> Iterator[Trace]:
        for folder in (os.path.join(store.path, name) for name in names_in(store.path)):
            subagents = os.path.join(folder, "subagents")
            for id in names_in(subagents):
                if id not in living and UUID_PATTERN.fullmatch(id):
                    yield from (Trace(id, _path_in(folder, id), subagent=file) for file in logs_in(subagents, id))
        # A log's folder is named by a hash, so only a project that is known from elsewhere can be told.
        projects = {_hash(each): each for each in {working_folder(), *(each.project for each in living.values())}}
        for logs in _log_folders(store.path):
            project = projects.get(os.path.basename(logs), "")
            folder = os.path.join(store.path, folder_name(project) or "unknown")
            for id, text, time in prompts_logged_in(logs):
                if id not in living:
                    yield Trace(id, _path_in(folder, id), project, time, prompt=text)

    def remnants(self, path: str, id: str) -> list[Remnant]:
        folder = project_folder(path)
        log_folders = _log_folders(str(folder.parent)) if folder else []
        return [each.as_remnant() for logs in log_folders for each in prompts_logged_in(logs) if each.session == id]


def _path_in(project_folder: str, id: str) -> str:
    return os.path.join(project_folder, "chats", f"{id}.jsonl")


def _log_folders(projects: str) -> list[str]:
    top = os.path.join(os.path.dirname(projects), "tmp")
    return [os.path.join(top, name) for name in names_in(top)]


def _hash(project: str) -> str:
    return sha256((project.lower() if is_windows_path(project) else project).encode(errors="replace")).hexdigest()


TRACES = QwenTraces()
