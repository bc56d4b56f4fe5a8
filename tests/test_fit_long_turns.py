"""`--fit` on turns in which the agent wrote large files, or worked for longer than the budget holds."""

import json
import re
from pathlib import Path

import opencode_stores as opencode
import pytest
from chats import exported
from claude_rows import compaction, reply, result, saved, text, tool_use, user
from failures import AGENTS, Pi, failing, follow_advice, next_flags, rules
from support import report, run, write

from transcript_doctor.conversation.arguments import with_short_strings

CODE = "total += price * count; " * 400  # about 2,400 tokens
TOO_LONG = "400 prompt is too long: 21000 tokens > 20000 maximum"


def with_arguments(chat, arguments):
    """Save the session with these arguments in every call."""
    given = json.dumps(arguments)
    data = chat.bytes().replace(b'"arguments":"{}"', b'"arguments":' + json.dumps(given).encode())
    empty = rb'("arguments"|"args"|"input"):\{(?:"command":"ls")?\}'
    return write(chat.path, re.sub(empty, lambda found: found[1] + b":" + given.encode(), data))


def one_long_turn(kind, steps, calls=2):
    chat = kind()
    chat.prompt(chat.say("U"))
    for step in range(steps):
        chat.use_tools(chat.say("P"), [f"call_{step}_{number}" for number in range(calls)])
    chat.reply(chat.say("A"))
    return chat


def fitted(path, size):
    done = report("rescue", path, "--fit", size)
    assert rules(done["path"]) == [] and report("show", done["path"])["tokens"] <= size
    return Path(done["path"]), {each["what"]: each["count"] for each in done["left_out"]}


@pytest.mark.parametrize("kind", AGENTS)
def test_long_arguments_go_before_any_turn_and_the_latest_stay(kind):
    chat = kind().turn(1).turn(1).turn(1).turn(1)
    new, left_out = fitted(with_arguments(chat, {"path": "cart.py", "content": CODE}), 4000)
    assert left_out["ends of long tool arguments"] == 3 and exported(new) == chat.live
    said = run("export", new).stdout
    assert (said.count("cart.py"), said.count(CODE), said.count("more characters were left out")) == (4, 1, 3)


def test_arguments_that_are_a_string_of_json_remain_json():
    short = json.loads(with_short_strings(json.dumps({"edits": [{"new": CODE}], "line": 3})))
    assert short["line"] == 3 and CODE.startswith(short["edits"][0]["new"][:100]) and len(str(short)) < 300
    assert with_short_strings({"command": "x" * 400}) == {"command": "x" * 400}


@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.parametrize("failures", [0, 2])
def test_a_turn_over_the_budget_keeps_its_prompt_and_its_latest_steps(kind, failures):
    chat = failing(one_long_turn(kind, 20), TOO_LONG, failures)
    new, left_out = fitted(with_arguments(chat, {"command": "make " * 70}), 1500)
    kept, steps = exported(new), left_out["oldest steps of long turns"]
    assert 12 < len(set(kept)) < 30 and "oldest turns" not in left_out
    assert kept[0] == chat.live[0] and set(chat.live[-12:]) < set(kept) and chat.live[1] not in kept
    assert f"[{steps} steps of a long turn were left out" in run("export", new).stdout


def test_a_reply_that_holds_its_own_results_is_a_step():
    steps = [
        opencode.reply(f"step {at}. {CODE[:800]}", opencode.tool(id=f"t{at}", input={"text": CODE})) for at in range(9)
    ]
    path = opencode.database([opencode.prompt("ask"), *steps, opencode.reply("done")])
    done = report("rescue", path, "--fit", 1000)
    said = run("export", done["path"]).stdout
    assert "steps of a long turn" in said and "step 8." in said and "step 0." not in said and CODE not in said


def test_an_export_of_such_a_turn_keeps_its_prompt_and_its_end():
    chat = one_long_turn(Pi, 60)
    said = run("export", with_arguments(chat, {"command": "make " * 70}), "--fit", "2k").stdout
    assert len(said) <= 8000 and "steps of a long turn" in said and chat.live[0] in said and chat.live[-2] in said


def test_failed_prompts_do_not_push_out_the_last_answered_turn():
    chat = Pi()
    chat.prompt(f"{chat.say('U')} {CODE * 3}")
    chat.reply(f"{chat.say('A')} {CODE * 3}")
    assert exported(follow_advice(failing(chat, TOO_LONG).save())) == chat.live


@pytest.mark.parametrize(("kind", "flags"), [("thinking", ["--text-only", "--fit"]), ("text", ["--fit", "12k"])])
def test_plain_text_is_advised_only_if_it_saves_every_turn(kind, flags):
    chat = Pi()
    for _ in range(9):
        chat.prompt(chat.say("U"))
        chat.assistant([{"type": kind, kind: CODE}, text(chat.say("A"))], stopReason="stop")
    assert next_flags(failing(chat, TOO_LONG).save())[1:3] == flags


def test_a_summary_stays_when_the_work_after_it_is_too_long():
    rows = [*compaction(1)]
    for at in range(3, 43, 2):
        rows += [reply(at, at - 1, text(CODE[:800]), tool_use(at)), result(at + 1, at)]
    rows += [reply(43, 42), user(44, 43, CODE[:3000]), reply(45, 44), user(46, 45), reply(47, 46)]
    said = run("export", fitted(saved(rows), 1500)[0]).stdout
    assert "Summary 2" in said and "Answer 43" in said and "Output 4\n" not in said


def test_a_short_old_turn_goes_whole():
    chat = Pi().turn(1).turn(1).turn(1).turn(1).turn(1)
    _, left_out = fitted(with_arguments(chat, {"command": "make " * 70}), 380)
    assert list(left_out) == ["oldest turns"]
