"""Codex threads in their folder: what they send, what they inherit, and what the databases and settings say."""

import json
import os
from pathlib import Path

import pytest
from rollouts import (
    FORK,
    SEGMENT,
    THREAD,
    assistant,
    call,
    compacted,
    event,
    fork,
    header,
    item,
    legacy,
    lines,
    numbered,
    paginated,
    reasoning,
    row,
    save,
    set_cursor,
    set_index,
    turn,
    user,
)
from support import findings, names, report, run, write

from transcript_doctor.agents.codex import state
from transcript_doctor.storage.compressed import zstd

TWO = [*turn(1), *turn(2)]
BOTH = paginated(*TWO)
FIRST = BOTH[:7]
SEALED = reasoning("think", encrypted_content="c2VhbGVk")


def sent(path):
    return [message["text"] for message in report("export", "--only", "resumed", path)["messages"]]


def said(*turns):
    return [text for number in turns for text in (f"ask {number}", f"answer {number}")]


def rescued(path, *flags):
    before = {each: each.read_bytes() for each in Path().rglob("*") if each.is_file()}
    new = Path(report("rescue", path, *flags)["path"])
    assert {each: each.read_bytes() for each in before} == before
    assert findings(new) == []
    return new


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def rollback(turns):
    return event("thread_rolled_back", num_turns=turns)


def revert(inherited, *rows):
    return save(fork(inherited, *rows, id=THREAD), f"{THREAD}_{SEGMENT}", hour=11)


SUMMARY = compacted(user("ask 1"), user("summary"))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([*TWO, SUMMARY, *turn(3)], ["ask 1", "summary", *said(3)]),
        ([*TWO, SUMMARY, *turn(3), rollback(1)], ["ask 1", "summary"]),
        ([*TWO, SUMMARY, *turn(3), rollback(2)], said(1)),
        ([*TWO, rollback(9), *turn(3)], said(3)),
        ([*TWO, user("<user_shell_command>ls</user_shell_command>"), rollback(1)], said(1)),
        ([*TWO, user("<my_tag>typed</my_tag>"), rollback(1)], said(1, 2)),
        ([*TWO, item("message", role="user", content="skipped"), rollback(1)], said(1)),
        ([*TWO, item("new_kind", content=[{"text": "skipped"}]), row("new_kind")], said(1, 2)),
        ([*TWO, compacted(item("message", role="user", content="not a list"))], said(1, 2)),
    ],
)
def test_what_is_sent(rows, expected):
    assert sent(save(legacy(*rows))) == expected


def test_a_fork_of_a_revert_of_a_compressed_base():
    base = save(BOTH)
    write(f"codex/archived_sessions/{base.name}.zst", zstd.compress(base.read_bytes()))
    base.unlink()
    segment = revert(FIRST, *turn(3), *turn(4)).read_bytes().splitlines(keepends=True)
    path = save(fork(segment[:7], *turn(5), of=SEGMENT), FORK, hour=12)
    assert (findings(path), sent(path)) == ([], said(1, 3, 5))
    assert sent(rescued(path)) == said(1, 3, 5)


def test_a_wrong_cut_further_up_is_blamed_on_the_file_that_holds_it():
    save(BOTH)
    middle = save(segment := fork(FIRST, *turn(3), id=THREAD, off_by=-300), f"{THREAD}_{SEGMENT}", hour=11)
    path = save(fork(segment, *turn(4), of=SEGMENT), FORK, hour=12)
    assert middle.name in report("scan", path)["files"][0]["findings"][0]["message"]
    assert run("repair", middle).exit_code == 0
    assert (findings(path), sent(path)) == ([], said(1, 3, 4))


def test_bases_that_form_a_ring():
    save(fork(FIRST, *turn(2), id=THREAD, of=FORK))
    assert findings(save(fork(FIRST, *turn(3)), FORK)) == ["1 error broken-base no-fix"]


def test_a_missing_base_is_a_warning_for_a_copy_outside_the_folder():
    assert findings(write("copy.jsonl", b"".join(fork(FIRST, *turn(3))))) == ["1 warning broken-base no-fix"]


def test_a_missing_base_is_cause_enough_for_tokens_with_no_messages():
    spent = event("token_count", info={"total_token_usage": {"total_tokens": 900}})
    assert findings(save(fork(FIRST, spent), FORK)) == ["1 error broken-base no-fix"]


def test_a_call_that_the_server_runs_needs_no_result():
    assert findings(save(paginated(*turn(1, item("tool_search_call", call_id="c", execution="server"))))) == []


def test_an_empty_rollout():
    assert findings(save([])) == ["1 error missing-header no-fix"]


