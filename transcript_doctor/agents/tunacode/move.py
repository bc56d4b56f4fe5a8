"""Moving TunaCode's sessions. The project's id begins the file's name, and the client saves under the id inside it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial

from ...adapter.home import Summary
from ...adapter.moving import Mover, Relocation, Task
from ...adapter.stores import Store
from ...storage.backups import transcript_of
from ...storage.moving import Carry, Rewrite
from ...storage.side_files import names_in
from ...storage.source import BLOCK, Source, Splice
from ...storage.splice import STRING
from .projects import project_id

_PROJECT_ID = re.compile(r"^[0-9a-f]{16}(?=_)")


class TunaMover(Mover):
    def plan(self, store: Store, sessions: Sequence[Summary], relocation: Relocation) -> Iterator[Task]:
        for session in sessions:
            if project := relocation.target(session.project):
                folder, name = os.path.split(session.path)
                ours = [
                    each for each in names_in(folder) if each != name and transcript_of(each) == transcript_of(name)
                ]
                carries = [
                    Carry(os.path.join(folder, each), os.path.join(folder, _PROJECT_ID.sub(project_id(project), each)))
                    for each in (*ours, name)
                ]
                path = carries[-1].target
                yield Task([*carries, Rewrite(path, partial(_splices, project))], session, path)


def _splices(project: str, source: Source) -> list[Splice]:
    """A document or its backup may be torn, so it is not parsed. The client writes both keys before the messages."""
    head = source.read(0, BLOCK).partition(b'"messages"')[0]
    splices = []
    for key, value in (("project_id", project_id(project)), ("working_directory", project)):
        found = re.search(rb'"%s"\s*:\s*(%s)' % (key.encode(), STRING), head)
        if found and found[1] != (encoded := json.dumps(value).encode()):  # in ASCII, as the client writes it
            splices.append(Splice(*found.span(1), encoded))
    return sorted(splices)


MOVER = TunaMover()
