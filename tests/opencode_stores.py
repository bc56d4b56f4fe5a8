"""Invented OpenCode sessions, and the three stores that may hold them."""

import json
import sqlite3
import struct
from base64 import b64encode
from contextlib import closing
from copy import deepcopy
from pathlib import Path

from support import report, write

ID = "ses_0123456789abSample00000001"
START = 1_760_000_000_000
TOKENS = {"input": 100, "output": 10, "reasoning": 0, "cache": {"read": 0, "write": 0}}

_SESSION_COLUMNS = """
    id text PRIMARY KEY, project_id text, parent_id text, slug text, directory text, title text, version text,
    tokens_output integer, revert text, permission text, time_created integer, time_updated integer
"""
SCHEMA = f"""
CREATE TABLE session ({_SESSION_COLUMNS});
CREATE TABLE message (id text PRIMARY KEY, session_id text, time_created integer, data text);
CREATE INDEX message_session ON message (session_id, time_created, id);
CREATE TABLE part (id text PRIMARY KEY, message_id text, session_id text, data text);
CREATE INDEX part_message ON part (message_id, id);
CREATE INDEX part_session ON part (session_id);
CREATE TABLE event (aggregate_id text, seq integer, type text, data text);
CREATE UNIQUE INDEX event_session ON event (aggregate_id, seq);
CREATE TABLE event_sequence (aggregate_id text PRIMARY KEY, seq integer);
CREATE TABLE account (id text, access_token text);
CREATE TABLE control_account (email text, access_token text);
CREATE TABLE credential (id text, value text);
CREATE TABLE session_share (session_id text, secret text);
"""
SCHEMA_2 = f"""
CREATE TABLE session_v2 ({_SESSION_COLUMNS});
CREATE TABLE session_message (id text PRIMARY KEY, session_id text, type text, seq integer, time_created, data text);
CREATE INDEX session_message_session ON session_message (session_id, seq);
CREATE TABLE session_part (message_id text, session_id text, ordinal integer, data text);
CREATE TABLE blob (hash text PRIMARY KEY, data blob);
"""


def png(width=8):
    return b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII5B", 13, b"IHDR", width, 8, 8, 0, 0, 0, 0) + bytes(4)


def image(data=None):
    return {"type": "file", "mime": "image/png", "url": f"data:image/png;base64,{b64encode(data or png()).decode()}"}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def thinking(words):
    return {"type": "reasoning", "text": words, "time": {"start": 1}, "metadata": {"anthropic": {"signature": "c2ln"}}}


def tool(output="the file", id="toolu_1", **fields):
    state = {"status": "completed", "input": {"path": "a"}, "output": output, "title": "a", "metadata": {}}
    state |= {"time": {"start": 1, "end": 2}, **fields}
    return {"type": "tool", "tool": "read", "callID": id, "state": {k: v for k, v in state.items() if v is not None}}


def _parts(parts):
    return [text(part) if isinstance(part, str) else part for part in parts]


def prompt(*parts):
    model = {"providerID": "anthropic", "modelID": "claude-sonnet-4-6"}
    return {"role": "user", "agent": "build", "model": model, "parts": _parts(parts)}


def reply(*parts, **fields):
    end = {"type": "step-finish", "reason": "stop", "cost": 0, "tokens": TOKENS}
    finish = "tool-calls" if any(isinstance(part, dict) and part["type"] == "tool" for part in parts) else "stop"
    facts = {"providerID": "anthropic", "modelID": "claude-sonnet-4-6", "mode": "build", "agent": "build", "cost": 0}
    facts |= {"path": {"cwd": "/shop", "root": "/shop"}, "tokens": TOKENS, "finish": finish}
    return {"role": "assistant", **facts, "parts": [{"type": "step-start"}, *_parts(parts), end], **fields}


def refusal(words="messages.3: bad content", status=400):
    error = {"name": "APIError", "data": {"message": words, "statusCode": status, "isRetryable": False}}
    return reply(error=error) | {"parts": []}


def compaction(*summary, tail=None):
    """`tail` is the number of the first message that is kept, counted from 1."""
    part = {"type": "compaction", "auto": True} | ({"tail_start_id": message_id(tail)} if tail else {})
    return [prompt(part), reply(*summary, summary=True)]


def turns(*numbers):
    return [message for number in numbers for message in (prompt(f"ask {number}"), reply(f"answer {number}"))]


def with_tool(part):
    return [*turns(1), prompt("ask 2"), reply(part), reply("answer 2")]


def message_id(number, session=ID):
    return f"msg_{number:04}{session[-4:]}"


