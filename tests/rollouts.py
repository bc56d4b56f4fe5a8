"""Invented Codex rollouts, and the folder and databases around them. Codex 0.177.3 resumes what these build."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

TIME = "2026-03-22T10:00:00.000Z"
THREAD, FORK, SEGMENT = (f"019d1500-0000-7000-8000-00000000000{n}" for n in "abc")


def row(type_, /, **payload):
    return {"timestamp": TIME, "type": type_, "payload": payload}


def item(type_, **fields):
    return row("response_item", type=type_, **fields)


def event(type_, **fields):
    return row("event_msg", type=type_, **fields)


def header(id=THREAD, **fields):
    usual = {"timestamp": TIME, "cwd": "/home/dev/shop", "originator": "shell", "cli_version": "0.177.3"}
    return row("session_meta", id=id, **usual | fields)


def user(text, **fields):
    return item("message", role="user", content=[{"type": "input_text", "text": text}], **fields)


def assistant(text, **fields):
    return item("message", role="assistant", content=[{"type": "output_text", "text": text}], **fields)


def reasoning(text, **fields):
    return item("reasoning", summary=[{"type": "summary_text", "text": text}], **fields)


def call(name="shell", arguments="{}", output="3 passed", **fields):
    return [
        item("function_call", name=name, arguments=arguments, call_id="call_1", **fields),
        item("function_call_output", call_id="call_1", output=output),
    ]


def compacted(*kept, **fields):
    return row("compacted", **{"message": "", "replacement_history": [each["payload"] for each in kept]} | fields)


def shown(turn_id, type_, part):
    message = {"type": type_, "id": f"{turn_id}-{type_}", "content": [part]}
    return event("item_completed", thread_id=THREAD, turn_id=turn_id, item=message, completed_at_ms=1)


def turn(number, *work, refusal=""):
    """The prompt `ask N`, the work, and then the reply `answer N` or the server's refusal."""
    id, prompt, reply = f"turn{number}", f"ask {number}", f"answer {number}"
    opening = [
        event("task_started", turn_id=id),
        user(prompt),
        shown(id, "UserMessage", {"type": "text", "text": prompt}),
    ]
    if refusal:
        error = json.dumps({"error": {"type": "invalid_request_error", "message": refusal}})
        return [*opening, *work, event("task_complete", turn_id=id, error={"message": error})]
    answer = [shown(id, "AgentMessage", {"type": "Text", "text": reply}), assistant(reply)]
    return [*opening, *work, *answer, event("task_complete", turn_id=id)]


def lines(*rows):
    return [json.dumps(each, separators=(",", ":")).encode() + b"\n" for each in rows]


def numbered(*rows, first=0):
    return lines(*({"timestamp": TIME, "ordinal": first + at, **each} for at, each in enumerate(rows)))


def legacy(*rows, **fields):
    return lines(header(**fields), *(each for each in rows if each["payload"].get("type") != "item_completed"))


def paginated(*rows, **fields):
    return numbered(header(history_mode="paginated", **fields), *rows)


def fork(inherited, *rows, id=FORK, of=THREAD, off_by=0):
    """A thread that goes on from those lines of another."""
    ordinal, size = json.loads(inherited[-1])["ordinal"] + 1, len(b"".join(inherited))
    base = {"thread_id": of, "end_ordinal_exclusive": ordinal, "end_byte_offset": size + off_by}
    return numbered(header(id, history_mode="paginated", history_base=base), *rows, first=ordinal)


def save(data, id=THREAD, home="codex", hour=10):
    path = Path(home, f"sessions/2026/03/22/rollout-2026-03-22T{hour}-00-00-{id}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(data))
    return path


def _table(path, name, columns, *rows):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA page_size = 512")
        database.execute("PRAGMA synchronous = OFF")
        database.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
        for each in rows:
            database.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(each))})", each)


def set_cursor(read, id=THREAD, home="codex", items=None):
    """Record that the history view has read those lines, and holds their items or else the given ones."""
    if items is None:
        items = [each.decode() for each in re.findall(rb'Message","id":"([^"]*)"', b"".join(read))]
    path, ordinal = Path(home, "thread_history_1.sqlite"), json.loads(read[-1])["ordinal"] + 1
    columns = "thread_id, next_rollout_byte_offset, next_rollout_ordinal"
    _table(path, "thread_history_projection_state", columns, (id, len(b"".join(read)), ordinal))
    _table(path, "thread_items", "thread_id, item_id", *((id, each) for each in items))


def set_index(rollout, id=THREAD, home="codex", provider="openai"):
    _table(Path(home, "state_5.sqlite"), "threads", "id, rollout_path, model_provider", (id, str(rollout), provider))
