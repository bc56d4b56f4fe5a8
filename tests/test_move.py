"""`move` puts a project's sessions where each client looks for its new path."""

import json
import os
import shutil
import sys
from pathlib import Path
from random import Random

import pytest
import rollouts
from homes import chat, config, open_in_client, save
from jsonschema import validate
from projects import (
    AGENTS,
    LONG_AGO,
    claude,
    copilot,
    dashed,
    files,
    folders,
    gemini,
    gemini_folder,
    listed,
    pi,
    qwen,
    tunacode,
    with_repair,
)
from support import ROOT, posix_only, report, run, write

from transcript_doctor.agents.claude_code.projects import folder_name
from transcript_doctor.checking import in_use

LINKS = posix_only("Windows needs a privilege to make symbolic links")


def moved_ids(*arguments):
    return {each["id"] for each in report("move", *arguments)["moved"]}


@pytest.mark.parametrize("agent", AGENTS)
def test_a_session_moves_whole_and_moves_back_to_the_same_bytes(agent):
    old, new = folders()
    os.utime(path := agent(old), (LONG_AGO, LONG_AGO))
    before, (session,), said = files(), listed(old), report("export", path)["messages"]
    planned = report("move", old, new, "--dry-run")
    assert files() == before and not planned["written"]
    (moved,) = report("move", old, new)["moved"]
    assert [moved] == planned["moved"] and moved["id"] == session["id"]
    (found,) = listed(new)
    assert found["path"] == moved["path"] and "project-moved" not in found["notes"] and not listed(old)
    assert report("export", found["path"])["messages"] == said and os.path.getmtime(found["path"]) == LONG_AGO
    assert len(files()) - len(before) == (agent is claude) and not moved_ids(old, new)
    old.parent.mkdir()
    new.rename(old)
    assert run("move", new, old).exit_code == 0 and files() == before


@pytest.mark.parametrize("agent", [pi, qwen, gemini, copilot, tunacode])
def test_the_result_is_what_the_client_would_have_written_for_the_new_path(agent, scratch_home):
    old, new = folders()
    agent(old)
    run("move", old, new)
    moved = files()
    shutil.rmtree(scratch_home)
    agent(new)

    def as_compared(path, content):
        """Paths in Copilot CLI's events and in Qwen Code's later rows stay. JSON has two ways to write an accent."""
        if path.name == "events.jsonl":
            return None
        content = content.replace(b"\\u00e9", "é".encode())
        return content.partition(b"\n")[0] if agent is qwen else content

    assert {path: as_compared(path, data) for path, data in moved.items()} == {
        path: as_compared(path, data) for path, data in files().items()
    }


@pytest.mark.parametrize("agent", [claude, pi, qwen, copilot])
def test_a_repair_can_be_undone_after_a_move(agent):
    old, new = folders()
    damage = with_repair(agent(old))
    (moved,) = report("move", old, new)["moved"]
    assert run("scan", moved["path"]).exit_code == 0
    assert run("undo", moved["path"]).exit_code == 0 and damage in Path(moved["path"]).read_bytes()
    assert len(listed(new)) == 1


@pytest.mark.parametrize("agent", [claude, pi])
def test_the_backup_of_a_deleted_session_moves_too(agent):
    old, new = folders()
    with_repair(path := agent(old))
    path.unlink()
    before = files()
    run("move", old, new)
    assert not path.parent.exists() and [each["notes"] for each in listed(new)] == [["deleted"]]
    old.mkdir(parents=True)
    assert run("move", new, old).exit_code == 0 and files() == before


def test_subfolders_move_and_projects_of_a_similar_name_stay():
    old, new = folders()
    inner = save(chat(), project=old / "web")
    stay = [save(chat(), project=f"{old}{end}") for end in ("-web", "-2", "s")]
    write(memory := inner.parent / "memory/MEMORY.md", "shared")
    assert inner.parent == stay[0].parent and moved_ids(old, new) == {inner.stem}
    assert all(path.exists() for path in stay) and [each["project"] for each in listed(new)] == [str(new / "web")]
    assert memory.read_bytes() == (config() / "projects" / dashed(new / "web") / "memory/MEMORY.md").read_bytes()


@pytest.mark.parametrize("seed", range(6))
def test_a_chain_of_renames_takes_the_same_sessions_and_ends_with_the_same_files(seed):
    """Some of these paths share a folder name with each other, or with the project that stays."""
    names = ["a/b", "a-b", "a_b", "c", "d e", "x" * 120 + "/" + "y" * 90][: 5 if os.name == "nt" else 6]
    first, bystander, *others = (Path(name).resolve() for name in Random(seed).sample(names[:5], 5) + names[5:])
    ours = {save(chat(), project=project).stem for project in (first, first / "web")}
    save(chat(), project=bystander)
    before, here = files(), first
    for there in (*others, first):
        there.mkdir(parents=True)
        assert moved_ids(here, there) == ours
        assert {each["id"] for each in listed(there)} >= ours
        there.rmdir()
        here = there
    assert files() == before


