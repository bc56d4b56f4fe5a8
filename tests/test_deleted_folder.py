"""Every command works in a shell whose folder has been deleted, as that of a removed worktree is."""

import json
import multiprocessing
import os
import sys
from pathlib import Path

import pytest
from homes import broken, save
from support import FIXTURES, report, run, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot delete a process's working folder")


@pytest.fixture
def gone(tmp_path, monkeypatch):
    (folder := tmp_path / "repository/worktree").mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.delenv("PWD", raising=False)
    folder.rmdir()
    return folder


def test_every_command_works_with_an_id_or_an_absolute_path(gone, tmp_path):
    made = broken()
    path, id, baseline = save(made, project=tmp_path), made.session[:8], tmp_path / "baseline.json"
    config = write(tmp_path / "doctor.toml", 'exclude = ["vendor"]')
    event = json.dumps({"hook_event_name": "SessionStart", "source": "resume", "transcript_path": str(path)})
    assert "4 messages" in run("hook", input=event).stdout
    steps = [
        *((1, "scan", "--format", format) for format in ("text", "json", "sarif", "github")),
        (1, "scan", path, "--config", config),
        (0, "scan", path, "--write-baseline", baseline),
        (0, "scan", path, "--baseline", baseline),
        *((0, verb, name) for verb in ("show", "export", "redact") for name in (id, path)),
        (0, "redact", id, "--minimal", "--output", f"{tmp_path}/copy/"),
        (0, "export", id, "--output", tmp_path / "copy.md"),
        (0, "list"),
        (0, "rescue", id),
        (0, "repair", id),
        (1, "scan", path, "--baseline", baseline),
        (0, "undo", id),
        (0, "hook", "--install"),
        (0, "explain", "torn-line"),
    ]
    assert [(run(*words).exit_code, *words) for _, *words in steps] == steps


def test_the_files_of_every_agent_can_be_scanned_by_workers_that_start_afresh(gone, monkeypatch):
    monkeypatch.setattr("multiprocessing.Process", multiprocessing.get_context("spawn").Process)
    assert run("scan", FIXTURES / "healthy", "--jobs", 2).exit_code == 0


@pytest.mark.parametrize("name", ["tunacode.json", "pi.jsonl", "codex.jsonl", "qwen.jsonl", "gemini.jsonl"])
def test_other_agents_sessions_can_be_rescued(name, gone, tmp_path):
    assert run("rescue", write(tmp_path / name, (FIXTURES / "healthy" / name).read_bytes())).exit_code == 0


def test_the_shell_still_names_the_folder_for_its_sessions_and_its_configuration(gone, monkeypatch):
    path = save(broken(), project=gone)
    assert "name a session" in run("show").stderr
    monkeypatch.setenv("PWD", str(gone))
    assert Path(report("show")["path"]) == path
    write(gone.parent / "pyproject.toml", '[tool.transcript-doctor]\nignore = ["dangling-parent"]')
    assert run("scan", path).exit_code == 0


@pytest.mark.parametrize("words", [["scan", "s.jsonl"], ["list", "--project", os.curdir]])
def test_a_relative_path_gets_the_cause(words, gone, tmp_path):
    save(broken(), project=tmp_path)
    result = run(*words)
    assert result.exit_code == 2 and "the working folder has been deleted" in result.stderr
