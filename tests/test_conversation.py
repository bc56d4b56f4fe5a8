"""The model of a conversation: every row has one place and a true status, and `export` gives all of it."""

import json
import re
from random import Random

import pytest
import rollouts
from chats import Copilot, Gemini, Qwen
from conversations import MARKER, Chat, dumps
from homes import broken, chat, exchange, exported, remember, save
from pi_rows import lines, message, talk
from sketches import sketch
from support import report, run, write

from transcript_doctor import DoctorError, read
from transcript_doctor.analysis.loss import Analysis
from transcript_doctor.conversation.order import places_of, turns_of
from transcript_doctor.sessions.resolve import Target, open_session


def said(path, *flags):
    return [(each["role"], each["status"], each["text"]) for each in exported(path, *flags)]


def turns(rows):
    with open_session(Target(str(write("s.jsonl", sketch(rows))))) as session:
        return [" ".join(place.row.id for place in turn) for turn in turns_of(places_of(Analysis(session)))]


def queue(made, operation, content=None):
    made.rows.append({"type": "queue-operation", "operation": operation, "sessionId": made.session, "content": content})


@pytest.mark.parametrize("seed", range(12))
def test_every_message_is_given_once_and_with_its_true_status(seed):
    random = Random(seed)
    made = Chat(random, "2.1.358")
    made.turn()
    for step in random.choices([made.turn, made.turn, made.rewind, made.compact, made.compact_and_keep], k=6):
        step()
    found = [(marker, status) for _, status, text in said(save(made)) for marker in MARKER.findall(text)]
    assert sorted(marker for marker, status in found if status == "resumed") == sorted(made.live)
    assert sorted(marker for marker, status in found if status != "resumed") == sorted(made.dead)
    assert "lost" not in dict(found).values()


def test_a_summary_stands_between_the_turns_that_it_replaced_and_the_later_ones():
    path = write("s.jsonl", sketch("U1, A1, B1, S1, U2, A2, B2, S2, U3, A3"))
    assert re.findall(r"^[UAS]\d$", run("export", path).stdout, re.M) == [
        "U1",
        "A1",
        "S1",
        "U2",
        "A2",
        "S2",
        "U3",
        "A3",
    ]
    narrowed = run("export", path, "--only", "resumed", "--only", "lost").stdout
    assert re.findall(r"^[UAS]\d$", narrowed, re.M) == ["S2", "U3", "A3"] and "Left out: the discarded" in narrowed


def test_a_rewind_before_a_compaction_is_still_shown_as_another_branch():
    markdown = run("export", write("s.jsonl", sketch("U1, A1, U2, A2, U3 <A1, A3, B1, S1, U4, A4"))).stdout
    assert re.findall(r"another branch\)\n\n(\w+)", markdown) == ["U2", "A2"]


def test_a_turn_never_parts_a_call_from_its_result():
    assert turns("U1, C1, R1, A1, U2, U3, A3") == ["U1 C1 R1 A1", "U2 U3 A3"]
    assert turns("U1, C1, U2, R1, A1") == ["U1 C1 U2 R1 A1"]
    assert turns("U1, C1, U2, A2") == ["U1 C1", "U2 A2"]


def test_a_prompt_that_old_compactions_repeat_is_given_once():
    kept = [rollouts.compacted(rollouts.user("first")) for _ in range(3)]
    path = rollouts.save(rollouts.legacy(rollouts.user("first"), rollouts.assistant("done"), *kept))
    assert [status for _, status, text in said(path) if text == "first"] == ["discarded", "resumed"]


def test_a_prompt_typed_in_mid_turn_shares_the_fate_of_its_turn():
    made = chat(turns=0)
    for text in ("early", "late"):
        made.tip = made.tip and made.new_id()
        made.user(made.marker("U"))
        queue(made, "enqueue", text)
        made.add("attachment", attachment={"type": "queued_command", "prompt": text, "commandMode": "prompt"})
        made.say(made.marker("A"))
    remember(made, "early", "late")
    messages = said(path := save(made))
    assert (len(messages), messages[1], messages[4]) == (6, ("user", "lost", "early"), ("user", "resumed", "late"))
    assert said(path, "--only", "resumed") == messages[3:]


def test_a_prompt_that_only_the_queue_holds_is_given_in_its_place():
    made = chat(turns=1)
    for operation, text in [
        ("enqueue", "yes"),
        ("enqueue", "tpyo"),
        ("popAll", "tpyo"),
        ("enqueue", "a"),
        ("enqueue", "b"),
    ]:
        queue(made, operation, text)
    queue(made, "enqueue", "<task-notification>done</task-notification>")
    made.user("a\nb")
    exchange(made, "yes please")
    remember(made, "yes")
    messages = exported(save(made))
    assert [each["text"] for each in messages[2:]] == ["yes", "a\nb", "U03-chat yes please", "A04-chat"]
    assert (messages[2]["role"], messages[2]["status"], messages[2]["line"]) == ("user", "discarded", 3)


def test_a_session_that_died_before_its_first_turn_gives_its_prompt():
    made = chat(turns=0)
    queue(made, "enqueue", "the only prompt")
    assert said(save(made)) == [("user", "discarded", "the only prompt")]
    assert report("list")["sessions"][0]["title"] == "the only prompt"


def test_a_command_is_given_as_typed_and_is_not_called_lost():
    made = chat()
    tags = "<command-name>/rename</command-name>\n<command-args>two words</command-args>"
    made.add("system", subtype="local_command", content=tags)
    remember(made, "/rename two words")
    assert said(path := save(made))[-1][::2] == ("user", "/rename two words") and not said(path, "--only", "lost")


