"""Two files with one session id: which the client resumes, which holds more, and what the id stands for."""

from pathlib import Path

from chats import SESSION, Gemini
from homes import chat, config, exchange, exported, markers, notes, save
from support import report, run, write


def on_copies(name):
    (message,) = (note["message"] for note in report("show", name)["notes"] if note["note"] == "other-copy")
    return message


def with_one_more_turn(made, project):
    exchange(made)
    return save(made, project=project)


def test_an_id_stands_for_the_copy_of_this_project_and_the_note_says_that_the_other_holds_more():
    here = save(made := chat())
    there = with_one_more_turn(made, "/old/shop")
    assert report("show", made.session)["path"] == str(here)
    assert "resumes this one" in on_copies(here) and f"{there} holds 2 messages that this one lacks" in on_copies(here)
    assert f"resumes {here} instead" in on_copies(there) and "lacks 2 messages of this one" in on_copies(there)
    assert [each["source"] for each in exported(here, "--only", "lost")] == ["other copy"] * 2
    assert all("other-copy" in each["notes"] for each in report("list")["sessions"])
    assert markers(report(*report("show", here)["next"][1:])["path"]) == markers(there)
    assert report("show", there)["next"] != ["transcript-doctor", "rescue", str(here)]


def test_an_emptied_session_is_brought_back_from_its_whole_copy():
    path = save(made := chat())
    spare = write(Path.home() / ".claude.bak" / path.relative_to(config()), path.read_bytes())
    path.write_bytes(b"")
    new = Path(report(*report("show", made.session)["next"][1:])["path"])
    assert (new.parent, markers(new)) == (path.parent, markers(spare))


def test_copies_in_two_other_projects_are_not_guessed_between():
    first = save(made := chat(), project="/one")
    second = with_one_more_turn(made, "/two")
    done = run("repair", made.session)
    assert done.exit_code == 2 and first.parent.name in done.stderr and second.parent.name in done.stderr
    assert "depends on the folder" in on_copies(first)


def test_an_id_stands_for_the_copy_that_the_client_sees_even_if_it_is_older(monkeypatch):
    made = chat()
    seen = write(Path("work/projects/-elsewhere", f"{made.session}.jsonl").absolute(), save(made).read_bytes())
    with_one_more_turn(made, None)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path("work").absolute()))
    assert report("show", made.session[:8])["path"] == str(seen)


def test_a_backup_of_the_whole_folder_adds_no_line_and_no_note_until_it_holds_more():
    path = save(made := chat())
    spare = write(Path.home() / ".claude.bak" / path.relative_to(config()), path.read_bytes())
    assert [(each["path"], each["notes"]) for each in report("list")["sessions"]] == [(str(path), [])]
    assert notes(made.session) == set()
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:2]))
    assert report("list")["sessions"][0]["notes"] == ["other-copy"] and str(spare) in on_copies(made.session)
    path.unlink()
    assert report("show", made.session)["path"] == str(spare)


def test_gemini_resumes_the_newest_file_that_has_a_message():
    older = Gemini().turn().turn().save(Path.home())
    newer = write(older.with_name(older.name.replace("03-01", "03-02")), b"")
    newer.write_bytes(Gemini().bytes().replace(b"03-01", b"03-02"))
    assert report("show", SESSION)["path"] == str(older)
    newer.write_bytes(Gemini().turn().bytes().replace(b"03-01", b"03-02"))
    assert report("show", SESSION)["path"] == str(newer)
    assert f"resumes {newer} instead" in on_copies(older) and f"{older} holds 2 messages" in on_copies(newer)
