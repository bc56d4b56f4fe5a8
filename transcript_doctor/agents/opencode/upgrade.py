"""Messages of generation 1 in the form of generation 2, whose `session import` takes no other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...values import Record, array, dig, mapping, string
from .assembly import created
from .content import CLEARED, arguments_of, is_finished_summary, parts_of, was_refused


def upgraded(messages: Sequence[Record]) -> Iterator[Record | None]:
    """One result for each message: None where generation 2 has nothing in its place."""
    compactions = {each["id"]: part for each in messages for part in parts_of(each) if part.get("type") == "compaction"}
    for message in messages:
        common = {"id": message["id"], "time": {"created": created(message)}}
        if message["id"] in compactions or was_refused(message):
            yield None
        elif is_finished_summary(message) and (request := compactions.get(string(message.get("parentID")))):
            kept = {"keepID": request["tail_start_id"]} if "tail_start_id" in request else {}
            summary = _joined(part for part in parts_of(message) if part.get("type") == "text")
            yield common | {"type": "compaction", "status": "completed", "summary": summary, "metadata": kept}
        else:
            yield common | (_reply(message) if message.get("role") == "assistant" else _prompt(message))


def _joined(parts: Iterator[Record]) -> str:
    return "\n\n".join(filter(None, (string(part.get("text")) for part in parts)))


def _prompt(message: Record) -> Record:
    parts = [part for part in parts_of(message) if not part.get("ignored")]
    files = [
        {"mime": part.get("mime"), "source": {"type": "inline"}, "data": url.partition(",")[2]}
        for part in parts
        if part.get("type") == "file" and (url := string(part.get("url"))).startswith("data:")
    ]
    text = _joined(part | {"text": part.get("text", part.get("prompt"))} for part in parts)
    if parts and not files and all(part.get("synthetic") for part in parts):
        return {"type": "synthetic", "text": text}
    return {"type": "user", "text": text, "files": files}


def _reply(message: Record) -> Record:
    model = {"id": message.get("modelID"), "providerID": message.get("providerID")}
    content = list(filter(None, (_content(part, created(message)) for part in parts_of(message))))
    facts: Record = {key: message[key] for key in ("finish", "cost", "tokens") if key in message}
    return {"type": "assistant", "agent": message.get("agent"), "model": model, "content": content, **facts}


def _content(part: Record, time: float) -> Record | None:
    type_ = part.get("type")
    if type_ in ("text", "reasoning"):
        # Generation 1 keeps a signature under the name of its provider, and generation 2 keeps it without that name.
        signed = next(iter(mapping(part.get("metadata")).values()), None) if type_ == "reasoning" else None
        return {"type": type_, "text": part.get("text"), **({"native": signed} if signed else {})}
    if type_ != "tool":
        return None
    state = mapping(part.get("state"))
    if state.get("status") == "completed":
        is_cleared = dig(state, "time", "compacted")
        content = [{"type": "text", "text": CLEARED if is_cleared else state.get("output")}]
        for file in () if is_cleared else array(state.get("attachments")):
            content.append({"type": "file", "uri": dig(file, "url"), "mime": dig(file, "mime")})
        outcome: Record = {"status": "completed", "content": content}
    else:
        error = {"type": "tool.execution", "message": string(state.get("error")) or "Tool execution was interrupted"}
        outcome = {"status": "error", "error": error}
    call = {"type": "tool", "id": part.get("callID"), "name": part.get("tool"), "time": {"created": time}}
    return call | {"state": {"input": arguments_of(state), **outcome}}
