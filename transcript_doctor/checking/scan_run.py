"""Scan many files, with or without the cache. Each way imports what only it needs, to keep the other one quick."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from . import workers
from .config import Settings
from .results import Outcome
from .runs import Selection, Watcher


class ScanRun(NamedTuple):
    settings: Settings
    jobs: int | None  # None for as many processes as the files are worth
    watch: Watcher
    selection: Selection | None = None

    def fresh(self, files: list[str], is_recorded: bool = False) -> Iterable[Outcome]:
        """Read every file, and give the outcomes as they finish."""
        from .batches import scan_files

        work = partial(scan_files, self.settings, selection=self.selection, is_recorded=is_recorded)
        return self.watch(workers.run(work, files, self.jobs or workers.worthwhile_jobs(files)), files)

    def cached(
        self, files: list[str], to_read_again: Callable[[Iterable[Outcome]], set[str]] | None = None
    ) -> Iterable[Outcome]:
        """Read only the files that the cache does not know. Its outcomes quote nothing, and have an empty `about`.

        `to_read_again` is given the cached outcomes, and names the files whose text is needed.
        """
        from .cached import cache_for, recall, remember

        keys = self.selection or {}
        with cache_for(self.settings) as cache:
            known = {path: outcome for path in files if (outcome := recall(cache, path, keys.get(path)))}
            for path in to_read_again(known.values()) if to_read_again else ():
                del known[path]
            missing = [path for path in files if path not in known]
            for outcome in self.fresh(missing, is_recorded=True) if missing else ():
                remember(cache, outcome, keys.get(outcome.path))
                known[outcome.path] = outcome
        return known.values()
