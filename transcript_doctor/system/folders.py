"""The folders in which each system has programs keep their data and their system-wide settings."""

from __future__ import annotations

import os
import sys
from glob import escape, glob

from .paths import parse

# If set, system-wide settings are looked for below this folder, such as a mounted disk or a test's scratch folder.
SYSTEM_ROOT_VARIABLE = "TRANSCRIPT_DOCTOR_SYSTEM_ROOT"
CACHE_VARIABLE = "TRANSCRIPT_DOCTOR_CACHE_DIR"


def folder_from(variable: str, default: str) -> str:
    """The folder that an environment variable names, or else the default. It has this system's separators."""
    folder = os.path.expanduser(os.environ.get(variable) or default)
    return folder.replace("/", os.sep)


def cache_folder() -> str:
    """Our own cache folder. It may not exist yet."""
    if folder := os.environ.get(CACHE_VARIABLE):
        return os.path.expanduser(folder)
    from platformdirs import user_cache_dir  # A scan of named files is spared this slow import.

    return user_cache_dir("transcript-doctor", appauthor=False)


def app_data_folders(app: str) -> list[str]:
    """Where a desktop app may keep the user's data. An app from the Microsoft Store has a folder of its own."""
    if sys.platform == "darwin":
        return [os.path.join(os.path.expanduser("~"), "Library", "Application Support", app)]
    if sys.platform != "win32":
        return [os.path.join(folder_from("XDG_CONFIG_HOME", "~/.config"), app)]
    packages = escape(os.path.join(folder_from("LOCALAPPDATA", "~/AppData/Local"), "Packages"))
    from_store = sorted(glob(os.path.join(packages, f"{app}_*", "LocalCache", "Roaming", app)))
    return [os.path.join(folder_from("APPDATA", "~/AppData/Roaming"), app), *from_store]


def system_settings_folder(*, linux: str, macos: str, windows: str) -> str:
    """Of a client's folders for system-wide settings, the one for this system."""
    folder = {"darwin": macos, "win32": windows}.get(sys.platform, linux)
    if root := os.environ.get(SYSTEM_ROOT_VARIABLE):
        return os.path.join(root, *parse(folder).parts[1:])
    return folder
