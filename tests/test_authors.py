"""What the user typed is told from what the client wrote, in single records of every agent."""

import json
import re
from random import Random

import pytest
from homes import chat, exchange, save
from support import FIXTURES, report

from transcript_doctor import registry
from transcript_doctor.conversation.records import attributed, searchable_text, typed_text
from transcript_doctor.values import value_at


def texts(*each, type="text"):
    return [{"type": type, "text": text} for text in each]


def claude(*content, **fields):
    return "claude-code", {"type": "user", "message": {"role": "user", "content": texts(*content)}, **fields}


def queued(**fields):
    return "claude-code", {"type": "attachment", "attachment": {"type": "queued_command", **fields}}


def codex(*content):
    item = {"type": "message", "role": "user", "content": texts(*content, type="input_text")}
    return "codex", {"type": "response_item", "payload": item}


def pi(*content, **fields):
    return "pi", {"type": "message", "message": {"role": "user", "content": texts(*content), **fields}}


def claw(*content, **fields):
    return "openclaw", pi(*content, **fields)[1]


def gemini(*content, **fields):
    return "gemini", {"type": "user", "content": [{"text": text} for text in content], **fields}


def qwen(*content, **fields):
    return "qwen", {"type": "user", "message": {"parts": [{"text": text} for text in content]}, **fields}


def copilot(content, **fields):
    return "copilot", {"type": "user.message", "data": {"content": content, **fields}}


def tuna(content, kind="user-prompt"):
    return "tunacode", {"kind": "request", "parts": [{"part_kind": kind, "content": content}]}


def metadata(heading):
    return f'{heading}\n```json\n{{"sender": "CLIENT"}}\n```\n\n'


