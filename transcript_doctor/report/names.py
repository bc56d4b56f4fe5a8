"""The short ids by which a report names sessions, in place of the long paths in the agents' folders."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from .. import registry
from ..checking.results import FileReport
from ..words import short_ids

Ids = Mapping[str, Mapping[str | None, str]]  # by path, and then by the key of a session in a database


def ids_among(files: Sequence[FileReport]) -> Ids:
    """The ids for a report on all the agents' folders. A session has one only if that id finds it later."""
    sessions = [file for file in files if _is_found_by_id(file)]
    uses = Counter(file.id for file in sessions)
    short = short_ids(uses)
    ids: dict[str, dict[str | None, str]] = {}
    for file in sessions:
        if uses[file.id] == 1 and not os.path.lexists(short[file.id]):
            ids.setdefault(file.path, {})[file.session] = short[file.id]
    return ids


def _is_found_by_id(file: FileReport) -> bool:
    """A subagent's transcript is not found, although it has the id of its session."""
    is_named_for_it = re.fullmatch(r"\w[\w-]{7,}", file.id) and (file.session or file.id[:8] in file.path)
    return bool(is_named_for_it) and registry.home_for(file.format).is_listed(file.path)
