"""Moving Qwen Code's sessions. The client opens one only from the folder that the `cwd` of its first row names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import sha256

from ...adapter.folder_names import folders_dashed_as
from ...adapter.home import Summary
from ...adapter.moving import Relocation, Task, new_value
from ...adapter.project_folders import FolderMover, carried_whole
from ...storage import salvage
from ...storage.backups import transcript_of
from ...storage.lines import read_rows
from ...storage.moving import Rewrite, Step
from ...storage.sample import HEAD_REACH
from ...storage.side_files import side_document
from ...storage.source import Source, Splice
from ...system.paths import is_windows_path
from ...values import dig, string
from .detect import DETECTOR
from .home import folder_name

_WORKTREE = re.compile(r"[\\/]\.qwen[\\/]worktrees[\\/].*", re.DOTALL)


class QwenMover(FolderMover):
    def folder_for(self, project: str, folder: str) -> str:
        return os.path.join(os.path.dirname(folder), folder_name(project))

    def projects_named(self, folder: str, relocation: Relocation) -> list[str]:
        return [*super().projects_named(folder, relocation), *folders_dashed_as(os.path.basename(folder))]

    def project_of(self, session: Summary, folder: str, relocation: Relocation) -> str:
        """The client also takes a session for the project's if it began in a worktree of it, or came there by /cd."""
        working_folder = string(dig(side_document(_runtime_file(session.path)), "work_dir"))
        for project in filter(None, (session.project, _WORKTREE.sub("", session.project), working_folder)):
            # A run that was killed may have carried the session to the new folder already.
            if any(self.is_folder_of(each, folder) for each in (project, relocation.target(project)) if each):
                return project
        return session.project

    def steps_after(self, session: Summary, path: str, relocation: Relocation) -> list[Step]:
        return [
            Rewrite(_runtime_file(path), partial(_runtime_splices, relocation)),
            Rewrite(path, partial(_first_row_splices, relocation)),
        ]

    def plan_folder(self, folder: str, sessions: Sequence[Summary], relocation: Relocation) -> Iterator[Task]:
        """The prompt history and the checkpoints lie apart, in a folder that is named after a hash of the project."""
        top = os.path.join(os.path.dirname(os.path.dirname(folder)), "tmp")
        for project in dict.fromkeys(session.project for session in sessions):
            if target := relocation.target(project):
                yield carried_whole(os.path.join(top, _hash(project)), os.path.join(top, _hash(target)))
        yield from super().plan_folder(folder, sessions, relocation)


def _hash(project: str) -> str:
    return sha256((project.lower() if is_windows_path(project) else project).encode(errors="replace")).hexdigest()


def _runtime_file(path: str) -> str:
    return f"{os.path.splitext(transcript_of(path))[0]}.runtime.json"


def _runtime_splices(relocation: Relocation, source: Source) -> list[Splice]:
    raw = source.read(0, source.size)
    return new_value(raw, "work_dir", relocation.target(string(salvage.record_in(raw).get("work_dir"))))


def _first_row_splices(relocation: Relocation, source: Source) -> list[Splice]:
    for _, start, raw, row, _ in read_rows(source, [], DETECTOR.is_row, HEAD_REACH):
        if project := string(row.get("cwd")):
            return new_value(raw, "cwd", relocation.target(project), start)
    return []


MOVER = QwenMover()