def numbered(messages, session=ID):
    """Each message as its fields and its parts, with the ids, the time and the parent that the client would give."""
    parent = None
    for number, message in enumerate(map(deepcopy, messages), 1):
        id, parts = message_id(number, session), message.pop("parts")
        parent = id if message["role"] == "user" else parent
        links = {"parentID": parent} if message["role"] == "assistant" else {}
        info = {"id": id, "sessionID": session, "time": {"created": START + 1000 * number}, **links, **message}
        ids = ({"id": f"prt{id[3:]}{at}", "sessionID": session, "messageID": id} for at in range(len(parts)))
        yield {k: v for k, v in info.items() if v is not None}, [a | b for a, b in zip(ids, parts, strict=True)]


def data_folder():
    return Path.home() / ".local/share/opencode"


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def _data(row):
    return json.dumps({key: value for key, value in row.items() if key not in ("id", "sessionID", "messageID")})


def _insert(connection, table, **row):
    connection.execute(f"INSERT INTO {table} ({','.join(row)}) VALUES ({','.join('?' * len(row))})", [*row.values()])


def _open(path, table, schema):
    path = Path(path or data_folder() / "opencode.db")
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA synchronous = OFF")
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchall():
        connection.executescript(f"BEGIN; {schema} COMMIT;")
    return path, connection


def _session_row(id, columns):
    row = {"id": id, "project_id": "global", "slug": "calm-river", "directory": str(Path.cwd()), "title": "Sample"}
    return row | {"version": "1.19.5", "time_created": START, "time_updated": START + 60_000, **columns}


def database(messages, id=ID, path=None, logged=True, **columns):
    """Add a session to version 1's tables, and give the database's path."""
    path, connection = _open(path, "session", SCHEMA)
    with closing(connection), connection:
        spent = sum(message.get("tokens", {}).get("output", 0) for message in messages)
        row = _session_row(id, {"tokens_output": spent, **columns})
        _insert(connection, "session", **row)
        events = [("session.created.1", {"info": {"id": id, "title": row["title"], "directory": row["directory"]}})]
        for info, parts in numbered(messages, id):
            time = info["time"]["created"]
            _insert(connection, "message", id=info["id"], session_id=id, time_created=time, data=_data(info))
            for part in parts:
                _insert(connection, "part", id=part["id"], message_id=info["id"], session_id=id, data=_data(part))
            events += [("message.updated.1", {"info": info})]
            events += [("message.part.updated.1", {"part": part}) for part in parts]
        for seq, (type_, data) in enumerate(events if logged else ()):
            _insert(connection, "event", aggregate_id=id, seq=seq, type=type_, data=json.dumps(data))
        _insert(connection, "event_sequence", aggregate_id=id, seq=len(events) - 1)
    return path


def user_2(words, **fields):
    return {"type": "user", "text": words, **fields}


def reply_2(*content, **fields):
    model = {"id": "claude-sonnet-4-6", "providerID": "anthropic"}
    return {"type": "assistant", "agent": "build", "model": model, "content": _parts(content), **fields}


def turns_2(*numbers):
    return [message for number in numbers for message in (user_2(f"ask {number}"), reply_2(f"answer {number}"))]


def database_2(messages, id=ID, first=1, **columns):
    """Add a session to version 2's tables. `first` is the number of its first message."""
    path, connection = _open(None, "session_v2", SCHEMA_2)
    with closing(connection), connection:
        _insert(connection, "session_v2", **_session_row(id, {"version": "2.2.5", **columns}))
        for number, message in enumerate(messages, first):
            time = START + 1000 * number
            data = {"time": {"created": time}, **{key: value for key, value in message.items() if key != "type"}}
            row = {"id": message_id(number, id), "session_id": id, "type": message["type"], "seq": number}
            _insert(connection, "session_message", **row, time_created=time, data=json.dumps(data))
    return path


def tree(messages, id=ID, **fields):
    """Add a session to the files of the releases before 1.2, and give the path of the session's own file."""
    storage = data_folder() / "storage"
    for info, parts in numbered(messages, id):
        write(storage / "message" / id / f"{info['id']}.json", json.dumps(info, indent=2))
        for part in parts:
            write(storage / "part" / info["id"] / f"{part['id']}.json", json.dumps(part, indent=2))
    info = {"id": id, "version": "1.1.65", "projectID": "global", "directory": str(Path.cwd()), "title": "Old sample"}
    info |= {"time": {"created": START, "updated": START + 60_000}, **fields}
    return write(storage / "session/global" / f"{id}.json", json.dumps(info, indent=2))


def said(*session, only="resumed"):
    """The text of each message with this status."""
    return [message["text"] for message in report("export", *session, "--only", only)["messages"]]


def rescued(*arguments):
    """The path of the document that `rescue` writes, and the document."""
    path = report("rescue", *arguments)["path"]
    return path, json.loads(Path(path).read_bytes())
