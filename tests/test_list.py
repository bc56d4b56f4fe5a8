"""The health, the filters and the word search of `list`."""

import re

import pytest
from homes import broken, chat, exchange, remember, save
from support import FIXTURES, ROOT, report, run

from transcript_doctor import read
from transcript_doctor.adapter.home import NOTE_IDS
from transcript_doctor.checking import batches


def listed(*flags):
    return {session["id"]: session for session in report("list", *flags)["sessions"]}


def said(*turns):
    """A saved session in which the user and the model say these texts in turn, after an opening turn."""
    made = chat(turns=1)
    for prompt, reply in zip(turns[::2], turns[1::2], strict=True):
        made.user(prompt), made.say(reply)
    save(made)
    return made.session


def test_each_session_has_the_health_that_a_scan_gives():
    well, ill, gone = chat(1), broken(2), chat(3)
    save(well), save(ill), remember(gone, "a prompt")
    health = {id: session["health"] for id, session in listed().items()}
    assert health == {well.session: "healthy", ill.session: "damaged", gone.session: "warnings"}
    assert list(listed("--damaged")) == list(listed("--damaged", "--limit", "1")) == [ill.session]
    table = run("list").stdout
    assert re.findall("healthy|damaged|deleted", table) == ["healthy", "damaged", "deleted"]
    assert f"show {ill.session[:8]}" in table
    run("repair", ill.session)
    assert run("list", "--damaged").stdout == "No damaged session found.\n"


def test_a_table_scans_only_the_sessions_that_it_shows(monkeypatch):
    newest, _ = save(chat(1)), save(chat(2))
    scanned = []
    monkeypatch.setattr(batches, "scan_files", lambda _, paths, **__: scanned.extend(paths) or iter(()))
    assert "healthy" not in run("list", "--limit", "1").stdout and scanned == [str(newest)]


def test_a_session_whose_scan_fails_is_not_healthy(monkeypatch):
    save(chat())
    monkeypatch.setattr("transcript_doctor.analysis.loss.Analysis.__init__", lambda *_: {}["oops"])
    done = run("list")
    assert done.exit_code == 2 and "damaged" in done.stdout and "internal error" in done.stderr


def test_note_selects_sessions_also_by_what_only_the_whole_history_shows():
    old, rewound = chat(28), chat(1, turns=1)
    fork = rewound.tip
    exchange(rewound)
    rewound.tip = fork
    exchange(rewound)
    save(old), save(rewound), save(chat(2))
    assert list(listed("--note", "expires-soon")) == [old.session]
    assert list(listed("--note", "other-branch")) == [rewound.session]
    assert listed("--note", "compacted") == {} and run("list", "--note", "expired").exit_code == 2


def test_every_note_can_be_asked_for():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "transcript_doctor").rglob("*.py"))
    assert set(re.findall(r'\bNote\(\s*"([a-z-]+)"', source)) <= set(NOTE_IDS)
    notes = (ROOT / "docs/reference.md").read_text("utf-8").partition("## Notes")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"^\| `([a-z-]+)`", notes, re.MULTILINE)) == sorted(NOTE_IDS)


def test_words_match_in_any_order_and_across_messages_but_not_in_the_clients_text():
    both = said("move the Loyalty points", "They go to a ledger now.")
    said("loyalty only\n<system-reminder>ledger</system-reminder>", "Fine.")
    assert list(listed("LEDGER", "loyalty")) == list(listed("ledger loyalty")) == [both]
    assert listed("ledger", "zebra") == {} and len(listed("loyalty")) == 2


def test_the_match_is_the_place_where_the_words_stand_together():
    filler = "Straße und Maße, " * 30
    id = said("the total", "what is wrong?", f"{filler}the cart total is wrong again {filler}", "Fixed.")
    match = listed("total is wrong")[id]["match"]
    assert match.startswith("...") and match.endswith("...") and "total is wrong" in match[:45] and len(match) < 170
    assert "total is wrong" in run("list", "total is wrong").stdout and "match" not in listed()[id]


def test_show_opens_what_list_finds_but_not_for_a_mistyped_id_or_path():
    id = said("why?", "The culprit is in 0b0e6e1c and notes.jsonl.")
    said("the other culprit", "Yes.")
    assert id in report("show", "notes culprit")["path"] and list(listed("notes culprit")) == [id]
    assert "matches 2 sessions" in run("show", "culprit").stderr
    assert run("show", "0b0e6e1c").exit_code == run("show", "notes.jsonl").exit_code == 2


@pytest.mark.parametrize("path", sorted((FIXTURES / "healthy").iterdir()), ids=lambda path: path.name)
def test_the_replies_of_each_agent_are_searched(path):
    replies = [message.text for message in read(path) if message.role == "assistant" and "{" not in message.text]
    words = replies[-1].split()[:3] if replies else []
    assert len(listed("--in", path, *reversed(words))) == 1 and listed("--in", path, "zebra", *words) == {}
