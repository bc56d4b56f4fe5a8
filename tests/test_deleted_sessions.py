"""A session whose file is gone: `list` finds it, `show` says what survives, and `export` gives that with its source."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import rollouts
from chats import PROJECT, SESSION, Codex, Copilot, Gemini, Qwen
from conversations import dumps
from homes import broken, chat, config, markers, notes, remember, save
from support import report, run, write


def listed(*words):
    return {each["id"]: each["notes"] for each in report("list", *words)["sessions"]}


def survivors(id):
    (note,) = report("show", id)["notes"]
    return note["message"]


def texts(id, *flags):
    document = report("export", id, *flags)
    messages = [*document["messages"], *(each for part in document.get("subagents", ()) for each in part["messages"])]
    return [(each["text"], each["source"]) for each in messages]


def table(path, name, **columns):
    """Add a table, given the values of each column."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
        rows = zip(*columns.values(), strict=True)
        database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", rows)


def subagent_of(made, name):
    subagent = chat(turns=1)
    return markers(save(subagent, name=name, isSidechain=True, agentId="a1", sessionId=made.session))


def test_all_that_claude_code_leaves_is_gathered():
    path = save(made := chat())
    remember(made, "Fix the coupon", "/clear")
    said = subagent_of(made, f"{made.session}/subagents/agent-a1.jsonl") + subagent_of(made, "agent-old.jsonl")
    write(path.with_suffix("") / "tool-results/r1.txt", "long output")
    write(path.with_suffix("") / "tool-results/page.png", b"\x89PNG\xff")
    assert listed() == {made.session: []}
    path.unlink()
    assert listed("coupon") == {made.session: ["deleted"]}
    assert all(part in survivors(made.session) for part in ("1 prompt in history.jsonl", "2 subagent", "2 files"))
    found = texts(made.session)
    assert {("Fix the coupon", "history.jsonl"), ("long output", "r1.txt")} <= set(found)
    assert [source for text, source in found if text in said] == ["subagent transcript"] * 4
    assert texts(made.session, "--only", "resumed") == []
    assert "no whole copy" in run("rescue", made.session).stderr


def test_a_side_folder_alone_gives_the_title_and_the_project():
    made = chat()
    subagent_of(made, f"{made.session}/subagents/agent-a1.jsonl")
    (session,) = report("list", "--project", ".")["sessions"]
    assert (session["id"], session["notes"], bool(session["title"])) == (made.session, ["deleted"], True)


def test_an_empty_side_folder_and_a_subagent_of_a_session_that_was_never_saved_are_no_sessions():
    path = save(made := chat())
    (path.parent / SESSION / "subagents").mkdir(parents=True)
    subagent_of(chat(), "agent-warmup.jsonl")
    assert list(listed()) == [made.session]


def test_a_session_that_lies_in_another_folder_is_not_deleted():
    remember(made := chat(), "Fix the coupon")
    save(made, project="/elsewhere")
    assert "deleted" not in listed()[made.session]


def test_the_history_of_a_replaced_folder_is_read_too(monkeypatch):
    remember(made := chat(), "Fix the coupon")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path("work").absolute()))
    assert texts(made.session) == [("Fix the coupon", "history.jsonl")]


def test_our_backup_comes_back_whole_and_keeps_its_subagents():
    path = save(made := broken())
    said = subagent_of(made, f"{made.session}/subagents/agent-a1.jsonl")
    run("repair", path)
    whole = markers(path)
    path.unlink()
    assert listed() == {made.session: ["deleted"]}
    assert set(said) <= {text for text, _ in texts(made.session, "--subagents")}
    new = Path(report("rescue", made.session)["path"])
    assert (new.parent, markers(new), notes(new)) == (path.parent, whole, set())