def test_a_project_can_move_into_its_own_subfolder():
    (new := Path("shop/app").resolve()).mkdir(parents=True)
    outer, _ = (save(chat(), project=project) for project in (new.parent, new))
    assert moved_ids(new.parent, new) == {outer.stem} and not moved_ids(new.parent, new)


@pytest.mark.parametrize("agent", [claude, pi])
def test_the_old_path_may_be_of_another_system(agent):
    _, new = folders()
    old = "/home/dev/shop" if os.name == "nt" else r"C:\Users\dev\shop"
    agent(old)
    assert len(moved_ids(old if os.name == "nt" else "c:/users/dev/", new)) == 1 and len(listed(new)) == 1


def test_a_session_that_was_moved_by_hand_counts_as_its_folders():
    old, new = folders()
    path = save(chat(), project=Path("earlier").resolve())
    path.parent.rename(path.parent.with_name(dashed(old)))
    assert moved_ids(old, new) == {path.stem} and len(listed(new)) == 1


def test_memory_moves_though_no_session_is_left():
    old, new = folders()
    (new / "web").mkdir()
    for project in (old, old / "web", f"{old}-2"):
        write(config() / "projects" / dashed(project) / "memory/MEMORY.md", "notes")
    run("move", old, new)
    assert sorted(os.listdir(config() / "projects")) == sorted(map(dashed, (new, new / "web", f"{old}-2")))


@posix_only("the paths are too long for Windows")
def test_long_paths_that_differ_only_at_the_end_are_told_apart():
    _, new = folders()
    old, other = (Path("x" * 200, name).resolve() for name in ("one", "two"))
    kept = write(config() / "projects" / folder_name(str(other)) / "memory/MEMORY.md", "theirs")
    path = save(chat(), project=new)
    content = path.read_bytes().replace(json.dumps(str(new)).encode(), json.dumps(str(old)).encode())
    path.unlink()
    write(config() / "projects" / f"{dashed(old)[:200]}-anotherhash" / path.name, content)
    assert moved_ids(old, new) == {path.stem} and path.exists() and kept.exists()


def test_a_file_in_no_projects_folder_is_not_carried_out_of_the_store():
    old, new = folders()
    path = qwen(old)
    loose = path.rename(path.parents[2] / path.name)
    assert not moved_ids(old, new) and loose.exists()


def test_files_of_the_same_name_are_merged_only_if_they_are_equal():
    old, new = folders()
    path, target = claude(old), config() / "projects" / dashed(new)
    write(target / "memory/MEMORY.md", "newer notes")
    write(target / path.stem / "tool-results/r1.txt", "long output")
    done = run("move", old, new)
    assert done.exit_code == 1 and "MEMORY.md" in done.stdout and (target / path.name).exists()
    assert [each for each in files() if each.is_relative_to(path.parent)] == [path.parent / "memory/MEMORY.md"]
    assert (target / "memory/MEMORY.md").read_bytes() == b"newer notes"


def test_a_session_whose_name_is_taken_stays_with_its_side_files():
    old, new = folders()
    path = claude(old)
    other = write(config() / "projects" / dashed(new) / path.name, path.read_bytes() + b"{}\n")
    (left,) = report("move", old, new)["left"]
    assert left["path"] == str(path) and other.read_bytes() == path.read_bytes() + b"{}\n"
    assert (path.with_suffix("") / "tool-results/r1.txt").exists()


@LINKS
@pytest.mark.parametrize("linked", ["folder", "file"])
def test_a_link_from_the_new_place_to_the_old_loses_nothing(linked):
    old, new = folders()
    content, target = (path := claude(old)).read_bytes(), config() / "projects" / dashed(new)
    if linked == "folder":
        target.symlink_to(path.parent)
    else:
        target.mkdir()
        (target / path.name).symlink_to(path)
    run("move", old, new)
    assert (target / path.name).read_bytes() == content and (target / "memory/MEMORY.md").exists()


@LINKS
def test_the_old_path_may_have_become_a_link_to_the_new():
    old, new = folders()
    pi(old)
    old.parent.mkdir()
    old.symlink_to(new)
    assert moved_ids(old, new) == {"s"} and listed(new)[0]["project"] == str(new)


def test_an_idle_client_stops_the_whole_move():
    old, new = folders()
    pi(old)
    save(made := chat(), project=old)
    open_in_client(made, "idle")
    before, done = files(), run("move", old, new)
    assert done.exit_code == 2 and made.session in done.stderr and files() == before
    assert moved_ids(old, new, "--agent", "pi") == {"s"}


def test_a_file_that_is_open_for_writing_stops_the_move():
    old, new = folders()
    with open(path := pi(old), "ab"):
        assert run("move", old, new).exit_code == 2 and path.exists()


@pytest.mark.parametrize(("written", "code"), [(None, 2), ((1e9, 1e9), 0)], ids=["since it started", "before"])
def test_a_client_in_the_renamed_folder_may_hold_what_was_written_since_it_started(written, code, monkeypatch):
    old, new = folders()
    os.utime(pi(old), written)
    monkeypatch.setattr(in_use, "working_in", lambda folder: [os.getpid()] if folder == str(new) else [])
    monkeypatch.setattr(in_use, "arguments_of", lambda pid: ["node", "/usr/bin/pi"])
    assert run("move", old, new).exit_code == code


