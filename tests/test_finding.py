"""`list`, and how a SESSION is looked up."""

import os
from pathlib import Path

import pytest
from homes import broken, chat, config, exchange, remember, save
from support import FIXTURES, report, run, spawn, write

from transcript_doctor.sessions.resolve import Resolver


def listed(*flags):
    return [session["id"] for session in report("list", *flags)["sessions"]]


def test_sessions_of_all_agents_are_listed_newest_first(scratch_home):
    old, new, elsewhere = chat(9), chat(1), chat(2)
    save(old), save(new), save(elsewhere, project=scratch_home / "api")
    write(scratch_home / ".pi/agent/sessions/--p--/s.jsonl", (FIXTURES / "healthy/pi.jsonl").read_bytes())
    write(save(new).with_suffix("") / "subagents/agent-1.jsonl", (FIXTURES / "healthy/subagent.jsonl").read_bytes())
    assert listed("--agent", "claude-code") == [new.session, elsewhere.session, old.session]
    assert len(listed()) == 4 and len(listed("--agent", "pi")) == 1
    assert listed("--agent", "claude-code", "--since", "5d") == [new.session, elsewhere.session]
    assert listed("--project", ".") == [new.session, old.session]
    assert listed("--project", ".", "--limit", "1") == [new.session]
    assert "older; --limit 0 lists all" in run("list", "--limit", "1").stdout


@pytest.mark.parametrize("flags", [["--since", "soon"], ["--agent", "clod"], ["--in", "absent"]])
def test_a_bad_filter_is_refused(flags):
    assert run("list", *flags).exit_code == 2


@pytest.mark.parametrize("path", sorted((FIXTURES / "healthy").iterdir()), ids=lambda path: path.name)
def test_any_healthy_file_can_be_listed_in_its_place(path):
    (session,) = report("list", "--in", path)["sessions"]
    assert (session["format"], session["size"]) == (report("scan", path)["files"][0]["format"], path.stat().st_size)


def test_a_query_matches_id_title_and_prompts_and_replies():
    titled, typed = chat(), chat(turns=300)
    exchange(typed, 'the "Größe" column\nis Wrong')
    typed.say("only the model says zebra")
    for _ in range(300):
        exchange(typed)
    save(titled, title="Coupon totals"), save(typed)
    assert listed("coupon", "TOTALS") == [titled.session]
    assert listed('"GRÖSSE" column') == listed("column is wrong") == listed(typed.session[:8]) == [typed.session]
    path = save(typed)
    write(path, path.read_bytes().replace(b"\\u00f6", "Ö".encode()))
    assert listed("größe") == [typed.session]
    assert len(listed("zebra")) == 1 and listed("parentUuid") == []


def test_to_find_a_session_by_its_title_only_the_ends_of_a_file_are_read(monkeypatch):
    from transcript_doctor.storage.source import OpenFile

    made = chat()
    for _ in range(400):
        exchange(made, "x" * 10_000)
    size, read, original = save(made, title="Long").stat().st_size, [], OpenFile.read
    monkeypatch.setattr(OpenFile, "read", lambda *span: read.append(len(data := original(*span))) or data)
    assert Resolver().one("Long").id == made.session[:8]
    assert sum(read) < size / 3


def test_a_session_is_named_by_id_prefix_or_title_but_a_repair_takes_no_title():
    made = broken()
    path = save(made, title="Coupon totals")
    for name in (made.session, made.session[:6].upper(), "totals coupon"):
        assert report("show", name)["path"] == str(path)
    assert run("repair", "Coupon totals").exit_code == 2
    assert [run(verb, made.session[:8]).exit_code for verb in ("scan", "repair", "scan", "undo")] == [1, 0, 0, 0]
    assert "no session has that id" in run("scan", "deadbeef").stderr
    assert run("repair", made.session[:2]).exit_code == 2


def test_several_matches_are_named_by_title_and_nothing_is_done():
    twins = [broken(), broken()]
    paths = [save(twin, f"abcdef0{at}{twin.session[8:]}.jsonl", title=f"Twin {at}") for at, twin in enumerate(twins)]
    before = [path.read_bytes() for path in paths]
    for command in (["repair", "abcdef"], ["rescue", "twin"]):
        result = run(*command)
        assert result.exit_code == 2 and "abcdef00  Twin 0" in result.stderr and "abcdef01  Twin 1" in result.stderr
    assert [path.read_bytes() for path in sorted(paths[0].parent.iterdir())] == before


def test_a_copy_under_another_name_does_not_hide_its_original():
    made = chat()
    path, _ = save(made), save(made, "my copy.jsonl")
    assert report("show", made.session)["path"] == str(path)


def test_with_no_name_it_is_the_clients_session_or_the_newest_of_the_folder(scratch_home, monkeypatch):
    assert "transcript-doctor list" in run("show").stderr
    older = chat(3)
    older_path, newest = save(older), save(chat(2))
    save(chat(1), project=scratch_home / "api")
    os.mkdir("src")
    monkeypatch.chdir("src")
    assert report("show")["path"] == str(newest)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", older.session)
    assert report("show")["path"] == str(older_path)


def test_a_deleted_session_is_known_by_the_prompt_history_or_by_a_backup():
    forgotten, backed_up, alive = chat(45), broken(), chat()
    remember(forgotten, "fix the Coupon", "/model")
    save(alive)
    run("repair", path := save(backed_up))
    assert len(listed()) == 3
    path.unlink()
    found = {session["id"]: session["notes"] for session in report("list")["sessions"]}
    assert found == {forgotten.session: ["deleted"], backed_up.session: ["deleted"], alive.session: []}
    assert listed("coupon") == [forgotten.session]
    assert "export" in run("show", forgotten.session).stdout and "export" in run("scan", forgotten.session).stderr


@pytest.mark.parametrize(
    "content", [b"\xff{", b"[1]", b'{"display":3,"sessionId":[],"cleanupPeriodDays":"x","pid":{}}']
)
def test_a_corrupt_side_file_costs_only_its_note(content):
    made = chat()
    save(made)
    for name in ("history.jsonl", "settings.json", f"sessions/{os.getpid()}.json"):
        write(config() / name, content)
    assert listed() == [made.session]
    assert [run(verb, made.session).exit_code for verb in ("show", "export", "rescue")] == [0, 0, 0]


def test_the_shell_completes_ids_and_else_files():
    made = chat()
    save(made, title="Coupons")

    def complete(prefix):
        words = {"COMP_WORDS": f"transcript-doctor show {prefix}", "COMP_CWORD": "2"}
        return spawn(env={"_TRANSCRIPT_DOCTOR_COMPLETE": "bash_complete", **words}, cwd=Path.cwd()).stdout.decode()

    assert complete(made.session[:3]) == f"plain,{made.session}\n"
    assert complete("./") == "file,./\n"
