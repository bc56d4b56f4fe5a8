"""Moving pi's sessions. pi runs its tools in the `cwd` of a session's header, so that changes too."""

from __future__ import annotations

import os
from functools import partial
from itertools import islice

from ...adapter.home import Summary
from ...adapter.moving import Relocation, new_value
from ...adapter.project_folders import FolderMover
from ...storage.lines import read_rows
from ...storage.moving import Rewrite, Step
from ...storage.sample import HEAD_REACH
from ...storage.source import Source, Splice
from ...system.paths import parse
from ...values import string
from .detect import DETECTOR
from .projects import folder_name, is_project_folder


class PiMover(FolderMover):
    reads_top_folder = True

    def folder_for(self, project: str, folder: str) -> str:
        """A folder that `sessionDir` names holds the sessions of all projects, and pi picks them by their `cwd`."""
        return os.path.join(os.path.dirname(folder), folder_name(project)) if is_project_folder(folder) else folder

    def is_folder_of(self, project: str, folder: str) -> bool:
        return is_project_folder(folder) and super().is_folder_of(project, folder)

    def steps_after(self, session: Summary, path: str, relocation: Relocation) -> list[Step]:
        return [Rewrite(path, partial(_header_splices, relocation))]


def _header_splices(relocation: Relocation, source: Source) -> list[Splice]:
    rows = islice(read_rows(source, [], DETECTOR.is_row, HEAD_REACH), 1)
    for _, start, raw, header, _ in rows:
        old = string(header.get("cwd"))
        if header.get("type") == "session" and (new := relocation.target(old)):
            # A fork names its parent by path, and the picker nests the two by that.
            parent = parse(string(header.get("parentSession")))
            is_moving = parent.parent.name == folder_name(old)
            new_parent = str(parent.parent.parent / folder_name(new) / parent.name) if is_moving else ""
            return sorted([*new_value(raw, "cwd", new, start), *new_value(raw, "parentSession", new_parent, start)])
    return []


MOVER = PiMover()
