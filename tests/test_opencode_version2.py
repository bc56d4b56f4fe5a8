"""The tables of OpenCode 2, alone and beside those of version 1."""

import json

import pytest
from opencode_stores import (
    ID,
    START,
    compaction,
    database,
    database_2,
    message_id,
    png,
    reply_2,
    rescued,
    said,
    sql,
    tool,
    tree,
    turns,
    turns_2,
    user_2,
    with_tool,
)
from support import findings, report

LATER = START + 90_000_000


def compaction_2(summary, **metadata):
    return {"type": "compaction", "status": "completed", "reason": "auto", "summary": summary, "metadata": metadata}


def notes(*session):
    return " ".join(note["message"] for note in report("show", *session)["notes"])


@pytest.mark.parametrize("newer", [1, 2])
def test_the_newer_copy_is_read_and_the_other_can_be_named(newer):
    times = {generation: {"time_updated": LATER} if generation == newer else {} for generation in (1, 2)}
    database(turns(0, 1), **times[1])
    path, older = database_2(turns_2(0, 2), **times[2]), 3 - newer
    assert findings(path) == [] and said(ID)[-1] == f"answer {newer}"
    assert f"version {older}'s is older" in notes(ID) and f"{ID}@v{older}" in notes(ID)
    assert said(ID, "--session", f"{ID}@v{older}")[-1] == f"answer {older}"
    assert f"version {newer}'s is newer" in notes(path, "--session", f"{ID}@v{older}")


def test_copies_that_have_not_parted_need_no_note():
    database(turns(1))
    assert notes(path := database_2(turns_2(1))) == "" and report("rescue", path)["import"][1:3] == [
        "session",
        "import",
    ]


def test_a_turn_that_the_copy_refused_comes_back_but_an_undone_one_does_not():
    messages = turns(1, 2, 3)
    messages[0]["agent"] = None
    database(messages)
    path = database_2(turns_2(2), first=3)
    assert said(path, only="lost") == ["ask 1", "answer 1"]
    assert said(rescued(path)[0]) == ["ask 1", "answer 1", "ask 2", "answer 2"]


def test_an_unreadable_row_is_taken_from_version_1():
    database(turns(1))
    sql(path := database_2(turns_2(1)), "UPDATE session_message SET data = '{' WHERE seq = 2")
    assert findings(path) == ["3 error unreadable-row no-fix"] and said(rescued(path)[0]) == ["ask 1", "answer 1"]


def test_its_document_has_its_own_form_and_keeps_the_tail():
    path = database_2([*turns_2(1, 2), compaction_2("so far", keepID=message_id(3)), *turns_2(3)])
    new_path, document = rescued(path)
    first, *_, last = document["messages"]
    assert said(new_path) == said(path) == ["so far", "ask 2", "answer 2", "ask 3", "answer 3"]
    assert document["messages"][2]["metadata"] == {"keepID": first["id"]} and first["id"] != message_id(3)
    assert "completed" in last["time"] and {"cost", "tokens", "location"} <= document["info"].keys()


def test_an_empty_summary_is_a_loss_and_a_future_date_is_not():
    assert findings(database_2([*turns_2(1), compaction_2(""), *turns_2(2)])) == ["4 error empty-summary no-fix"]
    path = database_2([user_2("ask", time={"created": 7e12}), reply_2("answer")], id="ses_later0002")
    assert report("scan", "ses_later0002")["files"][0]["findings"] == [] and path.exists()


def test_media_and_content_in_their_own_tables_are_put_together():
    files = [{"mime": "image/png", "source": {"type": "inline"}, "uri": f"media:{name}"} for name in ("kept", "gone")]
    path = database_2([user_2("ask", files=files), reply_2()])
    sql(path, "INSERT INTO blob VALUES ('kept', ?)", png())
    sql(path, "INSERT INTO session_part VALUES (?, ?, 0, ?)", message_id(2), ID, '{"type": "text", "text": "begun"}')
    ask, answer = rescued(path)[1]["messages"]
    assert [file["data"][:5] for file in ask["files"]] == ["iVBOR"] and "media unavailable" in ask["text"]
    assert answer["content"] == [{"type": "text", "text": "begun"}]


def test_a_session_of_the_old_tree_is_written_for_the_version_in_use():
    path = tree([*turns(0), *with_tool(tool()), *compaction("so far", tail=5), *turns(3)])
    in_old_form = said(rescued(path)[0])
    database_2(turns_2(9), id="ses_other0002")
    new_path, document = rescued(path)
    assert said(new_path) == in_old_form and '"parts"' not in json.dumps(document)


def test_a_damaged_page_in_the_older_copy_does_no_harm():
    path = database(turns(1))
    database_2(turns_2(1), title=None, time_updated=LATER)
    ((page,),) = sql(path, "SELECT rootpage FROM sqlite_master WHERE name = 'session'")
    data = path.read_bytes()
    path.write_bytes(data[: (page - 1) * 4096] + bytes(4096) + data[page * 4096 :])
    assert findings(path) == [] and [each["title"] for each in report("list")["sessions"]] == ["ask 1"]
