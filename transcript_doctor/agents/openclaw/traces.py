"""What outlives an OpenClaw transcript that has no archive: the prompts in its trajectory."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from ...adapter.home import Remnant, Summary, Trace
from ...adapter.stores import Store
from ...adapter.traces import Traces
from ...storage.side_files import names_in
from .runs import Run
from .side_files import runs

_TRAJECTORY = ".trajectory.jsonl"


class OpenClawTraces(Traces):
    def of_deleted(self, store: Store, living: Mapping[str, Summary]) -> Iterator[Trace]:
        for folder in store.paths():
            for id in (name.removesuffix(_TRAJECTORY) for name in names_in(folder) if name.endswith(_TRAJECTORY)):
                if id not in living:
                    path = os.path.join(folder, f"{id}.jsonl")
                    yield from (Trace(id, path, time=run.submitted, prompt=run.text) for run in _typed_runs(path, id))

    def remnants(self, path: str, id: str) -> list[Remnant]:
        """While the transcript exists, the agent itself tells which runs have no row."""
        return [] if os.path.exists(path) else [Remnant("user", run.text, run.source) for run in _typed_runs(path, id)]


def _typed_runs(path: str, id: str) -> list[Run]:
    return [run for run in runs(path, id) if run.is_typed and run.text]


TRACES = OpenClawTraces()
