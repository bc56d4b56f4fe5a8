"""What is particular to Gemini CLI: above all, the cleanup that deletes sessions at its start."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from chats import PROJECT, SESSION, Gemini, encode, exported
from support import FIXTURES, Case, findings, names, report, run, write

from transcript_doctor.storage import staging
from transcript_doctor.system import processes
from transcript_doctor.values import timestamp

TWIN = "session-2026-03-02T10-30-7c1e44aa.jsonl"
DOCUMENT = (FIXTURES / "healthy/gemini-document.json").read_bytes()


def notes(path):
    return [note["note"] for note in report("show", path)["notes"]]


def is_urgent(path):
    return "URGENT" in run("scan", path).stdout


def configure(**retention):
    write(".gemini/settings.json", json.dumps({"general": {"sessionRetention": retention}}))


def aged(days):
    chat = Gemini().turn()
    chat.add({"$set": {"lastUpdated": timestamp(time.time() - days * 86400)}})
    return chat


def cleanup_looks_at(name):
    return name.startswith("session-") and name.endswith((".json", ".jsonl"))


@pytest.mark.parametrize("is_moved", [False, True])
def test_sessions_are_listed_but_not_subagents_or_documents_that_a_log_replaced(is_moved, scratch_home, monkeypatch):
    top = Path("elsewhere").absolute() if is_moved else scratch_home
    if is_moved:
        monkeypatch.setenv("GEMINI_CLI_HOME", str(top))
    path = Gemini().turn().save(top)
    write(path.parent.parent / ".project_root", f"{PROJECT}\n")
    write(path.parent / SESSION / "subagent.jsonl", path.read_bytes())
    write(path.with_suffix(".json"), DOCUMENT)
    write(path.parent / "session-2025-01-01T00-00-01d00000.json", DOCUMENT.replace(b"7c1e44aa", b"01d00000"))
    listed = {each["id"][:8]: (each["format"], each["title"], each["project"]) for each in report("list")["sessions"]}
    assert listed == dict.fromkeys(["7c1e44aa", "01d00000"], ("gemini", "U01-word", PROJECT))


def test_a_document_is_exported_and_rescued_and_never_edited():
    path = write("session.json", DOCUMENT)
    expected = ["U01-word", "P02-word", "R03-word", "A04-word", "U05-word", "A06-word"]
    assert exported(path) == exported(report("rescue", path)["path"]) == expected
    write(path, DOCUMENT[: DOCUMENT.index(b"A06")])
    assert is_urgent(path) and run("repair", "--unsafe", path).exit_code == 1
    assert exported(report("rescue", path)["path"]) == expected[:-1]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("missing-header/gemini-absent", True),
        ("byte-order-mark/gemini", True),
        ("history-reset/emptied", True),
        ("broken-rewind/gemini-repeated", True),
        ("line-separator/gemini-failed-request", True),
        ("line-separator/gemini", False),
        ("history-reset/turns-after-it", False),
    ],
)
def test_a_fault_is_urgent_if_the_cleanup_would_delete_the_session(case, expected):
    path = write(Gemini.path, Case(case).original)
    assert is_urgent(path) == expected
    configure(enabled=False)
    assert not is_urgent(path)


def test_a_header_that_only_shares_its_line_is_urgent_too():
    chat = Gemini().turn()
    chat.glue(0)
    assert findings(chat.save()) == ["1 error glued-lines safe-fix"] and is_urgent(chat.save())


@pytest.mark.parametrize(
    "twin",
    [b"", encode(Gemini().rows[0]), Gemini().turn().reset().bytes(), aged(40).bytes()],
    ids=["empty", "header", "reset", "expired"],
)
def test_a_twin_that_the_cleanup_deletes_takes_a_healthy_session_with_it(twin):
    path = aged(1).save()
    twin = write(path.with_name(TWIN), twin)
    assert findings(path) == ["1 error stub-twin no-fix"] and is_urgent(path)
    assert findings(report("rescue", path)["path"]) == []
    configure(enabled=False)
    assert findings(path) == ["1 warning stub-twin no-fix"]
    twin.rename(f"{twin}.bak")
    assert findings(path) == []


def test_a_twin_that_resumes_and_a_stub_of_another_session_are_harmless():
    path = aged(1).save()
    write(path.with_name(TWIN), aged(2).bytes())
    stub = write(path.with_name(TWIN.replace("7c1e", "0000")), encode(Gemini().rows[0]))
    assert findings(path) == findings(stub) == []


def test_the_cleanup_looks_at_none_of_our_files_but_a_rescued_session_which_it_keeps(monkeypatch):
    path, seen = aged(400).reset().save(), set()
    fill = staging._fill

    def watched(*arguments):
        seen.update(names(path.parent))
        return fill(*arguments)

    monkeypatch.setattr(staging, "_fill", watched)
    rescued = Path(report("rescue", path)["path"])
    assert run("repair", path).exit_code == run("undo", path).exit_code == 0
    assert {os.path.splitext(name)[1] for name in seen} >= {".tmp", ".td-backup", ".td-undo"}
    assert set(filter(cleanup_looks_at, seen)) == {path.name, rescued.name}
    assert not rescued.stem.endswith(SESSION[:8])
    assert (findings(rescued), notes(rescued), exported(rescued)) == ([], [], ["U01-word", "A02-word"])


def test_rescue_writes_no_session_that_the_cleanup_would_delete():
    chat = Gemini()
    chat.prompt("/etc/hosts is wrong")
    assert "delete the session" in run("rescue", chat.save()).output
    assert len(names(chat.save().parent)) == 1


@pytest.mark.parametrize(
    ("days", "retention", "expires"),
    [
        (20, {}, False),
        (25, {}, True),
        (25, {"maxAge": "8w"}, False),
        (2, {"maxAge": "72h"}, True),
        (99, {"enabled": False}, False),
        (25, {"maxAge": []}, False),
    ],
)
def test_expiry_follows_the_settings(days, retention, expires):
    configure(**retention)
    assert notes(aged(days).save()) == ["expires-soon"] * expires


def test_a_session_rescued_into_another_project_gets_a_folder_that_names_it():
    path, project = Gemini().turn().save(), Path("Kiln").absolute()
    project.mkdir()
    first, second = (Path(report("rescue", path, "--project", project)["path"]) for _ in range(2))
    assert first.parent == second.parent and first.parent.parent.name == "kiln-1"
    assert (first.parent.parent / ".project_root").read_text("utf-8") == str(project)


def test_a_rewound_branch_can_be_rescued_and_repair_says_so():
    chat = Gemini().turn().turn().rewind().turn()
    path, tip = chat.save(), chat.row("A04")["id"]
    assert exported(report("rescue", path, "--tip", tip)["path"]) == ["U01-word", "A02-word", "U03-word", "A04-word"]
    assert "rescue" in run("repair", path, "--tip", tip).stdout and path.read_bytes() == chat.bytes()


def test_patches_reorder_messages_and_go_along_with_a_rescue():
    chat = Gemini().turn().turn()
    shortened = {"id": chat.row("A04")["id"], "content": [{"text": "shortened"}]}
    chat.add({"$patch": {"updates": [shortened], "orderIds": [chat.row(each)["id"] for each in ("U01", "A02")]}})
    assert exported(chat.save()) == ["U03-word", "A04-word", "U01-word", "A02-word"]
    assert (
        Path(report("rescue", chat.save())["path"]).read_bytes().endswith(encode({"$patch": {"updates": [shortened]}}))
    )


def test_a_prompt_that_begins_with_a_path_is_not_resumed_and_is_no_fault():
    chat = Gemini().turn()
    chat.prompt("/etc/hosts U09-word")
    assert (findings(chat.save()), exported(chat.save()), exported(chat.save(), "lost")) == (
        [],
        chat.live,
        ["U09-word"],
    )


def test_export_finds_a_lost_reply_in_the_patch_that_a_resume_wrote():
    chat = Gemini().turn().reopen().turn()
    del chat.rows[chat.at("A02")]
    assert exported(chat.save(), "lost") == ["A02-word"]


def test_dropping_a_rewind_is_unsafe_if_the_next_request_was_smaller():
    chat = Gemini().turn().turn().turn().rewind(2).turn()
    chat.rows = [row for row in chat.rows if b"U03" not in encode(row) and b"A04" not in encode(row)]
    assert findings(chat.save()) == ["12 error broken-rewind unsafe-fix"]


def test_a_call_is_added_inside_a_list_of_messages():
    chat = Gemini().turn(1)
    del chat.messages[1]
    path = chat.list_again().save()
    assert run("repair", path).exit_code == 0
    listed = json.loads(path.read_bytes().splitlines()[len(chat.rows) - 1])["$set"]["messages"]
    assert listed[2]["content"][0]["functionCall"]["id"] == listed[3]["content"][0]["functionResponse"]["id"]


@pytest.mark.parametrize(
    "rows",
    [
        [{"$set": {"lastUpdated": "2026-03-01"}}] * 4,
        [{"id": "1", "timestamp": "2026-03-01", "type": "user", "content": "hello"}] * 4,
        [{"sessionId": SESSION, "projectHash": None}],
    ],
)
def test_files_that_only_resemble_its_own_are_no_transcripts(rows):
    write("data.jsonl", b"".join(map(encode, rows)))
    write("fork.json", DOCUMENT.replace(b'"gemini"', b'"qwen"'))
    Gemini().turn().save()
    assert [Path(file["path"]).name for file in report("scan", ".")["files"]] == [Path(Gemini.path).name]


@pytest.mark.skipif(not os.path.exists("/proc/uptime"), reason="only Linux tells where a process works")
def test_a_client_that_runs_in_the_project_holds_the_sessions_written_since_it_began():
    path, project = Gemini().turn().reset().save(), Path("kiln").absolute()
    write(path.parent.parent / ".project_root", str(project))
    program = write(project / "gemini", "import sys; sys.stdin.read()")
    with subprocess.Popen([sys.executable, program], cwd=project, stdin=subprocess.PIPE) as client:
        processes._by_folder.cache_clear()
        path.touch()
        assert f"Gemini CLI (process {client.pid})" in run("repair", path).output
        os.utime(path, (0, 0))
        assert run("repair", path).exit_code == 0


def test_a_result_may_answer_a_call_that_has_no_id():
    chat = Gemini().turn(1)
    del chat.messages[1]["toolCalls"][0]["id"]
    assert findings(chat.save()) == []


def test_rescue_can_go_back_to_between_two_compressions():
    chat = Gemini().turn().compress().turn().compress().turn()
    rescued = report("rescue", chat.save(), "--before", chat.at("S06") + 1)
    assert exported(rescued["path"]) == ["S03-word", "U04-word", "A05-word"]


def test_a_document_on_one_line_and_a_log_named_as_a_document_are_read():
    assert exported(write("one.json", encode(json.loads(DOCUMENT)))) == exported(write("many.json", DOCUMENT))
    chat = Gemini().turn()
    assert (findings(write("log.json", chat.bytes())), exported("log.json")) == ([], chat.live)
