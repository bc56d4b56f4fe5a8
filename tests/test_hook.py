"""The hook in the client: what it says, what it repairs, and how it is installed."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
from chats import Gemini
from homes import broken, chat, config, markers, open_in_client, save
from support import FIXTURES, Case, names, run, write

OWN = {"model": "x", "hooks": {"SessionEnd": [{"hooks": [{"type": "command", "command": "true"}]}]}, "big": 10**30}


def event(path, name="SessionStart", **fields):
    return json.dumps({"hook_event_name": name, "transcript_path": str(path), "source": "resume", **fields})


def said(given, *flags):
    result = run("hook", *flags, input=given)
    assert result.exit_code == 0
    return json.loads(result.stdout)["systemMessage"] if result.stdout else ""


def test_it_is_silent_when_all_is_well_for_this_client():
    assert said(event(save(chat()))) == ""
    assert said(event(Case("progress-tip/stale-parent").copy())) == ""
    assert said(event(Case("lone-surrogate/cut-emoji").copy("b"))) == ""
    assert said(event(save(broken()), source="compact")) == ""


def test_it_judges_by_the_release_that_is_running():
    made = chat()
    made.progress(made.rows[1]["uuid"])
    open_in_client(made, "idle", version="2.1.81")
    assert "2 messages" in said(event(save(made)))


def test_it_names_the_loss_and_the_command_and_writes_nothing():
    path = save(broken())
    message = said(event(path))
    assert "4 messages" in message and f"transcript-doctor repair {path.name[:8]}\n" in message
    assert said(event(path, "SessionEnd")) == "" and names(path.parent) == [path.name]


def test_a_session_that_was_resumed_from_another_folder_is_found_by_its_id():
    path = save(made := broken())
    wrong = config() / "projects/-elsewhere" / path.name
    assert "4 messages" in said(event(wrong, session_id=made.session))
    assert said(event(wrong, session_id=made.new_id())) == said(event(wrong, session_id="*")) == ""


def test_a_session_that_its_id_would_not_find_is_named_by_its_path():
    original = save(broken())
    assert "copy.jsonl" in said(event(write(Path("copy.jsonl").absolute(), original.read_bytes())))


def test_gemini_cli_gives_the_path_of_another_file():
    made = Gemini().turn().turn()
    made.glue(len(made.rows) - 2)
    path = made.save(Path.home())
    id = json.loads(path.read_bytes().splitlines()[0])["sessionId"]
    given = event(path.with_name("session-2026-12-01T09-00-0a0a0a0a.jsonl"), session_id=id)
    message = said(given, "--agent", "gemini", "--repair")
    assert "Quit the client" in message and message.endswith(f"repair {id[:8]}") and path.read_bytes() == made.bytes()


def test_a_newer_stub_with_the_same_id_is_not_taken_for_gemini_clis_session():
    made = Gemini().turn().turn()
    made.glue(len(made.rows) - 2)
    header = (path := made.save(Path.home())).read_bytes().splitlines(keepends=True)[0]
    stub = write(path.with_name(path.name.replace("03-01", "12-01")), header)
    assert "glued-lines" in said(event(stub, session_id=json.loads(header)["sessionId"]), "--agent", "gemini")


def test_copilot_cli_has_dropped_the_bad_line_before_it_runs_the_hook():
    id = "f97e764a-6505-4f4e-968e-2472dcd1c675"
    lines = (FIXTURES / "healthy/copilot.jsonl").read_bytes().splitlines(keepends=True)
    *earlier, before_last, last = lines
    resume = next(line for line in lines if b'"session.resume"' in line)
    path = write(Path.home() / f".copilot/session-state/{id}/events.jsonl", b"".join([*earlier, resume]))
    write(f"{path}.backup-before-recovery-0a", b"".join([*earlier, before_last.rstrip(), last]))
    given = json.dumps({"sessionId": id, "source": "resume"})
    output = json.loads(run("hook", "--agent", "copilot", input=given).stdout)
    assert output["type"] == "progress" and "rescue" in output["message"] and "backup-before" in output["message"]
    write(path, b"".join([*earlier, resume, resume]))
    assert run("hook", "--agent", "copilot", input=given).stdout == ""


@pytest.mark.parametrize(
    ("agent", "file"),
    [
        ("codex", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json"),
        ("copilot", ".copilot/hooks/transcript-doctor.json"),
    ],
)
def test_each_client_gets_the_hook_in_its_own_settings(agent, file):
    assert "no hook" in run("hook", "--uninstall", "--agent", agent).stdout and names(Path.home()) == []
    assert run("hook", "--install", "--repair", "--agent", agent).exit_code == 2
    assert "Installed" in run("hook", "--install", "--agent", agent).stdout
    assert "already" in run("hook", "--install", "--agent", agent).stdout
    assert f"hook --agent {agent}" in (Path.home() / file).read_text("utf-8")
    assert "Removed" in run("hook", "--uninstall", "--agent", agent).stdout
    assert "--agent" not in (Path.home() / file).read_text("utf-8")


def test_comments_among_the_users_hooks_stay():
    text = '{\n  "hooks": { // mine\n    "SessionStart": [\n      {"hooks": []} // first\n    ]\n  }\n}\n'
    path = write(Path.home() / ".gemini/settings.json", text)
    assert run("hook", "--install", "--agent", "gemini").exit_code == 0 and b"--agent" in path.read_bytes()
    assert run("hook", "--uninstall", "--agent", "gemini").exit_code == 0 and path.read_bytes() == text.encode()


@pytest.mark.parametrize("agent", ["qwen", "nonsense"])
def test_a_client_that_shows_no_warning_gets_no_hook(agent):
    assert run("hook", "--install", "--agent", agent).exit_code == 2 and names(Path.home()) == []
    assert run("hook", "--agent", agent, input="{}").exit_code == 0


def test_with_repair_it_mends_the_file_and_says_to_reload():
    made = broken()
    assert f"/resume {made.session}" in said(event(path := save(made)), "--repair")
    assert markers(path) == made.live


def test_at_exit_fresh_rows_do_not_stop_it_but_the_other_guards_do():
    made = broken(days_ago=120 / 86_400)
    before = (path := save(made)).read_bytes()
    assert run("repair", path).exit_code == 2
    open_in_client(made, "busy")
    said(event(path, "SessionEnd"), "--repair")
    open_in_client(made, "idle")
    with open(path, "ab"):
        said(event(path, "SessionEnd"), "--repair")
    assert path.read_bytes() == before
    assert said(event(path, "SessionEnd"), "--repair") == "" and markers(path) == made.live


@pytest.mark.parametrize(
    "given",
    [b"", b"\xff\0", b"[]", b"[" * 10**6, event("absent"), event("."), event("a\0b"), event(3, [], source={})],
    ids=range(8),
)
def test_no_input_breaks_the_client(given):
    write("pyproject.toml", "[tool.transcript-doctor]\nnonsense")
    assert said(given, "--repair") == ""


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(OWN),
        json.dumps(OWN, indent=2) + "\n",
        "\ufeff" + json.dumps({"a": 1}, indent=4).replace("\n", "\r\n"),
    ],
    ids=["compact", "indented", "windows"],
)
def test_installing_keeps_everything_else(text):
    path = write(config() / "settings.json", text)
    assert "Installed" in run("hook", "--install", "--repair").stdout
    once = path.read_bytes()
    assert "already" in run("hook", "--install", "--repair").stdout and path.read_bytes() == once
    assert json.loads(once)["hooks"]["SessionEnd"][-1]["hooks"][0]["timeout"] > 1
    assert "Removed" in run("hook", "--uninstall").stdout
    assert json.loads(path.read_bytes()) == json.loads(text.encode())
    assert "\n" not in text or path.read_bytes() == text.encode()
    assert "no hook" in run("hook", "--uninstall").stdout


def start_commands(after, *commands):
    """The commands that run at the start of a session, after `hook` has been given that option."""
    hooks = [{"type": "command", "command": command} for command in commands]
    path = write(config() / "settings.json", json.dumps({"hooks": {"SessionStart": [{"hooks": hooks}]}}))
    assert run("hook", after).exit_code == 0
    groups = json.loads(path.read_bytes()).get("hooks", {}).get("SessionStart", [])
    return [hook["command"] for group in groups for hook in group["hooks"]]


@pytest.mark.parametrize(
    "own",
    [
        "./sync.sh; transcript-doctor hook",
        "./sync.sh;/bin/transcript-doctor hook",
        "./sync.sh\ntranscript-doctor hook",
        "make notes && transcript-doctor hook --repair",
        "tee -a events.log | transcript-doctor hook",
        "transcript-doctor hook >> doctor.log",
        "timeout 5 python -m transcript_doctor hook",
        "DEBUG=1 transcript-doctor hook",
        '"$(./pick.sh)/transcript-doctor" hook',
        "my-transcript-doctor hook",
    ],
)
def test_a_command_of_the_users_own_stays_even_if_it_calls_ours(own):
    assert start_commands("--install", own)[0] == own
    assert start_commands("--uninstall", own) == [own]


@pytest.mark.parametrize(
    "ours",
    [
        "transcript-doctor hook",
        shlex.join(["/home/o'neil/my tools; old/transcript-doctor", "hook", "--repair"]),
        "/usr/bin/python3 -P -m transcript_doctor hook",
        r"'C:\Program Files (x86)\Scripts\transcript-doctor.exe' hook",
    ],
)
def test_our_own_command_is_replaced_wherever_it_was_installed_from(ours):
    assert len(start_commands("--install", ours)) == 1
    assert start_commands("--uninstall", ours) == []


def test_the_installed_command_runs_without_a_path():
    assert run("hook", "--install").exit_code == 0
    (group,) = json.loads((config() / "settings.json").read_text("utf-8"))["hooks"].values()
    command, given = shlex.split(group[0]["hooks"][0]["command"]), event(save(broken())).encode()
    done = subprocess.run(command, input=given, env={"HOME": str(config().parent)}, capture_output=True, check=True)
    assert b"4 messages" in done.stdout


@pytest.mark.parametrize("text", ['{"model": "x",}', "[]", '{"hooks": {"SessionStart": {}}}'])
def test_settings_that_are_not_understood_are_left_alone(text):
    path = write(config() / "settings.json", text)
    result = run("hook", "--install")
    assert (result.exit_code, path.read_text("utf-8")) == (2, text) and "was not changed" in result.stderr
