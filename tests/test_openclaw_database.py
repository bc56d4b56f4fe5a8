"""OpenClaw's SQLite store: what it sends, what its other tables tell, and that it is only ever read."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from pi_rows import HEADER, TEXTS, at_minute, exported, message, row, talk
from support import findings, report, run, write

from transcript_doctor.storage.compressed import zstd

KEY = "agent:main:main"
TABLES = {
    "transcript_events": "session_id, seq, event_json, event_zstd",
    "session_nodes": "session_key, entry_json",
    "session_windows": "session_id, session_key",
    "session_transcript_index_state": "session_id, indexed_seq, needs_rebuild",
    "session_transcript_active_events": "session_id, active_position, event_seq, context_eligible",
    "session_transcript_cold_archives": "session_id, archive_name, archive_blob",
    "session_pending_inputs": (
        "session_id, run_id, idempotency_key, message_json, state, accepted_at, consumed_event_id"
    ),
    "trajectory_runtime_events": "session_id, event_json",
    "auth_profile_store": "secret",
}


def insert(path, table, *rows):
    with closing(sqlite3.connect(path)) as db, db:
        db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def execute(path, statements):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(statements)


def add_events(path, id, rows):
    """Each row's `seq` is its index, and every second one is compressed."""
    texts = [each if isinstance(each, str) else json.dumps(each, indent=1) for each in rows]
    bodies = [(None, zstd.compress(text.encode())) if seq % 2 else (text, None) for seq, text in enumerate(texts)]
    insert(path, "transcript_events", *((id, seq, *body) for seq, body in enumerate(bodies)))


def database(rows, active=None, folder="~/.openclaw/agents/main/agent"):
    """With the session `s`. If `active` is given, the index is up to date and lists those rows."""
    path = write(Path(folder, "openclaw-agent.sqlite").expanduser(), "")
    tables = "".join(f"CREATE TABLE {name} ({columns});" for name, columns in TABLES.items())
    execute(path, f"PRAGMA journal_mode = WAL; BEGIN; {tables} COMMIT")
    entry = {"sessionId": "s", "label": "Shop", "inputTokens": 70, "thinkingLevel": "high"}
    insert(path, "session_nodes", (KEY, json.dumps(entry)), ("agent:main:a", "{"), ("agent:main:b", None))
    if rows:
        add_events(path, "s", rows)
    if active:
        insert(path, "session_transcript_index_state", ("s", len(rows) - 1, 0))
        insert(path, "session_transcript_active_events", *(("s", at, seq, 1) for at, seq in enumerate(active)))
    return path


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def notes(*session):
    return [note["note"] for note in report("show", *session)["notes"]]


def rescued(*arguments):
    return exported(report("rescue", *arguments)["path"])


# What it sends

INJECTED = message(7, 6, "assistant", "Note", provider="openclaw", model="gateway-injected")
HARMLESS = {
    "dangling parent": (talk(r3={"parentId": "gone"}), TEXTS),
    "cycle": (talk(r3={"parentId": "r6"}), TEXTS),
    "deleted row": ([*talk()[:2], *talk()[3:]], [TEXTS[0], *TEXTS[2:]]),
    "fork": (talk(r5={"parentId": "r2"}), [*TEXTS[:2], *TEXTS[4:]]),
    "unknown last row": ([*talk(), row("note", 7, 2)], TEXTS),
    "child of an unknown row": ([*talk(), row("note", 7, 2), message(8, 7, "user", "On")], [*TEXTS, "On"]),
    "leaf": ([*talk(), row("leaf", 7, 6, targetId="r2")], TEXTS[:2]),
    "leaf to nowhere": ([*talk(), row("leaf", 7, 6, targetId="gone")], TEXTS),
    "leaf to the start": ([*talk(), row("leaf", 7, 6, targetId=None), message(8, None, "user", "On")], ["On"]),
    "root after a failed prompt": (
        talk(r2={"parentId": None, "message": {"role": "user", "content": "On"}})[:3],
        ["On"],
    ),
    "injected reply": ([*talk(), INJECTED], TEXTS),
    "excluded": ([*talk(), message(7, 6, "user", "Aside", excludeFromContext=True)], TEXTS),
    "reset": ([*talk(), row("reset", 7, 6), message(8, 7, "user", "On")], ["On"]),
    "reset that keeps": ([*talk(), row("reset", 7, 6, firstKeptEntryId="r5")], TEXTS[4:]),
    "link past a reset": ([*talk(), row("reset", 7, 6), message(8, 2, "user", "On")], ["On"]),
}


