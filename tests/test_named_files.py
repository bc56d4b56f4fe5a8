"""A file that the user names is checked, or the run fails and says why."""

import bz2
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import FIXTURES, PLAIN, ROOT, report, run, write

import transcript_doctor
from transcript_doctor.storage.compressed import zstd

EVENTS = b'{"level": "info"}\n'
PI = (FIXTURES / "healthy/pi.jsonl").read_bytes()
OTHERS = {
    "events.jsonl": (EVENTS, "its records are not those of a supported agent"),
    "package.json": (b'{"name": "shop"}', "not a session document"),
    "session.jsonl.bz2": (bz2.compress(PLAIN), "packed with bzip2; unpack it first"),
    "events.jsonl.zst": (zstd.compress(EVENTS), "packed with zstd"),
    "notes.txt": (b"Call the bank.\n", "no JSON record"),
    "empty.txt": (b"", "it is empty"),
    "app.sqlite": (PLAIN, "does not begin as an SQLite file"),
    "debug.log": (PLAIN + b"DEBUG polling the queue\n" * 90, "records of Claude Code, but most of its lines"),
    ".openclaw/agents/main/sessions/s.trajectory.jsonl": (PI, "a working copy that OpenClaw keeps"),
}


@pytest.mark.parametrize("verb", ["scan", "repair"])
@pytest.mark.parametrize("name", OTHERS)
def test_a_named_file_that_is_not_checked_fails_with_the_reason(verb, name):
    data, why = OTHERS[name]
    session, other = write("s.jsonl", PLAIN), write(name, data)
    result = run(verb, session, other)
    assert result.exit_code == 2 and "1 healthy" in result.stdout
    assert other.name in result.stderr and why in result.stderr
    assert run(verb, "--skip-others", session, other).exit_code == 0
    assert run(verb, ".").exit_code == 0
    assert other.read_bytes() == data


def test_another_programs_database_is_named():
    with closing(sqlite3.connect("app.db")) as database:
        database.execute("CREATE TABLE notes (text)")
    assert "a database that holds no session" in run("scan", "app.db").stderr


def test_a_named_file_fails_even_if_a_named_folder_reached_it_first():
    write("all/s.jsonl", PLAIN)
    other = write("all/events.jsonl", EVENTS).absolute()
    summary = report("scan", "all", other)["summary"]
    assert (summary["failed"], summary["skipped"]) == (1, 0)


def test_an_excluded_file_is_left_out_on_purpose():
    write("pyproject.toml", '[tool.transcript-doctor]\nexclude = ["events.jsonl"]')
    assert run("scan", write("events.jsonl", EVENTS)).exit_code == 0


def test_skip_others_excuses_neither_a_missing_file_nor_a_copy_that_was_not_written():
    assert run("scan", "--skip-others", "absent.jsonl").exit_code == 2
    assert run("repair", "--skip-others", write("events.jsonl", EVENTS), "--output", "copy.jsonl").exit_code == 2
    assert not Path("copy.jsonl").exists()


@pytest.mark.parametrize("job", [transcript_doctor.scan, transcript_doctor.repair])
def test_python_does_the_same_if_asked_to(job):
    other = write("events.jsonl", EVENTS)
    failed, skipped = job(other, skip_others=False), job(other)
    assert (failed.ok, [failure.path for failure in failed.failures], failed.skipped) == (False, [str(other)], 0)
    assert (skipped.ok, skipped.skipped) == (True, 1)


def test_the_pre_commit_hooks_pass_over_other_files():
    lines = (ROOT / ".pre-commit-hooks.yaml").read_text("utf-8").splitlines()
    commands = [line.split()[2:] for line in lines if line.startswith("  entry:")]
    assert [run(*command, write("events.jsonl", EVENTS)).exit_code for command in commands] == [0, 0]
