"""What `verify` reports, and how it sets up each agent's client. A stand-in program takes the client's place."""

import json
import os
import re
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
import rollouts
from homes import broken, chat, save
from stand_ins import StandIn, messages_of, turn
from support import FIXTURES, ROOT, run, write

from transcript_doctor import read


def verified(path, client, code):
    result = run("verify", path, "--program", client.path, "--format", "json")
    assert result.exit_code == code, result.output
    return json.loads(result.stdout)


def test_a_whole_session_exits_0():
    made = chat()
    path, client = save(made), StandIn(turn(*messages_of(made.rows)), chunked=True)
    document = verified(made.session[:8], client, 0)
    counts = {"intended": 4, "loaded": 4, "missing": [], "as_modelled": True}
    assert document == {"version": 1, "client": "Claude Code", "release": "2.1.358", **counts}
    jsonschema.validate(document, json.loads((ROOT / "rules/schemas/report.json").read_text("utf-8")))
    (copy,) = (text for name, text in client.seen["files"].items() if name.endswith(f"/{made.session}.jsonl"))
    assert copy.encode("latin-1") == path.read_bytes() and made.session in client.seen["arguments"]


def test_missing_lines_are_named():
    made = broken()
    result = run("verify", save(made), "--program", StandIn(turn(*messages_of(made.rows[4:]))).path)
    assert result.exit_code == 1 and "loads 2 of 6 messages" in result.stdout and "Missing: lines 1-4" in result.stdout
    assert "transcript-doctor show" in result.stdout and "redact" not in result.stdout


def test_a_client_that_loads_less_than_the_model_is_reported():
    made = chat()
    result = run("verify", save(made), "--program", StandIn(turn(*messages_of(made.rows[2:]))).path)
    assert result.exit_code == 1 and "Only our model loads lines 1-2." in result.stdout
    assert "transcript-doctor redact" in result.stdout


def test_a_client_that_loads_more_than_the_model_passes_and_is_reported():
    made = broken()
    document = verified(save(made), StandIn(turn(*messages_of(made.rows)), release="9.0.0"), 0)
    assert (document["release"], document["loaded"], document["as_modelled"]) == ("9.0.0", 6, False)


def test_the_model_is_that_of_the_release_that_answered():
    path = FIXTURES / "progress-tip/stale-parent/input.jsonl"
    request = turn(*messages_of(map(json.loads, path.read_bytes().splitlines())))
    assert verified(path, StandIn(request, release="2.1.358"), 0)["as_modelled"]
    assert not verified(path, StandIn(request, release="2.1.81"), 0)["as_modelled"]


def test_a_call_that_our_rules_know_to_be_dropped_is_missing_as_modelled():
    path = FIXTURES / "repeated-tool-id/later-turn/input.jsonl"
    sent = messages_of(map(json.loads, path.read_bytes().splitlines()))
    document = verified(path, StandIn(turn(*sent[:9], *sent[11:])), 1)
    assert (document["missing"], document["as_modelled"]) == ([10, 11], True)
    assert not verified(path, StandIn(turn(*sent[:9])), 1)["as_modelled"]


def test_a_session_that_loads_whole_but_would_be_refused_says_so():
    path = FIXTURES / "repeated-tool-id/later-turn/input.jsonl"
    client = StandIn(turn(*messages_of(map(json.loads, path.read_bytes().splitlines()))), release="2.1.81")
    result = run("verify", path, "--program", client.path)
    assert result.exit_code == 0 and "the real API may refuse it" in result.stdout


def test_a_session_without_messages_is_no_pass():
    result = run("verify", FIXTURES / "healthy/metadata-only.jsonl", "--program", StandIn(turn()).path)
    assert result.exit_code == 2 and "holds no message" in result.stderr


def test_a_request_for_a_title_is_not_taken_for_the_turn():
    made, title = chat(), {"messages": [{"role": "user", "content": "Give this a title: PROMPT"}]}
    assert verified(save(made), StandIn(title, turn(*messages_of(made.rows))), 0)["loaded"] == 4
    assert run("verify", save(made), "--program", StandIn(title).path).exit_code == 2


def test_the_client_is_found_on_the_path(monkeypatch):
    path = save(made := chat())
    assert "`claude` is not on the PATH" in run("verify", path).stderr
    client = StandIn(turn(*messages_of(made.rows)), name="claude")
    monkeypatch.setenv("PATH", str(client.path.parent), prepend=os.pathsep)
    assert run("verify", path).exit_code == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [("tunacode.json", "not supported"), ("openclaw-leaf.jsonl", "not supported"), ("subagent.jsonl", "subagent")],
)
def test_what_cannot_be_tried_is_refused(name, message):
    client = StandIn(turn())
    result = run("verify", FIXTURES / "healthy" / name, "--program", client.path)
    assert result.exit_code == 2 and message in result.stderr and not client.has_run


@pytest.mark.parametrize(("program", "message"), [("nowhere", "no such program"), ("notes.txt", "cannot be started")])
def test_a_program_that_cannot_run_is_named(program, message):
    write("notes.txt", "no program")
    result = run("verify", save(chat()), "--program", program)
    assert result.exit_code == 2 and message in result.stderr


