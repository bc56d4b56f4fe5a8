"""Every message is resumed, discarded on purpose, or lost, and a session that has lost one is never healthy."""

import pytest
import rollouts
from chats import Codex, Copilot, Gemini, PaginatedCodex, Qwen, encode, exported
from sketches import sketch
from support import PLAIN, findings, report, run, write

from transcript_doctor import repair, scan


def texts(path, only):
    return [message["text"] for message in report("export", path, "--only", only)["messages"]]


UNPLACED = {
    "a whole turn": ("U1, A1, U9 <gone, A9, U2 <A1, A2", "3 warning dangling-parent", ["U9", "A9"]),
    "a lone prompt": ("U1, A1, U9 <gone, U2 <A1, A2", "3 warning dangling-parent", ["U9"]),
    "a prompt at a root": ("U1, A1, U9 <null, U2 <A1, A2", "3 warning null-parent", ["U9"]),
    "an older reply above a start whose parent is lost": (
        "K1 <gone, A9 <lost time=5, U1 <gone, A1",
        "2 warning dangling-parent",
        ["A9"],
    ),
    "a prompt between parallel results": (
        "U1, C1 reply=m, C2 reply=m, R1 <C1, U9 <gone, R2 <C2, A1",
        "5 warning dangling-parent",
        ["U9"],
    ),
}


@pytest.mark.parametrize(("rows", "finding", "lost"), UNPLACED.values(), ids=UNPLACED)
def test_a_message_that_fits_nowhere_is_lost(rows, finding, lost):
    path = write("s.jsonl", sketch(rows))
    assert findings(path) == [f"{finding} no-fix"]
    assert texts(path, "lost") == lost
    file = scan(path).files[0]
    assert f"resume loads {file.resumed} of {file.resumed + len(lost)} messages" in run("scan", path).stdout
    assert [entry["preview"] for entry in report("show", path)["entries"] if entry["status"] == "lost"] == lost


DISCARDED = {
    "a rewind": "U1, A1, U9, A9, U2 <A1, A2",
    "a broken link inside a rewound branch": "U1, A1, U8, A8, U9 <gone, A9, U2 <A1, A2",
    "a rewound branch that has lost its prompt": "U1, A1 tokens=2000, A9 <gone tokens=2100, U2 <A1, A2 tokens=2050",
    "a prompt that was sent again": "U1, A1, U9 <gone text=U2, U2 <A1, A2",
    "a broken link before a compaction": "U1, A1, U9 <gone, U2 <A1, A2, B, S, U3, A3",
    "a rewind to the first prompt": "U9, A9 tokens=2000, U1 <null, A1 tokens=900",
}


@pytest.mark.parametrize("rows", DISCARDED.values(), ids=DISCARDED)
def test_a_message_that_was_left_on_purpose_is_not_lost(rows):
    path = write("s.jsonl", sketch(rows))
    assert texts(path, "lost") == []
    assert (file := scan(path).files[0]).intended == file.resumed
    assert not [finding for finding in findings(path) if finding.endswith("no-fix")]


def test_each_session_is_counted_as_healthy_or_with_warnings_or_damaged():
    write("a.jsonl", PLAIN)
    write("b.jsonl", sketch(UNPLACED["a whole turn"][0]))
    write("c.jsonl", sketch("U1, A1, U2 <gone, A2"))
    assert [file.health for file in scan(".").files] == ["healthy", "warnings", "damaged"]
    assert "3 transcripts: 1 healthy, 1 with warnings, 1 damaged." in run("scan", ".").stdout
    assert "3 transcripts: 1 healthy, 2 damaged." in run("scan", "--strict", ".").stdout
    summary = report("scan", ".")["summary"]
    assert [summary[key] for key in ("healthy", "with_warnings", "damaged")] == [1, 1, 1]


each_log = pytest.mark.parametrize("kind", [Codex, PaginatedCodex, Gemini, Copilot, Qwen])


def torn_inside(chat, marker):
    """Tear the last row that holds the marker, just after it."""
    at = chat.at(marker, last=True)
    chat.tear(at, encode(chat.rows[at]).index(marker.encode()) + len(marker))
    return chat.save()


@each_log
def test_a_torn_message_is_an_error_and_its_text_outlasts_the_repair(kind):
    path = torn_inside(kind().turn().turn(), "A04-word")
    assert scan(path).files[0].health == "damaged"
    assert exported(path, "lost") == ["A04-word"]
    assert repair(path).ok
    assert exported(path, "lost") == ["A04-word"]


@pytest.mark.parametrize("kind", [Codex, Gemini])
def test_a_torn_message_among_discarded_ones_is_only_a_warning(kind):
    chat = kind().turn().turn().turn().rewind(2).turn()
    assert scan(torn_inside(chat, "A04-word")).files[0].health == "warnings"


