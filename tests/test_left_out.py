"""A rescue drops all that the client no longer loads, and counts what it leaves out."""

import json
from pathlib import Path

import pi_rows
import pytest
import rollouts
from claude_rows import SESSION, api_error, call, compaction, progress, reply, result, saved, turns, user
from homes import exported
from support import FIXTURES, Case, findings, report, run, write

PICTURE = {"type": "input_image", "image_url": "data:image/png;base64," + "A" * 40_000}


def rescued(path, *flags):
    done = report("rescue", path, *flags)
    assert findings(done["path"]) == []
    return Path(done["path"]), {each["what"]: each["count"] for each in done["left_out"]}


def said(path):
    return [message["text"] for message in exported(path)]


def shown(path):
    payloads = (json.loads(line)["payload"] for line in path.read_text("utf-8").splitlines())
    return [each["item"]["content"][0]["text"] for each in payloads if each.get("type") == "item_completed"]


def test_each_kind_of_row_that_stays_behind_is_counted_in_the_text_too():
    rows = [*turns(1, 2), *compaction(3), *turns(5, 8), user(9, 6), progress(10, 9), reply(11, 10)]
    path = saved([*rows, user(12, 11), api_error(13, 12, "Your credit balance is too low")])
    new, left_out = rescued(path)
    assert left_out == {
        "messages that a summary or a reset replaced": 2,
        "messages on other branches": 2,
        "progress rows": 1,
        "error rows of failed requests": 1,
    }
    assert b"API Error" not in new.read_bytes()
    output = " ".join(run("rescue", path, "--dry-run").stdout.split())
    assert "left out: messages on other branches: 2 (" in output and "export --only discarded" in output


def test_a_whole_session_leaves_nothing_out():
    assert rescued(saved(turns(1, 4)))[1] == {}


def test_only_the_last_codex_compaction_stays_and_the_view_keeps_every_turn():
    first = rollouts.item("message", role="user", content=[{"type": "input_text", "text": "ask 1"}, PICTURE])
    rows = [each for number in range(1, 6) for each in (*rollouts.turn(number), rollouts.compacted(first))]
    path = rollouts.save(rollouts.paginated(*rows, *rollouts.turn(6)))
    new, left_out = rescued(path)
    assert left_out == {"superseded compactions": 4, "messages that a summary or a reset replaced": 10}
    assert new.stat().st_size < 50_000 and shown(new) == shown(path)
    assert exported(new, "--only", "lost") == []


def test_turns_that_were_taken_back_leave_the_codex_view_too():
    rollback = rollouts.event("thread_rolled_back", num_turns=1)
    new, _ = rescued(
        rollouts.save(rollouts.paginated(*rollouts.turn(1), *rollouts.turn(2), rollback, *rollouts.turn(3)))
    )
    assert said(new) == shown(new) == ["ask 1", "answer 1", "ask 3", "answer 3"]


def test_the_codex_view_loses_its_bulk_only_in_the_turns_that_were_replaced():
    ran = rollouts.event("exec_command_end", stdout="a line of output\n" * 3000, images=[PICTURE["image_url"]])
    rows = [*rollouts.turn(1, ran), rollouts.compacted(rollouts.user("ask 1")), *rollouts.turn(2, ran)]
    new, left_out = rescued(rollouts.save(rollouts.paginated(*rows)))
    assert left_out["pictures and long outputs in the history view"] == 2
    assert new.read_text("utf-8").count(PICTURE["image_url"]) == 1


def test_dropping_the_error_rows_does_not_hide_content_that_only_they_show_to_be_bad():
    done = run("rescue", Case("stale-tool-reference/removed-tool").copy())
    assert done.exit_code == 2 and "stale-tool-reference too; --unsafe" in done.stderr


def test_a_codex_refusal_is_left_out():
    rows = [*rollouts.turn(1), *rollouts.turn(2, refusal="no"), *rollouts.turn(3, refusal="no")]
    new, left_out = rescued(rollouts.save(rollouts.paginated(*rows)))
    assert left_out == {"error rows of failed requests": 2} and b"error" not in new.read_bytes()


def test_an_error_that_is_stored_as_bookkeeping_is_counted_too():
    error = {"id": "failed", "type": "error", "content": "[API Error: no]"}
    path = write("s.jsonl", (FIXTURES / "healthy/gemini.jsonl").read_text("utf-8") + json.dumps(error) + "\n")
    assert rescued(path)[1]["error rows of failed requests"] == 1


def test_pi_drops_what_its_compaction_replaced_and_its_error_rows():
    path = write("s.jsonl", (FIXTURES / "healthy/pi-compaction.jsonl").read_bytes())
    last = json.loads(path.read_text("utf-8").splitlines()[-1])
    failed = pi_rows.message(99, 1, "assistant", "", stopReason="error") | {"parentId": last["id"]}
    write(path, path.read_text("utf-8") + json.dumps(failed) + "\n")
    new, left_out = rescued(path)
    assert left_out.keys() == {"messages that a summary or a reset replaced", "error rows of failed requests"}
    assert exported(new, "--only", "discarded") == [] and b'"error"' not in new.read_bytes()


@pytest.mark.parametrize(("folder", "is_named"), [(f"{SESSION}/", True), (f"{SESSION}\\", True), ("other/", False)])
def test_a_file_in_the_old_sessions_folder_is_not_depended_on_in_silence(folder, is_named):
    output = f"Full output saved to: {folder}tool-results/1.txt"
    notes = report("rescue", saved([user(1, None), call(2, 1), result(3, 2, output), reply(4, 3)]))["notes"]
    assert any("saved tool outputs" in note for note in notes) == is_named


@pytest.mark.parametrize("project", ["work", "before-a-move"])
def test_the_saved_outputs_that_a_session_names_are_taken_along(project):
    folder = Path(SESSION).resolve()
    kept, _ = (write(folder / "tool-results" / name, "the whole log") for name in ("b1.txt", "unnamed.txt"))
    thinking = {"type": "thinking", "thinking": f"I read {kept}", "signature": "c2ln"}
    named = folder.parents[1] / project / SESSION / "tool-results/b1.txt"
    rows = [user(1, None), call(2, 1), result(3, 2, f"Saved to {named}."), reply(4, 3, thinking), reply(5, 4, of=4)]
    path = saved(rows).rename(f"{SESSION}.jsonl")
    assert not Path(report("rescue", path, "--dry-run")["path"]).with_suffix("").exists()
    new = Path(report("rescue", path)["path"]).resolve()
    (copy,) = new.with_suffix("").glob("*/*")
    assert copy.read_text("utf-8") == "the whole log" and kept.exists() and findings(new) == []
    assert [each["text"] for each in exported(new)][2:4] == [f"Saved to {copy}.", f"I read {kept}"]