@pytest.mark.parametrize(("rows", "sent"), HARMLESS.values(), ids=HARMLESS)
def test_what_is_sent_once_the_index_is_rebuilt(rows, sent):
    path = database(rows)
    assert (findings(path), exported(path), rescued(path)) == ([], sent, sent)


def test_the_turns_before_a_reset_can_be_read():
    path = database(HARMLESS["reset"][0])
    assert (exported(path, "discarded"), notes(path)) == (TEXTS, ["compacted"])


def test_a_null_parent_cuts_history_off_and_only_an_unsafe_rescue_joins_it():
    path = database(talk(r5={"parentId": None}))
    assert (findings(path), exported(path)) == (["6 warning null-parent no-fix"], TEXTS[4:])
    assert (rescued(path), rescued(path, "--unsafe")) == (TEXTS[4:], TEXTS)


def test_an_index_that_runs_through_a_null_parent_proves_the_link():
    path = database(talk(r5={"parentId": None}), active=range(1, 7))
    assert (findings(path), exported(path), rescued(path)) == (["6 warning null-parent no-fix"], TEXTS, TEXTS)


@pytest.mark.parametrize("active", [[5, 6], [1, 2, 5, 6], [1, 2]])
def test_an_index_that_leaves_rows_out_decides(active):
    path = database(talk(), active)
    assert [finding.split()[1:3] for finding in findings(path)] == [["error", "stale-index"]]
    assert (exported(path), rescued(path)) == ([TEXTS[seq - 1] for seq in active], TEXTS)


def test_a_gap_in_the_index_cuts_off_the_rows_before_it():
    path = database(talk(), active=range(1, 7))
    execute(path, "DELETE FROM transcript_events WHERE seq = 4")
    execute(path, "DELETE FROM session_transcript_active_events WHERE event_seq = 4")
    assert (findings(path), exported(path)) == (["2 error stale-index no-fix"], TEXTS[4:])


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE session_transcript_index_state SET needs_rebuild = 1",
        "UPDATE session_transcript_index_state SET indexed_seq = 5",
        "UPDATE session_transcript_active_events SET context_eligible = NULL",
        "DROP TABLE session_transcript_active_events",
    ],
)
def test_an_index_that_will_be_rebuilt_does_not(change):
    execute(path := database(talk(), active=[5, 6]), change)
    assert (findings(path), exported(path)) == ([], TEXTS)


@pytest.mark.parametrize("text", ['{"type":"message","id":"r4","mess', "", '{"id":"r4","a":"\n"}', "{}{}"])
def test_a_row_that_does_not_parse_comes_first_with_a_cure_that_works(text):
    path = database([*talk()[:4], text, *talk()[5:]], active=range(1, 7))
    add_events(path, "a", talk()[1:])
    (finding,) = next(file for file in report("scan", path)["files"] if file["session"] == "s")["findings"]
    output = run("scan", path).stdout
    assert output.index("URGENT") < output.index("DELETE FROM") < output.index("missing-header")
    assert (finding["seq"], finding["cure"][:2]) == (4, ["sqlite3", str(path)])
    execute(path, finding["cure"][2])
    execute(path, "DELETE FROM session_transcript_active_events WHERE event_seq = 4")  # as OpenClaw's schema cascades
    assert exported(KEY) == [*TEXTS[:3], *TEXTS[4:]]


def test_a_row_that_does_not_decompress_costs_only_its_session():
    execute(path := database(talk()), "UPDATE transcript_events SET event_zstd = x'00' WHERE seq = 3")
    output = run("scan", path).stdout
    assert (findings(path), "DELETE FROM" in output, "URGENT" in output) == (["4 error torn-line no-fix"], True, False)


def test_a_session_with_no_header_refuses_every_turn():
    path = database(talk()[1:])
    assert (findings(path), exported(path), rescued(path)) == (["1 error missing-header no-fix"], [], TEXTS)


# What its other tables tell


def test_counters_with_no_rows_are_a_loss():
    assert findings(database([])) == ["1 error empty-with-tokens no-fix"]


