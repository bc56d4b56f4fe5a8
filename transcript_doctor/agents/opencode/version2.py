"""A session in version 2's table `session_message`. What it lacks is taken from version 1's copy, if there is one."""

from __future__ import annotations

from base64 import b64encode
from bisect import bisect_right

from ...values import Record, array, dig, string
from .assembly import created, mark, parsed, surviving_text
from .conform import first_problem
from .shapes import MESSAGES
from .tables import Tables, number, text
from .upgrade import upgraded
from .version1 import stored_rows

_MEDIA_PREFIX = "media:"  # begins the address of a file in the table `blob`


def read_messages(tables: Tables, id: str, has_older_copy: bool) -> list[Record]:
    rows = sorted(
        tables.rows("session_message", "id type seq time_created data", "session_id", id),
        key=lambda row: number(row["seq"]),
    )
    streamed = _streamed_content(tables, id)
    messages = []
    for row in rows:
        own = {"id": text(row["id"]), "type": text(row["type"])}
        if (message := parsed(row["data"])) is None:
            message = _stand_in(own["type"], surviving_text(row["data"]), number(row.get("time_created")))
        else:
            message.pop("damage", None)
        if own["id"] in streamed and "content" in message:
            message["content"] = streamed[own["id"]]
        _put_media_inline(tables, message)
        messages.append({**own, **message, **own})
    return _with_older_copy(tables, id, messages) if has_older_copy else messages


def first_prompt(tables: Tables, id: str) -> str:
    query = "SELECT data FROM session_message WHERE session_id = ? AND type = 'user' ORDER BY seq LIMIT 1"
    return "".join(string(dig(parsed(data), "text")) for (data,) in tables.evidence(query, id) or ())


def _stand_in(type_: str, remains: str, time: float) -> Record:
    content = {"content": [{"type": "text", "text": remains}]} if type_ == "assistant" else {"text": remains}
    message = {"time": {"created": time}, **content}
    mark(message, "unreadable", "incomplete")
    return message


def _streamed_content(tables: Tables, id: str) -> dict[str, list[Record]]:
    """The content of the replies that keep it in `session_part`, as a reply does while it is being written."""
    content: dict[str, list[Record]] = {}
    if tables.has("session_part", "message_id", "session_id", "ordinal", "data"):
        rows = tables.rows("session_part", "message_id ordinal data", "session_id", id)
        for row in sorted(rows, key=lambda row: number(row["ordinal"])):
            part = parsed(row["data"]) or {"type": "text", "text": surviving_text(row["data"])}
            content.setdefault(text(row["message_id"]), []).append(part)
    return content


def _put_media_inline(tables: Tables, message: Record) -> None:
    """An import takes no address of a blob. For a blob that is gone, the client sends a note, and so do we."""
    results = (array(dig(part, "state", "content")) for part in array(message.get("content")))
    for files in (array(message.get("files")), *results):
        for at, file in enumerate(files):
            if (address := string(dig(file, "uri"))).startswith(_MEDIA_PREFIX):
                blobs = tables.evidence("SELECT data FROM blob WHERE hash = ?", address.removeprefix(_MEDIA_PREFIX))
                if not blobs or not isinstance(blobs[0][0], bytes):
                    files[at] = {"type": "text", "text": f"[media unavailable: {string(file.get('mime'))}]"}
                elif file.get("type") == "file":
                    file["uri"] = f"data:{string(file.get('mime'))};base64,{b64encode(blobs[0][0]).decode()}"
                else:
                    del file["uri"]
                    file["data"] = b64encode(blobs[0][0]).decode()


def _with_older_copy(tables: Tables, id: str, messages: list[Record]) -> list[Record]:
    """Add the messages that version 2 refused when it copied the session, and mend rows that have since been damaged.

    A sound message that only version 1 has was either written there later, or undone in version 2, so it stays out.
    """
    places = {message["id"]: at for at, message in enumerate(messages)}
    unreadable = {message["id"] for message in messages if "damage" in message}
    older_ids = {text(each) for (each,) in tables.evidence("SELECT id FROM message WHERE session_id = ?", id) or ()}
    if not (older_ids - places.keys() or unreadable):
        return messages
    older = stored_rows(tables, id).records()
    refused = {each["id"] for each in older if "damage" in each or first_problem(each | {"parts": []}, MESSAGES[1])}
    refused -= places.keys()
    refused |= {each["id"] for each in older if string(each.get("parentID")) in refused}  # A turn goes as a whole.
    wanted = (older_ids if "session_message" in tables.damaged else refused) - places.keys()
    dropped = []
    for message in filter(None, upgraded(older)):
        if message["id"] in unreadable:
            mark(message, "unreadable")
            messages[places[message["id"]]] = message
        elif message["id"] in wanted and message["type"] != "compaction":
            mark(message, "dropped" if message["id"] in refused else "missing", "unsent")
            dropped.append(message)
    for message in dropped:
        messages.insert(bisect_right(messages, created(message), key=created), message)
    return messages
