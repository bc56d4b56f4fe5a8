"""Every store is searched, a session in the wrong one gets a note, and `rescue` writes where the client looks."""

import json
import os
from pathlib import Path

import pytest
import rollouts
from chats import SESSION, Codex, Copilot, Gemini, Qwen, exported
from homes import broken, chat, config, markers, notes, save
from support import report, run, write

from transcript_doctor.system.folders import app_data_folders

AGENTS = {
    "CODEX_HOME": (Codex, ".codex"),
    "QWEN_HOME": (Qwen, ".qwen"),
    "GEMINI_CLI_HOME": (Gemini, ""),
    "COPILOT_HOME": (Copilot, ".copilot"),
}


def listed(*arguments):
    return {each["path"]: each["notes"] for each in report("list", *arguments)["sessions"]}


def moved_to(folder, path):
    """Move a session of Claude Code into another configuration folder."""
    target = write(Path(folder, "projects", path.parent.name, path.name).absolute(), path.read_bytes())
    path.unlink()
    return target


def saved(kind, top):
    path = kind(str(Path.cwd())).turn().turn().save(top)
    if kind is Gemini:
        write(path.parent.parent / ".project_root", str(Path.cwd()))
    return path


@pytest.mark.parametrize("variable", AGENTS)
def test_a_session_in_the_replaced_default_folder_is_found_and_rescued_into_the_new_one(variable, monkeypatch):
    kind, inside = AGENTS[variable]
    old = saved(kind, Path.home())
    assert "other-folder" not in notes(SESSION)
    monkeypatch.setenv(variable, str(Path("new", inside).absolute()))
    shown = report("show", SESSION[:8])
    assert any(note["note"] == "other-folder" and variable in note["message"] for note in shown["notes"])
    new = Path(report(*shown["next"][1:])["path"])
    assert new.is_relative_to(Path("new", inside).absolute()) and exported(new) == exported(old)
    assert "other-folder" not in listed()[str(new)]


@pytest.mark.parametrize("variable", AGENTS)
def test_without_a_store_on_this_machine_the_resume_command_points_to_the_rescued_session(variable):
    kind, inside = AGENTS[variable]
    old, variable = saved(kind, "backup"), variable.replace("QWEN_HOME", "QWEN_RUNTIME_DIR")
    done = report("rescue", old)
    assert done["resume"][:2] == ["env", f"{variable}={Path('backup', inside).absolute()}"]
    assert Path(done["path"]).absolute().is_relative_to(Path("backup").absolute())


@pytest.mark.parametrize("flags", [[], ["--project", "."], ["--text-only"]])
def test_a_session_in_a_backup_is_rescued_to_where_the_client_looks(flags):
    resident, old = save(chat()), moved_to("backup/.claude", save(chat()))
    assert notes(old) == {"other-folder"}
    done = report("rescue", old, *flags)
    assert Path(done["path"]).parent == resident.parent and done["resume"] == ["claude", "--resume", done["session"]]
    assert os.listdir(old.parent) == [old.name]


def test_a_loose_file_and_a_link_to_the_store_get_no_note():
    path = save(chat())
    assert "other-folder" not in notes(write("loose.jsonl", path.read_bytes()))
    try:
        Path("link").symlink_to(config(), target_is_directory=True)
    except OSError:
        pytest.skip("this system allows no symbolic links")
    assert notes(Path("link", path.relative_to(config()))) == set()


def test_a_session_of_the_desktop_apps_own_folder_is_found_and_brought_to_this_project():
    made = chat()
    boxed = Path(app_data_folders("Claude")[0], "local-agent-mode-sessions/org/space/local_1/.claude")
    old = moved_to(boxed, save(made, project="/sessions/sandbox"))
    write(boxed.parent / "outputs/copy.jsonl", old.read_bytes())
    assert listed() == {str(old): ["other-folder"]}
    new = Path(report(*report("show", made.session)["next"][1:])["path"])
    assert new.parent == save(chat()).parent and markers(new) == markers(old)


