"""Paths, including those that a client on another system recorded.

A folder that Windows wrote may be read from WSL or from a copy, and the other way round. So a recorded path is judged
by its own form, never by the system that this program runs on.
"""

from __future__ import annotations

import os
import re
import sys
from typing import TYPE_CHECKING

from ..errors import DoctorError
from ..patterns import lazy_pattern

if TYPE_CHECKING:
    from pathlib import PurePath

_WINDOWS_ROOT = lazy_pattern(r"[A-Za-z]:[\\/]|\\\\")
_WSL_MOUNTS = "/mnt"  # WSL shows the drive C: as /mnt/c.


def is_windows_path(path: str) -> bool:
    """Whether the path begins with a drive or with the name of a server."""
    return bool(_WINDOWS_ROOT.match(path))


def parse(path: str) -> PurePath:
    """A recorded path, which splits and compares by the rules of the system that wrote it.

    Windows paths are equal whatever their case and slashes, with or without the long-path prefix that Rust adds.
    """
    from pathlib import PurePath, PurePosixPath, PureWindowsPath  # A scan of named files is spared this slow import.

    if not is_windows_path(path):
        return PurePosixPath(path) if path.startswith("/") else PurePath(path)
    if path.startswith("\\\\?\\UNC\\"):
        return PureWindowsPath("\\\\" + path[8:])
    return PureWindowsPath(path.removeprefix("\\\\?\\"))


def parts_below(path: str, folder: str) -> tuple[str, ...] | None:
    """The names that lead from `folder` down to `path`: none if they are the same, and None if it lies elsewhere."""
    inner, outer = parse(path), parse(folder)
    if not (path and folder) or type(inner) is not type(outer) or not inner.is_relative_to(outer):
        return None
    return inner.parts[len(outer.parts) :]


def is_foreign(path: str) -> bool:
    """Whether it is an absolute path of the other kind of system."""
    return path.startswith("/") if sys.platform == "win32" else is_windows_path(path)


def local_path(path: str) -> str:
    """The name by which this system reaches a recorded absolute path. Empty if there is no such name."""
    if not is_foreign(path):
        return path if os.path.isabs(path) else ""
    recorded = parse(path)
    mount = os.path.join(_WSL_MOUNTS, recorded.drive[:1].lower())
    return os.path.join(mount, *recorded.parts[1:]) if recorded.drive[1:] == ":" and os.path.isdir(mount) else ""


def windows_path(path: str) -> str:
    """The name that Windows has for an absolute path of WSL. Empty unless it lies on one of Windows' drives."""
    parts = parts_below(path, _WSL_MOUNTS)
    if not parts or not re.fullmatch("[a-z]", parts[0]):
        return ""
    return str(parse(f"{parts[0].upper()}:\\").joinpath(*parts[1:]))


def working_folder() -> str:
    """The working folder. If it has been deleted, the name that the shell still has for it, or else an empty string."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return name if os.path.isabs(name := os.environ.get("PWD", "")) else ""


def is_working_folder_deleted() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False


def relative_path(path: str, folder: str = os.curdir) -> str:
    """The way from `folder` to `path`. It is absolute if it leads to another Windows drive or from a deleted folder."""
    try:
        return os.path.relpath(path, folder)
    except (ValueError, FileNotFoundError):
        return os.path.abspath(path)


def require_unicode(project: str) -> None:
    """Linux allows any bytes in a name, but the clients record a project's path as JSON text."""
    if project.encode(errors="replace").decode() != project:
        raise DoctorError(f"{project}: the path is not valid UTF-8, so no client can record it")


def has_separator(name: str) -> bool:
    """Whether what the user typed names a folder too. Windows takes both kinds of slash."""
    return os.sep in name or "/" in name
