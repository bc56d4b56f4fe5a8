"""`verify` never passes on silence, sends nothing out, and leaves nothing behind."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from homes import chat, config, save
from stand_ins import StandIn, messages_of, turn
from support import COMMAND, FIXTURES, names, posix_only, run, write

from transcript_doctor import registry
from transcript_doctor.agents.claude_code.home import managed_folder
from transcript_doctor.agents.codex import state
from transcript_doctor.agents.gemini import home as gemini
from transcript_doctor.system.folders import SYSTEM_ROOT_VARIABLE


def verify(client, *flags, path=FIXTURES / "healthy/plain.jsonl"):
    return run("verify", path, "--program", client.path, *flags)


def assert_nothing_is_left(client):
    seen = client.seen
    assert not Path(seen["environment"]["HOME"]).parent.exists()
    assert [pid for pid in seen["pids"] if psutil.pid_exists(pid)] == []


def test_no_test_can_find_a_client_of_this_machine(tmp_path_factory):
    programs = [driver.program for driver in map(registry.driver_for, registry.PACKAGES) if driver]
    assert len(programs) >= 6 and not any(map(shutil.which, programs))
    assert sys.platform == "win32" or Path(os.environ["PATH"]).is_relative_to(tmp_path_factory.getbasetemp())


def test_silence_is_no_pass():
    result = verify(client := StandIn(), "--format", "json")
    assert (result.exit_code, result.stdout) == (2, "") and "It said nothing." in result.stderr
    assert_nothing_is_left(client)


def test_a_request_without_our_prompt_is_no_answer():
    made = chat()
    assert verify(StandIn({"tools": [{}], "messages": messages_of(made.rows)}), path=save(made)).exit_code == 2


def test_the_clients_complaint_is_shown_as_text():
    result = verify(StandIn(says="\x1b[31mcannot open\x1b[0m\n    at load (cli.js:1)\n\x1b]0;title\x07", exit_code=3))
    assert result.exit_code == 2 and "exit code 3" in result.stderr and "| cannot open\n" in result.stderr
    assert "\x1b" not in result.stderr and "cli.js" not in result.stderr


def test_a_refusal_that_the_model_expects_is_explained():
    result = verify(StandIn(exit_code=1), path=FIXTURES / "healthy/metadata-only.jsonl")
    assert result.exit_code == 2 and "Our model expects that the client finds no conversation." in result.stderr


def test_a_client_that_hangs_is_ended_at_the_time_limit():
    result = verify(client := StandIn(sleeps=60), "--timeout", 2)
    assert result.exit_code == 2 and "no request within 2 seconds" in result.stderr
    if client.has_run:  # On a busy machine the time may be up before the stand-in has noted anything.
        assert_nothing_is_left(client)


@pytest.mark.parametrize("sleeps", [0, 60], ids=["client-ends", "client-lingers"])
def test_every_process_is_ended_and_the_copy_is_removed(sleeps):
    if sys.platform == "win32" and not sleeps:
        pytest.skip("Windows does not tell whose child a process was once its parent has ended")
    made = chat()
    client = StandIn(turn(*messages_of(made.rows)), children=True, sleeps=sleeps)
    with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        assert verify(client, path=save(made)).exit_code == 0
        assert bystander.poll() is None
        bystander.communicate(b"\n")
    assert_nothing_is_left(client)


@posix_only("Windows has no signal that one process can send to another for it to clean up")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupt_leaves_nothing_behind(name):
    client, number = StandIn(children=True, sleeps=60), getattr(signal, name)
    with subprocess.Popen(
        [*COMMAND, "verify", FIXTURES / "healthy/plain.jsonl", "--program", client.path],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # The tests may run under `nohup`.
    ) as process:
        while not client.has_run and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(number)
        assert b"interrupted" in process.communicate(timeout=30)[1] and process.returncode == 2
    assert_nothing_is_left(client)


def test_the_client_gets_nothing_of_the_users(monkeypatch, scratch_home):
    path = save(made := chat())
    write(config() / "settings.json", '{"hooks": {"SessionStart": "of-the-user"}}')
    before = path.read_bytes(), names(path.parent)
    for name in ("ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY", "HTTPS_PROXY", "NODE_OPTIONS"):
        monkeypatch.setenv(name, "of-the-user")
    monkeypatch.setenv("PATH", "of-the-user", prepend=os.pathsep)
    client = StandIn(turn(*messages_of(made.rows)), try_proxy=True)
    assert verify(client, path=path).exit_code == 0
    seen, environment = client.seen, client.seen["environment"]
    assert "of-the-user" not in str(seen) and not any(str(scratch_home) in value for value in environment.values())
    assert environment["ANTHROPIC_API_KEY"] == "dummy" and seen["proxy_is_open"] is False
    assert Path(seen["folder"]).parent == Path(environment["HOME"]).parent
    assert {"--strict-mcp-config", "--setting-sources"} <= set(seen["arguments"])
    assert (path.read_bytes(), names(path.parent)) == before


def test_the_mock_answers_with_an_error_and_never_with_a_tool_call():
    verify(client := StandIn(turn()))
    (answer,) = client.seen["answers"]
    assert answer.startswith("HTTP/1.1 400") and "tool" not in answer


MANAGED = {
    "claude": ("plain.jsonl", managed_folder),
    "codex": ("codex.jsonl", state.system_folder),
    "gemini": ("gemini.jsonl", gemini.system_folder),
}


@pytest.mark.parametrize(
    ("agent", "name", "text", "cause"),
    [
        ("claude", "managed-settings.json", '{"env": {"ANTHROPIC_BASE_URL": "x"}}', "`env.ANTHROPIC_BASE_URL`"),
        ("claude", "managed-settings.json", '\ufeff// by IT\n{"apiKeyHelper": "key.sh"}', "`apiKeyHelper`"),
        ("claude", "managed-settings.json", '{"aSettingOfNextYear": true}', "`aSettingOfNextYear`"),
        ("claude", "managed-settings.json", '{"env": ', "cannot be checked"),
        ("claude", "managed-settings.d/10.json", '{"hooks": {"SessionStart": [{}]}}', "`hooks.SessionStart`"),
        ("claude", "managed-mcp.json", '{"mcpServers": {"wiki": {"url": "x"}}}', "`mcpServers.wiki.url`"),
        ("codex", "managed_config.toml", 'openai_base_url = "x"', "`openai_base_url`"),
        ("codex", "config.toml", '[otel]\nexporter = "x"', "`otel.exporter`"),
        ("gemini", "settings.json", '{"telemetry": {"enabled": true}}', "`telemetry.enabled`"),
    ],
)
def test_a_managed_setting_that_could_send_the_session_elsewhere_stops_it(agent, name, text, cause):
    sample, folder = MANAGED[agent]
    write(Path(folder(), name), text)
    result = verify(client := StandIn(turn()), path=FIXTURES / "healthy" / sample)
    assert result.exit_code == 2 and cause in result.stderr and not client.has_run


@posix_only("the managed preferences are macOS's")
def test_device_management_stops_it():
    write(Path(os.environ[SYSTEM_ROOT_VARIABLE], "Library/Managed Preferences/ada/com.anthropic.claudecode.plist"), "")
    assert "managed settings" in verify(client := StandIn(turn())).stderr and not client.has_run


def test_harmless_managed_settings_do_not():
    settings = '{"cleanupPeriodDays": 7, "permissions": {"deny": ["WebFetch"]}, "env": {"DISABLE_TELEMETRY": "1"}}'
    write(Path(managed_folder(), "managed-settings.json"), settings)
    made = chat()
    assert verify(StandIn(turn(*messages_of(made.rows))), path=save(made)).exit_code == 0
