"""Where Gemini CLI keeps its sessions and its settings."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import PurePath

from ...adapter.home import Holder, Home, Note, Rank, Summary
from ...adapter.stores import KnowsLayout, Layout, Store, moved_by
from ...errors import DoctorError
from ...storage.remembering import while_unchanged
from ...storage.settings import json5_settings
from ...storage.side_files import names_in
from ...storage.source import open_source
from ...storage.status import exists
from ...system.folders import folder_from, system_settings_folder
from ...system.processes import arguments_of, is_running, working_in
from ...values import dig
from .detect import SESSION_NAME, suffix_of

_PROGRAMS = ("gemini", "gemini.js")


def projects_folder() -> str:
    return os.path.join(folder_from("GEMINI_CLI_HOME", "~"), ".gemini", "tmp")


def user_settings() -> str:
    return os.path.join(os.path.dirname(projects_folder()), "settings.json")


def _runs_in_sandbox() -> bool:
    """Whether the client, started from here, runs under macOS's `sandbox-exec`. It picks that one if it exists."""
    chosen = os.environ.get("SANDBOX") or os.environ.get("GEMINI_SANDBOX")
    choice = chosen or dig(json5_settings(user_settings()), "tools", "sandbox")
    return choice == "sandbox-exec" or (choice in (True, "true", "1") and os.path.exists("/usr/bin/sandbox-exec"))


def chats_folder(path: str) -> PurePath | None:
    """The `chats` folder that holds the file. A subagent's file lies one folder further down than a session's."""
    return next((folder for folder in PurePath(os.path.abspath(path)).parents[:2] if folder.name == "chats"), None)


def project_of(path: str) -> str:
    chats = chats_folder(path)
    return project_in(str(chats.parent)) if chats else ""


def project_in(folder: str) -> str:
    with suppress(OSError, DoctorError, ValueError), open_source(os.path.join(folder, ".project_root")) as marker:
        project = marker.read(0, 1 << 12).decode().strip()
        return project if project.isprintable() else ""
    return ""


def twins_of(path: str) -> list[str]:
    """The other files that the cleanup deletes together with this one."""
    folder, name = os.path.split(os.path.abspath(path))
    names = _by_suffix(folder).get(suffix, []) if (suffix := suffix_of(name)) else []
    return [os.path.join(folder, other) for other in names if other != name]


@while_unchanged
def _by_suffix(folder: str) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in names_in(folder):
        names.setdefault(suffix_of(name), []).append(name)
    return names


def system_folder() -> str:
    return system_settings_folder(
        linux="/etc/gemini-cli", macos="/Library/Application Support/GeminiCli", windows=r"C:\ProgramData\gemini-cli"
    )


class GeminiHome(Home, KnowsLayout):
    def stores(self) -> list[Store]:
        """In its sandbox on macOS the client may not write to `~/.gemini`, so it keeps sessions in the cache folder."""
        plain = moved_by("GEMINI_CLI_HOME", "~", ".gemini", "tmp", parts=("*/chats",))
        cached = moved_by("GEMINI_CLI_HOME", "~", ".cache", ".gemini", "tmp", parts=("*/chats",))
        boxed = [store._replace(what="the folder of its sandbox") for store in cached]
        if _runs_in_sandbox():
            return [*boxed, *(store._replace(unseen="looks there only outside its sandbox") for store in plain)]
        return [*plain, *(store._replace(unseen="looks there only with --sandbox, on macOS") for store in boxed)]

    def settings_files(self) -> list[str]:
        return [user_settings(), os.path.join(".gemini", "settings.json")]

    def layout_around(self, path: str) -> Layout | None:
        chats = chats_folder(path)
        if not chats or chats.parent.parent.name != "tmp":
            return None
        return Layout.of(str(chats.parent.parent), "GEMINI_CLI_HOME", ".gemini", "tmp")

    def rank_among_copies(self, summary: Summary) -> Rank:
        """The client passes over a file that has no message, and so no title."""
        is_offered = SESSION_NAME.fullmatch(os.path.basename(summary.path)) and summary.title
        return self.rank_by_project(summary) if is_offered else Rank.NOT_FOUND

    def is_listed(self, path: str) -> bool:
        chats = chats_folder(path)
        is_subagent = chats is not None and PurePath(os.path.abspath(path)).parent != chats
        is_superseded = path.endswith(".json") and exists(f"{path}l")  # Resuming a document makes a log of it.
        return not (is_subagent or is_superseded)

    def resume_command(self, path: str, id: str) -> list[str]:
        return ["gemini", "--resume", id] if id and not id.startswith("-") else []

    def holder(self, path: str, id: str) -> Holder | None:
        """Gemini CLI takes no lock, but it writes to a session as soon as it loads the session."""
        for pid in working_in(project) if (project := project_of(path)) else ():
            is_client = any(os.path.basename(word) in _PROGRAMS for word in arguments_of(pid)[:4])
            if is_client and is_running(pid, wrote=path):
                return Holder(f"Gemini CLI (process {pid})", "quit it first")
        return None

    def notes(self, summary: Summary) -> list[Note]:
        if not chats_folder(summary.path):
            return []
        if not SESSION_NAME.fullmatch(os.path.basename(summary.path)):
            return [Note("hidden-from-picker", "Gemini CLI offers only files named session-*", ["rescue"])]
        return []


HOME = GeminiHome()