def test_codex_sessions_are_left_with_the_command_that_moves_them(scratch_home):
    old, new = folders()
    rollouts.save(rollouts.legacy(*rollouts.turn(1), cwd=str(old / "web")), home=scratch_home / ".codex")
    before, document = files(), report("move", old, new)
    validate(document, json.loads((ROOT / "rules/schemas/report.json").read_bytes()))
    assert document["left"][0]["command"] == ["codex", "resume", rollouts.THREAD, "--cd", str(new / "web")]
    done = run("move", old, new)
    assert done.exit_code == 0 and "codex resume" in done.stdout and files() == before


def test_a_store_that_may_be_a_backup_is_left(scratch_home):
    old, new = folders()
    claude(old)
    config().rename(scratch_home / ".claude.bak")
    before = files()
    assert len(report("move", old, new)["left"]) == 1 and files() == before


def test_gemini_sessions_join_the_folder_that_the_new_project_has():
    old, new = folders()
    path, target = gemini(old), gemini_folder(new, "shop")
    write(target.parents[1] / "settings.json", '{"general": {"sessionRetention": {"maxCount": 1}}}')
    write(target / "chats/session-2026-03-02T09-00-00000000.jsonl", "")
    notes = " ".join(report("move", old, new)["notes"])
    assert (target / "chats" / path.name).exists() and (target / "memory/GEMINI.md").exists()
    assert "maxCount" in notes and "transcript-doctor keep" in notes


def test_pi_sessions_stay_in_a_folder_that_all_projects_share(monkeypatch, scratch_home):
    old, new = folders()
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(shared := scratch_home / "all"))
    shared.mkdir()
    ours, theirs = (path.rename(shared / path.name) for path in (pi(old), pi(f"{old}-2", "t")))
    content = theirs.read_bytes()
    assert moved_ids(old, new) == {"s"} and listed(new)[0]["path"] == str(ours) and theirs.read_bytes() == content


def test_a_pi_fork_still_names_its_parent():
    old, new = folders()
    parent, fork = pi(old), pi(old, "t")
    link = json.dumps({"parentSession": str(parent)})[:-1].encode() + b","
    write(fork, b"\xef\xbb\xbf" + fork.read_bytes().replace(b"{", link, 1).replace(b"\n", b"\r\n"))
    paths = {each["id"]: Path(each["path"]) for each in report("move", old, new)["moved"]}
    assert json.loads(paths["t"].read_bytes().splitlines()[0])["parentSession"] == str(paths["s"])


def test_the_prompt_history_changes_only_in_the_projects_entries():
    old, new = folders()
    entry = json.dumps({"display": str(old), "project": str(old)}).encode()
    rest = b'\r\n{"display": "torn\n\n' + json.dumps({"display": "x", "project": f"{old}-2"}).encode()
    history = write(config() / "history.jsonl", entry + rest)
    save(chat(), project=old)
    run("move", old, new)
    assert history.read_bytes().endswith(rest)
    assert json.loads(history.read_bytes().splitlines()[0]) == {"display": str(old), "project": str(new)}


def test_a_copilot_session_without_a_workspace_file_is_left():
    old, new = folders()
    copilot(old).with_name("workspace.yaml").unlink()
    assert "workspace.yaml" in report("move", old, new)["left"][0]["reason"]


def test_a_later_format_of_our_note_is_not_overwritten():
    old, new = folders()
    path, note = claude(old), write(config() / "projects" / dashed(new) / ".td-moves", '{"version": 2}')
    assert run("move", old, new).exit_code == 2 and path.exists() and note.read_bytes() == b'{"version": 2}'


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["old", "missing"], "no such folder"),
        ([".", "."], "same folder"),
        (["", "."], "must each name"),
        (["old", ".", "--agent", "nobody"], "nobody"),
    ],
)
def test_bad_arguments_get_a_clear_refusal(arguments, complaint):
    done = run("move", *arguments)
    assert done.exit_code == 2 and complaint in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no file names that are not Unicode")
def test_a_new_path_that_no_client_could_record_is_refused():
    old, _ = folders()
    path = pi(old)
    os.mkdir(b"caf\xe9")
    done = run("move", old, os.fsdecode(b"caf\xe9"))
    assert done.exit_code == 2 and "not valid UTF-8" in done.stderr and path.exists()
    done = run("rescue", path, "--project", os.fsdecode(b"caf\xe9"))
    assert done.exit_code == 2 and "not valid UTF-8" in done.stderr


def test_an_interrupted_move_says_how_to_finish_it(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    old, new = folders()
    pi(old)
    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "link"):
            patch.setattr(os, name, interrupt)
        done = run("move", old, new)
    assert done.exit_code == 2 and "the same command finishes the move" in done.stderr
    assert len(report("move", old, new)["moved"]) == 1


def test_a_mistyped_old_path_gets_the_folders_that_are_gone():
    old, new = folders()
    pi(old)
    assert f"{old}  (1 session)" in run("move", f"{old}x", new).stdout
