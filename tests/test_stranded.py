"""What a killed write leaves behind: a line that only the backup has, and a temporary file."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import rollouts
from conversations import dumps
from homes import broken, exchange, markers, save
from support import BROKEN, findings, names, posix_only, report, run, write

from transcript_doctor.storage import store

TITLE = b'{"type":"custom-title","customTitle":"late","sessionId":"s"}\n'


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def next_turn(made):
    exchange(made)
    return b"".join(map(dumps, made.rows[-2:]))


def rules(path):
    return [finding.split(" ", 1)[1] for finding in findings(path)]


@pytest.fixture
def stranded():
    """A repaired session, its conversation, and the turn that reached only the backup."""
    made = broken()
    path = save(made)
    run("repair", path)
    late = next_turn(made)
    append(f"{path}.1.td-backup", late)
    return path, made, late


def test_a_turn_that_only_the_backup_has_is_found_and_put_back(stranded):
    path, _, late = stranded
    before, loaded = path.read_bytes(), markers(path)
    assert rules(path) == ["error stranded-line safe-fix"] and run("scan", path.parent).exit_code == 1
    assert (run("repair", path).exit_code, path.read_bytes()) == (0, before + late)
    assert (findings(path), len(markers(path))) == ([], len(loaded) + 2)


def test_the_turn_goes_above_what_the_client_has_written_since(stranded):
    path, made, late = stranded
    before, later = path.read_bytes(), next_turn(made)
    append(path, later)
    assert (run("repair", path).exit_code, path.read_bytes()) == (0, before + late + later)


def test_undo_keeps_the_turn(stranded):
    path, _, _ = stranded
    whole = Path(f"{path}.1.td-backup").read_bytes()
    assert (run("undo", path).exit_code, path.read_bytes()) == (0, whole)


@posix_only("creating a symlink needs a privilege")
def test_it_is_found_through_a_symlink_and_under_any_number(stranded):
    path, _, _ = stranded
    for suffix in ("td-backup", "td-undo"):
        os.rename(f"{path}.1.{suffix}", f"{path}.7.{suffix}")
    os.symlink(path, "link.jsonl")
    assert rules("link.jsonl") == ["error stranded-line safe-fix"]


def test_a_line_that_was_half_written_during_the_repair_is_put_back_whole():
    made = broken()
    path, late = save(made), next_turn(made)
    append(path, late[:40])
    run("repair", path)
    before = path.read_bytes()
    append(f"{path}.1.td-backup", late[40:])
    assert (run("repair", path).exit_code, path.read_bytes()) == (0, before + late)


@pytest.mark.parametrize("flags", [[], ["--no-backup"]])
def test_a_line_that_was_carried_over_is_no_finding_even_once_another_repair_has_changed_it(flags):
    made = broken()
    path = save(made)
    run("repair", path)
    made.tip = made.new_id()
    late = next_turn(made)
    for name in (path, f"{path}.1.td-backup"):
        append(name, late)
    assert rules(path) == ["error dangling-parent safe-fix"]
    assert run("repair", *flags, path).exit_code == 0
    assert late not in path.read_bytes() and findings(path) == []


@pytest.mark.parametrize("suffix", ["", ".1.td-backup"])
def test_nothing_is_concluded_once_someone_has_edited_the_file_or_its_backup(stranded, suffix):
    path, _, _ = stranded
    edited = Path(f"{path}{suffix}")
    edited.write_bytes(b"\n" + edited.read_bytes())
    assert findings(path) == []


def test_once_another_repair_has_moved_its_place_the_fix_is_unsafe():
    path = write("session.jsonl", BROKEN.original + b"null\n")
    run("repair", "--strict", "--ignore", "dangling-parent", path)
    run("repair", path)
    append(f"{path}.1.td-backup", TITLE)
    assert rules(path) == ["warning stranded-line unsafe-fix"]
    assert (run("repair", "--strict", "--unsafe", path).exit_code, path.read_bytes()) == (0, BROKEN.repaired + TITLE)


@pytest.mark.parametrize("command", [["repair", "--no-backup"], ["undo"]])
def test_a_write_that_keeps_no_backup_loses_no_line_to_a_kill(monkeypatch, command):
    def killed(path, old, size, old_name):
        append(old_name, TITLE)
        raise SystemExit(137)

    path = write("session.jsonl", BROKEN.original)
    if command == ["undo"]:
        run("repair", path)
    with monkeypatch.context() as patch:
        patch.setattr(store, "_carry_over", killed)
        run(*command, path)
    assert "warning stranded-line safe-fix" in rules(path)
    assert "no repair to undo" in run("undo", path).stderr
    assert (run("repair", "--strict", path).exit_code, path.read_bytes()) == (0, BROKEN.repaired + TITLE)


def test_no_line_is_put_above_an_offset_that_codex_has_stored():
    rows = rollouts.paginated(*rollouts.turn(1), *rollouts.turn(2), *rollouts.turn(3))
    path = rollouts.save([*rows[:7], b"\0" * len(rows[7]), *rows[8:13]])
    run("repair", path)
    append(f"{path}.1.td-backup", rows[14])
    append(path, rows[15])
    assert "error stranded-line safe-fix" in rules(path)
    rollouts.set_cursor([*rows[:13], rows[15]])
    assert "error stranded-line no-fix" in rules(path)


def test_the_next_write_removes_the_temporary_file_of_a_dead_process_and_no_other():
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        write(f".transcript-doctor-{ended.pid}-k3x_9.tmp", "")
    kept = [write(name, "").name for name in (f".transcript-doctor-{os.getpid()}-k3x_9.tmp", "mine.tmp")]
    assert run("repair", "--no-backup", write("session.jsonl", BROKEN.original)).exit_code == 0
    assert names() == [*kept, "session.jsonl"]


def test_a_repair_says_that_another_hard_link_keeps_the_old_content():
    path, alone = write("session.jsonl", BROKEN.original), write("alone.jsonl", BROKEN.original)
    os.link(path, "snapshot")
    os.link(alone, "alone.jsonl.1.td-backup")  # as a kill before the rename leaves it
    notes = [file["repair"]["notes"] for file in report("repair", path, alone)["files"]]
    assert sorted(notes) == [[], ["the old content stays under 1 other hard link to this file"]]
