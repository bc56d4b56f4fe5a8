"""A link is safe only if the file bears it out, and an unsafe one says what it would guess."""

import pytest
import rollouts
from pi_rows import HEADER, exported, lines, message, row, talk
from sketches import sketch
from support import findings, report, resumed, run, write

from transcript_doctor import scan

LONG = " ".join(["word"] * 300).encode()


def verdict(path):
    """The fix of the file's only error, and that error's message."""
    (file,) = report("scan", path)["files"]
    (error,) = (each for each in file["findings"] if each["severity"] == "error")
    return error["fix"], error["message"]


def two_turns(tokens, link="U3 <gone"):
    return sketch(f"U1, A1 tokens=5000, U2, A2 tokens=5100, {link}, A3 tokens={tokens}")


def with_output(data, tokens):
    return data.replace(b'"input_tokens":5100', b'"input_tokens":5100,"output_tokens":%d' % tokens)


@pytest.mark.parametrize(("tokens", "fix"), [(5200, "unsafe"), (5500, "safe")])
@pytest.mark.parametrize(
    "enlarge",
    [
        lambda data: data.replace(b'"text":"A2"', b'"text":"%s"' % LONG),
        lambda data: data.replace(b'"content":"U3"', b'"content":"%s"' % LONG),
        lambda data: with_output(data, 300),
    ],
    ids=["the words of the reply", "the words of the next prompt", "the output tokens of the reply"],
)
def test_the_next_request_must_cover(enlarge, tokens, fix):
    assert verdict(write("s.jsonl", enlarge(two_turns(tokens))))[0] == fix


def test_output_tokens_need_not_be_covered_if_they_went_into_thinking():
    data = sketch("U1, K2 tokens=5100 reply=m, A2 tokens=5100 reply=m, U3 <gone, A3 tokens=5200")
    assert verdict(write("s.jsonl", with_output(data, 300)))[0] == "safe"


def test_the_tokens_of_a_reply_that_a_compaction_kept_tell_nothing():
    data = sketch("U1, A1 tokens=90000, B keeps=A1, S, U2, A2 <gone tokens=4000")
    assert verdict(write("s.jsonl", data))[0] == "safe"


def test_a_cycle_needs_the_same_evidence():
    assert verdict(write("s.jsonl", two_turns(5050, "U3 <A3")))[0] == "unsafe"
    assert verdict(write("s.jsonl", two_turns(5200, "U3 <A3")))[0] == "safe"


@pytest.mark.parametrize(("tokens", "fix"), [(5200, "unsafe"), (5500, "safe")])
def test_a_stranded_reply_must_be_covered_too(tokens, fix):
    data = sketch(f"U1, A1 tokens=5000, U2, A2 tokens=5100, U3 <U2, A3 tokens={tokens}")
    assert verdict(write("s.jsonl", with_output(data, 300)))[0] == fix


GUESSES = {
    "too few input tokens": two_turns(5100),
    "a prompt is lost": sketch("U1, A1, U2, A2, A3 <gone"),
    "long enough for a rewind": sketch("U1, A1, U2, A2, U3 <gone time=90, A3 time=100"),
    "too little of the conversation": sketch("T <lost, T2, U2, A2, U3 <gone, A3"),
    "run backwards": sketch("U1, A1, U2, A2, U3 <gone time=25, A3"),
}


@pytest.mark.parametrize(("reason", "data"), GUESSES.items(), ids=GUESSES)
def test_an_unsafe_link_says_what_it_would_guess(reason, data):
    fix, text = verdict(path := write("s.jsonl", data))
    assert fix == "unsafe" and "would guess that the conversation went on from line 4, but" in text and reason in text
    assert run("repair", path).exit_code == 1 and path.read_bytes() == data
    assert run("repair", "--unsafe", path).exit_code == 0 and "A2" in resumed(path)


@pytest.mark.parametrize(
    "rows",
    [
        "U1, A1, U2, A2, U3 <gone time=60, A3 time=70",
        "U1, A1, U2, A2 <null time=900",
        "U1, A1 tokens=5000, U2, A2 tokens=5100, A3 <gone tokens=5200 time=900",
    ],
    ids=["a usual pause", "no row is missing before the reply", "tokens outweigh the clock"],
)
def test_a_link_that_the_file_bears_out_is_safe(rows):
    fix, text = verdict(write("s.jsonl", sketch(rows)))
    assert fix == "safe" and "guess" not in text


def test_a_torn_line_says_what_its_fix_would_guess():
    data = sketch("U1, A1, U2, A2, U3, A3").splitlines(keepends=True)
    data[4] = data[4][:10] + b"\n"
    fix, text = verdict(write("s.jsonl", b"".join(data)))
    assert fix == "unsafe" and "would guess that the conversation went on from line 4" in text


