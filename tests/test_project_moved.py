"""The note `project-moved`, and the command that it advises."""

import os
import shlex
import shutil
from pathlib import Path

import pytest
from chats import Codex
from homes import broken, chat, config, notes, save
from projects import dashed, folders, listed, pi
from support import posix_only, report, run, write


@posix_only("the test splits the printed command as a POSIX shell does")
@pytest.mark.parametrize("subfolder", ["", "web"])
def test_the_advised_move_removes_the_note(subfolder, monkeypatch):
    old, new = folders()
    (new / "web").mkdir()
    monkeypatch.chdir(new)
    id = save(chat(), project=old / subfolder).stem
    words = shlex.split(run("show", id).stdout.rpartition("transcript-doctor")[2])
    assert notes(id) == {"project-moved"} and words == ["move", str(old), "."]
    assert run(*words).exit_code == 0 and notes(id) == set()


@pytest.mark.parametrize("old", ["../old-name", "../elsewhere/work"], ids=["renamed", "moved"])
def test_move_is_the_next_step_in_the_folder_that_the_project_became_and_comes_before_a_repair(old):
    id = save(broken(days_ago=2), project=Path(old).resolve()).stem
    save(chat(days_ago=1))
    for verb in ("move", "repair"):
        command = report("show", id)["next"]
        assert command[1] == verb and run(*command[1:]).exit_code == 0
    assert report("show", id)["next"] is None and notes(id) == set()


def test_move_is_only_offered_in_an_unrelated_folder_or_in_one_that_was_in_use_before():
    assert report("show", save(chat(), project=Path("../far/away").resolve()))["next"] is None
    save(chat(days_ago=3))
    assert report("show", save(chat(days_ago=2), project=Path("../sibling").resolve()))["next"] is None


def test_a_session_that_move_would_leave_is_rescued_instead():
    path = Codex(str(Path("../old-name").resolve())).turn().save(Path.home())
    assert notes(report(*report("show", path)["next"][1:])["path"]) == set()


def test_a_rescue_prints_no_way_into_a_folder_that_is_gone():
    old, _ = folders()
    said = run("rescue", path := save(chat(), project=old)).stdout
    assert "folder is gone" in said and str(old) not in said
    old.mkdir(parents=True)
    said = run("rescue", path).stdout
    assert "folder is gone" not in said and str(old) in said


def test_a_repair_prints_no_resume_that_would_not_find_the_session(monkeypatch):
    assert "claude --resume" in run("repair", save(broken())).stdout
    said = run("repair", save(broken(), project=folders()[0])).stdout
    assert "folder is gone" in said and "claude --resume" not in said
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", os.path.abspath("other"))
    said = run("repair", save(broken())).stdout
    assert "CLAUDE_CONFIG_DIR" in said and "claude --resume" not in said


def test_a_loose_file_is_advised_to_rescue_since_move_would_not_find_it():
    old, _ = folders()
    pi(old).rename("copy.jsonl")
    assert "rescue --project ." in run("show", "copy.jsonl").stdout


def test_a_session_in_the_folder_of_an_existing_project_belongs_to_that():
    old, new = folders()
    path = save(chat(), project=old)
    folder = path.parent.rename(path.parent.with_name(dashed(new)))
    assert [(each["project"], each["notes"]) for each in listed(new)] == [(str(new), [])]
    folder.rename(folder.with_name(dashed(f"{new}-2")))
    assert notes(path.stem) == {"project-moved"}


def test_a_folder_without_sessions_names_the_projects_that_are_gone():
    old, _ = folders()
    pi(old)
    done = run("rescue", "--project", ".")
    assert done.exit_code == 2 and "move OLD ." in done.stderr and str(old) in done.stderr


def test_a_removed_worktree_is_noted_and_a_rescue_goes_to_the_checkout():
    (worktree := Path(".claude/worktrees/feat").resolve()).mkdir(parents=True)
    made = chat()
    made.rows.append({"type": "relocated", "sessionId": made.session, "relocatedCwd": str(worktree)})
    began = save(made)
    path = write(config() / "projects" / dashed(worktree) / began.name, began.read_bytes())
    began.unlink()
    assert notes(path) == set() and Path(report("rescue", path, "--dry-run")["path"]).parent == path.parent
    shutil.rmtree(worktree)
    assert notes(path) == {"project-moved"} and "rescue --project" in run("show", path).stdout
    assert report("show", path)["next"][1:3] == ["rescue", "--project"]
    rescued = Path(report("rescue", path)["path"])
    assert rescued.parent == began.parent and notes(rescued) == set()
    assert {each["project"] for each in listed(".")} == {os.getcwd()}
