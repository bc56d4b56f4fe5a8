"""What is particular to Qwen Code: its folders, its processes, its rewinds and a rescued session."""

import json
import os
import socket
from pathlib import Path

import pytest
from chats import SESSION, Qwen, encode, exported
from support import FIXTURES, findings, report, run, write


def notes(path):
    return [note["note"] for note in report("show", path)["notes"]]


def broken():
    chat = Qwen().turn().turn()
    del chat.rows[4]
    return chat


@pytest.mark.parametrize("variables", [[], ["QWEN_HOME"], ["QWEN_HOME", "QWEN_RUNTIME_DIR"]])
def test_sessions_are_listed_from_the_folder_that_the_client_uses(variables, scratch_home, monkeypatch):
    top = scratch_home
    for name in variables:
        Qwen().turn().save(top)
        top = Path(name).absolute()
        monkeypatch.setenv(name, str(top / ".qwen"))
    chat = Qwen().turn()
    chat.system("custom_title", customTitle="Glazes")
    path = chat.save(top)
    write(path.parent.parent / "subagents" / SESSION / "agent-1.jsonl", chat.bytes())
    session, *in_other_folders = sorted(report("list")["sessions"], key=lambda each: "other-folder" in each["notes"])
    assert len(in_other_folders) == len(variables)
    assert [session[key] for key in ("id", "format", "title", "path")] == [SESSION, "qwen", "Glazes", str(path)]


@pytest.mark.parametrize(
    "record", [f"projects/-home-ada-kiln/chats/{SESSION}.runtime.json", f"tmp/session-writer-locks/{SESSION}.lock"]
)
def test_a_live_process_blocks_repair_and_a_record_that_it_left_behind_does_not(record):
    path, ours = broken().save(), {"pid": os.getpid(), "hostname": socket.gethostname()}
    record = write(f".qwen/{record}", json.dumps(ours))
    assert f"Qwen Code (process {os.getpid()})" in run("repair", path).output
    assert path.read_bytes() == broken().bytes()
    for stale in ({**ours, "hostname": "elsewhere"}, {**ours, "pid": (1 << 31) - 1}, {"pid": "x"}, []):
        write(record, json.dumps(stale))
        assert "open-in-client" not in notes(path)


def test_a_process_that_only_took_over_the_id_does_not_block_repair():
    path = broken().save()
    os.utime(write(path.with_suffix(".runtime.json"), json.dumps({"pid": os.getpid()})), (0, 0))
    assert run("repair", path).exit_code == 0


@pytest.mark.parametrize("place", ["-home-ada-kiln/chats/archive/{}", "-home-ada-kiln/chats/copy", "-other/chats/{}"])
def test_a_session_that_the_client_does_not_offer_has_a_note(place):
    chat = Qwen().turn()
    assert "hidden-from-picker" not in notes(chat.save())
    assert "hidden-from-picker" in notes(write(f".qwen/projects/{place.format(SESSION)}.jsonl", chat.bytes()))


def test_a_session_rescued_into_a_project_lies_where_the_client_looks_for_it():
    chat, project = broken(), Path("pots 🏺").absolute()
    chat.paste_separator(chat.at("U03"))
    project.mkdir()
    rescued = report("rescue", chat.save(), "--project", project)
    path = Path(rescued["path"])
    assert (path.parent.name, path.stem) == ("chats", rescued["session"])
    # The session lies outside the home folder, so a variable must lead the client to it.
    assert rescued["resume"] == ["env", f"QWEN_RUNTIME_DIR={path.parents[3]}", "qwen", "--resume", path.stem]
    assert path.parent.parent.name.endswith("-work-pots---")
    assert {(row["cwd"], row["sessionId"]) for row in map(json.loads, path.read_text("utf-8").splitlines())} == {
        (str(project), path.stem)
    }
    assert (exported(path), notes(path)) == (chat.live, [])


def test_rescue_can_go_back_to_before_a_compression():
    chat = Qwen().turn().turn().compress().turn()
    rescued = report("rescue", chat.save(), "--before", chat.at("S05") + 1)
    assert exported(rescued["path"]) == ["U01-word", "A02-word", "U03-word", "A04-word"]


@pytest.mark.parametrize("kept", ["A04-word", "A06-word"])
def test_choosing_either_writer_settles_the_matter(kept):
    chat = Qwen().turn().turn()
    chat.tip = chat.row("A02")["uuid"]
    path = chat.turn().save()
    assert run("repair", path, "--tip", chat.row(kept)["uuid"]).exit_code == 0
    assert (findings(path), exported(path)[3:]) == ([], [kept])


def test_a_stale_terminal_on_a_branch_that_was_rewound_since_is_relinked():
    chat = Qwen().turn().turn().rewind().turn()
    chat.tip = chat.row("A04")["uuid"]
    path = chat.reopen().save()
    assert run("repair", path).exit_code == 0
    assert exported(path) == chat.live


def test_a_break_is_unsafe_to_mend_if_the_next_request_was_smaller_and_no_rewind_explains_that():
    chat = Qwen().turn().turn()
    chat.row("U03")["parentUuid"] = None
    chat.row("A04")["usageMetadata"]["promptTokenCount"] = 5
    assert findings(chat.save()) == ["4 error null-parent unsafe-fix"]
    chat = Qwen().turn().turn().turn().rewind(2).turn()
    chat.rows[-2]["parentUuid"] = None
    assert findings(chat.save()) == ["12 error null-parent safe-fix"]


def test_whole_rows_on_one_line_load_but_not_after_a_fragment():
    chat = Qwen().turn().turn()
    chat.glue(2)
    chat.put_nuls_before(4)
    assert exported(chat.save()) == chat.live and run("scan", chat.save()).exit_code == 0
    chat.rows[2] = encode(chat.rows[1])[:30] + chat.rows[2]
    assert exported(chat.save()) == ["A04-word"]


def test_the_rows_of_one_reply_are_all_sent_and_all_rescued():
    path = write("s.jsonl", (FIXTURES / "healthy/qwen-reply-in-two-rows.jsonl").read_bytes())
    expected = ["U01-word", "A02-word", "A03-word", "U04-word", "A05-word"]
    assert exported(path) == exported(report("rescue", path)["path"]) == expected


def test_a_result_whose_call_is_cut_off_is_not_resumed():
    chat = Qwen().turn(1)
    chat.tear(chat.at("P02"))
    assert exported(chat.save()) == ["A04-word"]


def test_token_counts_that_never_change_cast_no_doubt_on_a_link():
    chat = broken()
    for reply in ("A02", "A04"):
        chat.row(reply)["usageMetadata"]["promptTokenCount"] = 32768
    assert findings(chat.save()) == ["5 error dangling-parent safe-fix"]
