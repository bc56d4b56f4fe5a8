"""What `list`, `show`, `scan` and `repair` put on a screen of 80 columns."""

import os
from datetime import timedelta

import pytest
from homes import broken, chat, exchange, save
from support import FIXTURES, run, write


@pytest.fixture(autouse=True)
def narrow_screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_sessions_are_named_by_short_id_and_title_and_the_lines_fit():
    made = broken()
    path, id = save(made, title="Coupon totals " * 9), made.session[:8]
    subagent = (FIXTURES / "healthy/subagent.jsonl").read_text("utf-8")
    write(path.with_suffix("") / "subagents/agent-1.jsonl", subagent)
    for command in (["scan"], ["scan", id], ["show", id], ["repair", id, "--dry-run"], ["repair", "--yes"]):
        lines = run(*command).stdout.splitlines()
        assert lines[0].startswith(f'{id}  "Coupon totals'), command
        # A path or a command is never wrapped, so that it can be copied.
        prose = [line for line in lines if not line.startswith(("  file:", "  resume:")) and os.getcwd() not in line]
        assert all(len(line) <= 80 for line in prose), command
        assert command[0] == "show" or ".claude/projects" not in "".join(lines)
    assert max(map(len, run("list").stdout.splitlines())) <= 80


def test_an_id_that_two_files_share_names_neither():
    made = broken()
    save(made), save(made, project="/elsewhere")
    assert run("scan").stdout.count(f"{made.session}.jsonl") == 2


def test_show_leads_with_the_verdict_and_the_next_command():
    save(made := broken())
    lines, command = run("show", made.session).stdout.splitlines(), f"transcript-doctor repair {made.session[:8]}"
    assert lines[1:3] == ["  damaged: resume loads 2 of 6 messages", "  next: repair (the command is at the end)"]
    assert lines[-1].endswith(command)


def test_releases_and_tips_are_named_only_where_they_differ():
    usual = run("show", FIXTURES / "orphaned-retry/stale-progress/input.jsonl").stdout
    assert "and later" not in usual and "tip of" not in usual
    differing = run("show", FIXTURES / "progress-tip/stale-parent/input.jsonl").stdout
    assert "2.1.86 and later" in differing and differing.count("tip of") == 2


def test_a_finished_repair_reads_as_success_and_an_unfinished_one_does_not():
    path, _, _ = save(broken()), save(broken()), save(chat())
    done = run("repair", "--yes").stdout
    assert "Repaired 2 transcripts. 1 other needed no repair." in done and "damaged" not in done
    assert "Nothing needs repair" in run("repair").stdout
    save(broken()), write(path, (FIXTURES / "empty-with-tokens/cost-state/input.jsonl").read_bytes())
    assert "Repaired 1 of 2 damaged transcripts; 1 left with errors." in run("repair", "--yes").stdout


def test_the_picture_shows_what_the_user_typed():
    made = chat(turns=0)
    made.user("<task-notification>done</task-notification>"), made.say("Noted.")
    made.user("<ide_opened_file>The user opened x.py</ide_opened_file>\nWhy is it slow?"), made.say("The index.")
    shown = run("show", save(made)).stdout
    assert shown.count('"Why is it slow?"') == 2 and "<" not in shown
    made.tip, made.clock = made.new_id(), made.clock + timedelta(seconds=60)
    exchange(made)
    assert 'first lost prompt, line 3: "Why is it slow?"' in run("scan", save(made)).stdout


def test_the_help_of_repair_has_the_everyday_options_first():
    everyday, _, rest = run("repair", "--help").stdout.partition("Which rules apply:")
    assert "--dry-run" in everyday and "--baseline" not in everyday
    assert "--baseline" in rest.partition("For scripts and CI:")[2]
