"""The transcripts that OpenClaw sets aside at a reset, a deletion or the import into its database."""

import json
from pathlib import Path

import pytest
from pi_rows import TEXTS, at_minute, exported, lines, message, talk
from support import findings, report, run, write
from test_openclaw_database import database

RESET = "sessions/s.jsonl.reset.2026-03-22T11-00-00.000Z"
IMPORTED = "session-sqlite-import-archive/agent_main_main.s.jsonl.imported-1774177200000"


def in_agent(name, rows):
    return write(Path.home() / ".openclaw/agents/main" / name, lines(rows))


def only_prompts():
    return [each for each in talk() if each.get("message", {}).get("role") != "assistant"]


@pytest.mark.parametrize("name", [RESET, RESET.replace("reset", "deleted"), IMPORTED])
def test_an_archive_is_found_by_its_words_and_comes_back_as_a_session(name):
    path = in_agent(name, talk())
    (session,) = report("list", "ask 2")["sessions"]
    assert (session["path"], session["format"], session["notes"]) == (str(path), "openclaw", ["archived"])
    new = Path(report(*report("show", "s")["next"][1:])["path"])
    assert new.parent.name == "sessions" and exported(new) == exported(path) == TEXTS
    index = json.loads(new.with_name("sessions.json").read_bytes())
    assert [entry["sessionId"] for entry in index.values()] == [new.stem]


@pytest.mark.parametrize("name", [RESET, IMPORTED, "session-sqlite-import-archive/s.jsonl"])
def test_a_damaged_archive_raises_no_alarm_and_is_never_edited(name):
    in_agent("sessions/live.jsonl", talk())
    path = in_agent(name, talk(r3={"parentId": "gone"}))
    before = path.read_bytes()
    assert (run("scan").exit_code, run("repair", "--yes").exit_code) == (0, 0)
    assert run("repair", "--unsafe", path).exit_code == 1 and path.read_bytes() == before


def test_an_archive_that_the_database_holds_in_full_is_not_listed_beside_it():
    path = database(talk())
    in_agent(IMPORTED, talk())
    assert [each["path"] for each in report("list")["sessions"]] == [str(path)]
    assert findings(path) == [] and report("show", "s")["notes"] == []


@pytest.mark.parametrize("root", ["~/.openclaw", "copied"])
def test_replies_that_the_import_dropped_are_reported_and_exported(root):
    path = database(only_prompts(), folder=f"{root}/agents/main/agent")
    write(path.parent.parent / IMPORTED, lines(talk()))
    assert "2 warning missing-message no-fix" in findings(path)
    assert exported(path, "lost") == TEXTS[1::2]


@pytest.mark.parametrize(
    ("stored", "original"),
    [
        (talk(), [*talk()[:3], message(9, 2, "user", "Abandoned"), *talk()[3:]]),
        ([talk()[0], *talk(r3={"parentId": None})[3:]], talk()),
        (talk(), [{key: each[key] for key in each.keys() - {"id", "parentId"}} for each in talk()]),
    ],
    ids=["an abandoned branch", "a trimmed beginning", "a format without ids"],
)
def test_what_is_missing_on_purpose_is_not_reported(stored, original):
    in_agent(IMPORTED, original)
    assert findings(database(stored)) == []


def test_a_trajectory_gives_the_prompts_of_a_transcript_that_has_no_archive():
    event = {"type": "prompt.submitted", "ts": at_minute(1), "sessionId": "s", "runId": "1", "data": {"prompt": "Ask"}}
    in_agent("sessions/s.trajectory.jsonl", [event])
    assert [each["notes"] for each in report("list", "ask")["sessions"]] == [["deleted"]]
    assert exported("s", "lost") == ["Ask"]
