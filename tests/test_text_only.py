"""`--text-only` is the cure of last resort: it gives a healthy session of plain text from any session that has text."""

import json

import pi_rows
import pytest
import rollouts
from claude_rows import api_error, call, compaction, media, png, reply, result, saved, text, tool_use, turns, user
from homes import exported
from sketches import sketch
from support import CASES, FIXTURES, findings, names, report, run, write

from transcript_doctor.agents.claude_code import plain_rows
from transcript_doctor.sessions.resolve import Target, open_session

AGENTS = ["plain", "codex", "copilot", "gemini", "qwen", "pi", "openclaw-leaf", "tunacode"]


def as_text(path, *flags):
    """The role and the text of each message of the new session, which must be healthy and hold nothing but text."""
    before = path.read_bytes()
    new = report("rescue", path, "--text-only", *flags)["path"]
    assert path.read_bytes() == before and findings(new) == []
    with open_session(Target(new)) as session:
        blocks = [block for row in session.entries for block in session.blocks(row)]
    assert {block.kind for block in blocks} == {"text"}
    return [(block.role, block.text) for block in blocks]


def healthy(name):
    (path,) = (FIXTURES / "healthy").glob(f"{name}.json*")
    return write(path.name, path.read_bytes())


@pytest.mark.parametrize("name", AGENTS)
def test_every_agent_gets_its_prompts_and_replies_in_order_and_in_alternation(name):
    path = healthy(name)
    spoken = exported(path, "--text-only", "--only", "resumed")
    messages = as_text(path)
    assert [role for role, _ in messages] == [("user", "assistant")[at % 2] for at in range(len(messages))]
    joined = "\n\n".join(words for _, words in messages).replace("[Summary of the earlier conversation]\n", "")
    assert len(spoken) > 1 and joined == "\n\n".join(message["text"] for message in spoken)


def test_a_call_becomes_a_line_and_all_that_is_not_text_goes_and_is_counted():
    thinking = {"type": "thinking", "thinking": "Hmm", "signature": "c2ln"}
    rows = [*compaction(1), user(3, 2, [text("Look"), media(png(8, 8))])]
    rows += [reply(4, 3, thinking, {"type": "hologram"}, tool_use(4, input={"command": "x" * 999})), result(5, 4)]
    path = saved([*rows, reply(6, 5), api_error(7, 6, "for no known reason")])
    assert as_text(path) == [
        ("user", "[Summary of the earlier conversation]\nSummary 2\n\nLook\n\n[An image or a file was left out here.]"),
        ("assistant", f'[Called Bash: {{"command": "{"x" * 184}...]\n\nAnswer 6'),
    ]
    left_out = report("rescue", path, "--text-only", "--dry-run")["left_out"]
    assert {each["what"]: each["count"] for each in left_out} == {
        "images and other media": 2,
        "thinking blocks": 1,
        "tool outputs": 1,
        "ends of long tool arguments": 1,
        "error rows of failed requests": 1,
    }


@pytest.mark.parametrize("case", {case.name.partition("/")[0]: case for case in CASES}.values(), ids=str)
def test_no_fault_stands_in_the_way_if_there_is_text(case):
    path = case.copy()
    spoken = run("export", path, "--text-only", "--format", "json")
    if case.name.endswith("utf-16") or (spoken.exit_code == 0 and json.loads(spoken.stdout)["messages"]):
        assert as_text(path)
    else:
        assert run("rescue", path, "--text-only").exit_code == 2


def test_where_a_plain_rescue_asks_for_a_choice_it_takes_what_the_client_resumes():
    path = write("s.jsonl", sketch("U8 session=cafe time=90, A8 session=cafe time=99, U1 <null, A1, L <A8"))
    assert run("rescue", path).exit_code == 2
    assert as_text(path) == [("user", "U8"), ("assistant", "A8")]


