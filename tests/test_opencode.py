"""What OpenCode sends, what it heals, and how its sessions are found."""

import gzip
import json
import os
from pathlib import Path

import pytest
from opencode_stores import (
    ID,
    START,
    compaction,
    data_folder,
    database,
    image,
    message_id,
    png,
    prompt,
    refusal,
    reply,
    rescued,
    said,
    text,
    thinking,
    tool,
    tree,
    turns,
    with_tool,
)
from support import findings, report, run, write

OTHER = "ses_fedcba987654Other000000002"
ABORTED = {"name": "MessageAbortedError", "data": {"message": "stopped"}}


def listed(*arguments):
    return {session["id"]: session for session in report("list", *arguments)["sessions"]}


def notes_of(id=ID):
    return listed()[id]["notes"]


def by_other_vendor(messages):
    return [each | {"providerID": "moonshot", "modelID": "kimi-k2"} if "modelID" in each else each for each in messages]


HEALED = {
    "a tool left running": with_tool(tool(status="running", output=None)),
    "unsigned reasoning": [prompt("ask"), reply({"type": "reasoning", "text": "hm", "time": {"start": 1}}, "answer")],
    "empty text": [prompt("ask", ""), reply("", "answer")],
    "blank text beside signed thinking": [prompt("ask"), reply("\n\n", thinking("hm"), "answer")],
    "blank text for another vendor": by_other_vendor([prompt("ask"), reply("\n\n", "answer")]),
    "a lone surrogate": [prompt("ask \ud83d"), reply("answer")],
    "a foreign call id": [prompt("ask"), reply(tool(id="functions.read:0"))],
    "a call id that another vendor reuses": by_other_vendor([prompt("ask"), reply(tool()), reply(tool())]),
    "one failed request": [*turns(1), prompt("ask 2"), refusal()],
    "a login that expired": [*turns(1), *[prompt("ask"), refusal("log in again", 401)] * 2],
    "a reply that never began": [*turns(1), prompt("ask 2"), reply(finish=None) | {"parts": []}],
    "a part of a newer release": [prompt("ask"), reply({"type": "hologram"}, "answer")],
    "a bad image that a summary replaced": [prompt(image(b"<html>")), reply("answer"), *compaction("so far")],
    "a wide image for another vendor": by_other_vendor([prompt(image(png(9000))), reply("answer")]),
    "a compaction that failed": [*turns(1), compaction()[0], refusal("overloaded", 529) | {"summary": True}],
}


@pytest.mark.parametrize("messages", HEALED.values(), ids=HEALED)
def test_what_the_client_copes_with_is_not_reported_and_can_be_rescued(messages):
    assert findings(path := database(messages)) == []
    assert findings(rescued(path)[0]) == []


def test_a_summary_is_sent_before_the_turns_that_it_keeps():
    path = database([*turns(1, 2), *compaction("so far", tail=3), *turns(3)])
    assert said(path) == ["so far", "ask 2", "answer 2", "ask 3", "answer 3"]
    assert said(path, only="discarded") == ["ask 1", "answer 1"]


def test_an_error_is_not_sent_but_a_reply_that_the_user_stopped_is():
    failed = reply("half", error={"name": "APIError", "data": {"message": "cut"}})
    assert said(database([prompt("one"), failed, prompt("two"), reply("begun", error=ABORTED)])) == [
        "one",
        "two",
        "begun",
    ]


def test_messages_go_by_time_and_not_by_id():
    times = [{"time": {"created": START + step}} for step in (3, 4, 1, 2)]
    path = database([message | time for message, time in zip(turns(2, 1), times, strict=True)])
    assert (findings(path), said(path)) == ([], ["ask 1", "answer 1", "ask 2", "answer 2"])


@pytest.mark.parametrize("first_undone", [1, 3])
def test_an_undone_turn_is_no_loss_and_can_be_rescued(first_undone):
    path = database(turns(1, 2), revert=json.dumps({"messageID": message_id(first_undone)}))
    everything = ["ask 1", "answer 1", "ask 2", "answer 2"]
    assert (findings(path), said(path)) == ([], everything[: first_undone - 1])
    assert said(rescued(path, "--tip", message_id(4))[0]) == everything


def test_a_pruned_output_is_not_sent_but_is_exported():
    path = database(with_tool(tool("a long listing", time={"start": 1, "end": 2, "compacted": 3})))
    assert "a long listing" not in said(path) and "a long listing" in run("export", path).stdout