def pi_turn(number, parent, tokens):
    usage = {"input": tokens, "output": 5}
    reply = message(number + 1, number, "assistant", f"Reply {number}", usage=usage)
    return [message(number, parent, "user", f"Ask {number}"), reply]


@pytest.mark.parametrize(("tokens", "fix"), [(9000, "unsafe"), (0, "unsafe"), (5050, "safe")])
def test_nuls_may_have_been_the_header_of_another_pi_session(tokens, fix):
    rows = [HEADER, *pi_turn(1, None, 5000), "\0" * 300 + '"modelId":"m"}', *pi_turn(4, 3, tokens)]
    found, text = verdict(write("s.jsonl", lines(rows)))
    assert found == fix and ("header of another session" in text) == (fix == "unsafe")


@pytest.mark.parametrize(("type", "fix"), [("thinking_level_change", "unsafe"), ("label", "safe")])
def test_the_rows_that_open_a_pi_session_show_a_lost_header(type, fix):
    rows = [HEADER, *pi_turn(1, None, 5000), row(type, 4, 3), *pi_turn(5, 4, 5050)]
    assert verdict(write("s.jsonl", lines(rows)))[0] == fix


def test_no_safe_link_crosses_a_second_pi_header():
    path = write("s.jsonl", data := lines([*talk(), HEADER | {"id": "other"}, *pi_turn(8, 7, 0)]))
    assert findings(path) == ["9 warning dangling-parent unsafe-fix"]
    run("repair", "--strict", path)
    assert path.read_bytes() == data.encode()


def joined_threads(first):
    return b"".join([*first, *rollouts.legacy(*rollouts.turn(2), id=rollouts.FORK)])


def test_numbering_the_rows_of_another_codex_thread_is_unsafe():
    path = write("s.jsonl", data := joined_threads(rollouts.paginated(*rollouts.turn(1))))
    assert findings(path) == ["8 error missing-ordinal unsafe-fix", "8 warning mixed-sessions no-fix"]
    assert run("repair", path).exit_code == 1 and path.read_bytes() == data
    assert resumed(report("rescue", path, "--before", 10)["path"]) == ["ask 1", "answer 1"]


@pytest.mark.parametrize(("thread", "fix"), [(rollouts.FORK, "unsafe"), (rollouts.THREAD, "safe")])
def test_events_show_another_codex_thread_whose_header_is_destroyed(thread, fix):
    later = b"".join(rollouts.lines(*rollouts.turn(2))).replace(rollouts.THREAD.encode(), thread.encode())
    data = b"".join([*rollouts.paginated(*rollouts.turn(1)), bytes(200), b"\n", later])
    assert f"9 error missing-ordinal {fix}-fix" in findings(write("s.jsonl", data))


def test_no_other_safe_fix_makes_codex_load_two_threads():
    first = rollouts.legacy(*rollouts.turn(1))
    path = write("s.jsonl", data := joined_threads([first[0].replace(b'"originator"', b'"other"'), *first[1:]]))
    assert findings(path)[0] == "1 error missing-header no-fix"
    assert run("repair", path).exit_code == 1 and path.read_bytes() == data


def test_the_header_that_a_codex_fork_repeats_is_no_other_thread():
    assert (
        findings(write("s.jsonl", b"".join(rollouts.legacy(rollouts.header(rollouts.FORK), *rollouts.turn(1))))) == []
    )


@pytest.mark.parametrize(("name", "finding"), [("shop", "wrong-tip safe-fix"), ("copy", "competing-tips no-fix")])
def test_only_the_name_of_the_file_shows_which_of_two_sessions_to_resume(name, finding):
    data = sketch("U8 session=cafe time=90, A8 session=cafe time=99, U1 <null, A1")
    assert findings(write(f"{name}.jsonl", data))[0] == f"2 error {finding}"


@pytest.mark.parametrize(("tokens", "order"), [(5000, "U1 A1 U3 A3"), (7000, "U3 A3 U1 A1")], ids=["copy", "clock"])
def test_older_rows_at_the_end_go_first_unless_their_tokens_show_that_they_came_later(tokens, order):
    data = sketch(f"U3 <gone time=50, A3 time=60 tokens=6000, U1 <lost time=10, A1 time=20 tokens={tokens}")
    path = write("s.jsonl", data)
    assert run("repair", path).exit_code == 1 and path.read_bytes() == data
    assert run("repair", "--unsafe", path).exit_code == 0
    assert " ".join(exported(path)) == order


