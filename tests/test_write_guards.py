"""Each guard around a write has a test here that fails when that guard alone is taken out."""

import json
import os
import shutil
import stat
import sys
from pathlib import Path

import pi_rows
import pytest
import rollouts
from homes import broken, open_in_client, save
from support import BROKEN, names, run, write

from transcript_doctor.agents.codex import lock
from transcript_doctor.errors import DoctorError
from transcript_doctor.storage import store
from transcript_doctor.storage.source import open_source

OLD = BROKEN.original
needs_replacing_open_files = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot replace an open file")


def just_before_the_last_check(monkeypatch, action):
    """Run the action once the new file is complete, which is when it is given the old file's attributes."""
    copystat = shutil.copystat
    monkeypatch.setattr(shutil, "copystat", lambda *names: (copystat(*names), action()))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems sync by other calls")
def test_the_new_file_and_the_backup_are_on_the_disk_before_the_rename_and_the_rename_after_it(monkeypatch):
    path, events = write("session.jsonl", OLD), []
    fsync, replace = os.fsync, os.replace

    def recording_fsync(descriptor):
        status = os.fstat(descriptor)
        events.append("folder" if stat.S_ISDIR(status.st_mode) else (status.st_ino, status.st_size))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", recording_fsync)
    monkeypatch.setattr(os, "replace", lambda *names: (events.append("rename"), replace(*names)))
    assert run("repair", path).exit_code == 0
    new, record = ((status.st_ino, status.st_size) for status in map(os.stat, [path, f"{path}.1.td-undo"]))
    assert events == [new, record, "folder", "rename", "folder"]


def swap_for_another_file(path):
    os.replace(write("other", OLD.replace(b"coupon", b"COUPON")), path)


def overwrite_in_place(path):
    path.write_bytes(OLD.replace(b"coupon", b"COUPON"))


def shorten(path):
    os.truncate(path, len(OLD) - 10)


def lengthen(path):
    path.write_bytes(OLD + b"\n")


@pytest.mark.parametrize(
    ("change", "keeps_mtime"),
    [
        pytest.param(swap_for_another_file, True, marks=needs_replacing_open_files),
        (overwrite_in_place, False),
        (shorten, True),
        (lengthen, True),
    ],
)
def test_a_change_that_shows_only_in_the_inode_or_the_mtime_or_the_size_aborts_the_repair(
    monkeypatch, change, keeps_mtime
):
    path, changed = write("session.jsonl", OLD), []
    os.utime(path, (10**9, 10**9))

    def change_it():
        change(path)
        if keeps_mtime:
            os.utime(path, (10**9, 10**9))
        changed.append(path.read_bytes())

    just_before_the_last_check(monkeypatch, change_it)
    result = run("repair", path)
    assert (result.exit_code, [path.read_bytes()], names()) == (2, changed, ["session.jsonl"])
    assert "changed" in result.stderr


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_a_new_file_never_takes_the_place_of_one_that_has_appeared_meanwhile(monkeypatch, has_hard_links):
    def refuse(*_):
        raise PermissionError("this file system has no hard links")

    if not has_hard_links:
        monkeypatch.setattr(os, "link", refuse)
    taken = write("taken", "mine")
    with open_source(write("content", "new")) as content:
        with pytest.raises(DoctorError, match="already exists"):
            store.create("taken", content)
        store.create("free", content)
    assert (taken.read_text("utf-8"), Path("free").read_text("utf-8"), names()) == (
        "mine",
        "new",
        ["content", "free", "taken"],
    )


def test_undo_is_refused_while_the_client_is_busy():
    made = broken()
    path = save(made)
    assert run("repair", path).exit_code == 0
    repaired = path.read_bytes()
    open_in_client(made, "busy")
    result = run("undo", path)
    assert (result.exit_code, path.read_bytes()) == (2, repaired) and "in use by Claude Code" in result.stderr
    open_in_client(made, "idle")
    assert run("undo", path).exit_code == 0


def test_undo_keeps_codex_out_while_it_writes(monkeypatch):
    rows = rollouts.paginated(*rollouts.turn(1), *rollouts.turn(2))
    path, was_held = rollouts.save([*rows[:7], b"\0" * len(rows[7]), *rows[8:]]), []
    assert run("repair", path).exit_code == 0
    just_before_the_last_check(monkeypatch, lambda: was_held.append(lock.is_held("codex", rollouts.THREAD)))
    assert (run("undo", path).exit_code, was_held) == (0, [True])
    assert not lock.is_held("codex", rollouts.THREAD)


def test_a_rescue_keeps_a_backup_of_the_index_that_it_changes():
    path = write("agents/main/sessions/s.jsonl", pi_rows.lines(pi_rows.talk()))
    before = json.dumps({"agent:main:main": {"sessionId": "s"}})
    index = write(path.with_name("sessions.json"), before)
    assert run("rescue", path).exit_code == 0
    assert index.read_text("utf-8") != before == Path(f"{index}.1.td-backup").read_text("utf-8")
