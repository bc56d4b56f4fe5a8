"""Take along the files in the old session's own folder that the new session names, such as saved tool outputs.

Agents name that folder after the session, and their cleanup deletes it with the session.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..storage.source import Splice
from ..words import count

_SHORTEST_ID = 8  # a shorter one may be any folder's name by chance
_SEPARATOR = rb"(?:/|\\\\)"
_INNER_PATH = rb"(?:%s[\w-]+(?:\.[\w-]+)*)+" % _SEPARATOR


class SideFiles:
    """Watches the new lines. `splices` then make them name the copies, and change nothing else."""

    def __init__(self, old_id: str, old_path: str, new_path: str) -> None:
        self.old_id = old_id
        self.old_folder, self.new_folder = (os.path.abspath(os.path.splitext(path)[0]) for path in (old_path, new_path))
        self.splices: list[Splice] = []
        self.copies: dict[str, bytes] = {}  # the content of each, by its new path
        self._rows_left_dependent = 0
        # After a move, the rows still name the folder of the old project, so any project's folder is accepted.
        store, name = os.path.dirname(os.path.dirname(self.old_folder)), os.path.basename(self.old_folder)
        folder = _SEPARATOR.join([re.escape(_as_in_json(store)), rb'[^/\\"]+', re.escape(_as_in_json(name))])
        self._paths = re.compile(b"(%s)(%s)" % (folder, _INNER_PATH))

    def watching(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        id, offset = self.old_id.encode(errors="replace"), 0
        for line in lines:
            if id in line and len(id) >= _SHORTEST_ID and (named := line.count(id + b"/") + line.count(id + b"\\\\")):
                # Text under a signature, such as the model's thinking, is refused if one character changes.
                taken = 0 if b'ignature":' in line else self._take_along(line, offset)
                self._rows_left_dependent += taken < named
            offset += len(line)
            yield line

    def _take_along(self, line: bytes, offset: int) -> int:
        """Returns how many of the line's paths now lead to a copy."""
        before = len(self.splices)
        for found in self._paths.finditer(line):
            names = [name.decode() for name in re.split(_SEPARATOR, found[2])[1:]]
            old, new = Path(self.old_folder, *names), os.path.join(self.new_folder, *names)
            try:
                if new not in self.copies and old.is_file() and not old.is_symlink():
                    self.copies[new] = old.read_bytes()
            except OSError:
                continue
            if new in self.copies:
                self.splices.append(
                    Splice(offset + found.start(1), offset + found.end(1), _as_in_json(self.new_folder))
                )
        return len(self.splices) - before

    def notes(self) -> Iterator[str]:
        if self.copies:
            yield f"it has its own copy of {count(len(self.copies), 'file')} from the old session's folder"
        if self._rows_left_dependent:
            yield (
                f"files in the old session's folder {self.old_id}, such as saved tool outputs, are named in "
                f"{count(self._rows_left_dependent, 'row')}; the client's cleanup deletes them with the old session, "
                "so copy any that you still need"
            )


def _as_in_json(path: str) -> bytes:
    return json.dumps(path, ensure_ascii=False)[1:-1].encode(errors="replace")
