"""Random Claude Code conversations whose true history is known, and ways to damage them."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta

VERSIONS = ["2.1.81", "2.1.87", "2.1.146", "2.1.358"]
MARKER = re.compile(r"[UAKPRS]\d{2,}-chat")


def dumps(row):
    return row if isinstance(row, bytes) else json.dumps(row, separators=(",", ":")).encode() + b"\n"


class Chat:
    """Writes rows as the client does. `live` holds the markers that a resume should send; `dead`, those discarded."""

    def __init__(self, random, version="2.1.81"):
        self.random, self.version = random, version
        self.session = self.new_id()
        self.rows, self.live, self.dead, self.rewind_points = [], [], set(), []
        self.has_broken_link = False
        self.tip, self.tokens, self.markers = None, 1000, 0
        self.clock = datetime(2026, 3, 22, 10, tzinfo=UTC)

    def new_id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def marker(self, letter):
        self.markers += 1
        self.live.append(f"{letter}{self.markers:02}-chat")
        return self.live[-1]

    def add(self, type, parent=..., **fields):
        self.clock += timedelta(seconds=10)
        row = {"parentUuid": self.tip if parent is ... else parent, "isSidechain": False, "type": type, **fields}
        row |= {"uuid": self.new_id(), "timestamp": f"{self.clock:%Y-%m-%dT%H:%M:%S}.000Z", "cwd": "/home/dev/shop"}
        self.rows.append(row | {"sessionId": self.session, "version": self.version})
        self.tip = row["uuid"]
        return self.rows[-1]

    def user(self, content, parent=..., **fields):
        return self.add("user", parent, message={"role": "user", "content": content}, **fields)

    def reply(self, *blocks, **fields):
        """One row for each block, as the client writes a streamed reply."""
        self.tokens += 100
        message = {"id": "msg_" + self.new_id()[:8], "role": "assistant", "model": "claude-sonnet-4-6"}
        usage = {"input_tokens": self.tokens, "output_tokens": 10}
        return [
            self.add("assistant", message={**message, "content": [block], "usage": usage}, **fields) for block in blocks
        ]

    def say(self, text):
        return self.reply({"type": "text", "text": text})[0]

    def progress(self, parent=...):
        return self.add("progress", parent, data={"type": "hook_progress", "hookEvent": "PostToolUse"})

    def api_error(self):
        return self.reply({"type": "text", "text": "API Error: 529 Overloaded"}, isApiErrorMessage=True)[0]

    def call(self, id=None):
        return {
            "type": "tool_use",
            "id": id or "toolu_" + self.new_id()[:8],
            "name": "Bash",
            "input": {"command": "ls"},
        }

    def result(self, call_row, text):
        block = {"type": "tool_result", "tool_use_id": call_row["message"]["content"][0]["id"], "content": text}
        return self.user([block], call_row["uuid"])

    def point(self):
        if self.version in VERSIONS[2:]:
            self.rows.append({"type": "last-prompt", "leafUuid": self.tip, "sessionId": self.session})

    def turn(self):
        chance = self.random.random
        self.rewind_points.append((self.tip, len(self.live), self.tokens))
        self.user(self.marker("U"))
        if self.version in VERSIONS[2:] and chance() < 0.3:
            self.add("attachment", attachment={"type": "date_change", "newDate": "2026-03-22"})
        for _ in range(self.random.choice([0, 0, 1, 2])):
            thinking = (
                [{"type": "thinking", "thinking": self.marker("K"), "signature": "c2ln"}] if chance() < 0.4 else []
            )
            calls = [self.call() for _ in range(self.random.choice([1, 1, 2, 3]))]
            rows = self.reply(*thinking, {"type": "text", "text": self.marker("P")}, *calls)[-len(calls) :]
            if self.version == VERSIONS[0] and chance() < 0.4:
                self.progress()
            for row in self.random.sample(rows, len(rows)):
                self.result(row, self.marker("R"))
            if self.version == VERSIONS[0] and chance() < 0.3:
                self.progress()
        self.say(self.marker("A"))
        if chance() < 0.3:
            self.add("system", subtype="turn_duration", durationMs=1)
        self.point()

    def rewind(self):
        if points := [point for point in self.rewind_points if point[0]]:
            point = self.random.choice(points)
            self.tip, length, tokens = point
            self.tokens = min(tokens, self.tokens - 101)
            self.rewind_points = self.rewind_points[: self.rewind_points.index(point)]
            self.dead.update(self.live[length:])
            self.live = self.live[:length]
        self.turn()

    def compact(self):
        self.dead.update(self.live)
        self.live, self.rewind_points, self.tokens = [], [], 500
        self.add(
            "system", None, subtype="compact_boundary", logicalParentUuid=self.tip, compactMetadata={"trigger": "auto"}
        )
        self.user(self.marker("S"), isCompactSummary=True)
        self.turn()

    def compact_and_keep(self):
        """From 2.1.146 a compaction can keep the last rows beside its summary."""
        if self.version not in VERSIONS[2:]:
            return self.compact()
        kept = [self.user(self.marker("U"))["uuid"], self.say(self.marker("A"))["uuid"]]
        self.dead.update(self.live[:-2])
        texts, self.live, self.rewind_points, self.tokens = self.live[-2:], [], [], 500
        boundary = self.add("system", None, subtype="compact_boundary", logicalParentUuid=self.tip)
        anchor = self.user(self.marker("S"), isCompactSummary=True)["uuid"]
        boundary["compactMetadata"] = {
            "preservedSegment": {"headUuid": kept[0], "anchorUuid": anchor, "tailUuid": kept[1]},
            "preservedMessages": {"anchorUuid": anchor, "uuids": kept, "allUuids": kept},
        }
        self.live += texts
        return self.turn()

    def failed_turn(self):
        self.user(self.marker("U"))
        self.api_error()
        self.turn()

    def slash_command(self):
        self.user("<command-name>/model</command-name>")
        self.user("<local-command-stdout>Set model</local-command-stdout>")
        self.turn()

    def bytes(self):
        return b"".join(map(dumps, self.rows))

    def turns(self):
        """The rows of the live history that no earlier damage has turned into bytes."""
        rows = [row for row in self.rows if isinstance(row, dict) and "message" in row]
        return [row for row in rows if set(MARKER.findall(json.dumps(row))) & set(self.live)]


def healthy(random):
    chat = Chat(random, random.choice(VERSIONS))
    chat.turn()
    for _ in range(random.randint(1, 7)):
        random.choice(
            [chat.turn] * 5
            + [chat.rewind] * 2
            + [chat.compact, chat.compact_and_keep, chat.failed_turn, chat.slash_command]
        )()
    return chat


# Damage that arises as the conversation goes on


def retry_on_stale_progress(chat):
    stale, text = chat.random.choice(chat.turns())["uuid"], chat.marker("U")
    chat.user(text)
    chat.api_error()
    chat.progress(stale)
    chat.user(text)
    chat.say(chat.marker("A"))
    chat.point()


def strand_a_reply(chat):
    prompt = chat.user(chat.marker("U"))
    chat.say(chat.marker("A"))
    chat.add("system", prompt["uuid"], subtype="stop_hook_summary", hookCount=0, hookInfos=[], hookErrors=[])
    chat.turn()


def resume_while_broken(chat):
    chat.progress(chat.random.choice(chat.turns())["uuid"])
    chat.turn()


# Damage to what is already written


def stray_tip(chat):
    parent = chat.random.choice([chat.random.choice(chat.turns())["uuid"], chat.new_id()])
    chat.progress(parent) if chat.random.random() < 0.6 else chat.add("system", parent, subtype="turn_duration")


def _relink(chat, row, parent):
    chat.has_broken_link = True
    row["parentUuid"] = parent


def dangle(chat):
    _relink(chat, chat.random.choice(chat.turns()[1:] or chat.turns()), chat.new_id())


def null_parent(chat):
    if replies := [row for row in chat.turns() if row["type"] == "assistant"]:
        _relink(chat, chat.random.choice(replies), None)


def cycle(chat):
    if replies := [row for row in chat.turns() if row["type"] == "assistant"]:
        _relink(chat, chat.random.choice(replies), replies[-1]["uuid"])


def clock_jump(chat):
    chat.random.choice(chat.turns())["timestamp"] = "2026-03-23T00:00:00.000Z"


def repeat_rows(chat):
    start = chat.random.randrange(len(chat.rows))
    chat.rows += [dict(row) for row in chat.rows[start : start + 3] if isinstance(row, dict) and "message" in row]


# Damage to bytes


def _rewrite(chat, change):
    index = chat.random.randrange(len(chat.rows))
    chat.rows[index] = change(dumps(chat.rows[index]))


def glue(chat):
    _rewrite(chat, lambda line: line.rstrip(b"\n"))


def zeros(chat):
    _rewrite(chat, lambda line: b"\0" * 64 + line)


def stub(chat):
    _rewrite(chat, lambda line: b'{"type":"queue-operation","sessi' + line)


def null_line(chat):
    _rewrite(chat, lambda line: line + b"null\n")


def indent(chat):
    index = chat.random.choice([index for index, row in enumerate(chat.rows) if isinstance(row, dict)])
    chat.rows[index] = json.dumps(chat.rows[index], indent=2).encode() + b"\n"


def tear(chat):
    """Tears a prompt or a closing reply, whose text is then gone for good."""
    rows = [row for row in chat.turns()[1:] if MARKER.search(json.dumps(row))[0][0] in "UA"]
    if rows and not chat.has_broken_link:  # the torn row might be the only evidence of where the link belongs
        row = chat.random.choice(rows)
        chat.live.remove(MARKER.search(json.dumps(row))[0])
        chat.rows[chat.rows.index(row)] = dumps(row)[: chat.random.randint(60, 110)] + b"\n"


STAGES = [
    [retry_on_stale_progress, strand_a_reply, resume_while_broken],
    [stray_tip, dangle, null_parent, cycle, clock_jump],
    [repeat_rows],
    [tear],
    [indent],
    [glue, zeros, stub, null_line],
]


def damaged(random, faults):
    chat = healthy(random)
    choices = [(stage, damage) for stage, kinds in enumerate(STAGES) for damage in kinds]
    chat.damage = [damage for _, damage in sorted(random.sample(choices, faults), key=lambda choice: choice[0])]
    for damage in chat.damage:
        if chat.turns():
            damage(chat)
    return chat