@pytest.mark.parametrize("place", ["file", "database", "gone"])
def test_cold_storage_is_no_loss(place):
    events = [{"kind": "event", "row": {"seq": seq, "event_json": json.dumps(each)}} for seq, each in enumerate(talk())]
    archive = zstd.compress("\n".join(map(json.dumps, [{"kind": "header"}, *events])).encode())
    path = database([])
    insert(path, "session_transcript_cold_archives", ("s", "c.jsonl.zst", archive if place == "database" else None))
    if place == "file":
        write(path.parent.parent / "sessions/cold/c.jsonl.zst", archive)
    assert [file["findings"] for file in report("scan")["files"]] == [[]]
    assert (notes(path), exported(path)) == (["archived"], [] if place == "gone" else TEXTS)


def submit(path, run_id, minute, prompt, **data):
    event = {"type": "prompt.submitted", "ts": at_minute(minute), "runId": run_id, "data": {"prompt": prompt, **data}}
    insert(path, "trajectory_runtime_events", ("s", json.dumps(event)))


def test_turns_that_only_the_trajectory_holds_are_found_and_put_back_in_order():
    path = database(talk())
    for minute, prompt in [(5, "Ask 3"), (8, "Ask 4"), (9, "Ask 5")]:
        submit(path, f"run{minute}", minute, prompt)
    submit(path, "flush", 12, "Save what matters", trigger="memory")
    assert findings(path) == ["7 error lost-user-turn no-fix"] * 2
    assert (exported(path, "lost"), rescued(path, "--unsafe")) == (["Ask 4", "Ask 5"], [*TEXTS, "Ask 4", "Ask 5"])


def test_a_run_that_sends_an_earlier_prompt_again_has_lost_nothing():
    path = database(talk())
    submit(path, "first", 5, "Ask 3")
    submit(path, "again", 9, "[Queued while busy]\nAsk 3")
    assert findings(path) == []


def test_a_prompt_that_names_its_run_answers_for_that_run_alone():
    path = database([HEADER, message(1, None, "user", "Ask 1", idempotencyKey="one:user")])
    submit(path, "two", 2, "Ask 2")
    submit(path, "one", 3, "In other words")
    assert exported(path, "lost") == ["Ask 2"]


@pytest.mark.parametrize(
    ("key", "state", "consumed", "lost"),
    [
        ("b", "queued", None, 1),
        ("b", "interrupted", None, 1),
        ("b", "cancelled", None, 0),
        ("b", "queued", "r7", 0),
        ("a", "queued", None, 0),
    ],
)
def test_a_prompt_that_never_left_the_queue(key, state, consumed, lost):
    path = database([*talk(), message(7, 6, "user", "Ask 4", idempotencyKey="a")])
    insert(path, "session_pending_inputs", ("s", "run", key, '{"content":"Ask 5"}', state, 2e12, consumed))
    assert findings(path) == ["8 warning lost-user-turn no-fix"] * lost
    assert (exported(path, "lost"), rescued(path, "--unsafe")[7:]) == (["Ask 5"] * lost, ["Ask 5"] * lost)


def test_doubled_and_leaked_turns():
    twice = [message(number, number - 1, "user", "Ask 4", idempotencyKey="a") for number in (7, 8)]
    path = database([*talk(), *twice, message(9, 8, "user", "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nRules")])
    assert findings(path) == ["9 error duplicate-user-turn no-fix", "10 warning internal-prompt-leak no-fix"]
    assert rescued(path).count("Ask 4") == 1


@pytest.mark.parametrize("value", [None, 7, b"\xff", "[1]"])
def test_a_table_of_nonsense_costs_only_its_evidence(value):
    path = database(talk())
    for table, columns in list(TABLES.items())[1:]:
        insert(path, table, ["s", *[value] * columns.count(",")], [7] * (columns.count(",") + 1))
    assert (findings(path), exported(path)) == ([], TEXTS)


def test_a_key_leads_to_its_present_session_and_the_old_one_is_marked():
    path = database(talk()[:3])
    add_events(path, "before-the-rewind", talk())
    insert(path, "session_windows", ("s", KEY), ("before-the-rewind", KEY))
    listed = {each["id"]: (each["title"], each["notes"]) for each in report("list")["sessions"]}
    assert listed == {"s": ("Shop", []), "before-the-rewind": ("Ask 1", ["superseded"])}
    assert exported(KEY) == exported(path, "resumed", "--session", KEY) == TEXTS[:2]
    assert "--session" in run("show", path).stderr
    index = Path(report("rescue", "before-the-rewind")["path"]).with_name("sessions.json")
    assert KEY not in json.loads(index.read_text("utf-8"))


# Rescue