@pytest.mark.parametrize(("kind", "text"), [(Codex, "task_complete"), (Gemini, "$set"), (Copilot, "turn_start")])
def test_torn_bookkeeping_is_only_a_warning(kind, text):
    chat = kind().turn().turn()
    chat.tear(chat.at(text), 100 if kind is Codex else 30)
    assert scan(chat.save()).files[0].health == "warnings"


def test_a_torn_message_that_was_written_again_is_only_a_warning():
    chat = Copilot().turn().turn()
    at = chat.at("U03-word")
    chat.rows.insert(at, encode(chat.rows[at])[:60] + b"\n")
    assert findings(chat.save()) == [f"{at + 1} warning torn-line safe-fix"]


def test_text_is_found_in_a_fragment_that_has_lost_its_key():
    chat = Copilot().turn()
    chat.rows.insert(2, b'nt":"keep the old name"},"id":"a1b2"}\n')
    assert texts(chat.save(), "lost") == ["keep the old name"]


@pytest.mark.parametrize("kind", [Codex, PaginatedCodex])
def test_a_codex_message_whose_item_is_gone_is_found_in_its_event(kind):
    chat = kind().turn().turn()
    del chat.rows[(at := chat.at("U03-word"))]
    assert findings(path := chat.save()) == [f"{at + 1} warning missing-message no-fix"]
    assert exported(path, "lost") == ["U03-word"]


def test_a_missing_prompt_is_reported_where_it_makes_a_rollback_take_back_too_much():
    chat = Codex().turn().turn().turn().rewind().turn()
    del chat.rows[(at := chat.at("U05-word"))]
    assert findings(path := chat.save()) == [f"{at + 1} warning missing-message no-fix"]
    assert "U03-word" not in exported(path)


@pytest.mark.parametrize("kind", [Codex, PaginatedCodex])
def test_an_event_is_found_although_the_next_turn_has_lost_its_start_and_its_own_event(kind):
    chat = kind().turn().turn()
    del chat.rows[(at := chat.at("A02-word", last=True)) : chat.at("A04-word", last=True)]
    assert findings(path := chat.save()) == [f"{at} warning missing-message no-fix"]
    assert exported(path, "lost") == ["A02-word"]


def test_an_event_is_found_although_a_torn_line_took_its_item_and_the_next_event():
    chat = Codex().turn(calls=1)
    chat.rows[chat.at("P02-word", last=True) : chat.at("A04-word", last=True)] = [b'{"timestamp":"20\0\0"}}\n']
    assert exported(chat.save(), "lost") == ["P02-word"]


def test_a_copy_of_a_rollback_is_still_reported_once_it_has_been_numbered():
    chat = PaginatedCodex().turn().turn().rewind().turn()
    chat.rows.append(chat.row("thread_rolled_back") | {"ordinal": len(chat.rows)})
    assert findings(chat.save()) == [f"{len(chat.rows)} warning broken-rewind no-fix"]


@pytest.mark.parametrize(("lost_turn", "is_reported"), [(3, True), (1, False)], ids=["counted", "further up"])
def test_a_rollback_over_a_turn_whose_start_is_lost_may_take_back_too_much(lost_turn, is_reported):
    chat = Codex().turn().turn().turn().turn().rewind().turn()
    prompt = chat.at(f"U{2 * lost_turn + 1:02}-word")
    del chat.rows[prompt - 1 : prompt + 4]
    expected = [f"{chat.at('thread_rolled_back') + 1} warning broken-rewind no-fix"]
    assert findings(chat.save()) == (expected if is_reported else [])


def test_a_review_may_end_under_another_id_than_it_started_with():
    chat = Codex().turn()
    for type, id in [("entered_review_mode", ""), ("task_started", "a"), ("exited_review_mode", "")]:
        chat.add(rollouts.event(type, turn_id=id))
    chat.add(rollouts.event("task_complete", turn_id="b"))
    assert findings(chat.rewind().turn().save()) == []


@pytest.mark.parametrize(("discard", "mark"), [(Codex.rewind, "thread_rolled_back"), (Codex.compress, "compacted")])
def test_an_old_copy_of_a_rollback_or_a_compaction_is_reported(discard, mark):
    chat = discard(Codex().turn().turn()).turn()
    chat.rows.append(chat.row(mark))
    assert findings(chat.save()) == [f"{len(chat.rows)} warning broken-rewind no-fix"]


def test_equal_rollbacks_that_a_fork_wrote_in_one_instant_are_no_copies():
    chat = Codex().turn().turn().rewind().turn().rewind().turn()
    chat.rows = [row | {"timestamp": chat.rows[0]["timestamp"]} for row in chat.rows]
    assert findings(chat.save()) == []


def test_a_gemini_prompt_that_changed_places_with_a_rewind_is_reported():
    chat = Gemini().turn().turn().rewind().turn()
    assert findings(chat.save()) == []
    chat.rows.insert(at := chat.at("$rewindTo"), chat.rows.pop(at + 1))
    assert findings(path := chat.save()) == [f"{at + 1} warning broken-rewind no-fix"]
    assert "U05-word" in exported(path, "discarded")


