"""Which releases apply to a session, and which of its rows each can read. `resume` has the walk itself."""

from __future__ import annotations

from collections.abc import Mapping

from ...adapter.abilities import RelinksKeptRows, SendsLoneSurrogates
from ...adapter.loader import Client, Context, Loader, Resumed
from ...adapter.versions import release_number
from ...core.chains import Chain, Index
from ...core.entry import ERROR, FRESH, HIDDEN, REPLY, SENT, STAND_IN, UNREADABLE, Entry
from ...storage import salvage, splice
from .behaviours import (
    FAILS_AT_NULL_LINE,
    MENDS_LINK_BEHIND_KEPT_ROWS,
    MENDS_LONE_SURROGATE,
    PARSES_LARGE_FILES_WHOLE,
    READS_FIRST_GLUED_RECORD,
    READS_GLUED_RECORD_WHEN_SKIMMING,
    SKIPS_NULL_LINE,
    SKIPS_NULS_WHEN_SKIMMING,
    SKIPS_ROW_WITHOUT_MESSAGE,
    Release,
)
from .clients import AGENT, CONTENT, LARGE, loaders_from
from .context import requests
from .resume import Resumer
from .session import ClaudeSession

_TORN = STAND_IN | HIDDEN
_MAY_END = SENT | {ERROR, UNREADABLE}


class ClaudeLoader(Loader[ClaudeSession], RelinksKeptRows, SendsLoneSurrogates):
    rewinds_only_to_prompts = True
    reads_all_sound_rows = True

    def clients(self, version: str | None) -> list[Client]:
        return [Client(AGENT, version, version)] if version else list(loaders_from(self.session.writer))

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        resumer = Resumer(self.session, index)
        results: list[Resumed] = []
        is_damaged = as_written and (self.session.bad_lines or self.session.invalid)
        while clients:
            client, release = clients[0], Release(clients[0].first)
            readable = self._readable(index.rows, release) if is_damaged else index.rows
            if readable is None:
                resumed = Resumed(client, failure="fails to load the file")
            else:
                if is_damaged and readable != resumer.written.rows:
                    resumer = Resumer(self.session, Index(readable))
                resumed = resumer.resume(client, release)
            alike = release.count_alike(clients)
            results.append(resumed._replace(stands_for=alike))
            clients = clients[alike:]
        return results

    def _readable(self, rows: list[Entry], release: Release) -> list[Entry] | None:
        """The rows that the release can read in a damaged file; None if it fails to load the file."""
        session = self.session
        has_unusable_row = any(invalid.row and not invalid.row.flags & HIDDEN for invalid in session.invalid)
        if has_unusable_row and not release.has(SKIPS_ROW_WITHOUT_MESSAGE):
            return None
        if salvaged := self._salvaged(release):
            rows = [row for row in session.entries if not row.flags & HIDDEN or row.start in salvaged]
        null, is_large = session.null_line, session.source.size > LARGE
        if not null or release.has(PARSES_LARGE_FILES_WHOLE if is_large else SKIPS_NULL_LINE):
            return rows
        return None if release.has(FAILS_AT_NULL_LINE) else [row for row in rows if row.start < null.start]

    def _salvaged(self, release: Release) -> set[int]:
        """The offsets of the records that the release can read although they share their line with other bytes."""
        is_large = self.session.source.size > LARGE
        reads_glued = READS_GLUED_RECORD_WHEN_SKIMMING if is_large else READS_FIRST_GLUED_RECORD
        starts = set()
        for bad in self.session.bad_lines:
            if bad.records and bad.records[0][0] == bad.start and release.has(reads_glued):
                starts.add(bad.start)
            elif (
                is_large and bad.kind == salvage.NUL and len(bad.records) == 1 and release.has(SKIPS_NULS_WHEN_SKIMMING)
            ):
                starts.add(bad.records[0][0])
        return starts

    def context(self, chain: Chain, index: Index) -> Context:
        return requests(chain, index).flawless()

    def last_tip(self, rows: list[Entry]) -> tuple[Entry | None, bool]:
        pointer = self.session.pointer
        if pointer and pointer.explicit and (rewound := next((row for row in rows if row.id == pointer.id), None)):
            return rewound, True
        whole = (row for row in reversed(rows) if row.flags & _TORN != _TORN)  # a torn row may have been bookkeeping
        return next((row for row in whole if row.kind in _MAY_END or row.flags & FRESH), None), False

    def kept_links(self, by_id: Mapping[str, Entry]) -> dict[str, str]:
        if not self.session.kept:
            return {}
        kept = self.session.kept.surviving(by_id)
        links = kept.links(list(kept.listed or ()), by_id)
        # Newer releases write links to rows from before the compaction, and read them as links to the last kept row.
        if links and kept.listed and Release(self.session.writer).has(MENDS_LINK_BEHIND_KEPT_ROWS):
            replies = (row.start for row in by_id.values() if row.kind == REPLY and row.start > kept.boundary.start)
            first_reply = min(replies, default=self.session.source.size)
            for row in kept.linked_behind(by_id):
                if row.start < first_reply and row.parent not in links:
                    links[row.id] = kept.listed[-1]
        return links

    def sends_lone_surrogate(self, client: Client, row: Entry) -> bool:
        raw = self.session.raw(row)
        found = splice.locate(raw, CONTENT)
        content = raw[found.value_start : found.end] if found else b""
        # The first range of releases may begin before the release that wrote the file.
        oldest = (
            client.first if client.first == client.last else max(client.first, self.session.writer, key=release_number)
        )
        return not Release(oldest).has(MENDS_LONE_SURROGATE) and salvage.without_lone_surrogates(content) != content
