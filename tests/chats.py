"""Invented sessions of Qwen Code, Gemini CLI, Copilot CLI and Codex. Each knows what its client ought to resume."""

import json
import re
from uuid import UUID

import rollouts
from support import report, write

MARKER = re.compile(r"\b[UAPRS]\d\d+-word\b")
PROJECT = "/home/ada/kiln"
SESSION = "7c1e44aa-52b0-4c3e-9d21-0f6a8be3d915"


def encode(row):
    return (
        row if isinstance(row, bytes) else json.dumps(row, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"
    )


def exported(path, only="resumed"):
    messages = report("export", path, "--only", only)["messages"]
    return MARKER.findall(" ".join(message["text"] for message in messages))


class Chat:
    """`rows` holds records, or bytes where they are damaged. `live` holds the markers that ought to be sent."""

    def __init__(self, project=PROJECT):
        self.project, self.rows, self.live = project, [], []
        self.turns = []  # for each that can be rewound, its prompt's row and how much was live before it
        self.ids = self.markers = 0
        self.begin()

    def new_id(self):
        self.ids += 1
        return str(UUID(int=(0xA0000000 + self.ids << 96) + self.ids, version=4))

    def time(self):
        return f"2026-03-01T{9 + len(self.rows) // 60:02}:{len(self.rows) % 60:02}:00.000Z"

    def say(self, letter):
        self.markers += 1
        self.live.append(f"{letter}{self.markers:02}-word")
        return self.live[-1]

    def tokens(self):
        return 1000 + 100 * len(self.live)

    def add(self, row):
        self.rows.append(row)
        return row

    def turn(self, calls=0):
        before = len(self.live)
        self.turns.append((self.prompt(self.say("U")), before))
        if calls:
            self.use_tools(self.say("P"), [f"call_{self.markers}_{number}" for number in range(calls)])
        self.reply(self.say("A"))
        return self

    def rewind(self, turns=1):
        prompt, kept = self.turns[-turns]
        discarded = self.live[kept:]
        del self.turns[-turns:], self.live[kept:]
        self.write_rewind(prompt, discarded)
        return self

    def compress(self):
        self.live, self.turns = [marker for marker in self.live if marker[0] in self.kept_by_summary], []
        self.write_summary(self.say("S"))
        return self

    def at(self, text, last=False):
        """The index of the first or last row that holds the text."""
        found = [at for at, row in enumerate(self.rows) if text.encode() in encode(row)]
        return found[-1 if last else 0]

    def row(self, text):
        return self.rows[self.at(text)]

    def bytes(self):
        return b"".join(map(encode, self.rows))

    def save(self, top="."):
        return write(f"{top}/{self.path}", self.bytes())

    # Damage that loses no text

    def glue(self, at):
        self.rows[at] = encode(self.rows[at]).rstrip(b"\n")

    def put_nuls_before(self, at):
        self.rows[at] = b"\0" * 24 + encode(self.rows[at])

    def write_twice_torn(self, at):
        self.rows[at] = encode(self.rows[at])[:14] + encode(self.rows[at])

    def break_string(self, at):
        self.rows[at] = encode(self.rows[at]).replace(b"-word", b"-word\nmore", 1)

    def paste_separator(self, at):
        self.rows[at] = encode(self.rows[at]).replace(b"-word", "-word\u2028more".encode(), 1)

    def tear(self, at, length=60):
        self.rows[at] = encode(self.rows[at])[:length] + b"\n"


class Qwen(Chat):
    path = f".qwen/projects/-home-ada-kiln/chats/{SESSION}.jsonl"
    kept_by_summary = ""

    def begin(self):
        self.tip = None

    def link(self, type, **fields):
        row = {"uuid": self.new_id(), "parentUuid": self.tip, "sessionId": SESSION, "timestamp": self.time()}
        self.tip = row["uuid"]
        return self.add({**row, "type": type, "cwd": self.project, "version": "0.24.4", **fields})

    def system(self, subtype, **payload):
        return self.link("system", subtype=subtype, systemPayload=payload)

    def prompt(self, text):
        return self.link("user", message={"role": "user", "parts": [{"text": text}]})

    def reply(self, text, *parts):
        self.system("ui_telemetry", uiEvent={"event.name": "qwen-code.api_response"})
        message = {"role": "model", "parts": [{"text": text}, *parts]}
        self.link("assistant", message=message, usageMetadata={"promptTokenCount": self.tokens()})

    def use_tools(self, text, calls):
        self.reply(text, *({"functionCall": {"id": id, "name": "read_file", "args": {}}} for id in calls))
        for id in calls:
            result = {"id": id, "name": "read_file", "response": {"output": self.say("R")}}
            self.link("tool_result", message={"role": "user", "parts": [{"functionResponse": result}]})

    def write_rewind(self, prompt, discarded):
        self.tip = prompt["parentUuid"]
        self.system("rewind", truncatedCount=sum(marker[0] != "R" for marker in discarded))

    def write_summary(self, text):
        turns = [{"role": "user", "parts": [{"text": text}]}, {"role": "model", "parts": [{"text": "Noted."}]}]
        self.system("chat_compression", info={"compressionStatus": 1}, compressedHistory=turns)

    def reopen(self):
        self.system("slash_command", phase="invocation", rawCommand="/quit")
        return self


class Gemini(Chat):
    path = ".gemini/tmp/kiln/chats/session-2026-03-01T09-00-7c1e44aa.jsonl"
    kept_by_summary = ""

    def begin(self):
        self.messages = []
        self.header()

    def header(self):
        self.add({"sessionId": SESSION, "projectHash": "9f" * 32, "startTime": self.time(), "kind": "main"})

    def context(self):
        content = [{"text": "<session_context>A folder.</session_context>"}]
        return {"id": "context", "timestamp": self.time(), "type": "user", "content": content}

    def message(self, type, content, **fields):
        row = self.add({"id": self.new_id(), "timestamp": self.time(), "type": type, "content": content, **fields})
        self.messages.append(row)
        self.add({"$set": {"lastUpdated": self.time()}})
        return row

    def prompt(self, text):
        return self.message("user", [{"text": text}])

    def reply(self, text):
        return self.message("gemini", text, thoughts=[], tokens={"input": self.tokens()})

    def use_tools(self, text, calls):
        reply = self.reply(text)
        answers = [{"id": id, "name": "read_file", "response": {"output": self.say("R")}} for id in calls]
        parts = [{"functionResponse": answer} for answer in answers]
        done = [
            {"id": id, "name": "read_file", "args": {}, "result": [part]} for id, part in zip(calls, parts, strict=True)
        ]
        self.messages[-1] = self.add({**reply, "toolCalls": done})
        self.message("user", parts)

    def write_rewind(self, prompt, discarded):
        del self.messages[self.messages.index(prompt) :]
        self.add({"$rewindTo": prompt["id"]})

    def write_summary(self, text):
        replaced, self.messages = [message["id"] for message in self.messages], []
        self.prompt(f"<state_snapshot>{text}</state_snapshot>")
        self.message("gemini", [{"text": "Noted."}])
        self.add({"$patch": {"removeIds": replaced}})

    def reopen(self):
        self.add({"$set": {"sessionId": SESSION}})
        last = self.messages[-1]
        if isinstance(last["content"], str):
            self.add({"$patch": {"updates": [{"id": last["id"], "content": [{"text": last["content"]}]}]}})
        return self

    def list_again(self):
        """As 0.56 does on resume."""
        self.add({"$set": {"messages": [self.context(), *self.messages]}})
        return self

    def reset(self):
        self.header()
        self.add({"$set": {"messages": [self.context()], "lastUpdated": self.time()}})
        return self


class Copilot(Chat):
    path = f".copilot/session-state/{SESSION}/events.jsonl"
    kept_by_summary = "U"

    def begin(self):
        self.tip = None
        program = {"version": 1, "producer": "copilot-agent", "copilotVersion": "1.0.102"}
        self.event("session.start", sessionId=SESSION, **program, startTime=self.time(), context={"cwd": self.project})

    def event(self, type, **data):
        row = {"type": type, "data": data, "id": self.new_id(), "timestamp": self.time(), "parentId": self.tip}
        self.tip = row["id"]
        return self.add(row)

    def prompt(self, text):
        return self.event("user.message", content=text, transformedContent=text)

    def reply(self, text, calls=()):
        requests = [{"toolCallId": id, "name": "view", "arguments": {}} for id in calls]
        self.event("assistant.turn_start", turnId="0")
        self.event("assistant.message", messageId=self.new_id(), content=text, toolRequests=requests)

    def use_tools(self, text, calls):
        self.reply(text, calls)
        for id in calls:
            self.event("tool.execution_start", toolCallId=id, toolName="view")
            self.event("tool.execution_complete", toolCallId=id, success=True, result={"content": self.say("R")})

    def write_rewind(self, prompt, discarded):
        del self.rows[self.rows.index(prompt) :]  # which leaves the next row's parent dangling

    def write_summary(self, text):
        self.event("session.compaction_start")
        self.event("session.compaction_complete", success=True, summaryContent=text)

    def reopen(self):
        totals = {"totalApiDurationMs": 9, "sessionStartTime": 1772355600000, "modelMetrics": {}}
        changes = {"linesAdded": 0, "linesRemoved": 0, "filesModified": []}
        self.event("session.shutdown", shutdownType="routine", **totals, codeChanges=changes)
        self.event("session.resume", resumeTime=self.time(), eventCount=len(self.rows))
        return self


class Codex(Chat):
    """A legacy rollout, in which an event repeats each prompt and each reply for the screen."""

    path = f".codex/sessions/2026/03/01/rollout-2026-03-01T09-00-00-{SESSION}.jsonl"
    kept_by_summary = "U"

    def begin(self):
        self.add(rollouts.header(SESSION, cwd=self.project))

    def add(self, row):
        return super().add(row | {"timestamp": self.time()})

    def show(self, role, text):
        self.add(rollouts.event(f"{role}_message", message=text))

    def prompt(self, text):
        self.turn_id = self.new_id()
        self.add(rollouts.event("task_started", turn_id=self.turn_id))
        row = self.add(rollouts.user(text))
        self.show("user", text)
        return row

    def reply(self, text, ends_the_turn=True):
        self.show("agent", text)
        self.add(rollouts.assistant(text))
        if ends_the_turn:
            self.add(rollouts.event("task_complete", turn_id=self.turn_id))

    def use_tools(self, text, calls):
        self.reply(text, ends_the_turn=False)
        for id in calls:
            self.add(rollouts.item("function_call", name="shell", arguments="{}", call_id=id))
            self.add(rollouts.item("function_call_output", call_id=id, output=self.say("R")))

    def write_rewind(self, prompt, discarded):
        self.add(rollouts.event("thread_rolled_back", num_turns=sum(marker[0] == "U" for marker in discarded)))

    def write_summary(self, text):
        self.add(rollouts.compacted(*map(rollouts.user, [*self.live[:-1], f"Another language model started {text}"])))

    def reopen(self):
        self.add(rollouts.row("turn_context", cwd=self.project))
        return self


class PaginatedCodex(Codex):
    def begin(self):
        self.add(rollouts.header(SESSION, cwd=self.project, history_mode="paginated"))

    def add(self, row):
        return super().add({"timestamp": "", "ordinal": len(self.rows)} | row)

    def show(self, role, text):
        row = rollouts.shown(self.turn_id, f"{role.title()}Message", {"type": "text", "text": text})
        row["payload"]["item"]["id"] = self.new_id()
        self.add(row)


def healthy(kind, random):
    chat = kind().turn()
    for _ in range(random.randint(1, 7)):
        roll = random.random()
        if roll < 0.2 and chat.turns:
            chat.rewind(random.randint(1, len(chat.turns)))
        elif roll < 0.3:
            chat.compress()
        elif roll < 0.5:
            chat.reopen()
        elif roll < 0.6 and kind is Gemini:
            chat.list_again()
        chat.turn(calls=random.choice((0, 0, 1, 2)))
    return chat


def damage(chat, random):
    """One fault that leaves all the live text in the file. Returns its name."""
    fault = random.choice([*_IN_BYTES, *_OF_FORMAT[type(chat)]])
    whole = [at for at, row in enumerate(chat.rows) if isinstance(row, dict)]
    if whole:
        fault(chat, random.choice(whole))
    return fault.__name__


def _nearest(chat, at, is_wanted):
    """The index of the next whole row that is wanted, going round; None if there is none."""
    order = [*range(at, len(chat.rows)), *range(at)]
    return next((at for at in order if isinstance(chat.rows[at], dict) and is_wanted(chat.rows[at])), None)


def _at_nearest(is_wanted):
    def decorate(fault):
        def placed(chat, at):
            if (found := _nearest(chat, at, is_wanted)) is not None:
                fault(chat, found)

        placed.__name__ = fault.__name__
        return placed

    return decorate


def _is_telemetry(row):
    return row.get("subtype") == "ui_telemetry"


@_at_nearest(_is_telemetry)
def lose_telemetry(chat, at):
    del chat.rows[at]


@_at_nearest(lambda row: row.get("subtype") in ("ui_telemetry", "rewind"))
def tear_system_row(chat, at):
    chat.tear(at, 130)


@_at_nearest(_is_telemetry)
def null_parent(chat, at):
    chat.rows[at]["parentUuid"] = None


@_at_nearest(_is_telemetry)
def quit_in_stale_terminal(chat, at):
    chat.tip = chat.rows[at]["parentUuid"]
    chat.reopen()


def lose_session_id(chat, at):
    chat.rows[at].pop("sessionId", None)


def repeat_recent_row(chat, at):
    if chat.turns:
        chat.rows.append(encode(chat.rows[max(at, chat.at(chat.live[chat.turns[-1][1]]))]))


def tear_header(chat, at):
    if isinstance(chat.rows[0], dict):
        chat.tear(0)


def reset(chat, at):
    chat.reset()


@_at_nearest(lambda row: "$rewindTo" in row)
def repeat_rewind(chat, at):
    if not any("messages" in row.get("$set", ()) for row in chat.rows[at:] if isinstance(row, dict)):
        chat.rows.insert(at, dict(chat.rows[at]))


def tear_failed_prompt(chat, at):
    prompt = chat.prompt("never answered")
    chat.write_rewind(prompt, [])
    chat.tear(chat.rows.index(prompt), 30)


@_at_nearest(lambda row: row["type"] in ("user.message", "assistant.turn_start", "session.shutdown"))
def mistype_field(chat, at):
    key = {"user.message": "transformedContent", "session.shutdown": "codeChanges"}.get(chat.rows[at]["type"], "turnId")
    chat.rows[at]["data"][key] = 7


def spoil_encoding(chat, at):
    chat.rows[at] = encode(chat.rows[at]).replace(b"-word", b"-word caf\xe9", 1)


_IN_BYTES = [Chat.glue, Chat.put_nuls_before, Chat.write_twice_torn, Chat.break_string, Chat.paste_separator]
_OF_FORMAT = {
    Qwen: [lose_telemetry, tear_system_row, null_parent, quit_in_stale_terminal, lose_session_id, repeat_recent_row],
    Gemini: [tear_header, reset, repeat_rewind, tear_failed_prompt],
    Copilot: [tear_header, mistype_field, spoil_encoding, repeat_recent_row],
}
