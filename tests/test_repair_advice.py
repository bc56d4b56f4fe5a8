"""What a repair says about the client and its other files, and when that stops the repair."""

import json
import os
import re
import subprocess
import sys

import pytest
import rollouts
from chats import Gemini
from homes import broken, open_in_client, save
from support import Case, run, spawn, write


def test_a_repair_from_inside_the_client_is_not_told_to_wait_for_itself(monkeypatch):
    made = broken()
    path = save(made)
    open_in_client(made, "busy")
    assert "wait for the turn to end" in run("repair", path).stderr
    from_a_child_process = spawn("repair", path).stderr.decode()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", made.session)
    for refusal in (from_a_child_process, run("repair", path).stderr):
        assert "another terminal" in refusal and "wait for" not in refusal


@pytest.mark.parametrize("case", ["dangling-parent/mid-file", "dangling-parent/pi", "history-reset"])
def test_a_resume_command_is_printed_only_for_a_copy_that_it_would_load(case):
    path = Gemini().turn().reset().save() if case == "history-reset" else Case(case).copy()
    printed = run("repair", path, "--output", "copy.jsonl").stdout
    assert ("resume: " in printed, "`rescue`" in printed) == (case.endswith("pi"), not case.endswith("pi"))


def test_a_client_that_keeps_no_record_is_noticed_in_the_project():
    case, project = Case("dangling-parent/pi"), json.dumps(os.getcwd()).encode()
    content = re.sub(rb'(?<="cwd":)"[^"]*"', lambda _: project, case.original)
    with subprocess.Popen([sys.executable, write("pi", "input()")], stdin=subprocess.PIPE) as client:
        printed = spawn("repair", write("session.jsonl", content)).stdout.decode()
        client.communicate(b"\n")
    assert f"(process {client.pid})" in printed
    assert b"(process" not in spawn("repair", write("session.jsonl", content)).stdout


@pytest.mark.parametrize("name", ["thread_history_1.sqlite", "state_5.sqlite"])
def test_a_database_that_cannot_be_read_stops_the_repair_of_a_paginated_thread(name):
    rows = rollouts.paginated(*rollouts.turn(1), *rollouts.turn(2))
    path = rollouts.save(rows[1:])
    database = write(f"codex/{name}", "not a database" * 100)
    result = run("repair", path)
    assert (result.exit_code, path.read_bytes()) == (1, b"".join(rows[1:])) and name in result.stdout
    assert run("rescue", path).exit_code == 0
    database.write_bytes(b"")  # A database without the table has stored nothing.
    assert run("repair", path).exit_code == 0


def test_a_legacy_thread_depends_on_no_database():
    path = rollouts.save(rollouts.legacy(*rollouts.turn(1))[1:])
    write("codex/thread_history_1.sqlite", "not a database" * 100)
    assert run("repair", path).exit_code == 0


def test_after_a_copy_is_written_the_next_command_works_on_the_copy():
    path = write("s.jsonl", Case("torn-line/two-with-no-legible-parent").original)
    last_line = run("repair", path, "--output", "copy.jsonl").stdout.splitlines()[-1]
    words = last_line.partition("transcript-doctor ")[2].split()
    assert words == ["repair", "--unsafe", "copy.jsonl"] and run(*words).exit_code == 0
