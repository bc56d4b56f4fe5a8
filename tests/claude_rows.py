"""Claude Code sessions written row by row. A row's number gives it its id, its time and its text."""

import base64
import json
import struct
import zlib
from datetime import UTC, datetime, timedelta

from support import report, write

SESSION = "7d1f3c52-90aa-4c1e-b7e3-5a2c8f604d19"
_START = datetime(2026, 5, 4, 9, tzinfo=UTC)


def id_of(number):
    return number and f"{number:08d}-5b1c-4e7a-9d30-c4f2a81e6b57"


def row(number, parent, type, at=None, **fields):
    """`at` is in seconds; rows are ten seconds apart unless it is given."""
    time = _START + timedelta(seconds=10 * number if at is None else at)
    stamp = time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    link = {"parentUuid": id_of(parent), "isSidechain": False, "type": type}
    return {**link, **fields, "uuid": id_of(number), "timestamp": stamp, "cwd": "/home/dev/shop"}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def user(number, parent, content=None, **fields):
    content = f"Question {number}" if content is None else content
    return row(number, parent, "user", message={"role": "user", "content": content}, **fields)


def reply(number, parent, *blocks, of=None, model="claude-sonnet-4-6", **fields):
    """`of` is the first row of the reply that this row goes on with."""
    message = {"id": f"msg_{of or number}", "role": "assistant", "model": model}
    content = list(blocks) or [text(f"Answer {number}")]
    return row(number, parent, "assistant", message={**message, "content": content}, **fields)


def tool_use(number, **fields):
    return {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {"command": "ls"}, **fields}


def call(number, parent, **fields):
    return reply(number, parent, tool_use(number), **fields)


def result(number, parent, content=None, id=None, **fields):
    block = {"type": "tool_result", "tool_use_id": id or f"toolu_{parent}", "content": content or f"Output {number}"}
    return user(number, parent, [block], **fields)


def progress(number, parent, kind="hook_progress", **fields):
    return row(number, parent, "progress", data={"type": kind}, **fields)


def system(number, parent, subtype="turn_duration", **fields):
    return row(number, parent, "system", subtype=subtype, **fields)


def api_error(number, parent, words, **fields):
    block = text(f"API Error: 400 {words}")
    return reply(number, parent, block, model="<synthetic>", isApiErrorMessage=True, **fields)


def pointer(number, **fields):
    return {"type": "last-prompt", "leafUuid": id_of(number), **fields}


def compaction(number, segment=(), listed=(), **fields):
    """The boundary and its summary, which is the next row."""
    metadata, anchor = {"trigger": "auto"}, id_of(number + 1)
    if segment:
        head, tail = map(id_of, segment)
        metadata["preservedSegment"] = {"headUuid": head, "anchorUuid": anchor, "tailUuid": tail}
    if listed:
        metadata["preservedMessages"] = {"anchorUuid": anchor, "uuids": list(map(id_of, listed))}
    boundary = system(number, None, "compact_boundary", compactMetadata=metadata, **fields)
    return [boundary, user(number + 1, number, f"Summary {number + 1}", isCompactSummary=True)]


def turns(first, last):
    """Prompts and answers in one chain, under the row before `first`."""
    return [(user, reply)[(number - first) % 2](number, number - 1 or None) for number in range(first, last + 1)]


def png(width, height, padding=0):
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes((width + 1) * height)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"") + bytes(padding)


def media(data, media_type="image/png"):
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    return {"type": "document" if media_type == "application/pdf" else "image", "source": source}


def line(record, version):
    if isinstance(record, bytes):
        return record
    written_by = {"version": version} if version and "uuid" in record else {}
    return json.dumps({**record, "sessionId": SESSION, **written_by}, separators=(",", ":")).encode() + b"\n"


def saved(rows, version="2.1.81"):
    return write("session.jsonl", b"".join(line(record, version) for record in rows))


def loaded(path, client):
    """The numbers of the rows that the release loads."""
    entries = report("show", path, "--client", client)["entries"]
    return sorted({int(entry["id"][:8]) for entry in entries if entry["status"] == "resumed"})
