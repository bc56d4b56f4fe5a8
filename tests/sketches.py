"""Small Claude Code transcripts from a sketch, so that a test shows the shape that it is about.

Rows are separated by commas. A row's name is its id and its text, and its first letter is its kind:

    U prompt   A reply   K thinking   C call   R result (R1 answers C1)   F failed request   X /clear
    V the caveat before a local command
    B compaction boundary   S its summary   P progress   L late system row   E api_error   T attachment   M /model

`<NAME` gives the parent, which is otherwise the row before; `<null` gives none. `torn` and `zeroed` spoil the line.
Options are `tokens=`, `time=` (seconds or `none`; rows are otherwise ten apart), `session=`, `version=`, `reply=` (the
id that the rows of one reply share), `held=` (the client's count of messages), `keeps=` (the rows that a boundary keeps
below the summary `S`, joined by `+`), `text=`, `id=` and `side`.
"""

from conversations import dumps

from transcript_doctor.values import timestamp

START = 1_774_173_600


def sketch(rows, **defaults):
    lines, previous = [], None
    for number, row in enumerate(rows.split(","), 1):
        name, *words = row.split()
        options = {"time": 10 * number, "session": "shop", "version": "2.1.81", "text": name, "id": name, **defaults}
        options |= dict(word.partition("=")[::2] for word in words)
        parent = next((word[1:] for word in words if word.startswith("<")), None if name[0] == "B" else previous)
        lines.append(_spoiled(dumps(_record(name, None if parent == "null" else parent, options)), options))
        previous = options["id"]
    return b"".join(lines)


def _spoiled(line, options):
    if "zeroed" in options:
        return line[:50] + bytes(len(line) - 60) + line[-10:]
    return line[:50] + b"\n" if "torn" in options else line


def _record(name, parent, options):
    return {
        "parentUuid": parent,
        "isSidechain": "side" in options,
        **_body(name, options),
        "uuid": options["id"],
        "timestamp": "" if options["time"] == "none" else timestamp(START + float(options["time"])),
        "userType": "external",
        "sessionId": options["session"],
        "version": options["version"],
    }


def _keeping(names):
    if not names:
        return {}
    kept = names.split("+")
    segment = {"headUuid": kept[0], "anchorUuid": "S", "tailUuid": kept[-1]}
    return {"compactMetadata": {"preservedSegment": segment, "preservedMessages": {"anchorUuid": "S", "uuids": kept}}}


def _body(name, options):
    text, call = options["text"], f"toolu_{name[1:]}"

    def user(content, **fields):
        return {"type": "user", "message": {"role": "user", "content": content}, **fields}

    def reply(block, **fields):
        usage = {"input_tokens": int(options.get("tokens", 0))}
        message = {"id": options.get("reply", name), "role": "assistant", "content": [block], "usage": usage}
        return {"type": "assistant", "message": message, **fields}

    return {
        "U": user(text),
        "S": user(text, isCompactSummary=True),
        "X": user("<command-name>/clear</command-name>"),
        "V": user("<local-command-caveat>Do not respond</local-command-caveat>", isMeta=True),
        "M": user("<command-name>/model</command-name>"),
        "R": user([{"type": "tool_result", "tool_use_id": call, "content": text}]),
        "A": reply({"type": "text", "text": text}),
        "K": reply({"type": "thinking", "thinking": text, "signature": "c2ln"}),
        "C": reply({"type": "tool_use", "id": call, "name": "Bash", "input": {"command": text}}),
        "F": reply({"type": "text", "text": "API Error: 529 Overloaded"}, isApiErrorMessage=True),
        "B": {"type": "system", "subtype": "compact_boundary", **_keeping(options.get("keeps"))},
        "L": {"type": "system", "subtype": "turn_duration", "messageCount": int(options.get("held", 0))},
        "E": {"type": "system", "subtype": "api_error"},
        "P": {"type": "progress", "data": {"type": options.get("data", "hook_progress")}},
        "T": {"type": "attachment", "attachment": {"type": "date_change", "newDate": "2026-03-22"}},
    }[name[0]]