def test_a_message_that_openclaw_delivered_is_a_reply():
    delivered = message(9, None, "assistant", "The digest", provider="openclaw", model="delivery-mirror")
    markdown = run("export", write("s.jsonl", lines([talk()[0], delivered]))).stdout
    assert markdown.endswith("## Assistant (not sent on resume)\n\nThe digest\n")


def with_a_claude_subagent(place):
    made, subagent = broken(), chat(turns=0)
    subagent.user("the task", isSidechain=True, agentId="a1")
    subagent.reply({"type": "text", "text": "HELPED"}, isSidechain=True, agentId="a1")
    rows = [row | {"sessionId": made.session} for row in subagent.rows]
    made.rows[2:2] = [] if place else rows
    remember(made, *made.live)
    path = save(made)
    if place:
        write(path.parent / place.format(made.session), b"".join(map(dumps, rows)))
        write(path.parent / "agent-other.jsonl", b"".join(map(dumps, subagent.rows)))
    return path


def with_a_codex_subagent():
    source = {"subagent": {"thread_spawn": {"parent_thread_id": rollouts.THREAD}}}
    subagent = rollouts.legacy(rollouts.user("task"), rollouts.assistant("HELPED"), id=rollouts.FORK, source=source)
    rollouts.save(subagent, rollouts.FORK)
    return rollouts.save(rollouts.legacy(rollouts.user("first"), rollouts.assistant("done")))


def with_a_subagent_of(kind, folder):
    made, subagent = kind(), kind()
    made.turn()
    subagent.prompt("task")
    subagent.reply("HELPED")
    path = made.save()
    write(path.parent / folder / made.rows[0]["sessionId"] / "agent-1.jsonl", subagent.bytes())
    return path


def with_a_copilot_subagent():
    made = Copilot()
    made.turn()
    made.event("assistant.message", messageId="m", content="HELPED", parentToolCallId="call-1")
    return made.save()


def with_an_openclaw_subagent():
    header, *rows = talk()
    index = {"main": {"sessionId": header["id"]}, "sub": {"sessionId": "subagent", "spawnedBy": "main"}}
    write("sessions.json", json.dumps(index))
    write("subagent.jsonl", lines([header | {"id": "subagent"}, message(1, None, "assistant", "HELPED")]))
    return write("s.jsonl", lines([header, *rows]))


SUBAGENTS = {
    "claude": lambda: with_a_claude_subagent("{}/subagents/agent-a1.jsonl"),
    "claude, beside": lambda: with_a_claude_subagent("agent-a1.jsonl"),
    "claude, inline": lambda: with_a_claude_subagent(""),
    "codex": with_a_codex_subagent,
    "gemini": lambda: with_a_subagent_of(Gemini, "."),
    "qwen": lambda: with_a_subagent_of(Qwen, "../subagents"),
    "copilot": with_a_copilot_subagent,
    "openclaw": with_an_openclaw_subagent,
}


@pytest.mark.parametrize("name", SUBAGENTS)
def test_subagents_are_added_or_else_said_to_be_left_out(name):
    path = SUBAGENTS[name]()
    for format in ("markdown", "html"):
        without, added = (run("export", path, "--format", format, *flags).stdout for flags in ([], ["--subagents"]))
        assert "1 subagent, which --subagents adds" in without and "HELPED" not in without
        assert "HELPED" in added and "--subagents" not in added
    theirs = [each for each in exported(path, "--subagents") if "subagent" in each]
    assert theirs[-1]["text"] == "HELPED" and "lost" not in [each["status"] for each in theirs]
    assert report("export", path)["subagents_left_out"] == 1


def test_an_unreadable_subagent_costs_only_its_own_text():
    path = save(made := chat())
    write(path.with_suffix("") / "subagents/agent-a1.jsonl", "no records\n")
    result = run("export", path, "--subagents")
    assert result.exit_code == 0 and MARKER.findall(result.stdout)[-4:] == made.live
    assert "not a transcript" in result.stdout


def test_read_gives_the_messages_of_export():
    remember(made := broken(), "typed but never saved")
    path, fields = save(made), ("line", "role", "status", "text", "source", "time")
    assert [{field: getattr(each, field) for field in fields} for each in read(path)] == exported(path)
    assert [each.status for each in read(path)] == ["lost"] * 4 + ["resumed"] * 2 + ["lost"]


def test_read_says_why_it_cannot():
    for path, options in [("absent.jsonl", {}), (write("a.jsonl", "text\n"), {}), (save(chat()), {"client": "new"})]:
        with pytest.raises(DoctorError):
            read(path, **options)


def test_a_second_row_with_the_same_id_is_given_only_if_it_says_something_else():
    assert [text for *_, text in said(write("a.jsonl", sketch("U1, A1, A2 <U1 id=A1, U2")))] == ["U1", "A1", "A2", "U2"]
    assert [text for *_, text in said(write("b.jsonl", sketch("U1, A1, A1 <U1, U2")))] == ["U1", "A1", "U2"]


@pytest.mark.parametrize(("turns", "lost"), [(0, ["Fix the\u2026"]), (1, [])])
def test_the_prompt_in_a_pointer_is_given_only_for_an_emptied_session(turns, lost):
    made = chat(turns=turns)
    made.point()
    made.rows[-1]["lastPrompt"] = "Fix the\u2026"
    assert [text for *_, text in said(save(made), "--only", "lost")] == lost
