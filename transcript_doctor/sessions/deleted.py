"""Sessions whose file is gone, put together from the traces that they left in other files."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from .. import registry
from ..adapter.home import DELETED, Note, Remnant, Summary, Trace
from ..adapter.stores import Store
from ..errors import DoctorError, Failure, reason
from ..storage import backups
from ..storage.source import open_source
from ..words import count, shortened
from .open import origins_in
from .summarise import summarise

_LARGEST_SIDE_FILE = 16 << 20


def is_backup_of_deleted(path: str) -> bool:
    return bool(original := backups.original_of(path)) and not os.path.lexists(original)


def traces_by_id(
    stores: Sequence[Store], found: Sequence[Summary], failures: Sequence[Failure]
) -> dict[tuple[str, str], list[Trace]]:
    """The traces of each deleted session, by format and id. A session in an unreadable folder is not deleted."""
    unreadable = tuple(os.path.join(each.path, "") for each in failures if not os.path.isfile(each.path))
    traces: dict[tuple[str, str], list[Trace]] = {}
    for store in filter(_may_have_traces, stores):
        if finder := registry.traces_for(store.format):
            living = {each.id: each for each in found if each.format == store.format and not backups.is_ours(each.path)}
            for trace in finder.of_deleted(store, living):
                traces.setdefault((store.format, trace.id), []).append(trace)
    return {key: each for key, each in traces.items() if _is_gone(each[0].path, unreadable)}


def _may_have_traces(store: Store) -> bool:
    """Whether the client's own folder exists. A store without parts lies inside that folder."""
    return bool(store.format) and os.path.isdir(store.path if store.parts else os.path.dirname(store.path) or ".")


def _is_gone(path: str, unreadable_folders: tuple[str, ...]) -> bool:
    return not (os.path.lexists(path) or path.startswith(unreadable_folders))


def summary_from(format: str, traces: Sequence[Trace]) -> Summary | None:
    """None if the traces hold nothing that a user could want back."""
    prompts = [trace.prompt for trace in traces if trace.prompt]
    files = [file for trace in traces if (file := trace.subagent or trace.side_file)]
    title = next((trace.title for trace in traces if trace.title), prompts[0] if prompts else "")
    if not (title or files):
        return None
    project = next((trace.project for trace in traces if trace.project), "")
    last_active = max(trace.time for trace in traces)
    if not (title and project and last_active):
        subagent = next(_subagent_summaries(traces), Summary("", "", format))
        title, project = title or subagent.title, project or subagent.project
        last_active = last_active or subagent.last_active or max(map(_modified, files), default=0)
    facts = traces[0].id, traces[0].path, format, shortened(title), project, last_active
    return Summary(*facts, notes=[Note(DELETED, "its file is gone", ["export"])], typed=prompts, traces=traces)


def _subagent_summaries(traces: Sequence[Trace]) -> Iterator[Summary]:
    for path in (trace.subagent for trace in traces if trace.subagent):
        with suppress(OSError, DoctorError), open_source(path) as source:
            yield from [summarise(agent, origin) for agent, origin in origins_in(path, source)]


def _modified(path: str) -> float:
    with suppress(OSError):
        return os.path.getmtime(path)
    return 0


def backup_note() -> Note:
    """For our backup of a file that has since been deleted."""
    message = (
        "its file is gone, but this backup of ours holds the session as it was before its last repair. "
        "`export` adds what survives of any later turns"
    )
    return Note(DELETED, message, ["rescue"])


def with_survivors_named(gone: Summary) -> Summary:
    """Give a session of which no whole copy is left a note that says what survives, and where."""
    kinds = Counter((remnant.role, remnant.source) for remnant in texts_in_logs(gone))
    nouns = {"user": "prompt", "assistant": "answer"}
    parts = [f"{count(number, nouns.get(role or '', 'text'))} in {source}" for (role, source), number in kinds.items()]
    if subagents := subagents_of(gone):
        parts.append(count(len(subagents), "subagent transcript"))
    if files := _side_files_of(gone):
        parts.append(f"{count(len(files), 'file')} in {os.path.commonpath(list(map(os.path.dirname, files)))}")
    message = f"its file is gone, and no whole copy was found. What survives: {'; '.join(parts) or 'only its title'}"
    return gone._replace(notes=[Note(DELETED, message, ["export"])])


def texts_in_logs(gone: Summary) -> list[Remnant]:
    """The session's text in the agent's prompt history and databases."""
    finder = registry.traces_for(gone.format)
    return [remnant for remnant in (finder.remnants(gone.path, gone.id) if finder else ()) if remnant.text.strip()]


def subagents_of(gone: Summary) -> list[str]:
    return sorted({trace.subagent for trace in gone.traces if trace.subagent})


def _side_files_of(gone: Summary) -> list[str]:
    return sorted({trace.side_file for trace in gone.traces if trace.side_file})


def texts_in_side_files(gone: Summary) -> list[Remnant]:
    """The content of each side file, with the file's name as its source."""
    return [Remnant("tool", _text_of(path), os.path.basename(path)) for path in _side_files_of(gone)]


def _text_of(path: str) -> str:
    """The file's text. For a file that is binary, very large or unreadable, a line that says where it lies."""
    try:
        with open_source(path) as source:
            if source.size > _LARGEST_SIDE_FILE:
                return f"[Too large to include: {path}]"
            return source.read(0, source.size).decode("utf-8-sig")
    except UnicodeDecodeError:
        return f"[Not text: {path}]"
    except (OSError, DoctorError) as error:
        return f"[{path}: {reason(error)}]"
