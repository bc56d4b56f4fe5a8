"""A session's id comes from its file, so in a command that we print it must be neither an option nor shell code."""

import os
from pathlib import Path

import opencode_stores
import pi_rows
import pytest
import rollouts
from support import report, write

SHELL_CODE = "x; touch made"


def notes_on(*name):
    return " ".join(note["message"] for note in report("show", *name)["notes"])


@pytest.mark.parametrize(("id", "shown"), [(SHELL_CODE, "ID"), ("--last", "ID"), (rollouts.THREAD, rollouts.THREAD)])
def test_the_command_that_unarchives_a_codex_thread(id, shown):
    data = b"".join(rollouts.lines(rollouts.header(id), *rollouts.turn(1)))
    path = write(Path.home() / ".codex/archived_sessions/kept.jsonl", data)
    assert f"`codex unarchive {shown}`" in notes_on(path)


@pytest.mark.parametrize(("id", "shown"), [(SHELL_CODE, "ID"), (opencode_stores.ID, opencode_stores.ID)])
def test_the_command_that_resumes_an_unlisted_opencode_session(id, shown):
    write(".git/opencode", "abc")
    path = opencode_stores.database(opencode_stores.turns(1), id=id, project_id="def")
    assert f"`opencode --session {shown}`" in notes_on(path)


def test_move_gives_no_command_for_a_file_that_codex_cannot_resume():
    old = os.path.abspath("gone")
    data = rollouts.lines(rollouts.header("--yolo", cwd=old), *rollouts.turn(1))
    write(Path.home() / ".codex/sessions/kept.jsonl", b"".join(data))
    assert [each["command"] for each in report("move", old, ".")["left"]] == [None]


@pytest.mark.parametrize(("agent", "shown"), [(SHELL_CODE, "ID"), ("main", "main")])
def test_the_command_that_imports_a_rescued_openclaw_session(agent, shown):
    path = write(f"agents/{agent}/sessions/s.jsonl", pi_rows.lines(pi_rows.talk()))
    write(path.with_name("sessions.json"), "{}")
    assert f"--session-sqlite-agent {shown}` first" in " ".join(report("rescue", path)["notes"])
