"""Clients delete old sessions. A repair must outlast that, and a rescue says what it would cost."""

import json
import time

import pytest
from chats import Gemini
from homes import broken, config, notes, save
from support import findings, report, run, write

from transcript_doctor.values import timestamp

DAY = 86400


def gemini_session(days_old, suffix="7c1e44aa", is_damaged=False):
    chat = Gemini().turn()
    if is_damaged:
        chat.reset()
    chat.add({"$set": {"lastUpdated": timestamp(time.time() - days_old * DAY)}})
    return write(Gemini.path.replace("7c1e44aa", suffix), chat.bytes().replace(b"7c1e44aa", suffix.encode()))


def configure_gemini(**retention):
    write(".gemini/settings.json", json.dumps({"general": {"sessionRetention": retention}}))


@pytest.mark.parametrize(("period", "age", "age_after"), [(30, 40, 15), (30, 28, 15), (30, 20, 20), (90, 40, 40)])
def test_claude_code_will_not_delete_a_file_that_was_just_repaired(period, age, age_after):
    write(config() / "settings.json", json.dumps({"cleanupPeriodDays": period}))
    path = save(broken(days_ago=age))
    result = run("repair", path)
    assert round((time.time() - path.stat().st_mtime) / DAY) == age_after
    assert ("cleanupPeriodDays" in result.stdout, "expires-soon" in notes(path)) == (age != age_after, False)


@pytest.mark.parametrize(
    ("age", "retention", "is_renewed"),
    [(40, {}, True), (2, {}, False), (40, {"enabled": False}, False), (40, {"maxAge": "90d"}, False)],
)
def test_gemini_cli_will_not_delete_a_session_that_was_just_repaired(age, retention, is_renewed):
    configure_gemini(**retention)
    path = gemini_session(age, is_damaged=True)
    original = path.read_bytes()
    assert "will delete" not in run("repair", path).stdout
    assert (findings(path), "expires-soon" in notes(path)) == ([], False)
    assert path.read_bytes().count(b"lastUpdated") == original.count(b"lastUpdated") + is_renewed
    assert (run("undo", path).exit_code, path.read_bytes()) == (0, original)


def test_a_repair_does_not_push_another_session_over_the_limit():
    configure_gemini(maxCount=1)
    gemini_session(3, "aaaaaaaa")
    path = gemini_session(40, is_damaged=True)
    assert run("repair", path).exit_code == 0 and "expires-soon" in notes(path)


@pytest.mark.parametrize(
    ("retention", "evicted"),
    [({"maxCount": 3}, "aaaaaaaa"), ({"maxCount": 4}, ""), ({"maxCount": 3, "enabled": False}, ""), ({}, "")],
)
def test_a_rescue_names_the_session_that_gemini_cli_would_delete_to_make_room(retention, evicted):
    configure_gemini(**retention)
    gemini_session(5, "aaaaaaaa"), gemini_session(3, "bbbbbbbb")
    warnings = [note for note in report("rescue", "--dry-run", gemini_session(1))["notes"] if "maxCount" in note]
    assert [evicted in warning for warning in warnings] == [True] * bool(evicted)
