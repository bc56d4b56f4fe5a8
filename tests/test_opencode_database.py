"""OpenCode's database: what may be read, what is read, and what damage costs."""

import json
import sqlite3
from contextlib import closing

import pytest
from opencode_stores import ID, database, message_id, prompt, reply, rescued, said, sql, turns
from support import findings, names, report, run, write

from transcript_doctor.agents.opencode import tables
from transcript_doctor.errors import DoctorError

OTHER = "ses_fedcba987654Other000000002"
BOTH_TURNS = ["ask 1", "answer 1", "ask 2", "answer 2"]
PAGE = 4096


@pytest.fixture
def statements(monkeypatch):
    """Every statement that is run on the database, with its values."""
    seen, original = [], tables.Tables.__init__

    def traced(self, connection):
        connection.set_trace_callback(seen.append)
        original(self, connection)

    monkeypatch.setattr(tables.Tables, "__init__", traced)
    return seen


def zero_page(path, number):
    with open(path, "r+b") as file:
        file.seek((number - 1) * PAGE)
        file.write(bytes(PAGE))


def zero_root(path, name):
    zero_page(path, sql(path, "SELECT rootpage FROM sqlite_master WHERE name = ?", name)[0][0])


@pytest.mark.parametrize("table", ["account", "control_account", "credential", "session_share"])
def test_sqlite_refuses_to_read_a_table_with_secrets(table):
    path = database(turns(1))
    with pytest.raises(DoctorError, match=r"prohibited|not authorized"), tables.open_tables(str(path)) as opened:
        opened.connection.execute(f"SELECT * FROM {table}")


def test_a_view_cannot_lead_to_a_secret():
    path = database(turns(1))
    sql(path, "INSERT INTO credential VALUES ('prt_1', ?)", json.dumps({"type": "text", "text": "hunter2"}))
    sql(path, "DROP TABLE part")
    columns = f"rowid, id, '{message_id(1)}' AS message_id, '{ID}' AS session_id, value AS data"
    sql(path, f"CREATE VIEW part AS SELECT {columns} FROM credential")
    result = run("export", path)
    assert result.exit_code == 2 and "hunter2" not in result.output


def test_the_log_of_a_running_client_is_read_and_nothing_is_written():
    path = database(turns(1))
    with closing(sqlite3.connect(path)) as client:
        client.executescript("PRAGMA journal_mode = WAL; UPDATE part SET data = replace(data, 'ask 1', 'ask anew')")
        before = path.read_bytes(), names(path.parent)
        assert said(path) == ["ask anew", "answer 1"] and run("repair", path).exit_code == 0
        assert (path.read_bytes(), names(path.parent)) == before


def test_one_session_is_read_without_the_others_or_the_events(statements):
    database(turns(1))
    database(turns(2), id=OTHER)
    for verb in ("show", "export", "scan", "repair"):
        assert run(verb, ID).exit_code == 0
    assert any("FROM part" in each for each in statements)
    assert not [each for each in statements if OTHER in each or "data FROM event" in each]


@pytest.mark.parametrize("change", ["DROP TABLE part", "ALTER TABLE message RENAME data TO body", "DROP TABLE session"])
def test_an_unknown_schema_is_never_healthy(change):
    sql(path := database(turns(1)), change)
    result = run("scan", path)
    assert result.exit_code == 2 and "unknown OpenCode database schema" in result.stderr


def test_other_databases_are_passed_over_and_a_ruined_one_is_named():
    sql(write("folder/cookies.db", b""), "CREATE TABLE session (id)")
    database(turns(1), path="folder/opencode-dev.db")
    assert [file["session"] for file in report("scan", "folder")["files"]] == [ID]
    assert "no session of a supported agent" in run("scan", "folder/cookies.db").stderr
    assert "first page" in run("scan", write("opencode.db", bytes(PAGE))).stderr


