"""What is particular to OpenClaw's files: its folders, locks and side files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pi_rows import HEADER, TEXTS, at_minute, exported, lines, message, row, talk
from support import Case, findings, report, resumed, run, write

DANGLING = Case("dangling-parent/pi")
KEY = "agent:main:main"


def test_a_live_lock_refuses_the_write_and_a_stale_one_does_not():
    path = DANGLING.copy()
    write(f"{path}.lock", json.dumps({"pid": os.getpid()}))
    result = run("repair", path)
    assert (result.exit_code, path.read_bytes()) == (
        2,
        DANGLING.original,
    ) and "stop the OpenClaw gateway" in result.stderr
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        write(f"{path}.lock", json.dumps({"pid": ended.pid}))
    assert run("repair", path).exit_code == 0


@pytest.mark.parametrize("content", [b"", b"\xff{", b"[1]", b'{"a":1,"ts":[],"runId":{}}'])
@pytest.mark.parametrize(
    "name", ["lost-user-turn/text-in-the-trajectory", "empty-with-tokens/openclaw", "internal-prompt-leak/internal-run"]
)
def test_a_corrupt_side_file_costs_only_its_evidence(name, content):
    path = Case(name).copy()
    for side in [file for file in Path("case").rglob("*.json*") if file != path]:
        write(side, content)
    assert findings("case") == []


@pytest.mark.parametrize("suffix", [".checkpoint.1.jsonl", ".corrupt-1.jsonl", ".trajectory.jsonl.reset.1"])
def test_archives_are_not_transcripts_among_openclaws_files_alone(suffix):
    assert report("scan", write(f"agents/main/sessions/s{suffix}", DANGLING.original))["files"] == []
    assert len(report("scan", write(f"s{suffix}", DANGLING.original))["files"]) == 1


@pytest.mark.parametrize(
    ("text", "between", "expected"), [("yes", False, 1), ("yes", True, 0), ("Read HEARTBEAT.md", False, 0)]
)
def test_a_repeated_prompt_is_suspect_only_with_no_reply_between(text, between, expected):
    turns = [("user", text), *[("assistant", "OK")] * between, ("user", text)]
    rows = [
        {
            "type": "message",
            "id": f"n{at}",
            "parentId": f"n{at - 1}" if at else "00000006",
            "message": {"role": role, "content": said},
        }
        for at, (role, said) in enumerate(turns)
    ]
    path = write(
        "agents/main/sessions/s.jsonl", DANGLING.repaired + "".join(json.dumps(row) + "\n" for row in rows).encode()
    )
    assert len(findings(path)) == expected


def with_a_run_that_has_no_row(id, prompt, trigger="user", rows=None):
    steps = {"session.started": {"trigger": trigger}, "prompt.submitted": {"prompt": prompt}}
    events = [{"type": type, "ts": at_minute(20), "runId": id, "data": data} for type, data in steps.items()]
    earlier = {"type": "prompt.submitted", "ts": at_minute(5), "runId": "earlier", "data": {"prompt": TEXTS[4]}}
    write("s.trajectory.jsonl", lines(events if rows else [earlier, *events]))
    return write("s.jsonl", lines(rows or talk()))


@pytest.mark.parametrize(
    "started",
    [
        ("announce:v1:agent:main:subagent:a:b", "The subagent is done."),
        ("r9", "[Inter-session message] isUser=false\nDone."),
        ("r9", "[Retry after a failed attempt]\n\n[Sun 10:20 UTC] [Inter-session message] Done."),
        ("r9", "[cron:daily Report] Sum up the day."),
        ("r9", "Sum up the day.", "cron"),
    ],
)
def test_a_run_that_no_user_typed_is_no_lost_turn(started):
    path = with_a_run_that_has_no_row(*started)
    assert findings(path) == [] and exported(path, "lost") == []


@pytest.mark.parametrize("prompt", ["Announce the release.", "What does [Inter-session message] mean?"])
def test_a_prompt_that_only_speaks_of_such_runs_is_a_lost_turn(prompt):
    assert findings(with_a_run_that_has_no_row("r9", prompt)) == ["7 error lost-user-turn unsafe-fix"]


def test_replies_to_announcements_alone_need_no_prompt():
    rows = [HEADER, message(21, None, "assistant", "The report is ready.")]
    assert findings(with_a_run_that_has_no_row("announce:v1:a", "Done.", rows=rows)) == []


def test_side_rows_and_rows_without_a_parent_in_openclaw():
    rows = b'{"type":"message","id":"a","parentId":"00000002","appendMode":"side",'
    rows += b'"message":{"role":"user","content":"Aside"}}\n'
    rows += b'{"type":"message","id":"b","message":{"role":"user","content":"Go on"}}\n'
    path = write("s.jsonl", DANGLING.repaired + rows)
    assert (findings(path), resumed(path)[-2:]) == ([], ["Done.", "Go on"])


@pytest.mark.parametrize(
    ("variable", "root"),
    [("", ".openclaw-work"), ("", ".clawdbot"), ("OPENCLAW_HOME", "moved/.openclaw"), ("OPENCLAW_STATE_DIR", "moved")],
)
def test_a_session_is_found_by_its_key_in_any_root(variable, root, scratch_home, monkeypatch):
    if variable:
        monkeypatch.setenv(variable, "~/moved")
    path = write(scratch_home / root / "agents/main/sessions/s.jsonl", lines(talk()))
    write(path.with_name("sessions.json"), json.dumps({KEY: {"sessionId": "s"}}))
    assert exported(KEY) == TEXTS


def test_rescue_takes_over_an_entry_only_when_asked():
    path = write("agents/main/sessions/s.jsonl", lines(talk(r3={"parentId": "gone"})))
    entry = {"sessionId": "s", "sessionFile": str(path), "thinkingLevel": "high"}
    index = write(path.with_name("sessions.json"), json.dumps({KEY: entry}))
    first = report("rescue", path)
    entries = json.loads(index.read_text("utf-8"))
    assert (entries[KEY], entries[first["resume"][-1]]["sessionId"]) == (entry, first["session"])
    second = report("rescue", "--unsafe", path)
    taken = json.loads(index.read_text("utf-8"))[KEY]
    assert (taken["sessionId"], taken["thinkingLevel"], "sessionFile" in taken) == (second["session"], "high", False)
    assert exported(first["path"]) == exported(second["path"]) == TEXTS


def test_undo_of_a_folder_takes_back_repairs_and_leaves_a_rescued_session_in_the_index():
    path = write("agents/main/sessions/s.jsonl", damaged := lines(talk(r3={"parentId": "gone"})).encode())
    index = write(path.with_name("sessions.json"), json.dumps({KEY: {"sessionId": "s"}}))
    rescued = report("rescue", path)["session"]
    assert run("repair", path).exit_code == 0 and path.read_bytes() != damaged
    assert run("undo", "agents").exit_code == 0 and path.read_bytes() == damaged
    assert rescued in index.read_text("utf-8")


def test_rescue_does_not_replace_an_index_that_it_cannot_read():
    path = write("agents/main/sessions/s.jsonl", lines(talk()))
    index = write(path.with_name("sessions.json"), '{"agent:main:other": {')
    assert (run("rescue", "--unsafe", path).exit_code, index.read_text("utf-8")) == (2, '{"agent:main:other": {')
    assert len(os.listdir(path.parent)) == 2


def test_rescue_leaves_no_index_among_strangers_files():
    path = write("s.jsonl", lines([*talk(), row("leaf", 7, 6, targetId="r4")]))
    assert exported(report("rescue", path)["path"]) == TEXTS[:4]
    assert not os.path.exists("sessions.json")