def test_claude_code_is_kept_out_of_the_users_worktree():
    made = chat()
    made.rows.append({"type": "worktree-state", "worktreeSession": {"worktreePath": os.getcwd()}})
    path, client = save(made), StandIn(turn(*messages_of(made.rows)))
    verified(path, client, 0)
    (copy,) = (text for name, text in client.seen["files"].items() if name.endswith(".jsonl"))
    assert "worktree-state" not in copy and len(copy) == path.stat().st_size


@pytest.mark.parametrize(
    ("agent", "place"),
    [
        ("pi", r"\.pi/agent/sessions/copy\.jsonl"),
        ("qwen", r"\.qwen/projects/[\w-]+-project/chats/[\w-]{36}\.jsonl"),
        ("gemini", r"\.gemini/tmp/project/chats/session-.*\.jsonl"),
        ("copilot", r"\.copilot/session-state/[\w-]{36}/events\.jsonl"),
    ],
)
def test_each_client_gets_its_copy_and_has_its_request_read(agent, place):
    path = FIXTURES / f"healthy/{agent}.jsonl"
    text = next(message.text for message in read(path) if message.role == "user" and message.status == "resumed")
    request = turn({"role": "user", "content": text})
    if agent == "gemini":
        request["contents"] = [{"role": "user", "parts": [{"text": each["content"]}]} for each in request["messages"]]
        del request["messages"]
    client = StandIn(request, release="1.0.0")
    assert verified(path, client, 1)["loaded"] == 1
    (copy,) = (text for name, text in client.seen["files"].items() if re.fullmatch(place, name))
    folders = {json.loads(folder) for folder in re.findall(r'"cwd": ?("[^"]*")', copy)}
    assert folders == (set() if agent == "gemini" else {client.seen["folder"]})


@pytest.mark.parametrize(("stop", "missing"), [("aborted", []), ("stop", [3])])
def test_pi_may_leave_out_only_a_reply_that_was_interrupted(stop, missing):
    header = {"type": "session", "version": 3, "id": rollouts.THREAD, "timestamp": rollouts.TIME, "cwd": "/shop"}
    prompt = {"role": "user", "content": "Fix it", "timestamp": 1}
    reply = {"role": "assistant", "content": [{"type": "text", "text": "First I"}], "stopReason": stop}
    rows = [
        {"type": "message", "id": id, "parentId": parent, "timestamp": rollouts.TIME, "message": message}
        for id, parent, message in (("a1", None, prompt), ("b2", "a1", reply))
    ]
    path = write("s.jsonl", b"".join(rollouts.lines(header, *rows)))
    assert verified(path, StandIn(turn(prompt)), len(missing))["missing"] == missing


def codex_sending(*rows):
    items = [row["payload"] for row in (*rows, rollouts.user("PROMPT")) if row["type"] == "response_item"]
    return StandIn({"tools": [{}], "input": items}, release="0.177.4")


def test_a_codex_fork_is_copied_with_its_base_and_no_other_thread():
    first, second = rollouts.turn(1, *rollouts.call()), rollouts.turn(2)
    rollouts.save(base := rollouts.paginated(*first))
    rollouts.save(rollouts.paginated(*first, id=rollouts.SEGMENT), rollouts.SEGMENT)
    fork, client = rollouts.save(rollouts.fork(base, *second), rollouts.FORK), codex_sending(*first, *second)
    assert verified(fork, client, 0)["loaded"] == 6
    copied = sorted(name[-42:-6] for name in client.seen["files"] if "/sessions/2026/03/22/" in name)
    assert copied == [rollouts.THREAD, rollouts.FORK] and client.seen["folder"] in client.seen["arguments"]


def test_codexs_provider_becomes_the_mock():
    rows = rollouts.turn(1)
    client = codex_sending(*rows)
    verified(rollouts.save(rollouts.paginated(*rows, model_provider='the "gateway" 😀')), client, 0)
    settings = tomllib.loads(client.seen["files"][".codex/config.toml"].encode("latin-1").decode())
    assert settings["model_providers"][settings["model_provider"]]["base_url"].startswith("http://127.0.0.1:")


def test_a_provider_that_cannot_be_redirected_is_refused():
    path, client = rollouts.save(rollouts.paginated(*rollouts.turn(1), model_provider="amazon-bedrock")), StandIn()
    assert "not supported" in run("verify", path, "--program", client.path).stderr and not client.has_run


@pytest.mark.parametrize("is_stale", [False, True])
def test_codexs_index_is_copied_for_one_thread_and_leads_nowhere_else(is_stale):
    path = rollouts.save(rollouts.paginated(*rollouts.turn(1))).absolute()
    rollouts.set_index(Path("moved", path.name).absolute() if is_stale else path)
    rollouts.set_index("another", rollouts.FORK)
    with closing(sqlite3.connect("codex/state_5.sqlite")) as index, index:
        index.execute("CREATE TABLE enrollments (token)")
        index.execute("INSERT INTO enrollments VALUES ('a-credential')")
    run("verify", path, "--program", (client := StandIn()).path)
    seen = client.seen
    data = seen["files"][".codex/state_5.sqlite"]
    assert "a-credential" not in data
    with closing(sqlite3.connect(write("copy.sqlite", data.encode("latin-1")))) as copy:
        ((named,),) = copy.execute("SELECT rollout_path FROM threads")
    inside = Path(named).relative_to(seen["environment"]["HOME"]).as_posix()
    assert (inside in seen["files"]) != is_stale
