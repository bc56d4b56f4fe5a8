"""The clients' settings files, as people really save them."""

import json
import os
from pathlib import Path

import pytest
from chats import Gemini
from homes import chat, config, notes, save
from support import write

from transcript_doctor.agents.claude_code.home import managed_folder
from transcript_doctor.agents.gemini.home import system_folder
from transcript_doctor.agents.openclaw.detect import DATABASE_NAME
from transcript_doctor.agents.openclaw.places import moved_databases
from transcript_doctor.storage.settings import json5_settings, toml_settings, yaml_strings

KEEP = '{"general": {"sessionRetention": {"enabled": false}}}'


@pytest.mark.parametrize(
    ("settings", "expires"),
    [
        (f"\ufeff// see http://example.test\r\n/* keep */ {KEEP}\r\n", False),
        (f"// {KEEP}\n{{}}", True),
        (KEEP[:-1], True),
    ],
    ids=["with-comments", "commented-out", "torn"],
)
def test_gemini_cli_takes_comments_in_its_settings(settings, expires):
    path = Gemini().turn().save()
    write(path.parents[3] / "settings.json", settings)
    assert ("expires-soon" in notes(path)) == expires


def test_system_wide_settings_override_the_users(tmp_path):
    assert Path(system_folder()).is_relative_to(tmp_path) and Path(managed_folder()).is_relative_to(tmp_path)
    gemini, claude = Gemini().turn().save(), save(chat(days_ago=10))
    write(gemini.parents[3] / "settings.json", KEEP)
    write(config() / "settings.json", '{"cleanupPeriodDays": 999}')
    assert "expires-soon" not in notes(gemini) | notes(claude)
    write(Path(system_folder(), "settings.json"), KEEP.replace("false", "true"))
    write(Path(managed_folder(), "managed-settings.json"), '{"cleanupPeriodDays": 11}')
    assert "expires-soon" in notes(gemini) & notes(claude)


def test_only_a_real_agent_dir_moves_an_openclaw_agent():
    folder = os.path.abspath("é")
    agents = f"list: [{{agentDir: {json.dumps(folder)},}}], // entries: {{a: {{agentDir: '/old'}}}}\n"
    write("root/openclaw.json", f"{{note: \"agentDir: '/text'\", agents: {{{agents}}}}}")
    assert moved_databases("root") == [os.path.join(folder, DATABASE_NAME)]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("\ufeffname: Fix it # a comment\r\ncwd: C:\\shop\r\n", {"name": "Fix it", "cwd": "C:\\shop"}),
        ("name: >-\n  one\n  line\nsummary: null\n", {"name": "one line"}),
        ("git: {name: inner, a: [b]}\nname: 2026\n", {"name": "2026"}),
        ("name: kept\ncwd: 'torn", {"name": "kept"}),
        ("- name\n- x\n", {}),
    ],
)
def test_yaml_fields(text, fields):
    assert yaml_strings(str(write("workspace.yaml", text))) == fields


@pytest.mark.parametrize("data", [b"a = " + b"[" * 10**5, b"[" * 10**5, b"\xff\0{", b'"\\ud800'], ids=range(4))
def test_damaged_settings_count_as_empty(data):
    path = os.path.abspath(write("settings", data))
    assert not (json5_settings(path) or toml_settings(path) or yaml_strings(path))