def test_a_compressed_rollout_is_checked_and_rescued_but_not_edited():
    path = save([])
    path = write(path.rename(f"{path}.zst"), packed := zstd.compress(b"".join(BOTH[1:])))
    assert (run("repair", path).exit_code, path.read_bytes()) == (1, packed)
    assert sent(rescued(path)) == said(1, 2)


# The databases and settings


def test_databases_that_agree_raise_no_alarm_and_stay_as_they_are():
    path = save(BOTH)
    set_cursor(FIRST)
    set_index(path.resolve())
    before = names("codex")
    assert (findings(path), names("codex")) == ([], before)


@pytest.mark.parametrize("content", [b"", b"junk" * 300, b"SQLite format 3\0" + b"\xff" * 900, b"[" * 5000])
def test_a_corrupt_side_file_costs_only_its_evidence(content):
    path = save(paginated(*TWO, model_provider="relay"))
    for name in ("state_5.sqlite", "thread_history_1.sqlite", "session_index.jsonl", "history.jsonl"):
        write(f"codex/{name}", content)
    write("codex/config.toml", b"= " + content)
    assert (findings(path), sent(path), run("show", path).exit_code) == ([], said(1, 2), 0)


def test_the_databases_can_be_moved(monkeypatch):
    path, stale = save(FIRST), ["7 error stale-index no-fix"]
    os.mkdir("elsewhere")
    set_cursor(BOTH, home="elsewhere")
    monkeypatch.setenv("CODEX_SQLITE_HOME", os.path.abspath("elsewhere"))
    assert findings(path) == []  # the variable is about another Codex folder
    monkeypatch.setenv("CODEX_HOME", os.path.abspath("codex"))
    assert findings(path) == stale
    monkeypatch.delenv("CODEX_SQLITE_HOME")
    write("codex/config.toml", f"sqlite_home = {json.dumps(os.path.abspath('elsewhere'))}")
    assert findings(path) == stale


def test_a_cursor_just_past_the_end_is_a_warning():
    set_cursor(BOTH)
    assert findings(save(BOTH[:-1])) == ["12 warning stale-index no-fix"]


def test_rows_that_slid_under_the_cursor():
    set_cursor(paginated(*turn(1, *call(output="x" * 700)))[:9])
    assert findings(save(paginated(*turn(1, *call()), *turn(2)))) == ["12 error stale-index no-fix"]


def test_an_item_that_the_view_holds_already_is_not_hidden_by_its_ordinal():
    data = [line.replace(b'"ordinal":9,', b'"ordinal":1,') for line in BOTH]
    set_cursor(BOTH)
    assert findings(save(data)) == ["10 warning repeated-ordinal no-fix"]


def test_an_unreadable_row_that_only_the_view_needs():
    path = save([*BOTH[:9], BOTH[8][:50] + BOTH[9], *BOTH[10:]])
    assert (findings(path), sent(path)) == (["10 error torn-line safe-fix"], said(1, 2))
    set_cursor(FIRST, items=["turn1-UserMessage", "turn1-AgentMessage", "turn2-UserMessage"])
    assert findings(path) == ["10 warning torn-line safe-fix"]


def test_a_base_that_the_view_has_never_read():
    save(BOTH)
    path = save(own := fork(FIRST, *turn(3)), FORK)
    set_cursor(own, FORK)
    assert findings(path) == ["1 warning stale-index no-fix"]
    set_cursor(BOTH)
    assert findings(path) == []


def test_low_ordinals_at_the_end_will_hide_the_next_turn():
    assert findings(save(BOTH + numbered(event("token_count"), first=2))) == ["14 error repeated-ordinal safe-fix"]


def test_the_index_keeps_the_plain_name_of_a_compressed_rollout():
    set_index(plain := save([]).resolve())
    assert findings(write(plain.rename(f"{plain}.zst"), zstd.compress(b"".join(BOTH)))) == []


def test_ordinals_alone_do_not_make_a_rollout_paginated():
    rows = numbered(header(), event("user_message", message="ask 1"), user("ask 1"), assistant("answer 1"))
    assert findings(save([*rows, *lines(event("task_complete"))])) == []


def test_an_index_that_missed_a_revert():
    base, path = save(BOTH), revert(FIRST, *turn(3))
    set_index(base.resolve())
    assert (findings(base), findings(path), sent(path)) == ([], ["1 error stale-index no-fix"], [])
    assert sent(rescued(path)) == said(1, 3)


@pytest.mark.parametrize("settings", [[], [event("thread_settings_applied", thread_settings={})]])
def test_bad_bytes_cost_only_their_row_unless_settings_need_the_missing_index(settings):
    path = save([line.replace(b"answer 1", b"answer \xff") for line in paginated(*turn(1), *settings, *turn(2))])
    assert sent(path) == ([] if settings else ["ask 1", *said(2)])
    set_index(path.resolve())
    assert sent(path) == ["ask 1", *said(2)]