def test_text_that_survives_only_in_a_torn_line_is_taken():
    torn = b'{"parentUuid":null,"type":"user","message":{"role":"user","content":"All that is left of it\n'
    path = saved([{"type": "custom-title", "customTitle": "Gone"}, torn, {"type": "last-prompt", "leafUuid": "x"}])
    assert run("rescue", path).exit_code == 2
    assert as_text(path) == [("user", "All that is left of it"), ("assistant", "[No reply was saved.]")]


def test_a_session_without_text_gives_an_error_and_no_file():
    path = healthy("metadata-only")
    done = run("rescue", path, "--text-only")
    assert (done.exit_code, names(".")) == (2, [path.name]) and "no text" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_file_that_an_editor_saved_in_another_encoding_is_read(encoding):
    path = saved(turns(1, 2))
    assert as_text(write(path, path.read_text("utf-8").encode(encoding))) == [
        ("user", "Question 1"),
        ("assistant", "Answer 2"),
    ]


def test_a_message_that_openclaw_keeps_from_the_model_is_not_sent_after_all():
    rows = [pi_rows.message(1, None, "user", "Hello"), pi_rows.message(2, 1, "assistant", "Hi")]
    rows += [pi_rows.message(3, 2, "assistant", "Hi", provider="openclaw", model="delivery-mirror")]
    header = healthy("openclaw-leaf").read_text("utf-8").splitlines()[0]
    path = write("s.jsonl", "\n".join([header, *map(json.dumps, rows), ""]))
    assert as_text(path) == [("user", "Hello"), ("assistant", "Hi")]


def test_half_a_character_does_not_reach_the_new_session():
    assert "\ud83d" not in as_text(saved([user(1, None, "Broken \ud83d here"), reply(2, 1)]))[0][1]


def test_a_prompt_that_the_client_would_take_for_a_command_is_still_sent():
    path = healthy("gemini")
    write(
        path, "".join(path.read_text("utf-8").splitlines(keepends=True)[:4]).replace("U01-word", "/etc/hosts is wrong")
    )
    assert as_text(path)[0] == ("user", "[Prompt]\n/etc/hosts is wrong")


def test_a_commands_text_stays_and_a_reminder_goes():
    rows = [user(1, None, "<command-name>/ship</command-name>"), user(2, 1, [text("Ship the release")], isMeta=True)]
    rows += [user(3, 2, "<system-reminder>Mind the time</system-reminder>", isMeta=True), reply(4, 3)]
    assert as_text(saved(rows))[0] == ("user", "/ship\n\nShip the release")


def test_before_and_tip_still_choose_the_rows():
    assert as_text(saved(turns(1, 6)), "--before", 3) == [("user", "Question 1"), ("assistant", "Answer 2")]


def test_a_new_session_that_says_something_else_is_not_written(monkeypatch):
    path, message = saved(turns(1, 4)), plain_rows._message
    monkeypatch.setattr(plain_rows, "_message", lambda plain: message(plain._replace(text=plain.text[:-1])))
    done = run("rescue", path, "--text-only")
    assert (done.exit_code, names(".")) == (2, [path.name]) and "same text" in done.stderr


def test_a_codex_thread_of_exec_comes_into_the_picker_and_shows_its_turns():
    path = rollouts.save(rollouts.paginated(*rollouts.turn(1, *rollouts.call()), source="exec"))
    with open(report("rescue", path, "--text-only")["path"], encoding="utf-8") as new:
        header, *payloads = (json.loads(line)["payload"] for line in new)
    shown = [each["item"]["type"] for each in payloads if each["type"] == "item_completed"]
    assert (header["source"], shown) == ("cli", ["UserMessage", "AgentMessage"])


def test_an_export_has_a_line_for_a_call_and_no_result():
    output = run("export", saved([user(1, None), call(2, 1), result(3, 2), reply(4, 3)]), "--text-only").stdout
    assert "Called Bash" in output and "Answer 4" in output and "Output 3" not in output
