"""A session with no record left, as after a power cut, is reported, listed and left as it is."""

import pytest
from support import PLAIN, findings, names, report, run, write

ID = "7d3f1c52-0a4e-4b6f-9c11-5e2a8b9d0c47"
PLACES = [
    ("claude-code", f".claude/projects/-shop/{ID}.jsonl"),
    ("codex", f".codex/sessions/2026/03/22/rollout-2026-03-22T10-00-00-{ID}.jsonl"),
    ("copilot", f".copilot/session-state/{ID}/events.jsonl"),
    ("gemini", f".gemini/tmp/shop/chats/session-2026-03-22T10-00-{ID[:8]}.jsonl"),
    ("gemini", f".gemini/tmp/shop/chats/session-2026-03-22T10-00-{ID[:8]}.json"),
    ("openclaw", f".openclaw/agents/main/sessions/{ID}.jsonl"),
    ("pi", f".pi/agent/sessions/--shop--/2026-03-22T10-00-00-000Z_{ID}.jsonl"),
    ("qwen", f".qwen/projects/-shop/chats/{ID}.jsonl"),
    ("tunacode", f".local/share/tunacode/sessions/{'a' * 16}_{ID}.json"),
]


@pytest.mark.parametrize("data", [bytes(3), bytes(300_000), bytes(4096) + b'end"}}\n'], ids=["short", "long", "tail"])
@pytest.mark.parametrize(("format", "place"), PLACES)
def test_it_is_damaged_and_listed_and_never_edited(format, place, data, scratch_home):
    path = write(scratch_home / place, data)
    (file,) = report("scan")["files"]
    assert (file["format"], findings(path)) == (format, ["1 error wiped-file no-fix"])
    assert [session["format"] for session in report("list")["sessions"]] == [format]
    assert run("export", ID[:8]).exit_code == run("show", ID[:8]).exit_code == 0
    assert run("repair", "--unsafe", path).exit_code == 1
    assert (path.read_bytes(), names(path.parent)) == (data, [path.name])


@pytest.mark.parametrize(("format", "place"), [each for each in PLACES if each[1].endswith(".jsonl")])
def test_so_is_a_session_of_which_only_the_end_of_a_row_is_left(format, place, scratch_home):
    path = write(scratch_home / place, data := b'the coupon twice"}]},"version":"1"}\n')
    assert [file["format"] for file in report("scan")["files"]] == [format]
    assert findings(path) == ["1 error wiped-file no-fix"]
    assert (run("repair", "--unsafe", path).exit_code, path.read_bytes()) == (1, data)
    assert report("scan", write(path, "Call the bank.\n"))["files"] == []


def test_export_gives_what_it_gives_for_an_empty_file(scratch_home):
    write(scratch_home / ".claude/history.jsonl", f'{{"display": "Fix the coupon", "sessionId": "{ID}"}}\n')
    empty, zeroed = (report("export", write(scratch_home / PLACES[0][1], data)) for data in (b"", bytes(900)))
    assert [message["text"] for message in zeroed["messages"]] == ["Fix the coupon"] and zeroed == empty


def test_an_empty_file_is_damaged_once_the_history_shows_that_it_had_prompts(scratch_home):
    path = write(scratch_home / PLACES[0][1], b"")
    assert run("scan").exit_code == 0
    write(scratch_home / ".claude/history.jsonl", f'{{"display": "Fix the coupon", "sessionId": "{ID}"}}\n')
    assert run("scan").exit_code == 1 and findings(path) == ["1 error wiped-file no-fix"]
    assert "Fix the coupon" in run(*report("show", path)["next"][1:]).stdout


def test_a_wiped_file_that_nothing_marks_as_a_session_is_another_programs():
    write("s.jsonl", PLAIN)
    other = write("train.jsonl", bytes(900))
    assert run("scan", ".").exit_code == 0
    assert "only NUL bytes" in run("scan", other).stderr


def test_records_behind_the_nuls_are_still_repaired():
    path = write(f"{ID}.jsonl", bytes(900) + PLAIN)
    assert run("repair", path).exit_code == 0 and path.read_bytes() == PLAIN