@pytest.mark.parametrize("name", ["config.toml", "work.config.toml"])
def test_a_provider_that_is_defined_raises_no_alarm(name):
    path = save(paginated(*TWO, model_provider="relay"))
    write("codex/config.toml", "")
    write(f"codex/{name}", "[model_providers.relay]")
    assert findings(path) == []


@pytest.mark.parametrize(("provider", "is_known"), [("amazon-bedrock-runtime", True), ("ollama", True), ("oss", False)])
def test_only_the_providers_that_codex_has_built_in_need_no_definition(provider, is_known):
    write("codex/config.toml", "")
    found = findings(save(paginated(*TWO, model_provider=provider)))
    assert found == ([] if is_known else ["1 error unknown-provider no-fix"])


def test_the_index_decides_the_provider_and_system_settings_may_define_it(monkeypatch):
    path = save(paginated(*TWO, model_provider="openai"))
    write("codex/config.toml", "")
    set_index(path.resolve(), provider="relay")
    assert findings(path) == ["1 error unknown-provider no-fix"]
    os.makedirs(state.system_folder())
    assert findings(path) == []


# Refusals


@pytest.mark.parametrize("message", ["stream disconnected", "invalid_request_error context_length_exceeded"])
def test_other_failures_blame_no_item(message):
    failed = [*turn(2)[:3], event("task_complete", error={"message": message})]
    assert findings(save(paginated(*turn(1, SEALED, assistant("On it.", id="chat_1")), *failed))) == []


@pytest.mark.parametrize(("provider", "count"), [("relay", 1), ("openai", 2)])
def test_what_a_provider_has_accepted_is_not_blamed_with_the_item_that_it_names(provider, count):
    work = [assistant("On it.", id="chat_1"), *call("run tests")]
    rows = [*turn(1, *work), *turn(2, refusal="Invalid 'input[2].name'")]
    assert len(findings(save(paginated(*rows, model_provider=provider)))) == count


def test_refusals_for_an_unknown_cause():
    rows = [*turn(1), *turn(2, refusal="no"), *turn(3, refusal="no")]
    assert findings(save(paginated(*rows[:-4]))) == findings(save(paginated(*rows, rollback(2)))) == []
    assert findings(path := save(paginated(*rows))) == ["11 warning refused-turns no-fix"]
    assert "--before 9" in run("show", path).stdout


def test_a_refusal_that_a_revert_left_behind_is_no_fault():
    data = paginated(*turn(1), *turn(2, SEALED), *turn(3, refusal="invalid_encrypted_content"))
    base, path = save(data), revert(data[:7], *turn(4))
    assert (findings(base), findings(path)) == ([], [])


def test_encrypted_content_is_blamed_only_when_the_server_names_it():
    assert findings(save(paginated(*turn(1, SEALED), model_provider="openai"))) == []


@pytest.mark.parametrize("url", ["", "QUJD" * 600])
def test_an_image_url_that_makes_no_text_gives_way_to_a_placeholder(url):
    work = call(output=[{"type": "input_image", "image_url": url}])
    path = save(paginated(*turn(1, *work), *turn(2, refusal="Invalid 'input[2].output[0].image_url'")))
    assert [run("repair", *flags, path).exit_code for flags in ([], ["--unsafe"])] == [1, 0]
    assert "[image]" in sent(path)


def test_oversized_arguments_are_cut_and_stay_json():
    work = call(arguments=json.dumps({"patch": "x" * (1 << 20)}))
    path = save(data := paginated(*turn(1, *work), *turn(2, refusal="Invalid 'input[1].arguments': string too long")))
    assert [run("repair", *flags, path).exit_code for flags in ([], ["--unsafe"])] == [1, 0]
    assert len(json.loads(records(path)[4]["payload"]["arguments"])["truncated"]) == 2000
    assert path.stat().st_size == len(b"".join(data))


def test_disabling_goes_back_to_the_last_sound_compaction():
    sealed = compacted(user("ask 1"), item("compaction", encrypted_content="c2VhbGVk"))
    rows = [*turn(1, SEALED), SUMMARY, *turn(2, SEALED), sealed, *turn(3), sealed]
    path = save(paginated(*rows, *turn(4, refusal="invalid_encrypted_content")))
    assert run("repair", "--unsafe", path).exit_code == 0
    assert sent(path) == ["ask 1", "summary", *said(2, 3), "ask 4"]
    assert path.read_bytes().count(b"x_removed") == 3


