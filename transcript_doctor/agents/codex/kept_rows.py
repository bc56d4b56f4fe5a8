"""Which rows of a rollout a rescued thread holds.

The model's items stay only if Codex still sends them. The events that fill the history view stay for every turn that
was not taken back or cut, so the view still shows the turns that a compaction replaced.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...adapter.rescue import Draft
from ...core.entry import ATTACHMENT, BOUNDARY, REPLY, Entry
from ...planning.left_out import BOOKKEEPING, ERRORS
from ...storage.lines import read_rows
from ...storage.source import SplicedSource
from ...values import Record, array, dig, string
from .detect import is_row
from .session import KEPT, CodexSession

_LONGEST_SHOWN = 20_000  # characters of a string in an event whose turn the model no longer gets whole
_COUNTS = ("token_count", "token_usage_record")
_CONTEXT = ("turn_context", "world_state")  # Without these rows, Codex sends its instructions anew.

Row = tuple[int, int, Record]  # its offset, its size and its record


def kept_rows(draft: Draft[CodexSession]) -> Iterator[tuple[int, Record]]:
    """Each record of the new thread, with its offset in the old one."""
    on_chain = set(draft.chain)
    sent = {*draft.rows, *(row for row in draft.chain if row.kind == ATTACHMENT and row not in draft.omitted)}
    by_start = {row.start: row for row in draft.session.entries}
    for (start, size, record), is_shown in _with_visibility(draft, by_start):
        if (row := by_start.get(start)) and row.kind == BOUNDARY:
            if row in on_chain and _keep_only(sent, record["payload"], row, draft.session):
                yield start, record
        elif row:
            if row in sent:
                yield start, record
        elif _is_worth_keeping(draft, (start, size, record), is_shown):
            yield start, record


def _with_visibility(draft: Draft[CodexSession], by_start: dict[int, Entry]) -> Iterator[tuple[Row, bool]]:
    """Each row, and whether its turn stays in the view. A turn's opening rows wait for its first message.

    `--fit` can also cut between the steps of a turn, so an event that shows a step's first reply waits for that reply.
    """
    shown, is_shown = _shown_entries(draft), not draft.omitted
    waiting: list[Row] = []
    is_between_steps = False
    for start, size, record in _rows_up_to_the_end(draft):
        if _opens_a_turn(record):
            yield from ((each, is_shown) for each in waiting)
            waiting = [(start, size, record)]
            continue
        row = by_start.get(start)
        is_message = row is not None and row.kind not in (ATTACHMENT, BOUNDARY) and row not in draft.session.rollbacks
        if not is_message and (waiting or (is_between_steps and _shows_a_reply(record))):
            waiting.append((start, size, record))
            continue
        is_shown = row in shown if is_message else is_shown
        if row and is_message:
            is_between_steps = bool(draft.omitted) and row.kind != REPLY
        yield from ((each, is_shown) for each in (*waiting, (start, size, record)))
        waiting = []
    yield from ((each, is_shown) for each in waiting)


def _shown_entries(draft: Draft[CodexSession]) -> set[Entry]:
    """The chain and, unless its oldest turns go too, all that its compactions replaced."""
    shown = set(draft.chain).difference(draft.omitted)
    by_id = {row.id: row for row in draft.session.entries}
    row = None if draft.omitted else draft.chain[0]
    while row := row and (draft.session.replaced.get(row) or by_id.get(row.parent or "")):
        shown.add(row)
    return shown


def _rows_up_to_the_end(draft: Draft[CodexSession]) -> Iterator[Row]:
    """The rollout as it stood at the end of the last turn wanted. Superseded compactions are not even read."""
    session, on_chain = draft.session, set(draft.chain)
    end = draft.chain[-1].end
    stop = next((row.start for row in session.entries if row.start >= end and not row.flags & KEPT), None)
    skipped = [(each.row.start, each.row.end) for each in session.compactions if each.row not in on_chain]
    offset, size = 0, session.source.size
    for until, after in (*skipped, (size, size)):
        stretch = SplicedSource(session.source, [(0, offset, b""), (until, size, b"")])
        for _, at, raw, record, _ in read_rows(stretch, [], is_row):
            start = offset + at
            if stop is not None and start >= end and (start >= stop or _opens_a_turn(record)):
                return
            if isinstance(record.get("payload"), dict) and record.get("type") != "session_meta":
                yield start, len(raw), record
        offset = after


def _opens_a_turn(record: Record) -> bool:
    payload = record.get("payload")
    return isinstance(payload, dict) and payload.get("type") == "task_started"


def _shows_a_reply(record: Record) -> bool:
    event = record["payload"]
    return string(dig(event, "item", "type") or event.get("type")) in ("agent_message", "AgentMessage")


def _keep_only(sent: set[Entry], compaction: Record, row: Entry, session: CodexSession) -> bool:
    """Take the items that are no longer wanted out of a compaction. Returns whether any item is left."""
    inside = session.entries_between(row.start + 1, row.end)
    gone = {int(each.id.rpartition(".")[2]) for each in inside if each not in sent}
    for key in ("replacement_history", "replacement_history_metadata"):
        if gone and key in compaction and isinstance(compaction[key], list):
            compaction[key] = [item for at, item in enumerate(compaction[key]) if at not in gone]
    return bool(array(compaction.get("replacement_history")))


def _is_worth_keeping(draft: Draft[CodexSession], row: Row, is_shown: bool) -> bool:
    """Whether to keep a row that has no entry. A kept row loses its error, and bulk that the model does not get."""
    start, size, record = row
    payload, is_event = record["payload"], record.get("type") == "event_msg"
    type_, is_replaced = string((payload if is_event else record).get("type")), start < draft.chain[0].start
    if type_ == "thread_settings_applied":
        return True
    if is_event and (type_ == "error" or (type_ == "task_complete" and payload.pop("error", None))):
        draft.tally.add(ERRORS, size)
    if type_ == "compacted" or (type_ == "response_item" and is_replaced) or not is_shown:
        draft.tally.add(BOOKKEEPING, size)
        return False
    if (draft.is_fitted and type_ in _COUNTS) or (draft.omitted and type_ in _CONTEXT):
        return False
    if is_event and size > _LONGEST_SHOWN and (is_replaced or draft.is_fitted):
        record["payload"] = _lightened(payload, draft)
    return type_ != "error"


def _lightened(value: Any, draft: Draft[CodexSession]) -> Any:
    """Long output is cut short, and a picture goes altogether. The text of a message stays whole."""
    if isinstance(value, dict):
        return {key: inner if key in ("text", "message") else _lightened(inner, draft) for key, inner in value.items()}
    if isinstance(value, list):
        return [_lightened(inner, draft) for inner in value]
    if not isinstance(value, str) or len(value) <= _LONGEST_SHOWN:
        return value
    kept = "" if value.startswith("data:") or " " not in value else f"{value[:2000]}\n[The rest was left out here.]"
    draft.tally.add("pictures and long outputs in the history view", len(value) - len(kept))
    return kept
