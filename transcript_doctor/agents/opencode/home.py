"""Where OpenCode keeps its sessions."""

from __future__ import annotations

import os

from ...adapter.home import Home, Rank, Summary
from ...adapter.stores import Store, overridden
from ...storage.side_files import side_document
from ...system.folders import folder_from
from ...values import dig
from .places import DATABASE_NAME, chosen_database, database_beside, id_in_name, tree_of

_PARTS = (DATABASE_NAME, "opencode-*.db", "storage/session")  # The folder also holds credentials.


class OpenCodeHome(Home):
    def stores(self) -> list[Store]:
        usual = Store(os.path.expanduser(os.path.join("~", ".local", "share", "opencode")), "the default folder")
        folders = overridden([usual], "XDG_DATA_HOME", folder_from("XDG_DATA_HOME", ""), "opencode")
        stores = [store._replace(parts=_PARTS) for store in folders]
        if not (database := chosen_database()):
            return stores
        _, *unused = overridden(stores, "OPENCODE_DB", database)
        return [Store(database, "the database that OPENCODE_DB names"), *unused]

    def is_archive(self, path: str) -> bool:
        """Once a session of the old tree is in the database, OpenCode no longer reads its files."""
        if not (tree := tree_of(path)):
            return False
        from .catalogue import ids_in  # Every run imports this module, and few need SQLite.

        return id_in_name(path) in ids_in(database_beside(tree))

    def is_listed(self, path: str) -> bool:
        return not (tree_of(path) and dig(side_document(path), "parentID"))

    def rank_among_copies(self, summary: Summary) -> Rank:
        if not summary.key:
            return super().rank_among_copies(summary)
        return Rank.FOUND_FIRST if os.path.basename(summary.path) == DATABASE_NAME else Rank.FOUND

    def resume_command(self, path: str, id: str) -> list[str]:
        return ["opencode", "--session", id] if id and not id.startswith("-") else []


HOME = OpenCodeHome()
