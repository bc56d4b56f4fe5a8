"""The rows that a release is left with once it has applied the last compaction."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

from ...core.chains import Index
from ...core.entry import ASIDE, RESULT, Entry
from ...values import moment
from .behaviours import KEEPS_COPIES_APART, MENDS_LINK_BEHIND_KEPT_ROWS, READS_KEPT_LIST, Release
from .clients import LARGE
from .session import ClaudeSession


class Views:
    def __init__(self, session: ClaudeSession, written: Index) -> None:
        self.session = session
        self.written = written
        self._views: dict[tuple[bool, bool, bool], Index] = {}

    def of(self, release: Release) -> Index:
        compactions, kept = self.session.compactions, self.session.kept
        if not compactions or compactions[-1].row.id not in self.written.by_id:
            return self.written
        behaviours = (
            bool(kept) and self._list_matters and release.has(READS_KEPT_LIST),
            bool(kept and kept.linked_behind(self.written.by_id)) and release.has(MENDS_LINK_BEHIND_KEPT_ROWS),
            bool(self._copied_results) and release.has(KEEPS_COPIES_APART),
        )
        if behaviours not in self._views:
            self._views[behaviours] = self._apply(*behaviours)
        return self._views[behaviours]

    def _apply(self, uses_list: bool, mends_links: bool, mends_copies: bool) -> Index:
        compactions, kept, written = self.session.compactions, self.session.kept, self.written
        links = self._copied_results if mends_copies else {}
        ids = kept.ids(written.by_id, uses_list) if kept else []
        prunes = self.session.source.size > LARGE or any(compaction.keeps_rows for compaction in compactions)
        if ids is None or not prunes:
            return Index(written.rows, links) if links else written
        floor, spared = compactions[-1].row.start, set(ids)
        index = Index([row for row in written.rows if row.start >= floor or row.id in spared], links)
        if kept and ids:
            behind = kept.linked_behind(written.by_id) if mends_links else []
            mended = {row.id: ids[-1] for row in behind if row.parent not in spared}
            index.links = mended | links | kept.links(ids, index.by_id)
        return index

    @cached_property
    def _list_matters(self) -> bool:
        kept, by_id = self.session.kept, self.written.by_id
        return kept is not None and kept.ids(by_id, use_list=True) != kept.ids(by_id, use_list=False)

    @cached_property
    def _copied_results(self) -> dict[str, str]:
        """Results that were written again after the compaction with their old parents, each with the row before it."""
        boundary = self.session.compactions[-1].row
        after = [row for row in self.written.rows if row.start >= boundary.start and not row.flags & ASIDE]
        links = {row.id: before.id for before, row in pairwise(after) if self._is_copied_result(row, boundary)}
        # A plugin's copy has a new id. A row that repeats an old id is no such copy, and keeps its link.
        repeats = {row.id for row in self.written.rows if row.start < boundary.start} if links else set()
        return {id: parent for id, parent in links.items() if id not in repeats}

    def _is_copied_result(self, row: Entry, boundary: Entry) -> bool:
        parent = self.written.by_id.get(row.parent or "") if row.kind == RESULT else None
        if not parent or parent.start > boundary.start:
            return False
        is_older = (moment(row.time) or 0) < (moment(boundary.time) or 0)
        return is_older and "sourceToolAssistantUUID" in self.session.record(row)