def test_an_inherited_item_is_cured_by_rescue():
    save(base := paginated(*turn(1, SEALED)))
    path = save(fork(base, *turn(2, refusal="invalid_encrypted_content")), FORK)
    assert findings(path) == ["1 error refused-item no-fix"]
    assert "rescue" in run("scan", path).stdout and "--unsafe" in run("rescue", path).stderr
    assert sent(rescued(path, "--unsafe")) == [*said(1), "ask 2"]


# Rescue, list and export


def test_a_rescued_thread_stands_alone():
    save(BOTH)
    new = rescued(save(fork(FIRST, *turn(3)), FORK))
    head, *rest = records(new)
    assert new.name.endswith(f"{head['payload']['id']}.jsonl") and "history_base" not in head["payload"]
    assert [record["ordinal"] for record in (head, *rest)] == list(range(13))
    assert THREAD not in new.read_text("utf-8") and new.read_text("utf-8").count("item_completed") == 4


def test_rescue_says_that_a_missing_base_stays_lost():
    result = run("rescue", save(fork(FIRST, *turn(3)), FORK))
    assert result.exit_code == 0 and THREAD in result.stdout


@pytest.mark.parametrize(("line", "expected"), [(9, said(1)), (14, said(1, 2)), (16, ["ask 1", "summary"])])
def test_rescue_before_a_turn_or_a_compaction(line, expected):
    new = rescued(save(paginated(*TWO, SUMMARY, *turn(3))), "--before", line)
    assert sent(new) == expected
    assert new.read_text("utf-8").count("task_started") == new.read_text("utf-8").count("task_complete")


def test_rescue_counts_lines_in_a_forks_own_file():
    save(BOTH)
    assert sent(rescued(save(fork(FIRST, *turn(3), *turn(4)), FORK), "--before", 9)) == said(1, 3)


def test_rescue_brings_back_a_branch_that_was_rolled_back():
    path = save(legacy(*TWO, rollback(1), *turn(3)))
    assert sent(rescued(path, "--tip", "#7")) == said(1, 2)
    assert (run("repair", "--unsafe", "--tip", "#7", path).exit_code, sent(path)) == (1, said(1, 3))


def test_rescue_moves_the_project_and_takes_the_configured_provider(monkeypatch):
    settings = event("thread_settings_applied", thread_settings={"cwd": "/old", "model_provider_id": "relay"})
    path = save(paginated(settings, *TWO, model_provider="relay"))
    write("codex/config.toml", 'model_provider = "gateway"\n[model_providers.gateway]')
    head, applied, *_ = (record["payload"] for record in records(rescued(path, "--project", ".")))
    assert (head["cwd"], head["model_provider"]) == (os.getcwd(), "gateway")
    assert applied["thread_settings"] == {"cwd": os.getcwd(), "model_provider_id": "gateway"}


def test_an_archived_thread_is_noted_and_rescued_among_the_live_ones():
    path = write(f"codex/archived_sessions/{save([], home='other').name}", b"".join(BOTH))
    assert "hidden-from-picker" in [note["note"] for note in report("show", path)["notes"]]
    assert rescued(path).parents[3] == Path("codex/sessions").resolve()


@pytest.mark.parametrize("is_indexed", [False, True])
def test_list_shows_each_thread_once_and_its_id_finds_the_current_segment(scratch_home, monkeypatch, is_indexed):
    monkeypatch.setenv("CODEX_HOME", os.path.abspath("codex"))
    save(BOTH)
    path = revert(FIRST, *turn(3)).resolve()
    save(paginated(*turn(9), id=FORK, source={"subagent": "review"}), FORK)
    write("codex/session_index.jsonl", json.dumps({"id": THREAD, "thread_name": "Cart totals"}))
    if is_indexed:
        set_index(path)
    (listed,) = report("list")["sessions"]
    assert [listed[key] for key in ("id", "path", "title")] == [THREAD, str(path), "Cart totals"]
    assert sent(THREAD) == sent("cart") == said(1, 3)


def test_export_finds_prompts_that_only_the_prompt_log_has():
    path = save(FIRST)
    log = [
        {"session_id": id, "ts": 1, "text": text} for id, text in [(THREAD, "ask 1"), (THREAD, "ask 2"), (FORK, "x")]
    ]
    write("codex/history.jsonl", "\n".join(map(json.dumps, log)))
    lost = report("export", "--only", "lost", path)["messages"]
    assert [(message["text"], message["source"]) for message in lost] == [("ask 2", "history.jsonl")]


def test_bad_bytes_in_a_compaction():
    data = paginated(*TWO, compacted(user("ask 1"), user("summ@ry"), message="summ@ry"))
    path = save([line.replace(b"@", b"\xe4") for line in data])
    assert (run("repair", "--unsafe", path).exit_code, sent(path)) == (0, ["ask 1", "summ?ry"])