REFUSAL = "The user doesn't want to proceed with this tool use. CLIENT To tell you how to proceed, the user said:\nmine"
REFUSED = {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t", "content": REFUSAL}]}}
SHELL = "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\nCLIENT\n```"
FILES = ("mine", "\n--- Content from referenced files ---", "\nContent from @a:\n", "CLIENT")
INFO = metadata("Conversation info (untrusted metadata):")

# A record in which the client wrote CLIENT, and what its user typed.
MIXED = [
    (
        claude("<system-reminder>CLIENT</system-reminder>\nmine\n<system-reminder>\nCLIENT\n</system-reminder>\n"),
        "mine",
    ),
    (claude("<ide_opened_file>CLIENT</ide_opened_file>", "mine"), "mine"),
    (claude("<ide_selection>CLIENT</ide_selection><system-reminder>CLIENT</system-reminder>mine"), "mine"),
    (claude("<command-name>/a</command-name>\n<command-args>b c</command-args>\n<x>CLIENT</x>"), "/a b c"),
    (claude("<bash-input>ls</bash-input><bash-stdout>CLIENT</bash-stdout>"), "! ls"),
    (claude("<bash-stdout>CLIENT</bash-stdout><bash-stderr></bash-stderr>"), ""),
    (claude("<task-notification>CLIENT</task-notification>\nRead the output file: CLIENT"), ""),
    (claude("CLIENT", origin={"kind": "task-notification"}), ""),
    (claude("CLIENT", isMeta=True), ""),
    (claude('<teammate-message teammate_id="a">CLIENT</teammate-message>'), ""),
    (claude('<channel source="CLIENT">\nmine\n</channel>', isMeta=True, origin={"kind": "channel"}), "mine"),
    (("claude-code", REFUSED), "mine"),
    (queued(prompt=texts("<ide_selection>CLIENT</ide_selection>", "mine"), commandMode="prompt"), "mine"),
    (queued(prompt="CLIENT", commandMode="task-notification"), ""),
    (codex("# Context from my IDE setup:\n\n## Active file: CLIENT\n\n## My request for Codex:\nmine\n"), "mine"),
    (codex("# Files mentioned by the user:\n\n## CLIENT\n\n## My request:\nmine"), "mine"),
    (codex("<image name=[CLIENT #1]>", "</image>", "mine"), "mine"),
    (codex("<user_shell_command>\n<command>\nls\n</command>\n<result>CLIENT</result>\n</user_shell_command>"), "! ls"),
    (codex("# AGENTS.md instructions for /a\n\nCLIENT"), ""),
    (pi('<skill name="tidy" location="/a">\nCLIENT\n</skill>\n\nmine'), "/skill:tidy\nmine"),
    (pi('<file name="/a">\nCLIENT\n</file>\n<file name="/b"></file>\nmine'), "mine"),
    (pi(role="bashExecution", command="ls", output="CLIENT"), "! ls"),
    (claw(INFO + metadata("Sender (untrusted metadata):") + "[Mon 2026-06-01 10:00 UTC] mine"), "mine"),
    (claw(metadata("Sender: \u27e6openclaw:ctx\u27e7") + "mine\n\nContext: \u27e6openclaw:ctx\u27e7\nCLIENT"), "mine"),
    (claw("[Telegram CLIENT id:1 +2m 2026-02-01 10:00 UTC] mine\n[message_id: CLIENT]"), "mine"),
    (claw("System: [2026-02-01 10:00:00 UTC] CLIENT\n\n" + INFO + "mine"), "mine"),
    (claw(f"[Queued messages while agent was busy]\n\n---\nQueued #1\n{INFO}a\n\n---\nQueued #2\n{INFO}b"), "a\nb"),
    (claw("[cron:1 CLIENT] mine\nCurrent time: Friday (UTC) / 2026-04-10 08:32 UTC\n\nCLIENT"), "mine"),
    (claw("[Subagent Context] CLIENT\n\n[Subagent Task]: mine"), "mine"),
    (claw("Read HEARTBEAT.md if it exists. CLIENT"), ""),
    (claw("CLIENT", provenance={"kind": "inter_session"}), ""),
    (gemini(*FILES), "mine"),
    (gemini("mine", "<hook_context>CLIENT</hook_context>"), "mine"),
    (gemini("<hook_context>CLIENT</hook_context>\n\nmine"), "mine"),
    (gemini("CLIENT", displayContent=[{"text": "/review"}]), "/review"),
    (gemini("System: Potential loop detected. CLIENT"), ""),
    (gemini(SHELL), "! ls"),
    (qwen("<system-reminder>CLIENT</system-reminder>", *FILES), "mine"),
    (
        qwen("\n[User message received during tool execution]: mine", "<task-notification>CLIENT</task-notification>"),
        "mine",
    ),
    (qwen("CLIENT", systemPayload={"displayText": "/review"}), "/review"),
    (qwen("CLIENT", type="tool_result"), ""),
    (copilot("CLIENT", source="skill-pdf"), ""),
    (copilot("CLIENT", isAutopilotContinuation=True), ""),
    (copilot("mine\n\n<reminder>CLIENT</reminder>"), "mine"),
    (tuna("CLIENT", "retry-prompt"), ""),
    (tuna("ALERT: No tools executed for 3 iterations.\n\nCLIENT"), ""),
    (tuna("Tool 'CLIENT' execution cancelled before running.\nUser guidance:\nmine"), "mine"),
]
MAKERS = [claude, codex, pi, claw, gemini, qwen, copilot, tuna]
QUOTED = [
    "Why is <system-reminder>this</system-reminder> in my log?",
    "Explain:\n```\n<system-reminder>\nx\n</system-reminder>\n```",
    "<system-reminder> is never closed here",
    "<div>my own markup</div>",
    "<command-name> is a tag",
    "[2026-06-01 10:00:00] ERROR a pasted log line",
    "[urgent] # My request: tidy up\nSystem: Linux\nCurrent time: noon",
    "  spaces stay as they are \n",
]


@pytest.mark.parametrize(("format", "record", "typed"), [(*case, typed) for case, typed in MIXED])
def test_the_clients_text_is_kept_apart_from_the_users(format, record, typed):
    agent = registry.agent_for(format)
    blocks = attributed(agent, record)
    assert typed_text(blocks) == searchable_text(agent, record) == typed
    assert sum(block.text.count("CLIENT") for block in blocks) == json.dumps(record).count("CLIENT")
    assert all(value_at(record, block.path) is not None for block in blocks)


@pytest.mark.parametrize("make", MAKERS)
def test_markup_that_the_user_quotes_stays_the_users(make):
    for text in QUOTED:
        format, record = make(text)
        assert typed_text(attributed(registry.agent_for(format), record)) == text


def test_the_stored_blocks_stay_whole_for_the_proof():
    text = "<system-reminder>a</system-reminder>\nb"
    format, record = claude(text)
    assert [(block.role, block.text) for block in registry.agent_for(format).blocks(record)] == [("user", text)]


@pytest.mark.parametrize("make", MAKERS)
def test_no_word_is_dropped_whatever_the_markup(make):
    random = Random(7)
    lines = [line for (_, record), _ in MIXED for line in re.split(r'\\n|"', json.dumps(record, ensure_ascii=False))]
    markup = [line for line in lines if re.search(r"[<\[:#`-]", line) and "command" not in line and len(line) > 2]
    for _ in range(150):
        words = [f"w{number}x" for number in range(4)]
        pieces = random.sample([*words, *random.sample(markup, 5)], 9)
        format, record = make("".join(piece + random.choice(["\n", "\n\n", " "]) for piece in pieces))
        said = " ".join(block.text for block in attributed(registry.agent_for(format), record))
        assert [said.count(word) for word in words] == [1] * 4


@pytest.mark.parametrize("wrong", [None, 7, [], [7], {"kind": []}, "x"])
def test_marks_of_the_wrong_type_are_ignored(wrong):
    for format, record in (
        claude("mine", origin=wrong, attachment=wrong, promptSource=wrong),
        claw("mine", provenance=wrong),
        qwen("mine", systemPayload=wrong),
        copilot("mine", source=wrong),
    ):
        assert typed_text(attributed(registry.agent_for(format), record)) == "mine"


@pytest.mark.parametrize(
    ("opening", "title"),
    [
        ("<task-notification>done</task-notification>", "U01-chat"),
        ("[Request interrupted by user]", "U01-chat"),
        ("<bash-input>ls</bash-input>", "U01-chat"),
        (texts("<ide_opened_file>a.py</ide_opened_file>", "Tidy it"), "Tidy it"),
    ],
)
def test_a_title_is_the_first_typed_prompt(opening, title):
    made = chat(turns=0)
    made.user(opening)
    exchange(made)
    path = save(made)
    assert report("list")["sessions"][0]["title"] == report("export", path)["title"] == title


def test_a_session_with_no_prompt_is_known_by_its_command():
    made = chat(turns=0)
    made.user("<command-message>tidy</command-message>\n<command-name>/tidy</command-name>")
    made.user(texts("the text of the skill"), isMeta=True)
    made.say("Done")
    path = save(made)
    assert report("list")["sessions"][0]["title"] == report("export", path)["title"] == "/tidy"


def test_search_finds_typed_words_and_not_the_clients():
    made = chat()
    made.user("<system-reminder>aubergine</system-reminder>\nbroccoli")
    made.add("attachment", attachment={"type": "queued_command", "prompt": "celery"})
    save(made)
    assert [len(report("list", word)["sessions"]) for word in ("aubergine", "broccoli", "celery")] == [0, 1, 1]


@pytest.mark.parametrize("name", ["codex.jsonl", "gemini.jsonl", "qwen.jsonl", "copilot.jsonl", "pi.jsonl"])
def test_an_ordinary_prompt_is_the_users(name):
    messages = report("export", FIXTURES / "healthy" / name)["messages"]
    assert {"user", "assistant"} <= {message["role"] for message in messages}
    assert not any(message["text"].startswith("<") for message in messages if message["role"] == "user")