def test_the_pace_of_another_session_does_not_make_a_pause_usual():
    slow = "U8 session=cafe time=-900, A8 session=cafe time=-100"
    data = sketch(f"{slow}, U1 <null, A1, U2, A2 <gone time=200")
    assert "6 error dangling-parent unsafe-fix" in findings(write("shop.jsonl", data))


def test_a_torn_row_may_be_the_prompt_of_a_rewind_whose_branch_has_lost_its_own_prompt():
    data = sketch("U1, A1, T <lost, C2, R2, A2, U3 <A1 zeroed, A3")
    run("repair", path := write("s.jsonl", data))
    assert "A2" not in resumed(path)


def command_rows(*contents):
    """The rows of a custom slash command: the command, and then what it printed or was expanded to."""
    rows = sketch(", ".join(["U1, A1, M", *contents]))
    expansion = b'"content":[{"type":"text","text":"Review the diff"}]},"isMeta":true'
    return rows.replace(b'"content":"U8"}', expansion).replace(b'"U7"}', b'"<local-command-stdout>ok"}')


@pytest.mark.parametrize(
    ("rows", "intended"),
    [(["U8"], 4), (["U8", "U2"], 5), (["U7"], 2), (["U7", "A2"], 3), (["V <lost", "A2"], 3)],
    ids=["expanded at the end", "expanded with no reply", "local", "local, and then a reply", "its output is lost"],
)
def test_a_slash_command_is_a_prompt_if_it_was_expanded_for_the_model(rows, intended):
    assert scan(write("s.jsonl", command_rows(*rows))).files[0].intended == intended


def test_a_cut_off_result_follows_the_result_of_its_parallel_call():
    calls = [{"type": "toolCall", "id": id, "name": "read", "arguments": {}} for id in "ab"]
    results = [message(3, 2, "toolResult", "One", toolCallId="a"), message(4, 9, "toolResult", "Two", toolCallId="b")]
    rows = [*talk()[:2], message(2, 1, "assistant", calls), *results, message(5, 4, "assistant", "Done")]
    assert run("repair", path := write("s.jsonl", lines(rows))).exit_code == 0
    assert exported(path)[-3:] == ["One", "Two", "Done"]


@pytest.mark.parametrize(("named", "fix"), [("gone", "unsafe"), ("U2", "safe")])
def test_a_snapshot_shows_that_the_lost_row_replaced_an_unanswered_prompt(named, fix):
    rows = sketch("U1, A1 tokens=5000, U2, A2 <gone tokens=5100").splitlines(keepends=True)
    rows.insert(3, b'{"type":"file-history-snapshot","messageId":"%s"}\n' % named.encode())
    assert verdict(write("s.jsonl", b"".join(rows)))[0] == fix


def test_a_torn_row_before_a_prompt_may_have_been_a_rewind():
    rows = lines([*talk()[:5], '{"type":"bra', message(6, 5, "user", "Ask 6"), message(7, 6, "assistant", "Reply 6")])
    fix, text = verdict(write("s.jsonl", rows))
    assert fix == "unsafe" and "may have been a rewind" in text


def test_a_summary_that_changed_places_with_its_parent_is_not_linked_around():
    path = write("s.jsonl", sketch("B, S <T time=5, T <B, T2 <gone, U1, A1"))
    assert run("repair", path).exit_code == 0 and resumed(path) == ["S", "U1", "A1"]


@pytest.mark.parametrize(("time", "fix"), [(90, "unsafe"), (45, "safe")])
def test_a_late_reply_may_answer_a_lost_prompt_whatever_the_tokens_say(time, fix):
    data = sketch(f"U1, A1 tokens=5000, U2, A2 <gone tokens=5100 time={time}")
    assert verdict(write("s.jsonl", data))[0] == fix


@pytest.mark.parametrize(("tokens", "fix"), [(5050, "unsafe"), (5200, "safe")])
def test_a_blank_part_of_a_reply_gives_the_size_of_its_request(tokens, fix):
    data = sketch(f"U1, A1 tokens=5000, U2, A2 tokens=5100, U3 <gone, A3 text= tokens={tokens}, U4, A4 tokens=5300")
    assert verdict(write("s.jsonl", data))[0] == fix


def fixes(path):
    return {finding.line: finding.fix for finding in scan(path).files[0].findings}


@pytest.mark.parametrize(("first_break", "fix"), [("U2 <lost", "unsafe"), ("A1, U2 <lost", "safe")])
def test_the_missing_parent_may_be_a_reply_that_was_lost_further_up(first_break, fix):
    found = fixes(write("s.jsonl", sketch(f"U0, A0, U1, {first_break}, A2, U3 <gone, A3")))
    assert found[max(found)] == fix


