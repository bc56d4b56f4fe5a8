"""Folders that Windows wrote, read from WSL or from a copy; and how each client names a project's folder."""

import json
import os
import sys
from pathlib import Path

import pi_rows
import pytest
import rollouts
from chats import SESSION, Qwen
from homes import broken, chat, config, notes, save
from support import findings, posix_only, report, run, write

from transcript_doctor.agents.claude_code.projects import folder_name
from transcript_doctor.commands import hook
from transcript_doctor.storage.settings_text import SettingsText
from transcript_doctor.system import paths

SHOP = r"C:\Users\ada\shop"
in_wsl = posix_only("WSL is a Linux")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Where WSL shows the folder `SHOP`."""
    monkeypatch.setattr(paths, "_WSL_MOUNTS", str(tmp_path / "mnt"))
    (folder := tmp_path / "mnt/c/Users/ada/shop").mkdir(parents=True)
    return folder


@pytest.mark.parametrize(("folder", "is_clients"), [("C--Users-ada-shop", True), ("C-notes", False)])
def test_a_windows_project_folder_of_claude_code_is_recognised_anywhere(folder, is_clients):
    original = save(chat(days_ago=45), project=SHOP)
    copy = write(Path("copy/projects", folder, original.name), original.read_bytes())
    os.utime(copy, (0, 0))
    assert ("expires-soon" in notes(copy)) == is_clients


@in_wsl
def test_wsl_finds_the_sessions_that_windows_held_in_this_folder(shop, monkeypatch):
    here, gone = save(chat(), project=SHOP), save(chat(), project=SHOP + "2")
    monkeypatch.chdir(shop)
    for project in (".", "c:/users/ADA/shop"):
        assert [each["id"] for each in report("list", "--project", project)["sessions"]] == [here.stem]
    assert here.stem[:8] in json.dumps(report("show"))
    assert (notes(here), notes(gone)) == (set(), {"project-moved"})


@in_wsl
def test_a_rescue_from_wsl_names_the_project_as_the_client_on_windows_does(shop):
    original = save(chat(), project=r"C:\old")
    on_windows = write(shop.parent / ".claude/projects/C--old" / original.name, original.read_bytes())
    new = Path(report("rescue", on_windows, "--project", shop)["path"])
    assert new.parent == shop.parent / ".claude/projects/C--Users-ada-shop"
    assert json.loads(new.read_bytes().splitlines()[0])["cwd"] == SHOP
    # A session that was copied into WSL's own home is for the client in WSL.
    assert Path(report("rescue", original, "--project", shop)["path"]).parent.name == folder_name(str(shop))


@in_wsl
def test_wsl_proves_the_lost_project_of_a_pi_session_that_windows_wrote(shop):
    path = write("sessions/--C--Users-ada-shop--/s.jsonl", pi_rows.lines(pi_rows.talk()[1:]))
    run("repair", "--unsafe", path)
    assert json.loads(path.read_bytes().splitlines()[0])["cwd"] == SHOP


def test_another_systems_project_is_gone_only_for_a_session_in_the_folders_of_this_one():
    at_home = save(chat(), project="/home/ada/shop" if sys.platform == "win32" else r"Q:\shop")
    copy = write(Path("copy/projects", at_home.parent.name, at_home.name), at_home.read_bytes())
    assert "project-moved" in notes(at_home) and "project-moved" not in notes(copy)


def test_the_resume_command_of_a_windows_project_is_for_windows():
    made, project = broken(), SHOP
    if sys.platform == "win32":  # No command is printed for a folder of this system that does not exist.
        os.mkdir(project := os.path.abspath("the shop"))
    lines = [line.strip() for line in run("repair", save(made, project=project)).stdout.splitlines()]
    assert lines[lines.index(f'resume: pushd "{project}"') + 1] == f"claude --resume {made.session}"


@pytest.mark.parametrize(("folder", "is_hidden"), [("c--users-ada-shop", False), ("c--users-ada-other", True)])
def test_qwen_code_names_a_windows_project_in_lower_case(folder, is_hidden):
    rows = [json.dumps(json.loads(line) | {"cwd": SHOP}) + "\n" for line in Qwen().turn().bytes().splitlines()]
    path = write(f".qwen/projects/{folder}/chats/{SESSION}.jsonl", "".join(rows))
    assert ("hidden-from-picker" in notes(path)) == is_hidden


def test_the_index_of_a_codex_on_another_system_is_read_relative_to_its_folder():
    path = rollouts.save(rollouts.paginated(*rollouts.turn(1)))
    there = paths.parse("/home/ada" if sys.platform == "win32" else r"C:\Users\ada") / path.as_posix()
    rollouts.set_index(there)
    assert findings(path) == []
    path = rollouts.save(rollouts.paginated(*rollouts.turn(1)), home="other")
    rollouts.set_index(there.parent.with_name("99") / there.name, home="other")
    assert findings(path) == ["1 error stale-index no-fix"]


def test_a_hook_whose_path_needs_quotes_on_windows_is_installed_without_a_shell_and_removed_again():
    script, settings = r"C:\Users\Ada King\transcript-doctor.exe", config() / "settings.json"
    client, text = hook.client_hook(None), SettingsText(b"", allows_comments=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        client.configure(text, [script, "hook"], at_end=False)
    write(settings, text.raw)
    (installed,) = json.loads(settings.read_bytes())["hooks"]["SessionStart"][0]["hooks"]
    assert (installed["command"], installed["args"]) == (script, ["hook"])
    assert "Removed" in run("hook", "--uninstall").stdout and json.loads(settings.read_bytes()) == {}


@pytest.mark.parametrize(
    ("project", "name"),
    [
        (SHOP, "C--Users-ada-shop"),
        ("/a\U0001f680é", "-a---"),
        ("/" + "a" * 199, "-" + "a" * 199),
        ("/" + "a" * 200, "-" + "a" * 199 + "-b6ymvl"),
        ("/" + "a" * 200 + "\U0001f680z", "-" + "a" * 199 + "-soq2g8"),
    ],
    ids=["windows", "emoji", "longest", "cut", "cut-with-emoji"],
)
def test_claude_codes_name_for_a_project(project, name):
    assert folder_name(project) == name


def test_the_environment_pins_the_folder_only_together_with_the_configuration_folder(monkeypatch):
    path = save(chat())
    monkeypatch.setenv("CLAUDE_CODE_PROJECT_DIR_NAME", "work")
    assert Path(report("rescue", path, "--project", ".")["path"]).parent == path.parent
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(config()))
    assert Path(report("rescue", path, "--project", ".")["path"]).parent == config() / "projects/work"
