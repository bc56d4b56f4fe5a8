"""`rescue`: write a new, healthy session beside an old one, which is only read."""

from __future__ import annotations

import os
from contextlib import ExitStack
from io import BytesIO
from typing import NamedTuple

from ..adapter.rescue import NewSession
from ..checking.rescuing import PlannedRescue, RescueOptions, plan_rescue
from ..collector import collector_paused
from ..core.tally import LeftOut
from ..errors import DoctorError, reason
from ..sessions.open import read_as_utf8
from ..sessions.resolve import Target, open_session
from ..sessions.tips import resolve_tip
from ..storage import store
from ..storage.source import FileSource, Source
from ..system.paths import require_unicode


class Rescued(NamedTuple):
    path: str
    id: str
    title: str
    project: str
    messages: int
    size: int
    import_command: list[str]
    resume: list[str]
    notes: list[str]
    left_out: list[LeftOut]
    written: bool


def rescue(target: Target, client: str | None, options: RescueOptions) -> Rescued:
    if options.project and not os.path.isdir(options.project):
        raise DoctorError(f"--project {options.project}: no such folder")
    if options.project:
        require_unicode(os.path.realpath(options.project))
    with collector_paused(), ExitStack() as spools:
        planned = _planned(target, client, options, spools)
        messages = len(planned.proved(client).messages)
        if not options.dry_run:
            _write(planned.new, planned.content)
    return Rescued(
        path=planned.new.path,
        id=planned.new.id,
        title=planned.title,
        project=planned.project,
        messages=messages,
        size=planned.content.size,
        import_command=list(planned.new.import_command),
        resume=planned.new.resume,
        notes=planned.notes,
        left_out=planned.left_out,
        written=not options.dry_run,
    )


def _planned(target: Target, client: str | None, options: RescueOptions, spools: ExitStack) -> PlannedRescue:
    """The old session is freed when this returns, so the two sessions are never in memory together."""
    with open_session(target, any_encoding=True) as found:
        session = read_as_utf8(found)
        tip = None if options.tip is None else resolve_tip(session, options.tip)
        return plan_rescue(session, client, options._replace(tip=tip), spools)


def _write(new: NewSession, content: Source) -> None:
    side_files = [(path, FileSource(BytesIO(data))) for path, data in new.side_files]
    try:
        store.create_all([*side_files, (new.path, content)], new.index_update)
    except (OSError, DoctorError) as error:
        raise DoctorError(f"no session was written in {os.path.dirname(new.path) or '.'}: {reason(error)}") from error