def test_rescue_writes_what_the_import_takes():
    path = database(talk(), active=[5, 6])
    before, done = files_in(path.parent), report("rescue", KEY)
    assert done["resume"] == ["openclaw", "doctor", "--session-sqlite", "import", "--session-sqlite-agent", "main"]
    assert Path(done["path"]) == path.parent.parent / "sessions" / f"{done['session']}.jsonl"
    entry = json.loads(Path(done["path"]).with_name("sessions.json").read_text("utf-8"))[KEY]
    assert (entry["sessionId"], entry["thinkingLevel"], "inputTokens" in entry) == (done["session"], "high", False)
    assert files_in(path.parent) == before


def test_rescue_of_a_moved_agent_in_a_profile(scratch_home):
    root = scratch_home / ".openclaw-work"
    write(root / "openclaw.json", "{agents: {entries: {main: {agentDir: '~/elsewhere'}}}} // JSON5")
    database(talk(), folder="~/elsewhere")
    done = report("rescue", KEY)
    assert Path(done["path"]).parent == root / "agents/main/sessions"
    assert done["resume"][:3] == ["env", f"OPENCLAW_STATE_DIR={root}", "openclaw"]


# It is only read


def test_repair_never_writes_it():
    path = database(talk()[1:])
    before, result = files_in(path.parent), run("repair", "--unsafe", path)
    assert (result.exit_code, files_in(path.parent)) == (1, before)
    assert "does not write to OpenClaw's database" in result.stdout and "seq 0" in result.stdout


def test_no_table_of_credentials_is_read(monkeypatch):
    path, connect, read = database(talk(), active=range(1, 7)), sqlite3.connect, set()

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_authorizer(lambda _action, table, *_: read.add(table) or sqlite3.SQLITE_OK)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    assert rescued(path) == TEXTS
    assert TABLES.keys() - read == {"auth_profile_store"}


@pytest.mark.parametrize("suffixes", [("", "-wal"), ("", "-wal", "-shm")])
@pytest.mark.parametrize("damage", ["none", "empty", "header", "torn", "flipped", "junk"])
def test_a_write_ahead_log_is_read_and_left_as_it_is(suffixes, damage):
    path, copy = database(talk()), write("copy/openclaw-agent.sqlite", "")
    with closing(sqlite3.connect(path, isolation_level=None)) as gateway:
        gateway.execute("DELETE FROM transcript_events WHERE seq > 2")
        assert exported(path) == TEXTS[:2]
        for suffix in suffixes:
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
    log = Path(f"{copy}-wal").read_bytes()
    damaged = {"empty": b"", "header": log[:32], "torn": log[:900], "flipped": log[:-1] + b"?", "junk": b"x" * 9000}
    write(f"{copy}-wal", damaged.get(damage, log))
    before = files_in("copy")
    assert (exported(copy), files_in("copy")) == (TEXTS[:2] if damage == "none" else TEXTS, before)


@pytest.mark.parametrize(("version", "is_noted"), [(23, False), (24, True)])
def test_a_newer_schema_that_still_has_our_tables_is_checked_and_noted(version, is_noted):
    execute(path := database(talk()), f"PRAGMA user_version = {version}")
    result = run("scan", path)
    assert (result.exit_code, f"schema version {version}" in " ".join(result.stdout.split())) == (0, is_noted)


def test_an_unknown_schema_is_named_and_another_database_is_skipped():
    execute("app.sqlite", "CREATE TABLE transcripts (x)")
    assert run("scan", "--skip-others", "app.sqlite").exit_code == 0
    os.rename("app.sqlite", "openclaw-agent.sqlite")
    result = run("scan", ".")
    assert result.exit_code == 2 and "unknown OpenClaw database schema" in result.stderr


@pytest.mark.parametrize(("version", "is_blamed"), [((3, 36, 0), True), ((3, 37, 0), False)])
def test_an_old_library_is_named_where_it_cannot_read_the_schema(version, is_blamed, monkeypatch):
    path = database(talk())
    execute(path, "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = sql || ' FROM THE FUTURE'")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    result = run("scan", path)
    assert (result.exit_code, "too old" in result.stderr) == (2, is_blamed)


def test_a_redacted_session_is_a_database_with_the_same_findings():
    path = database(rows := talk(), active=range(3, len(rows)))
    insert(path, "auth_profile_store", ("a key",))
    copy = write("copy.sqlite", run("redact", path).stdout_bytes)
    assert findings(copy) == findings(path) != []
    assert not [text for text in (*TEXTS, "a key", "Shop") if text.encode() in copy.read_bytes()]
