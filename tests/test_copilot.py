"""What is particular to Copilot CLI: its folder for each session, its locks, its own backups and its strict fields."""

import json
import os
from pathlib import Path

import pytest
from chats import PROJECT, SESSION, Copilot, exported
from support import findings, report, run, write


@pytest.mark.parametrize(
    ("workspace", "title"),
    [
        (b"id: x\nname: Glazes\n", "Glazes"),
        (b"name: 'Ada''s: glazes'\r\n", "Ada's: glazes"),
        (b"summary: |-\n  Glazes\n  and more\n", "Glazes"),
        (b"\xff\0{", "U01-word"),
    ],
)
def test_sessions_are_listed_with_the_title_beside_them(workspace, title, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", os.path.abspath(".copilot"))
    path = Copilot().turn().save()
    write(path.with_name("workspace.yaml"), workspace)
    write(path.parent / "files/copy.jsonl", path.read_bytes())
    (session,) = report("list")["sessions"]
    assert [session[key] for key in ("id", "format", "title", "project")] == [SESSION, "copilot", title, PROJECT]


def test_a_session_is_found_by_its_id_in_the_default_folder(scratch_home):
    chat = Copilot().turn()
    chat.save(scratch_home)
    assert exported(SESSION[:8]) == chat.live


def test_a_live_lock_blocks_repair_and_one_that_a_kill_left_does_not():
    chat = Copilot().turn()
    chat.tear(0)
    path = chat.save()
    lock = write(path.with_name(f"inuse.{os.getpid()}.lock"), str(os.getpid()))
    assert f"Copilot CLI (process {os.getpid()})" in run("repair", path).output
    assert path.read_bytes() == chat.bytes()
    lock.rename(path.with_name("inuse.999999999.lock"))
    assert run("repair", path).exit_code == 0
    assert json.loads(path.read_bytes().splitlines()[0])["data"]["sessionId"] == SESSION


def test_export_finds_a_dropped_line_in_the_clients_backup_which_is_never_edited():
    chat = Copilot().turn().turn()
    at = chat.at("A02")
    chat.write_twice_torn(at)
    backup = write(f"{Copilot.path}.backup-before-recovery-{'0' * 64}", damaged := chat.bytes())
    del chat.rows[at]
    assert exported(chat.save(), "lost") == ["A02-word"]
    assert len(report("scan", ".")["files"]) == 1
    run("repair", backup)
    assert backup.read_bytes() == damaged
    assert exported(report("rescue", backup)["path"]) == chat.live


def test_a_compaction_keeps_the_prompts_and_what_came_while_it_ran():
    chat = Copilot().turn(1)
    chat.event("session.compaction_start")
    chat.turn().event("session.compaction_complete", success=True, summaryContent="S99-word")
    path = chat.save()
    assert (
        exported(path) == exported(report("rescue", path)["path"]) == ["U01-word", "S99-word", "U05-word", "A06-word"]
    )
    assert exported(path, "discarded") == ["P02-word", "R03-word", "A04-word"]


def test_subagents_events_and_a_cleared_context_are_not_resumed():
    chat = Copilot().turn()
    chat.event("session.context_cleared", messagesCleared=2)
    chat.turn().turn()
    chat.row("U05")["agentId"] = chat.row("A06")["data"]["parentToolCallId"] = "subagent"
    assert (findings(chat.save()), exported(chat.save())) == ([], ["U03-word", "A04-word"])


def test_a_rescued_session_has_a_folder_and_a_title_of_its_own(scratch_home):
    chat = Copilot().turn(1)
    rescued = report("rescue", chat.save(scratch_home), "--project", ".")
    path, id = Path(rescued["path"]), rescued["session"]
    assert (path, rescued["resume"]) == (
        scratch_home / Copilot.path.replace(SESSION, id),
        ["copilot", f"--resume={id}"],
    )
    (listed,) = report("list", "--project", ".")["sessions"]
    assert (listed["id"], listed["title"]) == (id, "U01-word (rescued)")
    assert path.read_bytes().count(b"tool.execution_start") == 1


@pytest.mark.parametrize(
    ("marker", "key", "wrong", "mended"),
    [
        ("U01", "content", ["U01-word"], '["U01-word"]'),
        ("R03", "result", "R03-word", {"content": "R03-word"}),
        ("R03", "success", "false", False),
        ("R03", "toolCallId", None, "call_2_0"),
        ("shutdown", "totalApiDurationMs", 8.6, 9),
    ],
)
def test_a_field_of_the_wrong_type_keeps_as_much_as_the_right_type_holds(marker, key, wrong, mended):
    chat = Copilot().turn(1).reopen()
    at = chat.at(marker)
    chat.rows[at]["data"][key] = wrong
    path = chat.save()
    assert run("repair", path).exit_code == 0
    assert json.loads(path.read_bytes().splitlines()[at])["data"][key] == mended
    assert exported(path) == chat.live


def test_taking_out_attachments_is_unsafe():
    chat = Copilot().turn()
    chat.row("U01")["data"]["attachments"] = {"path": "glaze.png"}
    assert findings(chat.save()) == ["2 error invalid-record unsafe-fix"]


def test_a_log_of_the_editor_extension_and_printed_events_are_not_its_sessions():
    chat = Copilot().turn(1)
    chat.rows[0]["data"]["vscodeVersion"] = "1.110.0"
    write("editor.jsonl", chat.bytes())
    chat.rows[0] = chat.rows[2] | {"type": "session.tools_updated", "ephemeral": True}
    write("printed.jsonl", chat.bytes())
    Copilot().turn().save()
    assert [Path(file["path"]).name for file in report("scan", ".")["files"]] == ["events.jsonl"]


def test_rescue_can_go_back_to_before_a_compaction():
    chat = Copilot().turn().compress().turn()
    assert exported(report("rescue", chat.save(), "--before", chat.at("S03") + 1)["path"]) == ["U01-word", "A02-word"]
