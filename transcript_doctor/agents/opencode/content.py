"""What a message says, as blocks. A tool's call and its result are one part, so a reply has the blocks of both.

Where a rescue has replaced a file with a note, a text part stands in the list of files. Such a note counts as the end
of the text that the file came with, and `fold_notes` moves it there.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ...core.blocks import Block, Role, as_json
from ...storage import salvage
from ...values import JsonPath, Record, array, dig, mapping, string

CLEARED = "[Old tool result content cleared]"  # what the client sends for an output that it has pruned

_SENT_AS_TEXT = ("text/plain", "application/x-directory")  # The client adds a text part for such a file.


def parts_of(message: Record) -> list[Record]:
    """The parts of a message of generation 1, or the content of a reply of generation 2."""
    return [part for part in array(message.get("parts", message.get("content"))) if isinstance(part, dict)]


def is_finished_summary(message: Record) -> bool:
    is_summary = message.get("role") == "assistant" and message.get("summary")
    return bool(is_summary and message.get("finish") and not message.get("error"))


def was_refused(message: Record) -> bool:
    """Whether a reply records an error, and the client sends nothing of it."""
    if not message.get("error") or "assistant" not in (message.get("role"), message.get("type")):
        return False
    has_content = any(part.get("type") not in ("step-start", "reasoning") for part in parts_of(message))
    return not has_content or ("role" in message and dig(message, "error", "name") != "MessageAbortedError")


def arguments_of(state: Record) -> Record:
    """A call's input as the object that every API demands. Any other value is parsed or wrapped, and so is not lost."""
    value = state.get("input")
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = salvage.parse(value.encode(errors="replace"))
    return value if isinstance(value, dict) else {"input": value} if value else {}


def blocks_of(message: Record) -> list[Block]:
    if "parts" in message:
        return list(_in_parts(message, "parts", "assistant" if message.get("role") == "assistant" else "user"))
    type_ = message.get("type")
    if type_ == "assistant":
        return list(_in_parts(message, "content", "assistant"))
    if type_ == "user":
        return list(_with_files(Block("text", "user", string(message.get("text")), ("text",)), message, (), "files"))
    if type_ == "compaction":
        return list(_in_compaction(message))
    if type_ == "shell":
        command = Block("text", "user", string(message.get("command")), ("command",))
        output = string(dig(message, "output", "output"))
        return [command, Block("result", "tool", output, ("output", "output"))] if output else [command]
    return [Block("text", "system", message["text"], ("text",))] if isinstance(message.get("text"), str) else []


def _in_compaction(message: Record) -> Iterator[Block]:
    if summary := string(message.get("summary")):
        yield Block("text", "assistant", summary, ("summary",))
    elif dig(message, "native", "messages"):
        yield Block("media", "assistant", "", ("native",), "encrypted summary")
    # For a session that it copied from version 1, the client keeps the last turns as text beside the summary.
    if (recent := string(dig(message, "metadata", "recent"))) and not dig(message, "metadata", "keepID"):
        yield Block("text", "assistant", recent, ("metadata", "recent"))


def _in_parts(message: Record, key: str, role: Role) -> Iterator[Block]:
    for at, part in enumerate(array(message.get(key))):
        type_, path = dig(part, "type"), (key, at)
        if type_ == "text" and isinstance(part.get("text"), str) and part.get("ignored") is not True:
            yield Block("text", role, part["text"], (*path, "text"))
        elif type_ == "reasoning" and isinstance(part.get("text"), str):
            yield Block("thinking", role, part["text"], (*path, "text"))
        elif type_ == "subtask" and isinstance(part.get("prompt"), str):
            yield Block("text", role, part["prompt"], (*path, "prompt"))
        elif type_ == "file" and part.get("mime") not in _SENT_AS_TEXT:
            yield from _file(part, role, path)
        elif type_ == "tool":
            yield from _tool(part, path)


def _tool(part: Record, path: JsonPath) -> Iterator[Block]:
    state, id = mapping(part.get("state")), string(part.get("callID", part.get("id")))
    name = string(part.get("tool", part.get("name")))
    yield Block("call", "assistant", as_json(arguments_of(state)), path, name, id)
    path, status = (*path, "state"), state.get("status")
    if status == "error":
        keys = ("error", "message") if isinstance(state.get("error"), dict) else ("error",)
        if text := string(dig(state, *keys)):
            yield Block("result", "tool", text, (*path, *keys), call=id)
    elif status == "completed" and dig(state, "time", "compacted"):
        yield Block("result", "tool", CLEARED, path, call=id)
    elif status == "completed" and "content" not in state:
        output = Block("result", "tool", output_of(state), path, call=id)
        yield from _with_files(output, state, path, "attachments")
    for at, piece in enumerate(array(state.get("content")) if status in ("completed", "error") else ()):
        if is_note(piece):
            yield Block("result", "tool", piece["text"], (*path, "content", at, "text"), call=id)
        else:
            yield from _file(piece, "tool", (*path, "content", at), id)


def output_of(state: Record) -> str:
    return "" if state.get("output") is None else as_json(state["output"])


def _with_files(text: Block, holder: Record, path: JsonPath, key: str) -> Iterator[Block]:
    files = array(holder.get(key))
    if whole := _with_notes(text.text, files):
        yield text._replace(text=whole)
    for at, file in enumerate(files):
        yield from _file(file, text.role, (*path, key, at), text.call)


def _file(file: object, role: Role, path: JsonPath, call: str = "") -> Iterator[Block]:
    """The block's path leads to the file's data, since the ids beside the data change in a rescue."""
    if key := next((key for key in ("url", "uri", "data") if string(dig(file, key))), None):
        yield Block("media", role, "", (*path, key), string(dig(file, "mime")), call)


def note(text: str) -> Record:
    return {"type": "text", "text": text}


def is_note(file: object) -> bool:
    return dig(file, "type") == "text" and isinstance(dig(file, "text"), str)


def _with_notes(text: str, files: list[Record]) -> str:
    return "\n".join(filter(None, [text, *(file["text"] for file in files if is_note(file))]))


def fold_notes(holder: Record, text_key: str, files_key: str) -> None:
    """Move the notes among the files to the end of the text."""
    if files := array(holder.get(files_key)):
        holder[text_key] = _with_notes(string(holder.get(text_key)), files)
        holder[files_key] = [file for file in files if isinstance(file, dict) and not is_note(file)]
