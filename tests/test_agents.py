"""What is particular to OpenClaw and TunaCode: side files, the database and compression."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support import Case, findings, names, report, resumed, run, write

from transcript_doctor.storage.compressed import zstd

DANGLING = Case("dangling-parent/pi")


def database(sessions, counters=()):
    with closing(sqlite3.connect("openclaw-agent.sqlite")) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)")
        db.execute("CREATE TABLE session_nodes (entry_json)")
        for id, data in sessions.items():
            for seq, line in enumerate(data.splitlines()):
                row = (None, zstd.compress(line)) if seq % 2 else (line.decode(), None)
                db.execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?)", (id, 10 + seq, *row))
        db.executemany("INSERT INTO session_nodes VALUES (?)", [(entry,) for entry in counters])
    return Path("openclaw-agent.sqlite")


def test_each_session_of_a_database_is_checked_and_never_written():
    path = database(
        {"bad": DANGLING.original, "good": DANGLING.repaired}, ['{"sessionId":"empty","inputTokens":70}', "{", None]
    )
    before = path.read_bytes()
    found = {
        file["session"]: [(each["rule"], each.get("seq"), each["fix"]) for each in file["findings"]]
        for file in report("scan", ".")["files"]
    }
    assert found == {"bad": [("dangling-parent", 15, None)], "empty": [("empty-with-tokens", None, None)], "good": []}
    result = run("repair", "--unsafe", path)
    assert (
        result.exit_code == 1 and "does not write to OpenClaw's database" in result.stdout and "seq 15" in result.stdout
    )
    assert "--session" in run("show", path).stderr
    assert "loads 2 of 6" in run("show", path, "--session", "bad").stdout
    assert (path.read_bytes(), names()) == (before, [path.name])


def test_rows_still_in_the_write_ahead_log_are_read():
    path = database({"s": DANGLING.repaired})
    with closing(sqlite3.connect(path, isolation_level=None)) as gateway:
        gateway.execute("UPDATE transcript_events SET event_zstd = x'00' WHERE seq = 13")
        assert findings(path) == ["4 error torn-line no-fix"]


def test_an_unknown_schema_is_named_and_another_database_is_skipped():
    with closing(sqlite3.connect("app.sqlite")) as db:
        db.execute("CREATE TABLE transcripts (x)")
    assert run("scan", "app.sqlite").exit_code == 0
    os.rename("app.sqlite", "openclaw-agent.sqlite")
    result = run("scan", ".")
    assert result.exit_code == 2 and "unknown OpenClaw database schema" in result.stderr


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


@pytest.mark.parametrize("suffix", [".checkpoint.1.jsonl", ".corrupt-1.jsonl", ".jsonl.reset.1"])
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


def test_side_rows_and_rows_without_a_parent_in_openclaw():
    rows = b'{"type":"message","id":"a","parentId":"00000002","appendMode":"side",'
    rows += b'"message":{"role":"user","content":"Aside"}}\n'
    rows += b'{"type":"message","id":"b","message":{"role":"user","content":"Go on"}}\n'
    path = write("s.jsonl", DANGLING.repaired + rows)
    assert (findings(path), resumed(path)[-2:]) == ([], ["Done.", "Go on"])


def test_a_missing_header_is_urgent_and_listed_first():
    Case("progress-tip/missing-parent").copy("a")
    Case("missing-header/pi-missing").copy("b")
    output = run("scan", ".").stdout
    assert output.startswith("b/input.jsonl") and "URGENT" in output


def test_tunacode_reports_tokens_cost_and_iterations():
    (file,) = report("scan", Case("empty-with-tokens/tunacode").copy())["files"]
    assert "61,000 tokens and $0.42 over at least 6 iterations" in file["findings"][0]["message"]