def test_sessions_are_found_by_id_by_title_and_by_what_was_typed():
    database(
        [prompt(text("Injected", synthetic=True), "Fix the ledger"), reply("ok")], title="New session - 2026-01-01"
    )
    database(turns(7), id=OTHER, title="Other work")
    assert {id: each["title"] for id, each in listed().items()} == {ID: "Fix the ledger", OTHER: "Other work"}
    assert list(listed("answer 7")) == [OTHER] and listed("injected") == {}
    assert said(OTHER[:10]) == said("other work") == ["ask 7", "answer 7"]
    assert [file["session"] for file in report("scan", OTHER)["files"]] == [OTHER]
    assert ID in run("show", data_folder() / "opencode.db").stderr


def test_a_subagent_is_scanned_and_exported_with_its_parent_but_not_listed():
    path = database(turns(1))
    database(turns(9), id=OTHER, parent_id=ID)
    assert list(listed()) == [ID] and len(report("scan", path)["files"]) == 2
    assert "answer 9" in run("export", path, "--subagents").stdout and "answer 9" not in run("export", path).stdout


def test_the_variables_move_the_store(monkeypatch):
    database(turns(1))
    database(turns(2), id=OTHER, path=data_folder() / "work.sqlite3")
    assert list(listed()) == [ID]
    monkeypatch.setenv("OPENCODE_DB", "work.sqlite3")
    assert (notes_of(OTHER), notes_of(ID)) == ([], ["other-folder"])


def test_a_session_of_another_project_id_has_a_note():
    write(".git/opencode", "abc")
    database(turns(1), project_id="abc")
    database(turns(2), id=OTHER, project_id="def")
    assert (notes_of(ID), notes_of(OTHER)) == ([], ["hidden-from-picker"])


def test_move_leaves_the_database_and_gives_the_export_and_the_import():
    old, before = os.path.abspath("gone"), database(turns(1), directory=os.path.abspath("gone")).read_bytes()
    tree(turns(2), id=OTHER, directory=old)
    left = {each["id"]: each for each in report("move", old, ".")["left"]}
    assert f"opencode export {ID} > " in left[ID]["reason"] and left[ID]["command"][:2] == ["opencode", "import"]
    assert run(*left[OTHER]["command"][1:]).exit_code == 0
    assert (data_folder() / "opencode.db").read_bytes() == before


def test_the_old_tree_is_an_error_only_once_a_database_has_passed_it_by():
    path = tree(turns(1))
    assert findings(path) == ["1 warning not-migrated no-fix"]
    database(turns(2), id=OTHER)
    assert findings(path) == ["1 error not-migrated no-fix"]
    database(turns(1, 3))
    assert findings(path) == [] and said(ID)[-1] == "answer 3"
    assert findings(tree(turns(4), id="ses_deleted0003")) == ["1 warning not-migrated no-fix"]


def test_an_empty_file_of_the_old_tree_costs_only_itself():
    path = tree(turns(1, 2))
    for emptied in (path, next(data_folder().glob(f"storage/message/*/{message_id(2)}.json"))):
        emptied.write_bytes(b"")
    assert "3 error unreadable-row no-fix" in findings(path)
    assert said(rescued(path)[0]) == ["ask 1", "answer 1", "ask 2", "answer 2"]


def test_an_export_that_was_cut_short_is_not_healthy():
    whole = Path(rescued(database(turns(1)))[0]).read_bytes()
    result = run("scan", write("cut.json", whole[:-40]))
    assert result.exit_code == 2 and "not a whole one" in result.stderr


def test_a_redacted_session_has_the_findings_and_none_of_the_text():
    path = database(with_tool(tool("secret output", time=None, input={"secretKey": "secret"})), title="secret title")
    assert run("redact", path, "--output", "copy.jsonl").exit_code == 0
    assert findings("copy.jsonl") == findings(path) == ["5 error invalid-record no-fix"]
    assert not any(word in Path("copy.jsonl").read_text("utf-8") for word in ("secret", "answer", ID, "work"))


def test_an_export_may_be_compressed():
    whole = Path(rescued(database(turns(1)))[0]).read_bytes()
    assert said(write("export.json.gz", gzip.compress(whole))) == ["ask 1", "answer 1"]
