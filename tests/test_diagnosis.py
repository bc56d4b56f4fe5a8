"""What `show` says of a session that does not work, and what `repair` says of what lies around the file."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from homes import broken, chat, config, exchange, markers, notes, open_in_client, save
from support import Case, findings, report, run, write


def suggested(output):
    return shlex.split(output.rpartition("transcript-doctor ")[2])


def test_an_ordinary_session_has_no_note_and_ends_with_a_command():
    path = save(chat(), entrypoint="cli")
    assert notes(path) == set()
    assert "not damaged" in (output := run("show", path).stdout) and suggested(output)[0] == "export"


@pytest.mark.parametrize(
    "how",
    [
        {"entrypoint": "sdk-py"},
        {"teamName": "t"},
        {"sessionKind": "daemon"},
        {"isSidechain": True},
        {"name": "my copy.jsonl"},
        {"name": "old/0b0e6e1c-52a7-4c3e-9d57-3f1c2a9e8b10.jsonl"},
    ],
    ids=str,
)
def test_a_session_that_the_picker_hides_is_noted_and_rescued_into_it(how):
    made = chat()
    path = save(made, **how)
    assert notes(path) == {"hidden-from-picker"} and run("scan", "--strict", path).exit_code == 0
    new = report("rescue", path)["session"]
    assert (notes(new), markers(new)) == (set(), made.live)


def test_a_moved_project():
    path = save(chat(), project="/nowhere/shop")
    assert notes(path) == {"project-moved"}
    new = report("rescue", path, "--project", ".")
    assert notes(new["path"]) == set() and report("show")["path"] == new["path"]
    assert "no such folder" in run("rescue", path, "--project", "absent").stderr


def test_a_compaction_is_noted_and_what_it_replaced_can_be_read():
    made = chat()
    earlier = list(made.live)
    made.compact()
    assert notes(path := save(made)) == {"compacted"}
    assert markers(path, "discarded") == earlier


def test_another_branch_has_its_tip_and_a_preview():
    made = chat()
    fork = made.tip
    other = exchange(made, "in the first terminal")
    made.tip = fork
    exchange(made)
    output = run("show", path := save(made)).stdout
    assert notes(path) == {"other-branch"} and findings(path) == []
    assert re.search(rf"--tip {other['uuid'][:8]} .*in the first terminal", output)
    assert suggested(output)[:3] == ["rescue", "--tip", other["uuid"][:8]]


def test_a_prompt_that_was_never_answered_is_no_other_branch():
    made = chat()
    fork = made.tip
    made.user("taken back")
    made.tip = fork
    exchange(made)
    assert notes(save(made)) == set()


def test_a_refusal_is_quoted_in_text_alone_and_its_way_out_works():
    path = Case("refused-turns/names-a-message").copy()
    output = run("show", path).stdout
    assert "is not accepted" in " ".join(output.split())
    assert "accepted" not in run("scan", path, "--format", "json").stdout
    assert suggested(output)[:2] == ["rescue", "--text-only"] and "rescue --before 3" in output
    new = report(*suggested(output))["path"]
    assert findings(new) == []


def test_subagent_files_show_that_a_session_was_emptied():
    path = write("s.jsonl", '{"type":"custom-title","customTitle":"Coupons","sessionId":"s"}\n')
    assert findings(path) == []
    write("s/subagents/agent-1.jsonl", "")
    assert findings(path) == ["1 warning emptied-session no-fix"]


def test_the_cleanup_is_noted_by_the_users_own_setting():
    old, recent = save(broken(28)), save(broken(3))
    assert (notes(old), notes(recent)) == ({"expires-soon"}, set())
    assert "cleanupPeriodDays" in run("repair", old).stdout and "cleanupPeriodDays" not in run("repair", recent).stdout
    write(config() / "settings.json", '\ufeff{"cleanupPeriodDays": 5}')
    assert notes(recent) == {"expires-soon"}


def test_a_busy_session_is_not_repaired_and_an_idle_one_says_how_to_reload():
    made = broken()
    before = (path := save(made)).read_bytes()
    open_in_client(made, "busy")
    result = run("repair", path)
    assert (result.exit_code, path.read_bytes()) == (2, before) and "rescue" in result.stderr
    assert run("rescue", path).exit_code == 0
    open_in_client(made, "idle")
    assert notes(path) == {"open-in-client"}
    output = run("repair", path).stdout
    assert f"/resume {made.session}" in output and f"process {os.getpid()}" in " ".join(output.split())


@pytest.mark.skipif(sys.platform != "linux", reason="the recorded start time is in Linux's form")
def test_an_entry_that_outlived_its_process_holds_nothing():
    made = broken()
    path = save(made)
    open_in_client(made, "busy", procStart="1")
    assert notes(path) == set()
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        open_in_client(made, "busy", pid=ended.pid)
    result = run("repair", path)
    assert result.exit_code == 0 and "/resume" not in result.stdout and "restart" not in result.stdout


def test_a_copy_that_would_write_to_its_original_says_so():
    assert "rescue" in run("repair", save(broken()), "--output", "copy.jsonl").stdout
