"""What clients share in how they name a project's folder after the project's path."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from ..storage.remembering import while_unchanged
from ..storage.side_files import names_in
from ..system.paths import local_path, parse


def dashed(project: str) -> str:
    """The path with a dash for each character that is not an ASCII letter or digit.

    JavaScript counts UTF-16 units, so a character beyond U+FFFF, such as an emoji, gives two dashes.
    """
    return re.sub("[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", project)


def folders_dashed_as(name: str) -> list[str]:
    """The existing folders whose dashed path is `name`, each spelled as on the system that made the name."""
    on_drive = re.match("([A-Za-z])--", name)
    root = f"{on_drive[1]}:\\" if on_drive else "/"
    return _spelled_below(root, name[len(root) :], root) if name.startswith(dashed(root)) else []


def subfolders_dashed_as(name: str, old_names: Sequence[str], new: str) -> list[str]:
    """The subfolders of a project's old path whose dashed path is `name`, as far as they exist under its new path."""
    prefixes = {old: f"{dashed(old)}-" for old in old_names}
    return [
        folder
        for old, prefix in prefixes.items()
        if name.startswith(prefix)
        for folder in _spelled_below(new, name.removeprefix(prefix), old)
    ]


def _spelled_below(top: str, rest: str, shown_top: str) -> list[str]:
    """The folders below `top` whose dashed relative path is `rest`, each given as a path below `shown_top`."""
    above = local_path(top)
    return [str(parse(shown_top).joinpath(*names)) for names in _ways_down(above, rest)] if above else []


def _ways_down(above: str, rest: str) -> Iterator[list[str]]:
    by_dashed_name = _entries_by_dashed_name(above)
    for end in [at for at, letter in enumerate(f"{rest}-") if letter == "-" and at]:
        for name in by_dashed_name.get(rest[:end], ()):
            if os.path.isdir(folder := os.path.join(above, name)):
                ways = _ways_down(folder, rest[end + 1 :]) if end < len(rest) else [[]]
                yield from ([name, *names] for names in ways)


@while_unchanged
def _entries_by_dashed_name(folder: str) -> dict[str, list[str]]:
    entries: dict[str, list[str]] = {}
    for name in names_in(folder):
        entries.setdefault(dashed(name), []).append(name)
    return entries
