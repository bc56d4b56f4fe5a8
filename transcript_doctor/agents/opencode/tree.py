"""A session in the tree of JSON files that OpenCode kept before release 1.2. Each message and each part is a file."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...storage.side_files import MAX_SIDE_FILE, names_in, side_document
from ...storage.source import Source, open_source
from ...storage.status import is_file
from ...values import Record, dig, mapping
from .assembly import assembled, header_of
from .catalogue import ids_in
from .places import database_beside, id_in_name, tree_of
from .version1 import Stored


def info_in(path: str) -> Record:
    """The client goes by the name of the file, which also survives a full disk."""
    return {**mapping(side_document(path)), "id": id_in_name(path)}


def tree_session(path: str) -> Source:
    tree, stored = tree_of(path), Stored()
    for message_id, data in _files_in(os.path.join(tree, "message", id_in_name(path))):
        stored.add_message(message_id, data)
        for part_id, part in _files_in(os.path.join(tree, "part", message_id)):
            stored.add_part(part_id, message_id, part)
    in_database = ids_in(database_beside(tree))
    # The generation of the database's newest session tells which client the user runs today.
    header = header_of(info_in(path), 1, tree=_fate(path), imports_as=next(iter(in_database.values()), 0))
    return assembled(header, stored.records())


def _fate(path: str) -> str:
    """What became of the session when OpenCode moved to its database. `rules.py` puts each answer into words."""
    if not is_file(database := database_beside(tree_of(path))):
        return "no-database"
    in_database = ids_in(database)
    if id_in_name(path) in in_database:
        return "migrated"
    neighbours = map(id_in_name, names_in(os.path.dirname(os.path.abspath(path))))
    return "passed-over" if any(id in in_database for id in neighbours) else "left-behind"


def _files_in(folder: str) -> Iterator[tuple[str, bytes]]:
    """The id and the bytes of each file. A byte order mark does no harm to the client, so it is dropped."""
    for name in names_in(folder):
        if name.endswith(".json"):
            with open_source(os.path.join(folder, name)) as source:
                yield id_in_name(name), source.read(3 if source.has_bom() else 0, MAX_SIDE_FILE)


def subagent_files(path: str) -> list[str]:
    folder = os.path.dirname(os.path.abspath(path))
    paths = (os.path.join(folder, name) for name in names_in(folder))
    return [each for each in paths if dig(side_document(each), "parentID") == id_in_name(path)]
