"""Moving Copilot CLI's sessions. The client lists and resumes each by the paths in its `workspace.yaml`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import yaml

from ...adapter.home import Summary
from ...adapter.moving import Left, Mover, Relocation, Task
from ...adapter.stores import Store
from ...storage import splice
from ...storage.moving import Rewrite
from ...storage.source import Source, Splice, open_source
from .home import HOME

_PATHS = ("cwd", "git_root")


class CopilotMover(Mover):
    def plan(self, store: Store, sessions: Sequence[Summary], relocation: Relocation) -> Iterator[Task | Left]:
        edit = partial(_workspace_splices, relocation)
        for session in (session for session in sessions if relocation.target(session.project)):
            workspace, splices = os.path.join(os.path.dirname(session.path), "workspace.yaml"), []
            with suppress(FileNotFoundError), open_source(workspace) as source:
                splices = edit(source)
            if splices:
                yield Task([Rewrite(workspace, edit)], session, session.path)
            else:
                reason = "its workspace.yaml is missing or damaged; Copilot CLI still resumes it by id from any folder"
                yield Left(session, reason, HOME.resume_command(session.path, session.id))


def _workspace_splices(relocation: Relocation, source: Source) -> list[Splice]:
    splices = []
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        text = source.read(0, source.size).decode()
        document = yaml.compose(text, yaml.BaseLoader)
        for key, node in document.value if isinstance(document, yaml.MappingNode) else ():
            if key.value in _PATHS and isinstance(node, yaml.ScalarNode) and (new := relocation.target(node.value)):
                start, end = (len(text[: mark.index].encode()) for mark in (node.start_mark, node.end_mark))
                was_quoted_by_choice = node.style and _needs_no_quotes(node.value)
                is_plain = _needs_no_quotes(new) and not was_quoted_by_choice
                splices.append(Splice(start, end, new.encode() if is_plain else splice.encode(new)))
    return splices


def _needs_no_quotes(path: str) -> bool:
    with suppress(yaml.YAMLError):
        return bool(yaml.load(path, yaml.BaseLoader) == path)
    return False


MOVER = CopilotMover()
