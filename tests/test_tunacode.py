"""What is particular to TunaCode: what its loader refuses, its two generations, and a torn document."""

import hashlib
import json
from pathlib import Path

import pytest
from pi_rows import exported
from support import FIXTURES, Case, findings, report, run, write

HEALTHY = json.loads((FIXTURES / "healthy/tunacode.json").read_text("utf-8"))
OLD = json.loads(Case("old-format/tunacode").original)
ASK, REPLY = HEALTHY["messages"]
CALLS = {"role": "assistant", "content": [{"type": "tool_call", "id": id, "name": "ls"} for id in "ab"]}
FAILURE = {"role": "assistant", "content": [], "stop_reason": "error"}


def document(base=HEALTHY, **fields):
    return write("s.json", json.dumps(base | fields, indent=2))


def result(call):
    return {"role": "tool_result", "tool_call_id": call, "content": [{"type": "text", "text": "None"}]}


def found(path):
    return [finding.split(maxsplit=1)[1] for finding in findings(path)]


def test_tunacode_reports_tokens_cost_and_iterations():
    (file,) = report("scan", Case("empty-with-tokens/tunacode").copy())["files"]
    assert "61,000 tokens and $0.42 over at least 6 iterations" in file["findings"][0]["message"]


REFUSED = {
    "stop reason": {"messages": [ASK, REPLY | {"stop_reason": "end_turn"}]},
    "block type": {"messages": [ASK, REPLY | {"content": [*REPLY["content"], {"type": "audio", "data": "x"}]}]},
    "bare text": {"messages": [ASK | {"content": "Run the tests"}, REPLY]},
    "old message": {"messages": [OLD["messages"][0], REPLY]},
    "role": {"messages": [ASK, REPLY, {"role": "note", "content": "Later"}]},
    "usage": {"session_total_usage": {"input": 900, "output": 0}},
    "compaction": {"compaction": {"summary": "So far"}},
    "thoughts": {"thoughts": [1]},
}


@pytest.mark.parametrize("fields", REFUSED.values(), ids=REFUSED)
def test_what_the_loader_refuses_is_an_error_and_can_be_rescued(fields):
    path = document(**fields)
    assert (found(path), exported(path)) == (["error invalid-record no-fix"], [])
    new = report("rescue", path)["path"]
    assert (found(new), exported(new)) == ([], [each["text"] for each in report("export", path)["messages"]])
    assert "Run the tests" in exported(new)


def test_messages_that_are_null_are_refused():
    assert "error invalid-record no-fix" in found(document(messages=None))


def test_a_document_with_no_usage_is_refused():
    others = {key: value for key, value in HEALTHY.items() if key != "session_total_usage"}
    assert found(document(others)) == ["error invalid-record no-fix"]


def test_what_the_loader_forgives_is_no_finding():
    others = [
        {"thought": "Hm"},
        {"role": "system", "content": "Be brief"},
        REPLY | {"content": [None], "timestamp": "12"},
    ]
    assert found(document(messages=[ASK, REPLY, *others], compaction=None, thoughts=None)) == []


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ([result("b"), result("a"), REPLY], []),
        ([result("a")], ["error trailing-tool-call unsafe-fix"]),
        ([result("a"), ASK, REPLY], ["warning trailing-tool-call unsafe-fix"]),
        ([result("a"), ASK, REPLY, ASK, FAILURE], ["error trailing-tool-call unsafe-fix"]),
        ([result("a"), result("b"), result("c"), REPLY], ["warning unpaired-tool-call no-fix"]),
    ],
)
def test_an_unanswered_call_is_an_error_unless_the_provider_has_shown_that_it_copes(rest, expected):
    assert found(document(messages=[ASK, REPLY, ASK, CALLS, *rest])) == expected


def old_calls(*ids):
    parts = [{"part_kind": "tool-call", "tool_call_id": id, "tool_name": "ls", "args": '{"a":1}'} for id in ids]
    return {"kind": "response", "parts": parts}


def test_a_call_in_an_old_file_is_answered_in_the_old_form():
    path = document(OLD, messages=[*OLD["messages"], old_calls("a")])
    assert run("repair", "--unsafe", path).exit_code == 0
    (part,) = json.loads(path.read_text("utf-8"))["messages"][-1]["parts"]
    assert (part["part_kind"], part["tool_call_id"], found(path)) == ("tool-return", "a", ["warning old-format no-fix"])


def test_an_old_file_with_no_messages_has_nothing_to_lose():
    assert found(document(OLD, messages=[], session_total_usage={"prompt_tokens": 0})) == []


def test_rescue_converts_an_old_file():
    returns = [{"part_kind": "tool-return", "tool_call_id": id, "tool_name": "ls", "content": ["x"]} for id in "ab"]
    parts = [
        {"part_kind": "system-prompt", "content": "Be brief"},
        *returns,
        {"part_kind": "user-prompt", "content": "On"},
    ]
    path = document(OLD, messages=[*OLD["messages"], old_calls("a", "b"), {"kind": "request", "parts": parts}])
    new = Path(report("rescue", path)["path"])
    messages = json.loads(new.read_text("utf-8"))["messages"]
    assert [each["role"] for each in messages] == [
        "user",
        "assistant",
        "assistant",
        "tool_result",
        "tool_result",
        "user",
    ]
    assert (messages[2]["content"][0]["arguments"], found(new)) == ({"a": 1}, [])


def test_the_summary_of_a_compaction_is_sent_first():
    path = write("s.json", (FIXTURES / "healthy/tunacode-compacted.json").read_bytes())
    for each in (path, report("rescue", path)["path"]):
        assert exported(each)[:2] == ["The tests were run once.", "Run them again"]


def test_a_torn_document_gives_its_whole_messages_and_the_text_at_the_tear():
    whole = document(messages=[ASK, REPLY, ASK, CALLS, result("a") | {"content": [{"text": 'Say "hi" \u00e9 more'}]}])
    path = write(whole, torn := whole.read_bytes().partition(b"e9 more")[0])
    last = report("export", path)["messages"][-1]
    assert (last["role"], last["text"], last["source"]) == ("tool", 'Say "hi" ', "torn document")
    assert (run("repair", "--unsafe", path).exit_code, path.read_bytes()) == (1, torn)
    assert exported(report("rescue", "--unsafe", path)["path"])[:3] == ["Run the tests", "They pass.", "Run the tests"]


def test_rescue_files_a_moved_session_under_its_repository(scratch_home):
    Path("shop/.git").mkdir(parents=True)
    Path("shop/cart").mkdir()
    write(scratch_home / ".local/share/tunacode/sessions/s.json", json.dumps(HEALTHY))
    done = report("rescue", "a41", "--project", "shop/cart")
    digest = hashlib.sha256(str(Path("shop").resolve()).encode()).hexdigest()
    assert Path(done["path"]).name == f"{digest[:16]}_{done['session']}.json"
    assert [each["id"] for each in report("list", "the tests", "--project", "shop")["sessions"]] == [done["session"]]