def test_a_second_configuration_folder_is_searched_but_is_checked_only_if_named():
    save(chat())
    path = moved_to(Path.home() / ".claude-old", save(made := broken()))
    before = path.read_bytes()
    assert listed()[str(path)] == ["other-folder"]
    assert (run("scan").exit_code, run("repair", "--yes").exit_code, path.read_bytes()) == (0, 0, before)
    assert run("scan", made.session).exit_code == 1


def test_geminis_sandbox_has_a_folder_of_its_own(monkeypatch):
    boxed = saved(Gemini, Path.home() / ".cache")
    write(Path.home() / ".gemini/tmp/kiln/.project_root", "/another/kiln")
    assert "other-folder" in listed()[str(boxed)]
    new = Path(report("rescue", SESSION)["path"])
    assert new.is_relative_to(Path.home() / ".gemini")
    assert (new.parent.parent / ".project_root").read_text("utf-8") == str(Path.cwd())
    monkeypatch.setenv("GEMINI_SANDBOX", "sandbox-exec")
    assert ["other-folder" in listed()[str(path)] for path in (boxed, new)] == [False, True]


def test_a_folder_that_qwen_codes_settings_name_replaces_the_default():
    usual = saved(Qwen, Path.home())
    write(Path.home() / ".qwen/settings.json", '\ufeff// Mine\r\n{"advanced": {"runtimeOutputDir": "~/runs",},}')
    assert "other-folder" in listed()[str(usual)]
    new = report("rescue", SESSION)["path"]
    assert Path(new).is_relative_to(Path.home() / "runs/projects") and "other-folder" not in listed()[new]


@pytest.mark.parametrize("command", [["show", "0badc0de"], ["scan", "0badc0de"], ["list", "nothing like it"]])
def test_no_match_names_the_places_that_were_searched(command, monkeypatch):
    save(chat())
    Path("work/projects").mkdir(parents=True)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path("work").absolute()))
    output = run(*command).output
    assert str(config() / "projects") in output and str(Path("work/projects").absolute()) in output
    assert ".codex" not in output


@pytest.mark.parametrize("name", [".pi/agent/settings.json", ".openclaw/openclaw.json", ".codex/config.toml"])
@pytest.mark.parametrize("command", ["list", "scan"])
def test_a_settings_file_that_does_not_parse_is_named_and_costs_nothing_else(name, command):
    path = save(chat())
    settings = write(Path.home() / name, "")
    assert settings.name not in run(command).stderr
    write(settings, '{"sessionDir": ')
    done = run(command, "--format", "json")
    assert (done.exit_code, settings.name in done.stderr, json.dumps(str(path)) in done.stdout) == (0, True, True)


@pytest.mark.parametrize("folder", [".gemini/tmp", ".gemini/tmp/kiln/chats"])
def test_an_unreadable_store_is_named_and_its_sessions_are_not_taken_for_deleted(folder, monkeypatch):
    path, hidden = save(chat()), saved(Gemini, Path.home())
    write(hidden.parent.parent / "logs.json", json.dumps([{"sessionId": SESSION, "type": "user", "message": "Hi"}]))

    def refusing(function):
        def refuse(name):
            if Path(name) == Path.home() / folder:
                raise PermissionError(13, "Permission denied", name)
            return function(name)

        return refuse

    monkeypatch.setattr(os, "listdir", refusing(os.listdir))
    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    done = run("list", "--format", "json")
    assert [each["path"] for each in json.loads(done.stdout)["sessions"]] == [str(path)]
    assert done.exit_code == 2 and f"{Path(folder)}: Permission denied" in done.stderr


@pytest.mark.parametrize(("requests", "is_hidden"), [([""], True), (["Read it"], False), (["", "Go on"], False)])
def test_codex_does_not_list_a_thread_of_attachments_without_a_request(requests, is_hidden):
    wrapper = "# Files mentioned by the user:\n\n## notes.txt: notes.txt\n\n## My request for Codex:\n"
    rows = [row for request in requests for row in (rollouts.user(wrapper + request), rollouts.assistant("Done"))]
    path = rollouts.save(rollouts.legacy(*rows), home=Path.home() / ".codex")
    assert ("hidden-from-picker" in listed()[str(path)]) == is_hidden
