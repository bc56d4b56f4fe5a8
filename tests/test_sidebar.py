"""The desktop app lists sessions from an index of its own."""

import json
from pathlib import Path

import pytest
from homes import chat, notes, save
from support import report, write

from transcript_doctor.system.folders import app_data_folders


def add_entry(content, account="a"):
    index = Path(app_data_folders("Claude")[0], "claude-code-sessions")
    return write(index / account / "org/local_1.json", content if isinstance(content, str) else json.dumps(content))


def on_sidebar(path):
    return "".join(note["message"] for note in report("show", path)["notes"] if note["note"] == "not-in-sidebar")


def test_a_desktop_session_that_the_index_lacks_gets_the_reported_command_and_the_index_is_left_alone():
    path = save(made := chat(), entrypoint="claude-desktop")
    assert notes(path) == set()
    entry = add_entry({"cliSessionId": "another"})
    assert f"report that `claude --desktop --resume {made.session}`" in on_sidebar(path)
    assert report("list")["sessions"][0]["notes"] == ["not-in-sidebar"]
    assert "sidebar" in " ".join(report("rescue", path)["notes"])
    assert list(entry.parent.iterdir()) == [entry] and json.loads(entry.read_bytes()) == {"cliSessionId": "another"}
    add_entry({"cliSessionId": made.session}, account="b")
    assert notes(path) == set()


def test_a_session_of_the_terminal_is_not_expected_in_the_sidebar():
    add_entry({"cliSessionId": "another"})
    assert notes(save(chat(), entrypoint="cli")) == set()


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_an_entry_that_is_of_no_use_is_described(is_corrupt):
    path = save(made := chat(), entrypoint="claude-desktop")
    entry = add_entry("\0\0" if is_corrupt else {"cliSessionId": made.session, "transcriptUnavailable": True})
    assert (f"{entry} cannot be read" if is_corrupt else "unavailable") in on_sidebar(path)
