"""What Qwen Code keeps around its sessions."""

from __future__ import annotations

import os
from pathlib import PurePath

from ...adapter.folder_names import dashed
from ...adapter.home import Holder, Home, Note, Rank, Summary
from ...adapter.stores import KnowsLayout, Layout, Store, moved_by, named_by, overridden
from ...storage.settings import json5_settings
from ...storage.side_files import side_document
from ...system.folders import folder_from
from ...system.paths import is_windows_path, parse
from ...system.processes import is_running
from ...values import dig, string

_SETTING = "`advanced.runtimeOutputDir`"


def runtime_folder() -> str:
    return os.path.dirname(HOME.stores()[0].path)


def _output_folder_in(settings: str) -> str:
    """The client takes a relative path from the project's folder, which is taken to be the working folder."""
    return string(dig(json5_settings(settings), "advanced", "runtimeOutputDir"))


def project_folder(path: str) -> PurePath | None:
    """The folder `projects/<project>` that holds the file, if it lies where the client put it."""
    near = PurePath(os.path.abspath(path)).parents[:3]
    return next((folder for folder in near if folder.parent.name == "projects"), None)


def folder_name(project: str) -> str:
    """The name of the project's folder in `projects`. On Windows the client writes it in lower case."""
    return dashed(project.lower() if is_windows_path(project) else project)


class QwenHome(Home, KnowsLayout):
    def stores(self) -> list[Store]:
        """The variable overrides the project's setting, which overrides the user's, which overrides the default."""
        users, projects = (_output_folder_in(file) for file in self.settings_files())
        stores = overridden(moved_by("QWEN_HOME", "~/.qwen", "projects"), _SETTING, users, "projects")
        stores = [*named_by(f"this project's {_SETTING}", projects, "projects"), *stores]
        return overridden(stores, "QWEN_RUNTIME_DIR", folder_from("QWEN_RUNTIME_DIR", ""), "projects")

    def settings_files(self) -> list[str]:
        """The user's settings, and those of the project that we were started in."""
        return [os.path.join(folder, "settings.json") for folder in (folder_from("QWEN_HOME", "~/.qwen"), ".qwen")]

    def layout_around(self, path: str) -> Layout | None:
        folder = project_folder(path)
        if not folder or os.path.relpath(path, folder).partition(os.sep)[0] not in ("chats", "subagents"):
            return None
        return Layout.of(str(folder.parent), "QWEN_RUNTIME_DIR", "projects")

    def rank_among_copies(self, summary: Summary) -> Rank:
        return Rank.NOT_FOUND if _why_hidden(summary) else self.rank_by_project(summary)

    def is_listed(self, path: str) -> bool:
        return "subagents" not in PurePath(path).parts[-3:-1]

    def resume_command(self, path: str, id: str) -> list[str]:
        return ["qwen", "--resume", id] if id and not id.startswith("-") else []

    def holder(self, path: str, id: str) -> Holder | None:
        records = [f"{os.path.splitext(path)[0]}.runtime.json"]
        if folder := project_folder(path):
            name = f"{PurePath(path).stem}.lock"
            records.append(os.path.join(folder.parent.parent, "tmp", "session-writer-locks", name))
        for record in records:  # each stays behind after the process has gone
            document = side_document(record)
            if is_running(pid := dig(document, "pid"), wrote=record) and _is_this_host(dig(document, "hostname")):
                return Holder(f"Qwen Code (process {pid})", "quit it first")
        return None

    def notes(self, summary: Summary) -> list[Note]:
        if not (why := _why_hidden(summary)):
            return []
        return [Note("hidden-from-picker", f"{why}, so Qwen Code does not offer it", ["rescue", "--project", "."])]


def _why_hidden(summary: Summary) -> str:
    """Why the client does not offer a file in its folders; empty if it does."""
    folder, path = project_folder(summary.path), PurePath(summary.path)
    if not folder:
        return ""
    if path.parent.name == "archive":
        return "it is archived"
    if path.stem != summary.id:
        return "its file is not named after its id"
    if folder.name != folder_name(summary.project) and ".qwen" not in parse(summary.project).parts:
        return "its first row names the folder of another project"
    return ""


def _is_this_host(name: object) -> bool:
    from socket import gethostname

    return name in (None, gethostname())


HOME = QwenHome()