@pytest.mark.parametrize(("start", "fix"), [("A0 <lost", "unsafe"), ("U0, A0", "safe")])
def test_a_torn_row_may_have_been_given_the_id_of_a_row_that_was_lost_further_up(start, fix):
    data = sketch(f"{start}, U1, A1, L torn, U2 <gone, A2")
    assert verdict(write("s.jsonl", data))[0] == fix


@pytest.mark.parametrize(("link", "fix"), [("<gone", "unsafe"), ("", "safe")])
def test_a_branch_below_an_unreadable_fork_may_have_lost_the_prompt_of_a_rewind(link, fix):
    data = sketch(f"U1, A1 torn, A2 {link}, U3 <A1, A3")
    assert fixes(write("s.jsonl", data))[4] == fix


@pytest.mark.parametrize(("session", "fix"), [("cafe", "unsafe"), ("shop", "safe")])
def test_the_pace_of_another_session_ends_at_a_missing_parent_too(session, fix):
    slow = ", ".join(f"{row} session={session}" for row in ("U8 time=0", "A8 time=1", "U9 time=500", "A9 time=501"))
    quick = "U1 <lost time=600, A1 time=601, U2 time=602, A2 time=603, U3 <gone time=700, A3 time=701"
    assert fixes(write("s.jsonl", sketch(f"{slow}, {quick}")))[9] == fix


@pytest.mark.parametrize(("edit_parent", "fix"), [(2, "unsafe"), (4, "safe")])
def test_a_link_must_not_bring_back_what_an_edit_off_the_chain_removed(edit_parent, fix):
    edit = row("context_edit", 9, edit_parent, targetId="r2", replacement=None)
    rows = [*talk()[:5], edit, message(10, 9 if edit_parent == 4 else 4, "user", "Go on")]
    rows[4]["parentId"] = None
    assert verdict(write("s.jsonl", lines(rows)))[0] == fix


def pi_turns_with_a_new_root(*tokens):
    rows = [HEADER]
    for turn, count in enumerate(tokens):
        parent = 2 * turn if 0 < turn < len(tokens) - 1 else None
        rows.append(message(2 * turn + 1, parent, "user", f"Ask {turn}"))
        rows.append(message(2 * turn + 2, 2 * turn + 1, "assistant", f"Reply {turn}", usage={"input": count}))
    return write("s.jsonl", lines(rows))


def test_the_tokens_show_that_a_prompt_at_a_root_of_pi_went_on_with_the_history():
    path = pi_turns_with_a_new_root(5000, 6000, 6040)
    assert findings(path) == ["6 error null-parent unsafe-fix"]
    assert run("repair", "--unsafe", path).exit_code == 0 and len(exported(path)) == 6


@pytest.mark.parametrize(
    "tokens",
    [(5000, 6000, 5010), (5000, 6000, 9000), (5000, 5020, 5040), (0, 0, 0)],
    ids=["as small as the first", "a larger system prompt", "a longer first prompt", "no counts"],
)
def test_a_new_root_of_pi_is_healthy_if_a_new_start_explains_its_tokens(tokens):
    assert findings(pi_turns_with_a_new_root(*tokens)) == []


@pytest.mark.parametrize(("reply", "kind"), [("m", "prompt"), ("other", "command")])
def test_a_slash_command_is_a_prompt_if_its_answer_begins_with_a_blank_row(reply, kind):
    entries = report("show", write("s.jsonl", sketch(f"M, A1 text= reply={reply}, A2 reply=m")))["entries"]
    assert entries[0]["kind"] == kind


@pytest.mark.parametrize(
    ("second_turn", "fix"), [("A2 <U2 time=40, U2 <A1 time=30", "unsafe"), ("U2, A2", "safe")], ids=["swapped", "whole"]
)
def test_swapped_lines_may_hide_the_only_pause_to_compare(second_turn, fix):
    assert fixes(write("s.jsonl", sketch(f"U1, A1, {second_turn}, U3 <gone, A3")))[5] == fix


@pytest.mark.parametrize(("held", "fix"), [(6, "unsafe"), (9, "safe")])
def test_the_count_of_messages_must_cover_a_torn_row_whose_id_is_a_guess(held, fix):
    data = sketch(f"U1, A1, L1 held=3, U2, A2, T torn, U3, A3, L3 held={held}")
    assert verdict(write("s.jsonl", data))[0] == fix


@pytest.mark.parametrize(("held", "fix"), [(6, "unsafe"), (9, "safe")])
def test_the_count_of_messages_must_cover_a_stranded_branch(held, fix):
    data = sketch(f"U1, A1, L1 held=3, U2, A2, U3 <U2, A3, L3 held={held}")
    assert verdict(write("s.jsonl", data))[0] == fix
