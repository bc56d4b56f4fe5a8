"""pi keeps a folder of sessions for each project, and lists a session by the `cwd` in its header."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ...storage.side_files import names_in, side_records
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
    """The `cwd` of a header that is gone; empty unless something proves it, since pi runs its tools there."""
    for row in reversed(session.system_prompts):
        if section := string(dig(session.record(row), "message", "sections", "cwd")):
            return section.removeprefix("<cwd>\n").removesuffix("\n</cwd>")
    folder = os.path.dirname(os.path.abspath(session.path))
    if not is_project_folder(folder):
        return ""
    # `/a/b-c` and `/a-b/c` share a folder.
    name = os.path.basename(folder)
    projects = {project for project in _projects_of_neighbours(folder) if project and folder_name(project) == name}
    projects = projects or set(_folders_spelled(name[2:-2], os.sep))
    return projects.pop() if len(projects) == 1 else ""


def _projects_of_neighbours(folder: str) -> Iterator[str]:
    for name in [name for name in names_in(folder) if name.endswith(".jsonl")][-_NEIGHBOURS:]:
        for header in islice(side_records(os.path.join(folder, name)), 1):
            yield string(header.get("cwd"))


def _folders_spelled(rest: str, above: str) -> Iterator[str]:
    """The folders below `above` whose path reads so once each separator is a hyphen."""
    for end in [at for at, letter in enumerate(rest + "-") if letter == "-" and at]:
        if os.path.isdir(folder := os.path.join(above, rest[:end])):
            yield from _folders_spelled(rest[end + 1 :], folder) if end < len(rest) else [folder]
