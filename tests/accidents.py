"""Accidents that befall the lines of a written file, in any order and on top of each other."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import chats
import conversations
import pi_conversations
from conversations import MARKER, dumps


class Wreck:
    """A generated conversation, whose true history is known, and its lines as the accidents leave them."""

    def __init__(self, random, agent):
        self.random, self.agent, self.chat = random, agent, agent.healthy(random)
        self.lines = list(map(dumps, self.chat.rows))
        self.forms = {line.strip() for line in self.lines}  # every whole form that a row has had
        self.strangers = set()  # the markers of another session

    def bytes(self):
        return b"".join(self.lines)

    def survivors(self):
        """The markers of the rows that are still whole, wherever they are."""
        data = self.bytes()
        return {marker for form in self.forms if form in data for marker in self.agent.marker.findall(form.decode())}

    def whole_rows(self):
        link = f'"{self.agent.parent_key}"'.encode() if self.agent.parent_key else b""
        return [at for at, line in enumerate(self.lines) if line.strip() in self.forms and link in line]

    def set_parent(self, at, parent):
        self.lines[at] = dumps(json.loads(self.lines[at]) | {self.agent.parent_key: parent})
        self.forms.add(self.lines[at].strip())


def drop(wreck, at):
    del wreck.lines[at : at + wreck.random.choice([1, 1, 2, 6])]


def tear(wreck, at):
    line = wreck.lines[at]
    wreck.lines[at] = line[: wreck.random.randrange(1, len(line) - 2)] + wreck.random.choice([b"", b"\n"])


def glue(wreck, at):
    wreck.lines[at] = wreck.lines[at].rstrip()


def zero(wreck, at):
    """A block of the disk, which begins and ends wherever it likes."""
    rest = b"".join(wreck.lines[at:])
    start = wreck.random.randrange(len(wreck.lines[at]))
    length = min(wreck.random.randint(1, 1500), len(rest) - start)
    wreck.lines[at:] = [rest[:start] + bytes(length) + rest[start + length :]]


def unlink(wreck, at):
    wreck.set_parent(at, wreck.random.choice([None, wreck.chat.new_id()]))


def repeat(wreck, at):
    run = wreck.lines[at : at + wreck.random.randint(1, 6)]
    to = wreck.random.randint(at + len(run), len(wreck.lines))
    wreck.lines[to:to] = run


def swap(wreck, at):
    wreck.lines[at : at + 2] = reversed(wreck.lines[at : at + 2])


def behead(wreck, at):
    wreck.lines[: at + 1] = [wreck.lines[at][wreck.random.choice([0, 40]) :]]


def prepend_a_session(wreck, at):
    other = wreck.agent.healthy(wreck.random).bytes().decode()
    other = MARKER.sub(lambda marker: f"{marker[0][0]}900{marker[0][1:]}", other)
    wreck.strangers.update(MARKER.findall(other))
    wreck.lines[:0] = other.encode().splitlines(keepends=True)


def write_late(wreck, at):
    """Bookkeeping under a stale parent, at the end of the file."""
    chat, parent = wreck.chat, json.loads(wreck.lines[at])["uuid"]
    row = chat.progress(parent) if wreck.random.random() < 0.5 else chat.add("system", parent, subtype="api_error")
    wreck.lines.append(dumps(row))


class Agent(NamedTuple):
    healthy: Callable
    parent_key: str  # empty if history is the order of the lines
    accidents: list[Callable]
    marker: re.Pattern = MARKER
    path: str = "session.jsonl"  # where the client keeps the file, if that matters


ACCIDENTS = [drop, tear, glue, zero, unlink, repeat, swap, behead, prepend_a_session]
CLAUDE_CODE = Agent(conversations.healthy, "parentUuid", [*ACCIDENTS, write_late])
# In pi, a last row under an old parent is how the user branches.
PI = Agent(pi_conversations.healthy, "parentId", ACCIDENTS)


def _agent_of(kind, parent_key=""):
    """All the sessions of one kind have the same ids, so one cannot stand for another's session."""
    accidents = [drop, tear, glue, zero, repeat, swap, behead, *([unlink] if parent_key else [])]
    return Agent(partial(chats.healthy, kind), parent_key, accidents, chats.MARKER, kind.path)


EVERY_AGENT = {
    "Claude Code": CLAUDE_CODE,
    "pi": PI,
    "OpenClaw": PI._replace(path=".openclaw/agents/main/sessions/session.jsonl"),
    "Qwen Code": _agent_of(chats.Qwen, "parentUuid"),
    "Gemini CLI": _agent_of(chats.Gemini),
    "Copilot CLI": _agent_of(chats.Copilot),
    "Codex, legacy": _agent_of(chats.Codex),
    "Codex, paginated": _agent_of(chats.PaginatedCodex),
}


def wrecked(random, accidents, agent):
    wreck = Wreck(random, agent)
    for accident in random.choices(agent.accidents, k=accidents):
        if rows := wreck.whole_rows():
            accident(wreck, random.choice(rows))
            wreck.lines = re.findall(rb"[^\n]*\n|[^\n]+", wreck.bytes())
    return wreck


def speeches(data):
    """Who says which markers, for each line that parses."""
    found = set()
    for line in data.split(b"\n"):
        with suppress(ValueError, LookupError, TypeError):
            message = json.loads(line)["message"]
            found.add((message["role"], *MARKER.findall(json.dumps(message))))
    return found
