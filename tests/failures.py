"""Sessions of each agent whose last requests failed, with the errors written as each client writes them."""

import chats
import claude_rows
import pi_rows
import rollouts
from support import report, run

LOG = "compiling one more module, no warnings so far\n"


class Claude(chats.Chat):
    path = f"{chats.SESSION}.jsonl"
    model = "claude-sonnet-4-6"

    def begin(self):
        pass

    def link(self, make, *args, **fields):
        row = make(len(self.rows) + 1, len(self.rows) or None, *args, **fields)
        return self.add(row | {"sessionId": chats.SESSION, "version": "2.1.358"})

    def prompt(self, text):
        return self.link(claude_rows.user, text)

    def reply(self, text, *blocks):
        return self.link(claude_rows.reply, claude_rows.text(text), *blocks, model=self.model)

    def use_tools(self, text, calls):
        for id in calls:
            self.reply(text, claude_rows.tool_use(0, id=id))
            self.link(claude_rows.result, self.say("R"), id)

    def fail(self, words):
        block = claude_rows.text(f"API Error: {words}")
        self.link(claude_rows.reply, block, model="<synthetic>", isApiErrorMessage=True)


class Pi(chats.Chat):
    path = "pi.jsonl"
    api, provider = "openai-completions", "relay"

    def begin(self):
        self.add(pi_rows.HEADER)

    def message(self, role, content, **fields):
        number = len(self.rows)
        row = pi_rows.message(number, number - 1 or None, role, content, **fields)
        return self.add(row | {"timestamp": self.time()})

    def prompt(self, text):
        return self.message("user", text)

    def assistant(self, content, **fields):
        return self.message("assistant", content, api=self.api, provider=self.provider, model="m", **fields)

    def reply(self, text):
        return self.assistant([claude_rows.text(text)], stopReason="stop")

    def use_tools(self, text, calls, name="read"):
        made = [{"type": "toolCall", "id": id, "name": name, "arguments": {}} for id in calls]
        self.assistant([claude_rows.text(text), *made], stopReason="toolUse")
        for id in calls:
            self.result(id, name)

    def result(self, id, name="read"):
        return self.message("toolResult", [claude_rows.text(self.say("R"))], toolCallId=id, toolName=name)

    def fail(self, words):
        self.assistant([], stopReason="error", errorMessage=words)


class Codex(chats.PaginatedCodex):
    def fail(self, words):
        self.add(rollouts.event("task_complete", turn_id=self.turn_id, error={"message": words}))


class Qwen(chats.Qwen):
    def fail(self, words):
        self.system("ui_telemetry", uiEvent={"event.name": "qwen-code.api_error", "error_message": words})


class Gemini(chats.Gemini):
    def fail(self, words):
        self.message("error", f"[API Error: {words}]")


class Copilot(chats.Copilot):
    def fail(self, words):
        self.event("session.error", errorType="query", message=words)


AGENTS = [Claude, Codex, Pi, Qwen, Gemini, Copilot]


def failing(chat, words, times=2):
    for _ in range(times):
        chat.prompt(chat.say("U"))
        chat.fail(words)
    return chat


def with_text(chat, marker, more):
    """Save the session with more text after each copy of a marker."""
    path = chat.save()
    path.write_bytes(path.read_bytes().replace(marker.encode(), (marker + " " + more.replace("\n", "\\n")).encode()))
    return path


def rules(path):
    return [f"{each['severity']} {each['rule']}" for each in report("scan", path)["files"][0]["findings"]]


def next_flags(path):
    """The advice of `show`, less the program and the session."""
    command = report("show", path)["next"]
    return command and command[1:-1]


def follow_advice(path):
    """Run the command that `show` gives, and return the path of the session to go on in, which must be healthy."""
    done = report(*report("show", path)["next"][1:])
    cured = done.get("path", path)
    assert run("scan", "--strict", cured).exit_code == 0 and next_flags(cured) is None
    return cured