def test_codex_keeps_prompts_and_replies_in_its_history_view():
    path, home = Codex().turn().save(Path.home()), Path.home() / ".codex"
    write(home / "history.jsonl", dumps({"session_id": SESSION, "ts": 1, "text": "Fire the kiln"}))
    facts = {"rollout_path": [str(path)], "model_provider": ["openai"], "updated_at": [2], "source": ["cli"]}
    table(home / "state_5.sqlite", "threads", id=[SESSION], cwd=[PROJECT], title=["Kiln"], **facts)
    items = [{"type": "userMessage", "content": [{"text": "Fire the kiln"}]}, {"type": "agentMessage", "text": "Lit"}]
    rows = {"thread_id": [SESSION] * 3, "rollout_ordinal": [1, 2, 3], "item_json": [*map(json.dumps, items), "{"]}
    table(home / "thread_history_1.sqlite", "thread_items", **rows)
    source = {"subagent": {"thread_spawn": {"parent_thread_id": SESSION}}}
    rollouts.save(rollouts.legacy(rollouts.user("Find clay"), source=source), home=home)
    assert "deleted" not in listed()[SESSION] and len(listed()) == 1
    path.unlink()
    (session,) = report("list", "fire")["sessions"]
    assert [session[key] for key in ("path", "title", "project", "notes")] == [str(path), "Kiln", PROJECT, ["deleted"]]
    view = [("Fire the kiln", "history view"), ("Lit", "history view")]
    assert texts(SESSION) == [*view, ("Find clay", "subagent transcript")]


@pytest.mark.parametrize(
    ("kind", "log", "subagent"),
    [
        (Gemini, ".gemini/tmp/kiln/logs.json", f".gemini/tmp/kiln/chats/{SESSION}/subagent.jsonl"),
        (Qwen, ".qwen/tmp/0a1b/logs.json", f".qwen/projects/-home-ada-kiln/subagents/{SESSION}/agent-1.jsonl"),
    ],
)
def test_gemini_and_qwen_code_keep_a_log_of_prompts(kind, log, subagent):
    path = kind().turn().save(Path.home())
    entries = [{"sessionId": SESSION, "type": "user", "message": text} for text in ("Fire the kiln", "/quit")]
    write(Path.home() / log, json.dumps([*entries, 7, {"sessionId": "../x", "type": "user", "message": "No"}]))
    write(Path.home() / subagent, path.read_bytes())
    assert "deleted" not in listed()[SESSION]
    path.unlink()
    assert listed("fire") == {SESSION: ["deleted"]} == listed()
    assert [text for text, _ in texts(SESSION)] == ["Fire the kiln", "U01-word", "A02-word"]


def test_a_prompt_that_gemini_logged_under_the_id_from_before_a_resume_is_no_deleted_session():
    Gemini().turn().save(Path.home())
    entry = {"sessionId": rollouts.THREAD, "type": "user", "message": "U01-word", "timestamp": "2026-03-01T09:01:00Z"}
    log = write(Path.home() / ".gemini/tmp/kiln/logs.json", json.dumps([entry]))
    assert list(listed()) == [SESSION]
    write(log, json.dumps([entry, entry | {"message": "Never saved"}]))
    assert texts(rollouts.THREAD) == [("Never saved", "logs.json")]


def test_copilot_keeps_turns_in_its_index_and_a_plan_in_the_folder():
    path = Copilot().turn().save(Path.home())
    write(path.with_name("checkpoints") / "index.md", "# Checkpoints")
    path.unlink()
    assert listed() == {}
    write(path.with_name("plan.md"), "Glaze first")
    index = Path.home() / ".copilot/session-store.db"
    table(index, "sessions", id=[SESSION], cwd=[PROJECT])
    turn = {"user_message": ["Fire the kiln"], "assistant_response": ["Lit"], "timestamp": [None]}
    table(index, "turns", session_id=[SESSION], turn_index=[0], **turn)
    assert listed("fire") == {SESSION: ["deleted"]}
    assert [text for text, _ in texts(SESSION)] == ["Fire the kiln", "Lit", "Glaze first"]


def test_copilots_own_backup_comes_back_as_a_session():
    path = Copilot().turn().save(Path.home())
    write(f"{path}.backup-before-recovery-1772355600000", path.read_bytes())
    assert [each["path"] for each in report("list")["sessions"]] == [str(path)]
    path.unlink()
    assert "archived" in listed()[SESSION]
    assert [text for text, _ in texts(report("rescue", SESSION)["path"])] == ["U01-word", "A02-word"]


@pytest.mark.parametrize("content", [b"", b"\0" * 99, b'[{"sessionId": 1}, null]\n{"display": 3, "ts": "x"}\n'])
def test_damaged_histories_and_databases_cost_nothing(content):
    made = chat()
    save(made)
    names = ".codex/history.jsonl .codex/state_5.sqlite .copilot/session-store.db .gemini/tmp/a/logs.json"
    for name in (*names.split(), ".qwen/tmp/a/logs.json", config() / "history.jsonl"):
        write(Path.home() / name, content)
    assert listed() == {made.session: []}
