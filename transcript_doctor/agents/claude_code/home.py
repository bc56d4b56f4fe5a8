"""What Claude Code keeps around its sessions: its stores, its settings and its list of processes."""

from __future__ import annotations

import os
import re

from ...adapter.home import Holder, Home, Rank, Summary
from ...adapter.stores import KnowsLayout, Layout, Store, moved_by
from ...observations import observed
from ...storage.remembering import while_unchanged
from ...storage.side_files import names_in, side_document
from ...system.folders import app_data_folders, folder_from, system_settings_folder
from ...system.paths import working_folder
from ...system.processes import is_ancestor, is_running
from ...values import UUID_PATTERN, Record, dig
from .projects import is_folder_name, project_folder

_document = while_unchanged(side_document)


@observed
def config_folder() -> str:
    return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


def managed_folder() -> str:
    """The folder of the settings that an administrator manages."""
    return system_settings_folder(
        linux="/etc/claude-code",
        macos="/Library/Application Support/ClaudeCode",
        windows=r"C:\Program Files\ClaudeCode",
    )


def place_of(path: str) -> tuple[str, str] | None:
    """The configuration folder and the project's folder in it, if the file lies where the client keeps sessions."""
    path, config = os.path.abspath(path), os.path.abspath(config_folder())
    projects = os.path.join(config, "projects", "")
    if os.path.normcase(path).startswith(os.path.normcase(projects)) and os.sep in (inside := path[len(projects) :]):
        return config, projects + inside.partition(os.sep)[0]
    folder = os.path.dirname(path)
    config, name = os.path.split(os.path.dirname(folder))
    return (config, folder) if name == "projects" and is_folder_name(os.path.basename(folder)) else None


def name_of(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


class ClaudeHome(Home, KnowsLayout):
    def stores(self) -> list[Store]:
        return [*moved_by("CLAUDE_CONFIG_DIR", "~/.claude", "projects"), *_desktop_stores(), *_second_configs()]

    def settings_files(self) -> list[str]:
        return [os.path.join(managed_folder(), "managed-settings.json"), os.path.join(config_folder(), "settings.json")]

    def layout_around(self, path: str) -> Layout | None:
        place = place_of(path)
        return Layout.of(os.path.dirname(place[1]), "CLAUDE_CONFIG_DIR", "projects") if place else None

    def rank_among_copies(self, summary: Summary) -> Rank:
        """The client first looks in the folder of the project that it is started in, whatever the rows say."""
        place, path = place_of(summary.path), os.path.abspath(summary.path)
        if not place or path != os.path.join(place[1], f"{summary.id}.jsonl"):
            return Rank.NOT_FOUND
        return Rank.FOUND_FIRST if place[1] == project_folder(place[0], working_folder()) else Rank.FOUND

    def is_listed(self, path: str) -> bool:
        return not name_of(path).startswith("agent-")

    def current_session(self) -> str:
        return os.environ.get("CLAUDE_CODE_SESSION_ID", "")

    def resume_command(self, path: str, id: str) -> list[str]:
        name = name_of(path)
        return ["claude", "--resume", name if UUID_PATTERN.fullmatch(name) else os.path.abspath(path)]

    def copy_writes_to_original(self) -> bool:
        return True

    def holder(self, path: str, id: str) -> Holder | None:
        if not (entries := processes_with(path)):
            return None
        entry = next((entry for entry in entries if entry.get("status") == "busy"), entries[0])
        who = f"Claude Code (process {entry['pid']})"
        if entry.get("status") != "busy":
            return Holder(who, f"it goes on from memory until you type `/resume {name_of(path)}` there", blocks=False)
        if self.current_session() == name_of(path) or is_ancestor(entry["pid"]):
            return Holder(who, "a command that runs inside it keeps it busy, so repair from another terminal")
        return Holder(who, "it is busy, so wait for the turn to end")


def _desktop_stores() -> list[Store]:
    """The desktop app gives each Cowork session a configuration folder of its own."""
    unseen, parts = "looks there only when the desktop app runs it", ("*/*/local_*/.claude/projects",)
    folders = (os.path.join(app, "local-agent-mode-sessions") for app in app_data_folders("Claude"))
    return [Store(folder, "the desktop app's folder", unseen, parts=parts) for folder in folders]


def _second_configs() -> list[Store]:
    """Folders such as `~/.claude-work`. One may as well be a backup, so each counts as an archive."""
    home = os.path.expanduser("~")
    folders = (os.path.join(home, name) for name in names_in(home) if re.match(r"\.claude[-_.]", name))
    return [
        Store(projects, "another configuration folder", f"looks there only with CLAUDE_CONFIG_DIR={folder}", True)
        for folder in folders
        if os.path.isdir(projects := os.path.join(folder, "projects"))
    ]


def processes_with(path: str) -> list[Record]:
    """The client's entries for its live processes that have this session open."""
    if not (place := place_of(path)):  # a copy elsewhere has the same id, but is not the file that is open
        return []
    folder = os.path.join(place[0], "sessions")
    files = [os.path.join(folder, name) for name in names_in(folder) if name_of(name).isdecimal()]
    entries = [(_document(file), file) for file in files]
    return [entry for entry, file in entries if dig(entry, "sessionId") == name_of(path) and _is_running(entry, file)]


def _is_running(entry: Record, path: str) -> bool:
    return is_running(entry.get("pid"), wrote=path, start_stamp=entry.get("procStart"))


HOME = ClaudeHome()