def test_a_gemini_prompt_that_failed_and_was_sent_again_is_not_reported():
    chat = Gemini().turn()
    chat.write_rewind(chat.prompt("never answered"), [])
    assert findings(chat.turn().save()) == []


SHOWN_ONLY = rollouts.event("agent_message", message="Looking")


@pytest.mark.parametrize(
    "rows",
    [
        [SHOWN_ONLY, rollouts.event("turn_aborted")],
        [rollouts.event("entered_review_mode"), SHOWN_ONLY, rollouts.event("exited_review_mode")],
        [rollouts.compacted(rollouts.user("U01-word")), SHOWN_ONLY],
        [rollouts.user("<environment_context>a folder"), rollouts.event("user_message", message="a folder")],
    ],
    ids=["interrupted", "review", "compaction", "context"],
)
def test_an_event_for_which_codex_records_no_message_is_no_loss(rows):
    chat = Codex().turn()
    chat.rows += rows
    assert findings(chat.save()) == []


def test_a_rescue_converts_the_events_that_the_view_ignores():
    chat = PaginatedCodex().turn()
    for row in (rollouts.user("ask 2"), rollouts.event("user_message", message="ask 2")):
        chat.add(row)
    path = chat.save()
    assert findings(path) == ["9 error unshown-message no-fix"]
    with open(new := report("rescue", path)["path"], "rb") as file:
        *_, started, shown = file.readlines()
    assert findings(new) == []
    assert b'"task_started"' in started
    assert b'"UserMessage"' in shown and b"ask 2" in shown


def test_a_message_with_no_event_is_reported_only_where_a_row_is_missing():
    chat = PaginatedCodex().turn()
    chat.add(rollouts.user("put in by another program"))
    assert findings(chat.save()) == []
    del chat.rows[chat.at("AgentMessage")]
    assert findings(chat.save())[-1] == "5 warning unshown-message no-fix"


@pytest.mark.parametrize(("items", "found"), [(None, []), (["turn1-UserMessage"], ["5 error stale-index no-fix"])])
def test_the_view_must_hold_the_messages_that_its_cursor_has_passed(items, found):
    read = rollouts.paginated(*rollouts.turn(1))
    rollouts.set_cursor(read, items=items)
    assert findings(rollouts.save(rollouts.paginated(*rollouts.turn(1), *rollouts.turn(2)))) == found


def test_a_row_that_the_view_has_skipped_is_still_repaired_for_the_model():
    rows = rollouts.paginated(*rollouts.turn(1))
    rows[4] = b"\0\0" + rows[4][:-1] + b"\0\0" + rows.pop(5)
    rollouts.set_cursor(rows, items=["turn1-UserMessage"])
    repair(path := rollouts.save(rows))
    assert texts(path, "resumed") == ["ask 1", "answer 1"]
    assert findings(path) == ["6 error stale-index no-fix"]


def test_a_prompt_that_gemini_takes_for_a_command_is_named_only_if_it_was_answered():
    chat = Gemini().turn()
    chat.prompt("/help")
    assert findings(chat.turn().save()) == []
    chat.prompt("/home/ada/shot.png why is this red?")
    chat.reply("The test failed.")
    assert findings(path := chat.save()) == ["12 warning unsent-prompt no-fix"]
    assert "/home/ada/shot.png why is this red?" in texts(path, "lost")


def test_an_old_copy_of_a_gemini_list_is_taken_out():
    chat = Gemini()
    chat.add({"$set": {"messages": [chat.context()], "lastUpdated": chat.time()}})
    chat.turn().turn().add(chat.rows[1])
    assert findings(path := chat.save()) == ["11 error history-reset safe-fix"]
    assert repair(path).ok
    assert exported(path) == chat.live


@pytest.mark.parametrize("header", [{"sessionId": "another", "projectHash": "9f"}, {"$set": {}}])
def test_a_gemini_list_that_may_begin_another_session_is_not_taken_out_unasked(header):
    chat = Gemini().turn().reset().turn()
    chat.rows[5] = header
    assert findings(path := chat.save()) == ["7 warning history-reset unsafe-fix"]
    assert repair(path, strict=True, unsafe=True).ok
    assert exported(path) == chat.live


def test_copilot_resumes_a_shell_command_and_its_output():
    chat = Copilot().turn()
    chat.event("tool.user_requested", toolCallId="1", toolName="local_shell", arguments={"command": chat.say("U")})
    chat.event(
        "tool.execution_complete", toolCallId="1", isUserRequested=True, success=True, result={"content": chat.say("R")}
    )
    assert findings(path := chat.turn().save()) == []
    assert exported(path) == exported(report("rescue", path)["path"]) == chat.live


def test_a_gemini_reply_whose_row_is_gone_is_found_in_its_patch():
    chat = Gemini().turn().turn().reopen()
    assert findings(chat.save()) == []
    del chat.rows[chat.at("A04-word")]
    assert findings(path := chat.save()) == ["10 warning missing-message no-fix"]
    assert exported(path, "lost") == ["A04-word"]