def test_a_database_with_no_session_yet_does_not_fail_a_scan_of_the_default_stores():
    sql(database([]), "DELETE FROM session")
    assert run("scan").exit_code == 0


@pytest.mark.parametrize(
    ("damage", "rule"),
    [
        ("UPDATE part SET data = '{\"type\":' WHERE data LIKE '%answer 1%'", "unreadable-row"),
        (f"UPDATE message SET data = '' WHERE id = '{message_id(2)}'", "unreadable-row"),
        (f"DELETE FROM part WHERE message_id = '{message_id(1)}'", "missing-row"),
        ("DELETE FROM part WHERE data LIKE '%answer 1%'", "missing-row"),
        (f"DELETE FROM message WHERE id = '{message_id(3)}'", "missing-row"),
        ("DELETE FROM message", "missing-row"),
        ("DELETE FROM event_sequence", "stale-sequence"),
    ],
)
def test_a_lost_row_comes_back_from_the_events(damage, rule):
    sql(path := database(turns(1, 2)), damage)
    assert {each.split()[2] for each in findings(path)} == {rule}
    assert report("show", path)["next"][1] == "rescue" and "rescue" in run("repair", path).stdout
    assert said(rescued(path)[0]) == BOTH_TURNS


def test_a_turn_that_vanished_whole_is_missing_unless_the_client_removed_it():
    path = database(turns(1, 2))
    for table, column in (("part", "message_id"), ("message", "id")):
        sql(path, f"DELETE FROM {table} WHERE {column} >= ?", message_id(3))
    assert said(path, only="lost") == ["ask 2", "answer 2"]
    for number in (3, 4):
        removal = json.dumps({"sessionID": ID, "messageID": message_id(number)})
        sql(path, "INSERT INTO event VALUES (?, ?, 'message.removed.1', ?)", ID, 100 + number, removal)
    sql(path, "UPDATE event_sequence SET seq = 104")
    assert findings(path) == []


def test_without_events_what_is_left_of_a_row_is_kept():
    path = database(turns(1, 2), logged=False)
    sql(path, "UPDATE part SET data = substr(data, 1, length(data) - 4) WHERE data LIKE '%answer 1%'")
    sql(path, "DELETE FROM part WHERE data LIKE '%ask 2%'")
    assert findings(path) == ["3 error unreadable-row no-fix", "4 error missing-row no-fix"]
    assert said(rescued(path)[0]) == ["ask 1", "answer", "answer 2"]


@pytest.mark.parametrize(
    ("name", "table"),
    [
        *((table, table) for table in ("session", "message", "part", "event", "event_sequence")),
        *(
            (index, index.partition("_")[0])
            for index in ("message_session", "part_session", "part_message", "event_session")
        ),
        ("sqlite_autoindex_part_1", "part"),
    ],
)
def test_a_damaged_root_page_is_named_and_the_session_goes_into_a_new_database(name, table):
    zero_root(path := database(turns(1, 2)), name)
    (finding,) = report("scan", path)["files"][0]["findings"]
    assert finding["rule"] == "damaged-page" and f"`{table}`" in finding["message"]
    done = report("rescue", path)
    assert said(done["path"]) == BOTH_TURNS and done["import"][1].startswith("OPENCODE_DB=")


def test_a_damaged_page_costs_only_the_rows_on_it():
    path = database([prompt("ask"), *(reply(f"answer {number} " + "x" * 3000) for number in range(5))], logged=False)
    database([prompt("y" * 3000), reply("fine")], id=OTHER)
    zero_page(path, path.read_bytes().index(b"answer 2 ") // PAGE + 1)
    files = {file["session"]: file["findings"] for file in report("scan", path)["files"]}
    assert files[OTHER] == [] and "cannot be recovered" in files[ID][0]["message"]
    kept = said(rescued(path, "--session", ID)[0])
    assert [text[:8] for text in kept] == ["ask", "answer 0", "answer 1", "answer 3", "answer 4"]
