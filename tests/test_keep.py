"""`keep` raises each client's retention, and `expires-soon` says what the cleanup will really delete."""

import json
from pathlib import Path

import pytest
from homes import chat, config, notes, save
from support import names, posix_only, run, write
from test_cleanup import configure_gemini, gemini_session

from transcript_doctor.agents.claude_code.home import managed_folder
from transcript_doctor.agents.gemini.home import system_folder


def claude_settings(text):
    return write(config() / "settings.json", text if isinstance(text, str | bytes) else json.dumps(text))


def retention(**values):
    return json.dumps({"general": {"sessionRetention": values}})


def said(*arguments, code=0):
    result = run(*arguments)
    assert result.exit_code == code, result.output
    return " ".join(result.output.split())


@pytest.fixture
def in_home(monkeypatch):
    """The Gemini CLI sessions of these tests are written below the working folder."""
    monkeypatch.chdir(Path.home())


def test_it_saves_an_expiring_session_and_keeps_the_old_settings():
    old = '\ufeff{\r\n\t"model": "x"\r\n}\r\n'
    path, session = claude_settings(old), save(chat(days_ago=28))
    assert "not set -> 3650" in said("keep", "--dry-run") and "expires-soon" in notes(session)
    assert "settings.json.1.td-backup" in said("keep") and "expires-soon" not in notes(session)
    assert path.read_bytes().decode() == old.replace('"x"', '"x",\r\n\t"cleanupPeriodDays": 3650')
    assert Path(f"{path}.1.td-backup").read_bytes().decode() == old
    assert "needs no change" in said("keep") and not Path(f"{path}.2.td-backup").exists()


def test_it_creates_no_folder_for_a_client_that_is_not_there():
    assert "nothing to change" in said("keep") and names(Path.home()) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"cleanupPeriodDays": 60}),
        ({"cleanupPeriodDays": 90}, {"cleanupPeriodDays": 90}),
        ({"cleanupPeriodDays": 0}, {"cleanupPeriodDays": 3650}),
        ({"cleanupPeriodDays": "90"}, {"cleanupPeriodDays": 3650}),
        ({"desktopSessionCleanupPeriodDays": 40}, {"desktopSessionCleanupPeriodDays": 60, "cleanupPeriodDays": 60}),
        ({"desktopSessionCleanupPeriodDays": 0}, {"desktopSessionCleanupPeriodDays": 0, "cleanupPeriodDays": 60}),
    ],
)
def test_claude_codes_period_is_never_shortened(before, after):
    path = claude_settings(before)
    said("keep", "--days", 60)
    assert json.loads(path.read_bytes()) == after


@pytest.mark.parametrize(
    ("before", "changed"),
    [
        ({}, {"maxAge": "60d"}),
        ({"maxAge": "3m"}, {}),
        ({"maxAge": "8w", "maxCount": 50}, {"maxAge": "60d", "maxCount": 1_000_000}),
        ({"enabled": False}, {}),
        ({"maxAge": "1y"}, {}),
        ({"minRetention": "45d"}, {}),
        ({"maxCount": 0}, {}),
    ],
)
def test_gemini_clis_limits_are_raised_but_its_cleanup_is_never_turned_on(before, changed):
    path = write(Path.home() / ".gemini/settings.json", "// mine\n" + retention(**before))
    said("keep", "--days", 60)
    comment, _, text = path.read_text("utf-8").partition("\n")
    assert (comment, json.loads(text)) == ("// mine", json.loads(retention(**before | changed)))


def test_an_administrators_longer_default_is_not_shortened():
    write(Path(system_folder(), "system-defaults.json"), retention(maxAge="9000d", maxCount=5))
    path = write(Path.home() / ".gemini/settings.json", "{}")
    said("keep")
    assert json.loads(path.read_bytes()) == json.loads(retention(maxCount=1_000_000))


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"a": 1,}', "not valid JSON"), ("[]", "object"), ("// c\n{}", "comments"), ("{}".encode("utf-16"), "UTF-8")],
)
def test_a_file_that_does_not_parse_is_left_and_costs_no_other_client(text, cause):
    before = (path := claude_settings(text)).read_bytes()
    other = write(Path.home() / ".gemini/settings.json", "")
    assert cause in said("keep", code=2)
    assert (path.read_bytes(), names(config())) == (before, ["settings.json"]) and b"3650d" in other.read_bytes()


@pytest.mark.parametrize("days", ["0", "-1", "ten", "1e9", "999999999"])
def test_a_bad_number_of_days_is_refused(days):
    claude_settings({})
    assert "--days" in said("keep", "--days", days, code=2)


