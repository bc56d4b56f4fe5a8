"""pi keeps a folder of sessions for each project, and lists a session by the `cwd` in its header."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ...storage.side_files import names_in, side_records
from ...system.paths import local_path, parse
from ...values import dig, string

if TYPE_CHECKING:
    from .session import PiSession

_NEIGHBOURS = 20


def folder_name(project: str) -> str:
    return "--" + re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", project)) + "--"


def is_project_folder(folder: str) -> bool:
    name = os.path.basename(folder)
    return name.startswith("--") and name.endswith("--")


def lost_project(session: PiSession) -> str:
    """The `cwd` that a lost header had. pi runs its tools there, so the result is empty unless it is certain."""
    for row in reversed(session.system_prompts):
        if section := string(dig(session.record(row), "message", "sections", "cwd")):
            return section.removeprefix("<cwd>\n").removesuffix("\n</cwd>")
    folder = os.path.dirname(os.path.abspath(session.path))
    if not is_project_folder(folder):
        return ""
    # `/a/b-c` and `/a-b/c` share a folder.
    name = os.path.basename(folder)
    projects = {project for project in _projects_of_neighbours(folder) if project and folder_name(project) == name}
    projects = projects or set(_projects_named(name[2:-2]))
    return projects.pop() if len(projects) == 1 else ""


def _projects_of_neighbours(folder: str) -> Iterator[str]:
    for name in [name for name in names_in(folder) if name.endswith(".jsonl")][-_NEIGHBOURS:]:
        for header in islice(side_records(os.path.join(folder, name)), 1):
            yield string(header.get("cwd"))


def _projects_named(name: str) -> Iterator[str]:
    """The existing folders to which pi would give this name, each spelled as on the system that made the name."""
    on_drive = re.fullmatch(r"([A-Za-z])--(.+)", name)
    root, rest = (f"{on_drive[1]}:\\", on_drive[2]) if on_drive else ("/", name)
    if top := local_path(root):
        yield from (str(parse(root) / os.path.relpath(folder, top)) for folder in _folders_spelled(rest, top))


def _folders_spelled(rest: str, above: str) -> Iterator[str]:
    """The folders below `above` whose relative path becomes `rest` when each separator is replaced by a hyphen."""
    for end in [at for at, letter in enumerate(rest + "-") if letter == "-" and at]:
        if os.path.isdir(folder := os.path.join(above, rest[:end])):
            yield from _folders_spelled(rest[end + 1 :], folder) if end < len(rest) else [folder]
