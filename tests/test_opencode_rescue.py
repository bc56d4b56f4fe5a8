"""The document that `rescue` writes for OpenCode's import."""

import json
import random
import re
import time

import pytest
from opencode_stores import (
    ID,
    compaction,
    database,
    database_2,
    image,
    prompt,
    reply,
    reply_2,
    rescued,
    said,
    sql,
    thinking,
    tool,
    turns,
    user_2,
    with_tool,
)
from support import findings, report, run


def parts_in(document):
    return [part for message in document["messages"] for part in message["parts"]]


def test_every_id_is_new_and_every_reference_follows():
    path = database([*turns(1), *with_tool(tool(attachments=[image()])), *compaction("so far", tail=5), *turns(3)])
    before, (new_path, document) = path.read_bytes(), rescued(path)
    assert said(new_path) == said(path) and path.read_bytes() == before
    assert not re.search(rf"{ID}|(?:msg|prt)_\d{{4}}0001", json.dumps(document))
    messages, parts = [message["info"] for message in document["messages"]], parts_in(document)
    for rows in (messages, parts):
        assert [row["id"] for row in rows] == sorted({row["id"] for row in rows})
        assert {row["sessionID"] for row in rows} == {document["info"]["id"]}
    prompts = [message["id"] for message in messages if message["role"] == "user"]
    assert [each["parentID"] for each in messages if "parentID" in each] == [prompts[0], *prompts]
    assert [part["tail_start_id"] for part in parts if part["type"] == "compaction"] == prompts[:1]


def test_it_prints_the_import_and_the_resume_with_their_folder():
    done = report("rescue", path := database(turns(1)))
    assert (done["import"], done["resume"]) == (
        ["opencode", "import", done["path"]],
        ["opencode", "--session", done["session"]],
    )
    assert re.search(r"work.*opencode import .*opencode --session", run("rescue", path).stdout, re.DOTALL)


def test_permissions_come_along():
    rules = [{"permission": "bash", "pattern": "*", "action": "deny"}]
    assert rescued(database(turns(1), permission=json.dumps(rules)))[1]["info"]["permission"] == rules


def test_a_turn_from_the_future_keeps_its_place():
    messages = turns(1, 2, 3)
    for at in (2, 3):
        messages[at]["time"] = {"created": 7_000_000_000_000 + at}
    path, document = rescued(database(messages))
    assert said(path) == ["ask 1", "answer 1", "ask 2", "answer 2", "ask 3", "answer 3"]
    assert max(each["info"]["time"]["created"] for each in document["messages"]) < time.time() * 1000


def test_a_clock_that_is_a_little_ahead_is_no_fault():
    assert findings(database([prompt("ask") | {"time": {"created": int(time.time() + 60) * 1000}}])) == []


def test_an_empty_summary_gives_way_to_the_one_before_it():
    path = database([*turns(1), *compaction("so far"), *turns(2, 3), *compaction(thinking("hm"), tail=7)])
    assert said(path, only="lost") == ["so far", "ask 2", "answer 2"]
    assert said(rescued(path)[0]) == ["so far", "ask 2", "answer 2", "ask 3", "answer 3"]


def test_a_dangling_tail_becomes_the_last_turn_before_the_compaction():
    path, _ = rescued(database([*turns(1, 2), *compaction("so far", tail=99), *turns(3)]))
    assert (findings(path), said(path)) == ([], ["so far", "ask 2", "answer 2", "ask 3", "answer 3"])


@pytest.mark.parametrize(
    ("stored", "sent"), [('{"path": "a"}', {"path": "a"}), ("ls -l", {"input": "ls -l"}), ("", {})]
)
def test_arguments_that_are_a_string_become_an_object(stored, sent):
    assert findings(path := database(with_tool(tool(input=stored)))) == ["5 error invalid-record no-fix"]
    assert [part["state"]["input"] for part in parts_in(rescued(path)[1]) if part["type"] == "tool"] == [sent]


def test_blank_text_and_a_repeated_call_id_do_not_come_along():
    path, document = rescued(database([prompt("ask"), reply("\n", tool()), reply(tool()), reply("answer")]))
    assert findings(path) == [] and len({part["callID"] for part in parts_in(document) if "callID" in part}) == 2


def test_only_unsafe_replaces_a_bad_image_and_the_good_one_stays():
    path = database([prompt("ask", image(b"?")), reply(tool(attachments=[image(b"<html>"), image()]))])
    assert run("rescue", path).exit_code == 2 and "--unsafe" in report("show", path)["next"]
    (state,) = (part["state"] for part in parts_in(rescued(path, "--unsafe")[1]) if part["type"] == "tool")
    assert [file["url"] for file in state["attachments"]] == [image()["url"]] and "was removed" in state["output"]


def test_an_image_gets_its_true_type():
    path = database(with_tool(tool(attachments=[image() | {"mime": "image/jpeg"}])))
    assert findings(path) == ["5 error unreadable-media no-fix"] and findings(rescued(path)[0]) == []


def test_text_only_and_before():
    path = database([*with_tool(tool("a listing")), *turns(3)])
    assert {part["type"] for part in parts_in(rescued(path, "--text-only")[1])} == {"text"}
    assert said(rescued(path, "--before", 4)[0]) == ["ask 1", "answer 1"]


@pytest.mark.parametrize("generation", [1, 2])
def test_fit_cuts_outputs_and_images_to_the_budget(generation):
    large, picture = "word " * 20_000, image(b"\x89PNG" + bytes(9000))
    if generation == 1:
        path = database([prompt("ask", picture), reply(tool(large, attachments=[picture])), reply("done"), *turns(2)])
    else:
        file = {"mime": "image/png", "source": {"type": "inline"}, "data": picture["url"].partition(",")[2]}
        state = {"status": "completed", "input": {}, "content": [{"type": "text", "text": large}]}
        call = {"type": "tool", "id": "c", "name": "read", "state": state, "time": {"created": 1}}
        path = database_2([user_2("ask", files=[file]), reply_2(call), user_2("ask 2"), reply_2("answer 2")])
    new_path, document = rescued(path, "--fit", "1000")
    assert report("show", new_path)["tokens"] <= 1000 and said(new_path)[-1] == "answer 2"
    assert "AAAA" not in json.dumps(document)


def places_in(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places_in(inner)


def test_a_field_of_any_type_gives_a_sound_document_that_keeps_the_other_turns():
    call = tool(attachments=[image()])
    path = database([*turns(1), prompt("ask 2", image()), reply(thinking("hm"), call), *turns(3)], logged=False)
    chance = random.Random(1)
    query = "SELECT '{0}', id, data FROM {0} WHERE substr(id, 5, 4) IN ('0003', '0004')"
    rows = [row for table in ("message", "part") for row in sql(path, query.format(table))]
    for table, id, data in chance.choices(rows, k=25):
        holder, key = chance.choice(list(places_in(changed := json.loads(data))))
        holder[key] = chance.choice([None, -1, 1.5, "x", [], [1], {}, {"a": []}, True])
        sql(path, f"UPDATE {table} SET data = ? WHERE id = ?", json.dumps(changed), id)
        result = run("rescue", path, "--unsafe", "--format", "json")
        assert result.exit_code == 0, (changed, result.stderr)
        assert {"ask 1", "answer 3"} <= set(said(json.loads(result.stdout)["path"]))
        sql(path, f"UPDATE {table} SET data = ? WHERE id = ?", data, id)