@pytest.mark.parametrize(
    ("file", "text", "code"),
    [
        (lambda: Path(managed_folder(), "managed-settings.json"), '{"cleanupPeriodDays": 14}', 1),
        (lambda: Path(managed_folder(), "managed-settings.d/10.json"), '{"cleanupPeriodDays": 14}', 1),
        (lambda: Path(managed_folder(), "managed-settings.json"), '{"cleanupPeriodDays": 4000}', 0),
        (lambda: Path("shop/.claude/settings.local.json"), '{"cleanupPeriodDays": 14}', 1),
        (lambda: Path("shop/.claude/settings.json"), '{"model": "x"}', 0),
        (lambda: Path(system_folder(), "settings.json"), retention(maxCount=10), 1),
        (lambda: Path(".gemini/settings.json"), retention(maxAge="7d"), 1),
        (lambda: Path(".gemini/settings.json"), retention(enabled=True), 0),
    ],
)
def test_a_setting_that_overrides_the_users_is_named_and_left(file, text, code):
    save(chat(), project=Path("shop").absolute())
    write(Path.home() / ".gemini/settings.json", "{}")
    path = write(file(), text)
    assert (str(path.absolute()) in said("keep", code=code)) == bool(code) and path.read_text("utf-8") == text


def test_in_the_home_folder_the_users_settings_are_not_taken_for_a_projects(in_home):
    claude_settings({"cleanupPeriodDays": 5}), write(".gemini/settings.json", retention(maxAge="5d", maxCount=3))
    assert "overrides" not in said("keep", "--dry-run")


def test_each_configuration_folder_is_covered(monkeypatch):
    claude_settings({"cleanupPeriodDays": 5})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(write("other/x", "").parent.absolute()))
    said("keep")
    assert all(b"3650" in (folder / "settings.json").read_bytes() for folder in (config(), Path("other")))


@posix_only("symbolic links need a privilege on Windows")
def test_linked_settings_stay_linked():
    target = write("dotfiles/claude.json", "{}").absolute()
    config().mkdir()
    (config() / "settings.json").symlink_to(target)
    said("keep")
    assert (config() / "settings.json").is_symlink() and b"3650" in target.read_bytes()


def test_undoing_the_repairs_of_a_folder_does_not_undo_keep():
    path = claude_settings({})
    said("keep")
    assert "no repair" in said("undo", config(), code=2) and b"3650" in path.read_bytes()


@pytest.mark.parametrize("verb", ["scan", "list"])
def test_a_bare_run_says_once_how_many_sessions_will_go(verb, in_home):
    paths = [save(chat(days_ago=days)) for days in (2, 25, 40)]
    save(chat(days_ago=40), entrypoint="claude-desktop"), save(chat(days_ago=40), name="agent-a1.jsonl")
    gemini_session(40), gemini_session(1, "aaaaaaaa")
    output = said(verb)
    assert "3 sessions will be deleted" in output and output.count("transcript-doctor keep") == 1
    assert "keep" not in said("scan", paths[-1]).split() and json.loads(run(verb, "--format", "json").stdout)
    said("keep")
    assert "will be deleted" not in said(verb)


@pytest.mark.parametrize(
    ("user", "project", "entrypoint", "expires"),
    [
        ({}, {}, "claude-vscode", True),
        ({"cleanupPeriodDays": 0}, {}, "cli", False),
        ({}, {}, "local-agent", False),
        ({"desktopSessionCleanupPeriodDays": 5}, {}, "claude-desktop", True),
        ({"desktopSessionCleanupPeriodDays": 90}, {}, "claude-desktop", False),
        ({"cleanupPeriodDays": 3650}, {"cleanupPeriodDays": 20}, "cli", True),
        ({}, {"cleanupPeriodDays": 3650}, "cli", True),
    ],
)
def test_which_claude_code_sessions_expire(user, project, entrypoint, expires):
    claude_settings(user), write(".claude/settings.json", json.dumps(project))
    assert ("expires-soon" in notes(save(chat(days_ago=40), entrypoint=entrypoint))) == expires


def test_a_managed_period_covers_desktop_sessions_and_keep_is_not_advised():
    write(Path(managed_folder(), "managed-settings.json"), '{"cleanupPeriodDays": 30}')
    output = said("show", save(chat(days_ago=40), entrypoint="claude-desktop"))
    assert "managed-settings.json" in output and "transcript-doctor keep" not in output


@pytest.mark.parametrize(
    ("values", "doomed"),
    [({"maxCount": 2}, [False, False, True]), ({"maxAge": "1y", "maxCount": 1}, [False] * 3), ({}, [False] * 3)],
)
def test_gemini_cli_deletes_the_sessions_beyond_its_count(values, doomed):
    configure_gemini(**values)
    paths = [gemini_session(days, letter * 8) for days, letter in ((1, "b"), (2, "c"), (3, "a"))]
    assert ["expires-soon" in notes(path) for path in paths] == doomed


def test_gemini_clis_sandbox_reads_the_usual_settings():
    made = gemini_session(40)
    path = write(Path(".cache", made), made.read_bytes())
    assert "expires-soon" in notes(path)
    configure_gemini(maxAge="90d")
    assert "expires-soon" not in notes(path)
